package testbed

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var defaultNodeRange = netip.MustParsePrefix("10.250.0.0/16")

// Node describes a node with 64 cores and 256 GiB. Only Name is required.
type Node struct {
	Name string
	// IP defaults to the next address of 10.250.0.0/16.
	IP string
	// PodCIDR is where the node's pods get addresses. Without one they come from 198.18.0.0/15, outside any likely pool.
	PodCIDR string
	// NotReady is a node that has no CNI yet. It runs only host-network pods, and turns ready once one of them installs a CNI.
	NotReady bool
	Taints   []corev1.Taint
	Labels   map[string]string
}

// AddNodes registers nodes.
func (c *Cluster) AddNodes(ctx context.Context, nodes ...Node) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, node := range nodes {
		if node.IP == "" {
			node.IP = nthAddress(defaultNodeRange, c.nodeCount.Add(1)).String()
		}
		group.Go(func() error {
			_, err := c.core.Nodes().Create(ctx, node.object(), metav1.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}

func (n Node) object() *corev1.Node {
	size := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("64"),
		corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourcePods:   resource.MustParse("250"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:   n.Name,
			Labels: map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"},
		},
		Spec: corev1.NodeSpec{PodCIDR: n.PodCIDR, Taints: slices.Clone(n.Taints)},
		Status: corev1.NodeStatus{
			Capacity:    size,
			Allocatable: size,
			Addresses:   []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: n.IP}, {Type: corev1.NodeHostName, Address: n.Name}},
			Conditions:  readyCondition(corev1.ConditionTrue),
			NodeInfo:    corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64"},
		},
	}
	maps.Copy(node.Labels, n.Labels)
	if n.NotReady {
		node.Status.Conditions = readyCondition(corev1.ConditionFalse)
		node.Spec.Taints = append(node.Spec.Taints, readinessTaints(corev1.ConditionFalse)...)
	}
	return node
}

// KillNode makes a node fall silent. Its pods turn unready, and stay even when they are deleted.
func (c *Cluster) KillNode(ctx context.Context, name string) error {
	if err := setReadiness(ctx, c.core.Nodes(), name, corev1.ConditionUnknown); err != nil {
		return fmt.Errorf("kill node %s: %w", name, err)
	}
	return c.simulator.await(ctx, name, corev1.ConditionUnknown)
}

// RemoveNode deletes a node and its pods.
func (c *Cluster) RemoveNode(ctx context.Context, name string) error {
	if err := c.core.Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	// The scheduler may be binding a pod to it, which nothing would then delete.
	return poll(ctx, func() error {
		if err := c.deletePodsOn(ctx, name); err != nil {
			return err
		}
		return c.simulator.forgot(name)
	})
}

func (c *Cluster) deletePodsOn(ctx context.Context, name string) error {
	pods, err := c.core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if err := c.core.Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// setReadiness does the work of the kubelet and of the node lifecycle controller.
func setReadiness(ctx context.Context, nodes corev1client.NodeInterface, name string, status corev1.ConditionStatus) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
		}), readinessTaints(status)...)
		if node, err = nodes.Update(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
		node.Status.Conditions = append(slices.DeleteFunc(node.Status.Conditions, isNodeReady), readyCondition(status)...)
		_, err = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

func isNodeReady(condition corev1.NodeCondition) bool { return condition.Type == corev1.NodeReady }

func readiness(node *corev1.Node) corev1.ConditionStatus {
	if i := slices.IndexFunc(node.Status.Conditions, isNodeReady); i >= 0 {
		return node.Status.Conditions[i].Status
	}
	return corev1.ConditionUnknown
}

func readyCondition(status corev1.ConditionStatus) []corev1.NodeCondition {
	condition := corev1.NodeCondition{Type: corev1.NodeReady, Status: status, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()}
	switch status {
	case corev1.ConditionTrue:
		condition.Reason, condition.Message = "KubeletReady", "kubelet is posting ready status"
	case corev1.ConditionFalse:
		condition.Reason, condition.Message = "KubeletNotReady", "container runtime network not ready: cni plugin not initialized"
	default:
		condition.Reason, condition.Message = "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	return []corev1.NodeCondition{condition}
}

func readinessTaints(status corev1.ConditionStatus) []corev1.Taint {
	if status == corev1.ConditionTrue {
		return nil
	}
	key := corev1.TaintNodeUnreachable
	if status == corev1.ConditionFalse {
		key = corev1.TaintNodeNotReady
	}
	return []corev1.Taint{
		{Key: key, Effect: corev1.TaintEffectNoSchedule},
		{Key: key, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.Now())},
	}
}

// nthAddress counts from the start of a range, and wraps round at its end.
func nthAddress(within netip.Prefix, n uint32) netip.Addr {
	if hostBits := within.Addr().BitLen() - within.Bits(); hostBits < 32 {
		n %= 1 << hostBits
	}
	raw := within.Masked().Addr().AsSlice()
	low := raw[len(raw)-4:]
	binary.BigEndian.PutUint32(low, binary.BigEndian.Uint32(low)+n)
	address, _ := netip.AddrFromSlice(raw)
	return address
}
