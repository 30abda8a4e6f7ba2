package statusview_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/statusview"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

// rollingOut has the controller's own words for Deployments that have yet to get ready.
func rollingOut(names ...string) *v1alpha1.NetworkSync {
	var report health.Report
	plan := &v1alpha1.PlanStatus{}
	for _, name := range names {
		id := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "kube-system", Name: name}
		report.Unhealthy, plan.Restarts = append(report.Unhealthy, id), append(plan.Restarts, id.String())
		report.Workloads = append(report.Workloads, v1alpha1.WorkloadStatus{Object: id.String(), Desired: 1})
	}
	return &v1alpha1.NetworkSync{Status: v1alpha1.NetworkSyncStatus{
		Plan: plan, Rollout: &v1alpha1.RolloutStatus{Workloads: report.Workloads},
		Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Reason: v1alpha1.ReasonProgressing, Message: "rolling out main: " + report.Summary()},
			{Type: v1alpha1.ConditionHealthy, Reason: v1alpha1.ReasonProgressing, Message: report.Summary()},
		},
	}}
}

var _ = Describe("a long set of workloads", func() {
	It("is on the screen once", func() {
		screen := statusview.Screen(rollingOut("a", "b", "c", "d", "e"), now)
		Expect(strings.Count(screen, "Deployment/")).To(Equal(5), screen)
		Expect(screen).To(And(
			ContainSubstring("rolling out main: several workloads are not ready\n"),
			ContainSubstring("5 workloads, marked * below"), ContainSubstring("Deployment/kube-system/e *")))
	})

	It("is in the progress line once", func() {
		Expect(statusview.Progress(rollingOut("a", "b", "c", "d"))).To(Equal("Progressing: rolling out main [a 0/1, b 0/1, c 0/1, d 0/1]"))
	})

	It("stays in a message about an earlier failure", func() {
		sync, earlier := rollingOut("a", "b"), rollingOut("a", "b", "c").Status.Conditions[0]
		sync.Status.Conditions[0] = earlier
		Expect(statusview.Screen(sync, now)).To(ContainSubstring(earlier.Message))
		Expect(statusview.Progress(sync)).To(ContainSubstring(earlier.Message))
	})

	It("stays among the restarts if the table lacks one of them", func() {
		sync := rollingOut("a", "b", "c")
		sync.Status.Plan.Restarts[2] = "Deployment/kube-system/new"
		Expect(statusview.Screen(sync, now)).To(ContainSubstring(strings.Join(sync.Status.Plan.Restarts, ", ")))
	})
})
