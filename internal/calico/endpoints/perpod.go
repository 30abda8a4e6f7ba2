package endpoints

import (
	"bytes"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	templateHashLabel = "pod-template-hash"
	podNameLabel      = "statefulset.kubernetes.io/pod-name"
	podIndexLabel     = "apps.kubernetes.io/pod-index"
	jobNameLabel      = "batch.kubernetes.io/job-name"
	oldJobNameLabel   = "job-name"

	// maxOrdinals bounds the pods that one StatefulSet's replicas stand for.
	maxOrdinals = 1000
)

// perPodLabels are those in which Kubernetes makes the pods of one owner differ.
var perPodLabels = []string{
	templateHashLabel, podNameLabel, podIndexLabel, jobNameLabel, oldJobNameLabel, "controller-revision-hash", "pod-template-generation",
	"controller-uid", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-completion-index",
}

func splitLabels(labels map[string]string) (shared, own map[string]string) {
	shared, own = map[string]string{}, map[string]string{}
	for name, value := range labels {
		if slices.Contains(perPodLabels, name) {
			own[name] = value
		} else {
			shared[name] = value
		}
	}
	return shared, own
}

// shareCommonLabels gives the workload the per-pod labels on which all its pods agree.
func (w *Workload) shareCommonLabels() {
	if len(w.Pods) == 0 {
		return
	}
	for name, value := range w.Pods[0].Labels {
		differs := func(pod Pod) bool {
			other, ok := pod.Labels[name]
			return !ok || other != value
		}
		if slices.ContainsFunc(w.Pods, differs) {
			continue
		}
		w.Labels[name] = value
		for _, pod := range w.Pods {
			delete(pod.Labels, name)
		}
	}
}

// TellingApart gives each pod a workload of its own where one of the policies, a Service or one of the labels asked about
// names a label in which it differs from the other pods of its owner, such as a StatefulSet's pod-name.
func (k Known) TellingApart(asked []string, policies ...manifest.Set) Known {
	if !slices.ContainsFunc(k.Workloads, Workload.hasPerPodLabels) {
		return k
	}
	named := slices.DeleteFunc(slices.Clone(perPodLabels), func(label string) bool {
		return !slices.Contains(asked, label) && !k.servicesSelect(label) && !mention(policies, label)
	})
	if len(named) == 0 {
		return k
	}
	var workloads []Workload
	for _, w := range k.Workloads {
		workloads = append(workloads, w.split(named)...)
	}
	sortWorkloads(workloads)
	k.Workloads = workloads
	return k
}

func (w Workload) hasPerPodLabels() bool {
	return w.ordinals.count > 0 || slices.ContainsFunc(w.Pods, func(pod Pod) bool { return len(pod.Labels) > 0 })
}

func (k Known) servicesSelect(label string) bool {
	for _, service := range k.Services {
		if _, ok := service.Selector[label]; ok {
			return true
		}
	}
	return false
}

// mention may err towards yes, which only splits more workloads than need be.
func mention(sets []manifest.Set, label string) bool {
	text := []byte(label)
	return slices.ContainsFunc(sets, func(set manifest.Set) bool {
		return slices.ContainsFunc(set, func(o manifest.Object) bool { return o.ID.IsPolicy() && bytes.Contains(o.JSON, text) })
	})
}

func (w Workload) split(named []string) []Workload {
	pods := slices.Clone(w.Pods)
	for i := range min(w.ordinals.count, maxOrdinals) {
		ordinal := strconv.Itoa(w.ordinals.first + i)
		name := w.Name + "-" + ordinal
		pods = append(pods, Pod{Name: name, Labels: map[string]string{podNameLabel: name, podIndexLabel: ordinal}})
	}
	isToldApart := func(pod Pod) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(pod.Labels)), func(name string) bool { return slices.Contains(named, name) })
	}
	if !slices.ContainsFunc(pods, isToldApart) {
		return []Workload{w}
	}
	parts := make([]Workload, len(pods))
	for i, pod := range pods {
		parts[i] = Workload{
			Namespace: w.Namespace, Kind: podKind.Kind, Name: pod.Name, Labels: labels.Merge(w.Labels, pod.Labels),
			Account: w.Account, Ports: w.Ports, HostNetwork: w.HostNetwork,
			Pods: []Pod{{Name: pod.Name, Node: pod.Node, Addresses: pod.Addresses}},
		}
	}
	return parts
}
