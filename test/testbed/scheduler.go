package testbed

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	resourcehelpers "k8s.io/component-helpers/resource"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// schedule binds a pod to the emptiest node that can take it, or says why none can.
func (s *simulator) schedule(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	node, whyNot := s.place(pod)
	if node == "" {
		status := pod.Status.DeepCopy()
		setCondition(status, corev1.PodScheduled, false, corev1.PodReasonUnschedulable, whyNot)
		return s.writeStatus(ctx, pod, status)
	}
	return s.core.Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
}

func (s *simulator) place(pod *corev1.Pod) (name, whyNot string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cached, exists, _ := s.pods.Get(pod); !exists || cached.(*corev1.Pod).UID != pod.UID {
		return "", "the pod is gone" // its place would never be given back
	}
	nodes, affinity := s.allNodes(), nodeaffinity.GetRequiredNodeAffinity(pod)
	obstacles, fewest := map[string]int{}, 0
	for _, node := range nodes {
		if s.placed[node.Name][pod.UID] != nil {
			return node.Name, ""
		}
		if matches, _ := affinity.Match(node); !matches { // the API server has validated the terms
			obstacles["node(s) didn't match Pod's node affinity/selector"]++
			continue
		}
		others := s.occupants(node.Name)
		if why := obstacle(pod, node, others); why != "" {
			obstacles[why]++
		} else if name == "" || len(others) < fewest || len(others) == fewest && node.Name < name {
			name, fewest = node.Name, len(others)
		}
	}
	if name == "" {
		return "", unschedulable(len(nodes), obstacles)
	}
	if s.placed[name] == nil {
		s.placed[name] = map[types.UID]*corev1.Pod{}
	}
	s.placed[name][pod.UID] = pod
	return name, ""
}

func (s *simulator) unplace(pod *corev1.Pod) {
	for node, pods := range s.placed {
		if delete(pods, pod.UID); len(pods) == 0 {
			delete(s.placed, node)
		}
	}
}

func (s *simulator) allNodes() []*corev1.Node {
	nodes, _ := s.nodes.List(labels.Everything()) // a cache never fails
	return nodes
}

func (s *simulator) occupants(node string) []*corev1.Pod {
	pods := slices.DeleteFunc(s.podsOn(node), func(pod *corev1.Pod) bool { return s.placed[node][pod.UID] != nil })
	return slices.AppendSeq(pods, maps.Values(s.placed[node]))
}

// obstacle uses kube-scheduler's words, which reach users through our status.
func obstacle(pod *corev1.Pod, node *corev1.Node, others []*corev1.Pod) string {
	taints := node.Spec.Taints
	if node.Spec.Unschedulable {
		taints = append(slices.Clone(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	binding := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	if taint, found := schedulinghelpers.FindMatchingUntoleratedTaint(logr.Discard(), taints, pod.Spec.Tolerations, binding, false); found {
		return fmt.Sprintf("node(s) had untolerated taint {%s: %s}", taint.Key, taint.Value)
	}
	wanted := hostPorts(pod)
	for _, other := range others {
		if slices.ContainsFunc(hostPorts(other), func(port string) bool { return slices.Contains(wanted, port) }) {
			return "node(s) didn't have free ports for the requested pod ports"
		}
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		free := node.Status.Allocatable[name].DeepCopy()
		for _, occupant := range append(others, pod) {
			free.Sub(resourcehelpers.PodRequests(occupant, resourcehelpers.PodResourcesOptions{})[name])
		}
		if free.Sign() < 0 {
			return "Insufficient " + string(name)
		}
	}
	return ""
}

func hostPorts(pod *corev1.Pod) (ports []string) {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				ports = append(ports, fmt.Sprint(port.HostPort, "/", port.Protocol))
			}
		}
	}
	return ports
}

func unschedulable(nodes int, obstacles map[string]int) string {
	if nodes == 0 {
		return "no nodes available to schedule pods"
	}
	var reasons []string
	for _, why := range slices.Sorted(maps.Keys(obstacles)) {
		reasons = append(reasons, fmt.Sprint(obstacles[why], " ", why))
	}
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, strings.Join(reasons, ", "))
}
