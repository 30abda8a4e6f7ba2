package main

import (
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const blockSize = 64

func nodeName(n int) string { return fmt.Sprintf("node-%04d", n) }

// address is the ith of a node's block.
func address(node, i int) netip.Addr {
	offset := node*blockSize + i
	return netip.AddrFrom4([4]byte{10, byte(128 + offset>>16), byte(offset >> 8), byte(offset)})
}

func (t *turn) addNodes(ctx context.Context, count int) error {
	nodes := make([]testbed.Node, count)
	for n := range nodes {
		nodes[n] = testbed.Node{Name: nodeName(n)}
	}
	return t.cluster.AddNodes(ctx, nodes...)
}

// addPods gives each node its running pods, and the IPAM block that Calico would keep for them.
func (t *turn) addPods(ctx context.Context, nodes int) error {
	for n := range nodes {
		t.progress("%s: adding the pods of node %d", t.label, n+1)
		pods := make([]*corev1.Pod, podsPerNode)
		for i := range pods {
			pods[i] = pod(n, i)
		}
		if err := t.cluster.AddRunningPods(ctx, pods...); err != nil {
			return err
		}
		if err := t.client.Create(ctx, block(n, pods)); err != nil {
			return err
		}
	}
	return nil
}

// pod has no owner, which is the most that the controller must keep of one.
func pod(node, i int) *corev1.Pod {
	app := fmt.Sprintf("app-%d-%d", node/10, i)
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: fmt.Sprintf("%s-%d", app, node%10),
			Labels:      map[string]string{"app.kubernetes.io/name": app, "app.kubernetes.io/part-of": "shop"},
			Annotations: map[string]string{"cni.projectcalico.org/podIP": address(node, i).String() + "/32"},
		},
		Spec: corev1.PodSpec{NodeName: nodeName(node), Containers: []corev1.Container{{
			Name: "app", Image: "registry.example.com/shop/" + app + ":v1.2.3",
			Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
			Env:   []corev1.EnvVar{{Name: "LOG_LEVEL", Value: "info"}, {Name: "DATABASE_HOST", Value: app + ".db.example.com"}},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: quantity.MustParse("100m"), corev1.ResourceMemory: quantity.MustParse("128Mi"),
			}},
		}}},
		Status: corev1.PodStatus{PodIP: address(node, i).String()},
	}
}

func block(node int, pods []*corev1.Pod) *unstructured.Unstructured {
	allocations, attributes, unallocated := make([]any, blockSize), []any{}, []any{}
	for i := range int64(blockSize) {
		if int(i) >= len(pods) {
			unallocated = append(unallocated, i)
			continue
		}
		allocations[i] = i
		attributes = append(attributes, map[string]any{
			"handle_id": "k8s-pod-network." + pods[i].Name,
			"secondary": map[string]any{"namespace": pods[i].Namespace, "pod": pods[i].Name, "node": nodeName(node)},
		})
	}
	block := resource(manifest.CalicoGroup+"/v1", "IPAMBlock", "", map[string]any{
		"cidr": address(node, 0).String() + "/26", "affinity": "host:" + nodeName(node), "strictAffinity": false,
		"allocations": allocations, "attributes": attributes, "unallocated": unallocated,
	})
	block.SetName(nodeName(node))
	return block
}

// drain disables the pool that all pods use, and waits until status lists them.
func (t *turn) drain(ctx context.Context, nodes int) error {
	t.progress("%s: waiting for the pool's users", t.label)
	t.own.draining = true
	hash, err := t.commit(ownDir, t.own)
	if err != nil {
		return err
	}
	return t.watching(ctx, func(o ...*observer) error {
		return t.triggerSource(ctx, o[0], func(u *unstructured.Unstructured) bool {
			var sync v1alpha1.NetworkSync
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &sync) // what does not fit lists no users
			for _, pool := range sync.Status.Pools {
				if len(pool.Users) > 0 && pool.Addresses == int64(nodes*podsPerNode) {
					return t.side.hasApplied(hash)(u)
				}
			}
			return false
		})
	}, t.applier())
}
