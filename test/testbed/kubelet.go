package testbed

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodIPAnnotation gives a simulated pod the address that a test wants it to have.
const PodIPAnnotation = "testbed.calico-gitops.io/ip"

var defaultPodRange = netip.MustParsePrefix("198.18.0.0/15")

// Behaviour is what becomes of a pod on a simulated node.
type Behaviour int

const (
	// Ready pods run and pass their probes at once.
	Ready Behaviour = iota
	// ImagePullBackOff pods cannot pull the image of their first container or init container.
	ImagePullBackOff
	// CrashLoop pods have a first container that keeps exiting.
	CrashLoop
	// FailingProbe pods run but never turn ready.
	FailingProbe
	// Hold leaves a pod as it is: a new one never starts, and a running one keeps running.
	Hold
)

// SetPodBehaviour decides the fate of all pods, those that exist included. With nil, all turn Ready.
// The function is called from several goroutines and must not change the pod.
func (c *Cluster) SetPodBehaviour(behaviour func(*corev1.Pod) Behaviour) {
	s := c.simulator
	if s == nil {
		return
	}
	s.mu.Lock()
	s.behaviour = behaviour
	s.mu.Unlock()
	for _, key := range s.pods.ListKeys() {
		s.queue.Add(key)
	}
}

// run does the kubelet's work for a pod that has a node.
func (s *simulator) run(ctx context.Context, pod *corev1.Pod) error {
	node, err := s.nodes.Get(pod.Spec.NodeName)
	switch {
	case err != nil:
		return err
	case readiness(node) == corev1.ConditionUnknown:
		// The node lifecycle controller does this much for a silent node.
		status := pod.Status.DeepCopy()
		if status.Phase == corev1.PodRunning {
			setCondition(status, corev1.PodReady, false, "", "")
		}
		return s.writeStatus(ctx, pod, status)
	case pod.DeletionTimestamp != nil:
		return s.core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return nil
	}

	behaviour, noCNI := s.judge(pod), readiness(node) == corev1.ConditionFalse
	if noCNI && !pod.Spec.HostNetwork {
		behaviour = Hold
	}
	if behaviour == Hold && pod.Status.StartTime != nil {
		return nil
	}
	status := statusOf(pod, behaviour)
	status.HostIP, status.HostIPs = internalIP(node), []corev1.HostIP{{IP: internalIP(node)}}
	if status.PodIP == "" && (behaviour != Hold || pod.Spec.HostNetwork) {
		status.PodIP = s.address(pod, node)
	}
	if err := s.writeStatus(ctx, pod, status); err != nil {
		return err
	}
	if noCNI && behaviour == Ready && installsCNI(pod) {
		return setReadiness(ctx, s.core.Nodes(), node.Name, corev1.ConditionTrue)
	}
	return nil
}

func (s *simulator) judge(pod *corev1.Pod) Behaviour {
	s.mu.Lock()
	behaviour := s.behaviour
	s.mu.Unlock()
	if behaviour == nil {
		return Ready
	}
	return behaviour(pod)
}

func (s *simulator) address(pod *corev1.Pod, node *corev1.Node) string {
	if pod.Spec.HostNetwork {
		return internalIP(node)
	}
	if chosen := pod.Annotations[PodIPAnnotation]; chosen != "" {
		return chosen
	}
	within, err := netip.ParsePrefix(node.Spec.PodCIDR)
	if err != nil {
		within = defaultPodRange
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addresses[within.String()]++
	return nthAddress(within, s.addresses[within.String()]).String()
}

func (s *simulator) writeStatus(ctx context.Context, pod *corev1.Pod, status *corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(&pod.Status, status) {
		return nil
	}
	updated := *pod
	updated.Status = *status
	_, err := s.core.Pods(pod.Namespace).UpdateStatus(ctx, &updated, metav1.UpdateOptions{})
	return err
}

func internalIP(node *corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}

func installsCNI(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.HostPath != nil && volume.HostPath.Path == "/etc/cni/net.d"
	})
}
