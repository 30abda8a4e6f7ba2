package status_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
	"github.com/calico-gitops/calico-gitops/internal/report/status"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// healthy is a cluster at rest, whose NetworkSync has just been asked to sync.
func healthy() status.Input {
	in := status.Input{
		Sync: &v1alpha1.NetworkSync{ObjectMeta: metav1.ObjectMeta{Generation: 2, Annotations: map[string]string{v1alpha1.RequestedAtAnnotation: "now"}}},
		Spec: rollout.Spec{Request: "token"}, Polled: poll.Result{Token: "token", Commit: &poll.Commit{}}, Serial: 7,
	}
	in.State.Phase = state.Steady
	in.State.Findings = rollout.Findings{Ready: rollout.Condition{Reason: v1alpha1.ReasonSucceeded}, Health: &rollout.Health{}}
	return in
}

var _ = DescribeTable("A condition that was fine",
	func(change func(*status.Input), name string, truth metav1.ConditionStatus) {
		in := healthy()
		change(&in)
		after := status.Project(status.Project(v1alpha1.NetworkSyncStatus{}, healthy()), in)
		Expect(meta.FindStatusCondition(after.Conditions, name)).To(HaveValue(HaveField("Status", truth)))
	},
	Entry("Healthy is unknown once the cluster cannot be read", func(in *status.Input) { in.State.Findings.Health = nil }, "Healthy", metav1.ConditionUnknown),
	Entry("Drifted is unknown before every object is compared", func(in *status.Input) { in.Drift.Incomplete = true }, "Drifted", metav1.ConditionUnknown),
	Entry("Drifted is unknown while one cannot be", func(in *status.Input) { in.Drift.Unknown = []string{"a"} }, "Drifted", metav1.ConditionUnknown),
	Entry("Drifted is unknown with an outdated state", func(in *status.Input) { in.State.Phase = state.Outdated }, "Drifted", metav1.ConditionUnknown),
	Entry("Drifted is true for an override", func(in *status.Input) {
		in.Drift = drift.Report{Drifted: []string{"a"}, Overridden: []string{"a"}}
	}, "Drifted", metav1.ConditionTrue),
	Entry("Stalled is true for a wait that is overdue", func(in *status.Input) {
		in.State.Findings.Ready = rollout.Condition{Reason: v1alpha1.ReasonWaitingForCondition, Overdue: true}
	}, "Stalled", metav1.ConditionTrue),
)

var _ = DescribeTable("A request to sync",
	func(change func(*status.Input), handled string) {
		in := healthy()
		change(&in)
		Expect(status.Project(v1alpha1.NetworkSyncStatus{}, in).LastHandledReconcileAt).To(Equal(handled))
	},
	Entry("is handled once all is done", func(*status.Input) {}, "now"),
	Entry("is not before its poll", func(in *status.Input) { in.Polled.Token = "older" }, ""),
	Entry("is not before its dry run", func(in *status.Input) { in.State.Findings.Admission.Undecided = true }, ""),
	Entry("is not while requests are under way", func(in *status.Input) { in.Busy = true }, ""),
)

var _ = It("The serial in status never falls, or a second restart would believe an old state", func() {
	Expect(status.Project(v1alpha1.NetworkSyncStatus{StateSerial: 9}, healthy()).StateSerial).To(BeEquivalentTo(9))
})
