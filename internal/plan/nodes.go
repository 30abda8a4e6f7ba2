package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// daemonTolerations are what the DaemonSet controller adds to every pod.
var daemonTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeDiskPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeMemoryPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodePIDPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
}

// hostNetworkToleration is what it also adds to pods on the host's network.
var hostNetworkToleration = corev1.Toleration{
	Key: corev1.TaintNodeNetworkUnavailable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule,
}

// DaemonSetTaints returns the taints that can keep a DaemonSet's pod off a node, without their times.
// The others come and go with a cordon or with memory pressure, and are not worth a pass of the controller.
func DaemonSetTaints(taints []corev1.Taint) []corev1.Taint {
	var kept []corev1.Taint
	for _, taint := range taints {
		if keepsOff(taint, daemonTolerations) {
			taint.TimeAdded = nil
			kept = append(kept, taint)
		}
	}
	return kept
}

func keepsOff(taint corev1.Taint, tolerations []corev1.Toleration) bool {
	// The API server accepts the operators Lt and Gt only where the cluster honours them.
	const comparisonOperators = true
	tolerated := schedulinghelpers.TolerationsTolerateTaint(klog.Logger{}, tolerations, &taint, comparisonOperators)
	return taint.Effect != corev1.TaintEffectPreferNoSchedule && !tolerated
}

// placements holds them by the agent's hash: each of the controller's passes asks about the same one.
var placements = memo.New(64<<10, func(*corev1.PodSpec) int { return 4 << 10 })

// placementOf returns the fields of a workload's pod that say where it runs. They are not to be changed.
func placementOf(o manifest.Object) *corev1.PodSpec {
	placement, _ := placements.Do(o.Hash, func() (*corev1.PodSpec, error) {
		pod := workloadOf(o).pod()
		return &corev1.PodSpec{
			NodeName: pod.NodeName, NodeSelector: pod.NodeSelector, Affinity: pod.Affinity, Tolerations: pod.Tolerations, HostNetwork: pod.HostNetwork,
		}, nil
	})
	return placement
}

// splitNodes separates the nodes on which the set's node agent is meant to run from the others.
// In doubt a node counts as the agent's, so that no check passes by leaving it out.
func splitNodes(set manifest.Set, nodes []Node) (agentNodes, others []Node) {
	o, ok := set.NodeAgent()
	if !ok || len(nodes) == 0 {
		return nodes, nil
	}
	pod := placementOf(o)
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *pod})
	tolerations := slices.Concat(pod.Tolerations, daemonTolerations)
	if pod.HostNetwork {
		tolerations = append(tolerations, hostNetworkToleration)
	}
	agentNodes = make([]Node, 0, len(nodes))
	for _, node := range nodes {
		boundElsewhere := pod.NodeName != "" && pod.NodeName != node.Name
		tainted := slices.ContainsFunc(node.Taints, func(taint corev1.Taint) bool { return keepsOff(taint, tolerations) })
		if boundElsewhere || tainted || !mayMatch(affinity, node) {
			others = append(others, node)
		} else {
			agentNodes = append(agentNodes, node)
		}
	}
	return agentNodes, others
}

func mayMatch(affinity nodeaffinity.RequiredNodeAffinity, node Node) bool {
	// Every kubelet labels its node, so one without labels has not been read in full.
	if len(node.Labels) == 0 {
		return true
	}
	matches, err := affinity.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}})
	return matches || err != nil
}
