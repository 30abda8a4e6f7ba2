// Package health judges workloads by their pods, and rollouts by their progress.
package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Node is a node as health sees it.
type Node struct {
	Name   string
	Labels map[string]string
	// Excused nodes neither fail nor block a rollout.
	Excused bool
}

// Report is the state of all workloads.
type Report struct {
	Workloads []v1alpha1.WorkloadStatus
	Problems  []v1alpha1.PodProblem
	// Unhealthy lists the workloads that are not fully rolled out and ready.
	Unhealthy []manifest.ID
	// Replace lists the pods that a rollout must delete, because they are canaries, or an excused
	// node keeps Kubernetes from doing so.
	Replace []Pod
	// Rolling lists those of the unhealthy workloads that may still have pods on an older template.
	Rolling []manifest.ID
	// CannotStart lists those of the unhealthy DaemonSets that have an updated pod which fails, and is not merely slow.
	CannotStart []manifest.ID
	// NotStarted lists, for each DaemonSet, the updated pods whose containers have yet to run, as during a pull.
	NotStarted map[manifest.ID][]Pod
	// BrokenOnDelete lists the pods on an older template that are not ready, and that only a deletion replaces.
	BrokenOnDelete []Pod

	backlogs map[manifest.ID]backlog
	// onDelete describes the workloads that lack nothing but the deletion of their old pods.
	onDelete []string
}

// Healthy reports whether every workload is rolled out and ready.
func (r Report) Healthy() bool { return len(r.Unhealthy) == 0 }

// AwaitsDeletion reports whether all that is left is for somebody to delete old pods.
func (r Report) AwaitsDeletion() bool { return !r.Healthy() && len(r.onDelete) == len(r.Unhealthy) }

// DeletionAdvice says which pods those are.
func (r Report) DeletionAdvice() string {
	return strings.Join(r.onDelete, "; ") + "; delete them one at a time, or use RollingUpdate"
}

// Summary says in a sentence how far the unhealthy workloads are.
func (r Report) Summary() string {
	var parts []string
	for _, w := range r.Workloads {
		if slices.ContainsFunc(r.Unhealthy, func(id manifest.ID) bool { return id.String() == w.Object }) {
			parts = append(parts, fmt.Sprintf("%s has %d of %d pods updated and ready", w.Object, w.Ready, w.Desired))
		}
	}
	return diag.Enumerate(parts, 3)
}

// Diagnosis adds to Summary the nodes, pods and causes.
func (r Report) Diagnosis() string {
	causes := make([]string, len(r.Problems))
	for i, p := range r.Problems {
		where := cmp.Or(p.Pod, p.Object)
		if p.Node != "" {
			where += " on " + p.Node
		}
		causes[i] = where + " (" + p.Cause + ")"
	}
	return strings.TrimSuffix(r.Summary()+": "+diag.Enumerate(causes, 3), ": ")
}

// Assess judges workloads. written holds the generation that our last request
// found for each, so that a watch that lags cannot pass for health.
func Assess(workloads []Workload, nodes []Node, written map[manifest.ID]int64) Report {
	excused := map[string]bool{}
	for _, node := range nodes {
		if node.Excused {
			excused[node.Name] = true
		}
	}
	report := Report{NotStarted: map[manifest.ID][]Pod{}, backlogs: map[manifest.ID]backlog{}}
	for _, w := range workloads {
		w.Observed = w.Observed && w.Generation >= written[w.ID]
		w.Pods = slices.DeleteFunc(slices.Clone(w.Pods), func(p Pod) bool { return p.Finished })
		var v assessment
		switch {
		case w.UID == "":
			v = assessment{remaining: 1, problems: []v1alpha1.PodProblem{{Cause: "does not exist"}}}
		case w.Limited:
			v = assessCanaries(w, nodes)
		case w.ID.Is(manifest.DaemonSet):
			v = assessDaemonSet(w, nodes, excused)
		default:
			v = assessDeployment(w, excused)
		}
		report.add(w, v)
	}
	return report
}

// assessment is the state of one workload. It is healthy when nothing remains.
type assessment struct {
	updated, ready int32
	// outdated counts the pods on an older template, and old lists them for a DaemonSet.
	outdated    int32
	old         []Pod
	remaining   int32
	problems    []v1alpha1.PodProblem
	replace     []Pod
	notStarted  []Pod
	cannotStart bool
}

func (v *assessment) blame(pod Pod) {
	v.problems = append(v.problems, v1alpha1.PodProblem{Node: pod.Node, Pod: pod.Name, Cause: pod.Cause})
}

