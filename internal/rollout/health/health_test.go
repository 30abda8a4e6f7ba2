package health_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

func TestHealth(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Health")
}

var agent = manifest.ID{Group: "apps", Kind: "DaemonSet", Namespace: "kube-system", Name: "calico-node"}

// fleet builds calico-node from one letter a node: N and n are ready and unready
// pods on the new template, O and o on the old one, x is a pod on an excused
// node, and - is no pod.
func fleet(letters string) (health.Workload, []health.Node) {
	w := health.Workload{ID: agent, UID: "uid", Generation: 2, Observed: true, Template: "new", MaxUnavailable: 1, Desired: int32(len(letters))}
	var nodes []health.Node
	for i, letter := range letters {
		name := strconv.Itoa(i)
		nodes = append(nodes, health.Node{Name: name, Excused: letter == 'x'})
		pod := health.Pod{Name: name, Node: name, Template: "old", Ready: strings.ContainsRune("NO", letter), Cause: "starting"}
		if strings.ContainsRune("Nnx", letter) {
			pod.Template = "new"
			w.Updated++
		}
		if letter != '-' {
			w.Pods = append(w.Pods, pod)
		}
	}
	return w, nodes
}

func assess(letters string) health.Report {
	w, nodes := fleet(letters)
	return health.Assess([]health.Workload{w}, nodes, nil)
}

var _ = Describe("A DaemonSet", func() {
	DescribeTable("is judged by its pods",
		func(letters string, healthy bool, replace string) {
			report := assess(letters)
			Expect(report.Healthy()).To(Equal(healthy))
			replaced := ""
			for _, pod := range report.Replace {
				replaced += pod.Name
			}
			Expect(replaced).To(Equal(replace))
		},
		Entry("all updated and ready", "NNN", true, ""),
		Entry("ready, but not all updated", "NNO", false, ""),
		Entry("updated, but not all ready", "NNn", false, ""),
		Entry("done but for a dead node", "xNN", true, ""),
		Entry("blocked by a dead node", "xNOO", false, "2"),
		Entry("blocked by two dead nodes, still one pod at a time", "xxOO", false, "2"),
		Entry("with a dead node, while a live one is restarting", "xnOO", false, ""),
		Entry("with a dead node, while a live one has no pod yet", "x-OO", false, ""),
	)

	It("names a node that has no pod", func() {
		Expect(assess("N-").Diagnosis()).To(HaveSuffix("1 of 2 pods updated and ready: DaemonSet/kube-system/calico-node on 1 (has no pod)"))
	})

	It("is not healthy on the word of a watch that lags our write", func() {
		w, nodes := fleet("NN")
		Expect(health.Assess([]health.Workload{w}, nodes, map[manifest.ID]int64{agent: 3}).Healthy()).To(BeFalse())
		w.Updated = 0
		Expect(health.Assess([]health.Workload{w}, nodes, nil).Healthy()).To(BeFalse())
	})
})

var _ = DescribeTable("A Deployment",
	func(desired, updated, total, available int, onDeadNode, healthy bool) {
		w := health.Workload{
			ID: manifest.ID{Group: "apps", Kind: "Deployment", Name: "calico-typha"}, UID: "uid", Observed: true,
			Desired: int32(desired), Updated: int32(updated), Total: int32(total), Available: int32(available),
		}
		if onDeadNode {
			w.Pods = []health.Pod{{Name: "lost", Node: "dead"}}
		}
		Expect(health.Assess([]health.Workload{w}, []health.Node{{Name: "dead", Excused: true}}, nil).Healthy()).To(Equal(healthy))
	},
	Entry("is healthy when rolled out", 2, 2, 2, 2, false, true),
	Entry("is not while only old replicas are available", 1, 1, 2, 1, false, false),
	Entry("may lose a replica to a dead node", 2, 2, 2, 1, true, true),
	Entry("may not lose its last", 1, 1, 1, 0, true, false),
)

