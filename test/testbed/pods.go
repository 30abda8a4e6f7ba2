package testbed

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
)

// AddRunningPods stores pods that are ready, on the nodes and at the addresses that they name.
// It writes to etcd, because through the API tens of thousands take minutes. Nothing validates them.
func (c *Cluster) AddRunningPods(ctx context.Context, pods ...*corev1.Pod) error {
	encoder := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	for _, pod := range pods {
		pod = pod.DeepCopy()
		pod.APIVersion, pod.Kind, pod.UID, pod.CreationTimestamp = "v1", "Pod", uuid.NewUUID(), metav1.Now()
		node, err := c.simulatedNode(ctx, pod.Spec.NodeName)
		if err != nil {
			return err
		}
		// With just the status that the simulated kubelet would write, it has nothing to do.
		pod.Status = *statusOf(pod, Ready)
		pod.Status.HostIP, pod.Status.HostIPs = internalIP(node), []corev1.HostIP{{IP: internalIP(node)}}
		pod.Status.PodIPs = []corev1.PodIP{{IP: pod.Status.PodIP}}
		value, err := runtime.Encode(encoder, pod)
		if err != nil {
			return err
		}
		if _, err := c.callEtcd(ctx, "put", keyValue{Key: []byte("/registry/pods/" + pod.Namespace + "/" + pod.Name), Value: value}); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) simulatedNode(ctx context.Context, name string) (*corev1.Node, error) {
	if c.simulator != nil {
		if node, err := c.simulator.nodes.Get(name); err == nil {
			return node, nil
		}
	}
	return c.core.Nodes().Get(ctx, name, metav1.GetOptions{})
}
