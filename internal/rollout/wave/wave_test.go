package wave_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/rollout/wave"
)

func TestWave(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Waves")
}

type report = v1alpha1.FoundReport

var now = time.Date(2026, time.May, 4, 12, 0, 0, 0, time.UTC)

func ago(minutes int) *metav1.Time {
	return new(metav1.NewTime(now.Add(-time.Duration(minutes) * time.Minute)))
}

func after(cluster string) *v1alpha1.After {
	return &v1alpha1.After{Clusters: []string{cluster}, Soak: metav1.Duration{Duration: time.Hour}}
}

// proven has run commit c2 for 70 minutes, as of a minute ago.
func proven(change func(*report)) report {
	r := report{ClusterReport: v1alpha1.ClusterReport{
		At: *ago(1), Heartbeat: metav1.Duration{Duration: 10 * time.Minute}, Reason: v1alpha1.ReasonSucceeded,
		HealthySince: ago(70), HealthyRuns: []v1alpha1.HealthyRun{{Revision: "main@sha1:c2", Since: *ago(70)}},
	}}
	change(&r)
	return r
}

func waiting(reports map[string]report) []string {
	return wave.Waiting(*after("staging"), wave.Change{Cluster: "prod", Commits: []string{"c3", "c2"}}, reports, now)
}

var _ = DescribeTable("the gate", func(change func(*report), why string) {
	reasons := waiting(map[string]report{"staging": proven(change)})
	if why == "" {
		Expect(reasons).To(BeEmpty())
	} else {
		Expect(reasons).To(ConsistOf(HavePrefix("staging " + why)))
	}
},
	Entry("opens after the soak", func(*report) {}, ""),
	Entry("opens for a run that ended after it", func(r *report) { r.HealthyRuns[0].Until = ago(5) }, ""),
	Entry("is shut for a run that ended before", func(r *report) { r.HealthyRuns[0].Until = ago(20) }, "took another change"),
	Entry("is shut until a report covers the soak", func(r *report) { r.At = *ago(15) }, "is soaking"),
	Entry("ignores health on an earlier commit", func(r *report) { r.HealthyRuns[0].Revision = "main@sha1:c1" }, "has not run this change"),
	Entry("is shut for a stale report", func(r *report) { r.At, r.HealthyRuns[0].Since = *ago(31), *ago(500) }, "has been silent"),
	Entry("is shut for one from the future", func(r *report) { r.At = *ago(-60) }, "has been silent"),
	Entry("is shut after a rollback", func(r *report) { r.Reason = v1alpha1.ReasonRolledBack }, "has rolled a change back"),
	Entry("is shut while it is unhealthy", func(r *report) { r.HealthySince = nil }, "is not known to be healthy"),
	Entry("is shut for a forged report", func(r *report) { *r = report{Problem: "is not signed"} }, "has a report that is not signed"),
)

var _ = It("the gate also asks the waves before the one that it names", func() {
	Expect(waiting(nil)).To(ConsistOf("staging has never reported"))
	reports := map[string]report{"staging": proven(func(r *report) { r.After = after("canary") })}
	Expect(waiting(reports)).To(ConsistOf("canary has never reported"))
	reports["canary"] = proven(func(r *report) { r.After = after("staging") })
	Expect(waiting(reports)).To(BeEmpty())
	reports["canary"] = proven(func(r *report) { r.After = after("prod") })
	Expect(waiting(reports)).To(ConsistOf(ContainSubstring("cycle")))
})