var _ = DescribeTable("A Deployment's last pod on a dead node",
	func(pod health.Pod, recreate, deleted bool) {
		pod.Node = "dead"
		w := health.Workload{
			ID: manifest.ID{Group: "apps", Kind: "Deployment", Name: "calico-typha"}, UID: "uid", Observed: true,
			Desired: 1, Updated: 1, Total: 1, Recreate: recreate, Pods: []health.Pod{pod},
		}
		report := health.Assess([]health.Workload{w}, []health.Node{{Name: "dead", Excused: true}}, nil)
		Expect(slices.Contains(report.Replace, pod)).To(Equal(deleted))
	},
	Entry("is deleted if it ran there", health.Pod{Started: true}, false, true),
	Entry("is deleted if it was just scheduled there, and holds a host port", health.Pod{HostPort: true}, false, true),
	Entry("stays if its successor could follow it", health.Pod{}, false, false),
	Entry("stays while terminating, to hold its host port", health.Pod{HostPort: true, Terminating: true}, false, false),
	Entry("is forced out where the strategy waits for it", health.Pod{Terminating: true}, true, true),
)

var _ = DescribeTable("Progress",
	func(steps string, last int) {
		start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		var progress health.Progress
		for i, letters := range strings.Fields(steps) {
			progress = progress.Observe(assess(letters), start.Add(time.Duration(i)*time.Hour))
		}
		Expect(progress.Since()).To(Equal(start.Add(time.Duration(last) * time.Hour)))
	},
	Entry("is each pod that turns ready", "nOO NOO NnO NNO", 3),
	Entry("is not a pod that flaps", "nOO NOO nOO NOO nOO", 1),
	Entry("is not a node that joins a stuck rollout", "nOO nOO- nOON", 0),
	Entry("starts anew when a healthy pod fails", "NNN NNN NNn NNn", 2),
)

var _ = DescribeTable("Progress beside a workload that is stuck",
	func(steps string, last int) {
		stuck := health.Workload{ID: manifest.ID{Group: "apps", Kind: "Deployment", Name: "calico-typha"}, UID: "typha", Observed: true, Desired: 1, Updated: 1, Total: 1}
		start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		var progress health.Progress
		for i, letters := range strings.Fields(steps) {
			w, nodes := fleet(letters)
			progress = progress.Observe(health.Assess([]health.Workload{w, stuck}, nodes, nil), start.Add(time.Duration(i)*time.Hour))
		}
		Expect(progress.Since()).To(Equal(start.Add(time.Duration(last) * time.Hour)))
	},
	Entry("is the rollout of another, for which it may be waiting", "nOO NnO NNn NNN NNN", 3),
	Entry("is not the nodes that come and go", "NN NNn NNN NN NNn NNN", 0),
)

var _ = DescribeTable("A DaemonSet with OnDelete is not healthy while it has old pods",
	func(letters string, awaitsDeletion bool, broken int) {
		w, nodes := fleet(letters)
		w.OnDelete, w.MaxUnavailable = true, 0
		report := health.Assess([]health.Workload{w}, nodes, nil)
		Expect(report.Healthy()).To(BeFalse())
		Expect(report.AwaitsDeletion()).To(Equal(awaitsDeletion))
		Expect(report.BrokenOnDelete).To(HaveLen(broken))
		Expect(report.Replace).To(BeEmpty())
	},
	Entry("and waits for their deletion", "NOO", true, 0),
	Entry("also beside a dead node", "xOO", true, 0),
	Entry("but not while a new pod is unready", "nOO", false, 0),
	Entry("nor while a node has no pod", "-OO", false, 0),
	Entry("and names an old one that is unready", "NoO", false, 1),
)

var _ = Describe("A pod that is not ready has waited for its first run", func() {
	created := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	accepted := func(after time.Duration, container corev1.ContainerStatus) corev1.PodStatus {
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}
		return corev1.PodStatus{Phase: corev1.PodPending, StartTime: &metav1.Time{Time: created.Add(after)}, ContainerStatuses: []corev1.ContainerStatus{container}}
	}
	noRoom := corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}}}
	ranBefore := corev1.ContainerStatus{LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}

	DescribeTable("since",
		func(status corev1.PodStatus, since time.Time) {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created)}, Status: status}
			Expect(health.OfPod(pod).WaitingSince).To(Equal(since))
		},
		Entry("its kubelet took it", accepted(time.Minute, corev1.ContainerStatus{}), created.Add(time.Minute)),
		Entry("it was created, if the node's clock is behind", accepted(-time.Hour, corev1.ContainerStatus{}), created),
		Entry("it was created, if there is no room", noRoom, created),
		Entry("no time, while its node is down", corev1.PodStatus{Phase: corev1.PodPending}, time.Time{}),
		Entry("no time, after a reboot", accepted(0, ranBefore), time.Time{}),
	)
})
