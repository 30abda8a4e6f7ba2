package operate_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
)

func TestOperate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Operate")
}

var deadline = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// notReady has Ready false, and one more condition true, for that reason.
func notReady(reason, other string) *v1alpha1.NetworkSync {
	return withConditions(metav1.Condition{Type: "Ready", Status: "False", Reason: reason}, metav1.Condition{Type: other, Status: "True", Reason: reason})
}

func withConditions(conditions ...metav1.Condition) *v1alpha1.NetworkSync {
	return &v1alpha1.NetworkSync{Status: v1alpha1.NetworkSyncStatus{Conditions: conditions}}
}

func opensAt(t time.Time) *v1alpha1.NetworkSync {
	sync := notReady(v1alpha1.ReasonOutsideWindow, "Reconciling")
	sync.Status.Plan = &v1alpha1.PlanStatus{NotBefore: &metav1.Time{Time: t}}
	return sync
}

var ready = metav1.Condition{Type: "Ready", Status: "True"}

var _ = DescribeTable("the outcome of a sync",
	func(sync *v1alpha1.NetworkSync, wantOver bool, wantFailure string) {
		over, failure := operate.Outcome(sync, deadline)
		Expect(over).To(Equal(wantOver))
		if wantFailure == "" {
			Expect(failure).NotTo(HaveOccurred())
		} else {
			Expect(failure).To(MatchError(ContainSubstring(wantFailure)))
		}
	},
	Entry("is open without a status", withConditions(), false, ""),
	Entry("is open during a rollout", notReady(v1alpha1.ReasonProgressing, "Reconciling"), false, ""),
	Entry("is open during a rollback", notReady(v1alpha1.ReasonRollingBack, "Reconciling"), false, ""),
	Entry("is open while the window opens in time", opensAt(deadline.Add(-time.Minute)), false, ""),
	Entry("is success when ready", withConditions(ready), true, ""),
	Entry("is failure when the window opens too late", opensAt(deadline.Add(time.Minute)), true, "2026-03-02T12:01:00Z"),
	Entry("is failure when a person must act", notReady(v1alpha1.ReasonRolledBack, "Stalled"), true, "RolledBack"),
	Entry("is failure when Git was not read, however well the cluster is",
		withConditions(ready, metav1.Condition{Type: "SourceReady", Status: "False", Reason: "GitUnavailable"}), true, "GitUnavailable"),
	Entry("is failure when suspended", &v1alpha1.NetworkSync{Spec: v1alpha1.NetworkSyncSpec{Suspend: true}}, true, "resume"),
)

var _ = DescribeTable("a request",
	func(annotation, handled string, observed int, want bool) {
		sync := &v1alpha1.NetworkSync{
			ObjectMeta: metav1.ObjectMeta{Generation: 2, Annotations: map[string]string{v1alpha1.RequestedAtAnnotation: annotation}},
			Status:     v1alpha1.NetworkSyncStatus{LastHandledReconcileAt: handled, ObservedGeneration: int64(observed)},
		}
		Expect(operate.Handled(sync, "mine")).To(Equal(want))
	},
	Entry("is handled once status echoes it", "mine", "mine", 2, true),
	Entry("is handled with a later one that replaced it", "later", "later", 2, true),
	Entry("is not answered by an earlier status", "mine", "earlier", 2, false),
	Entry("is not answered by the status of an earlier spec", "mine", "mine", 1, false),
	Entry("is not handled because someone removed it", "", "", 2, false),
)