func (r *Report) add(w Workload, v assessment) {
	if !w.Observed {
		// Everything else is about the generation before.
		v = assessment{remaining: 2*w.Desired + 2, problems: v.problems, outdated: 1}
	}
	r.Workloads = append(r.Workloads, v1alpha1.WorkloadStatus{Object: w.ID.String(), Desired: w.Desired, Updated: v.updated, Ready: v.ready})
	if v.remaining == 0 {
		return
	}
	goal := fmt.Sprintln(w.UID, w.Generation, w.Observed)
	if v.outdated == 0 {
		// Nodes that come and go move the goal, but must not hide a stuck rollout.
		goal += fmt.Sprintln(w.Desired)
	}
	r.backlogs[w.ID] = backlog{goal: goal, remaining: v.remaining}
	r.Unhealthy = append(r.Unhealthy, w.ID)
	r.Replace = append(r.Replace, v.replace...)
	if v.outdated > 0 {
		r.Rolling = append(r.Rolling, w.ID)
	}
	r.NotStarted[w.ID] = v.notStarted
	if v.cannotStart {
		r.CannotStart = append(r.CannotStart, w.ID)
	}
	if w.OnDelete && w.Observed && !w.Limited {
		r.addOnDelete(w, v)
	}
	for _, problem := range v.problems {
		problem.Object = w.ID.String()
		r.Problems = append(r.Problems, problem)
	}
}

// addOnDelete notes the old pods of a DaemonSet that Kubernetes does not replace.
func (r *Report) addOnDelete(w Workload, v assessment) {
	var names []string
	for _, pod := range v.old {
		names = append(names, pod.Name)
		if !pod.Ready && !pod.Terminating {
			r.BrokenOnDelete = append(r.BrokenOnDelete, pod)
		}
	}
	if len(names) > 0 && len(v.problems) == 0 {
		r.onDelete = append(r.onDelete, fmt.Sprintf("%s has the update strategy OnDelete, and pods on an older template: %s", w.ID, diag.Enumerate(names, 3)))
	}
}

func assessDaemonSet(w Workload, nodes []Node, excused map[string]bool) assessment {
	var v assessment
	var replaceable []Pod
	var current, ready, stranded, blocking int32
	covered := map[string]bool{}
	for _, pod := range w.Pods {
		updated := pod.Template == w.Template
		isPlaced := !pod.Terminating && !pod.Unschedulable
		if updated && isPlaced && !excused[pod.Node] {
			current++
		}
		if excused[pod.Node] {
			if !covered[pod.Node] {
				stranded++
				if !pod.Ready {
					blocking++
				}
			}
			covered[pod.Node] = true
			continue
		}
		covered[pod.Node] = true
		v.count(pod, updated)
		if pod.Ready {
			ready++
			if !updated {
				replaceable = append(replaceable, pod)
			}
		}
	}
	wanted := w.Desired - stranded
	v.remaining = max(0, wanted-v.ready) + v.outdated
	// Status and pods come from separate watches. Act only when they agree.
	statusLags := current > w.Updated || w.MinReady && w.Available < ready
	deadNodesFillBudget := !w.OnDelete && w.MaxUnavailable > 0 && int(blocking) >= w.MaxUnavailable
	if statusLags {
		v.remaining++
	} else if room := w.MaxUnavailable - int(wanted-ready); deadNodesFillBudget && room > 0 {
		v.replace = replaceable[:min(room, w.MaxUnavailable, len(replaceable))]
	}
	if int32(len(covered)) < w.Desired {
		selector := labels.SelectorFromSet(w.NodeSelector)
		for _, node := range nodes {
			if !covered[node.Name] && !node.Excused && selector.Matches(labels.Set(node.Labels)) {
				v.blame(Pod{Node: node.Name, Cause: "has no pod"})
			}
		}
	}
	return v
}

func (v *assessment) count(pod Pod, updated bool) {
	switch {
	case !updated:
		v.outdated++
		v.old = append(v.old, pod)
	case pod.Ready:
		v.updated++
		v.ready++
	default:
		v.updated++
		v.cannotStart = v.cannotStart || pod.CannotStart
		if !pod.WaitingSince.IsZero() {
			v.notStarted = append(v.notStarted, pod)
		}
	}
	if !pod.Ready {
		v.blame(pod)
	}
}

func assessDeployment(w Workload, excused map[string]bool) assessment {
	v := assessment{updated: w.Updated, outdated: max(0, w.Total-w.Updated)}
	v.ready = min(w.Updated, max(0, w.Available-v.outdated))
	lost := 0
	for _, pod := range w.Pods {
		switch {
		case excused[pod.Node] && pod.Terminating:
			// No kubelet will finish it. Any other is left: its host port keeps its successor off that node.
			if w.Recreate {
				v.replace = append(v.replace, pod)
			}
		case excused[pod.Node] && !pod.Ready:
			lost++
			// Eviction takes minutes. Typha can even be scheduled onto a dead node; without a host port
			// to keep them off it, the successors of such a pod could follow it there for ever.
			if (pod.Started || pod.HostPort) && w.Available == 0 {
				v.replace = append(v.replace, pod)
			}
		case !pod.Ready:
			v.blame(pod)
			if pod.Unschedulable {
				lost++
			}
		}
	}
	if w.Failure != "" {
		v.blame(Pod{Cause: w.Failure})
	}
	// Each excused node may cost one replica, but never the last.
	wanted := max(min(1, w.Desired), w.Desired-int32(min(lost, len(excused))))
	v.remaining = max(0, wanted-v.ready) + v.outdated
	return v
}
