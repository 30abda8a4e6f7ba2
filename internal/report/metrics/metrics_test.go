package metrics_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/report/metrics"
)

func TestMetrics(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Metrics")
}

var (
	registry *prometheus.Registry
	m        *metrics.Metrics
)

var _ = BeforeEach(func() {
	registry = prometheus.NewPedanticRegistry()
	m = metrics.New(registry)
})

func scrape() []string {
	GinkgoHelper()
	response := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	Expect(response.Code).To(Equal(http.StatusOK), response.Body.String())
	return strings.Split(response.Body.String(), "\n")
}

func heldSync() *v1alpha1.NetworkSync {
	return &v1alpha1.NetworkSync{
		Spec: v1alpha1.NetworkSyncSpec{Suspend: true},
		Status: v1alpha1.NetworkSyncStatus{
			Conditions: []metav1.Condition{{Type: "Ready", Status: "False", Reason: "ApprovalRequired"}},
			Plan:       &v1alpha1.PlanStatus{Held: []v1alpha1.HeldChange{{Risk: "disruptive"}, {Risk: "disruptive"}}},
			Pools:      []v1alpha1.PoolStatus{{Name: "old", Disabled: true, BlocksUsed: 3, BlocksFree: 61, Addresses: 40}},
			Rollout: &v1alpha1.RolloutStatus{Workloads: []v1alpha1.WorkloadStatus{
				{Object: "DaemonSet/kube-system/calico-node", Desired: 3, Updated: 2, Ready: 1},
			}},
		},
	}
}

var _ = Describe("counters", func() {
	It("count syncs, drift and Git errors", func() {
		m.ObserveSync("Succeeded", 2*time.Second)
		m.CountDrift("IPPool", "kubectl-edit")
		m.CountGitError("RefNotFound")
		Expect(scrape()).To(ContainElements(
			`calico_gitops_syncs_total{outcome="Succeeded"} 1`,
			`calico_gitops_sync_duration_seconds_sum 2`,
			`calico_gitops_drift_total{kind="IPPool",manager="kubectl-edit"} 1`,
			`calico_gitops_git_errors_total{reason="RefNotFound"} 1`,
			`calico_gitops_git_errors_total{reason="GitUnavailable"} 0`,
		))
	})

	It("count a commit dated in the future as applied at once", func() {
		m.ObserveApplied(-time.Hour)
		m.ObserveApplied(3 * time.Second)
		Expect(scrape()).To(ContainElements(`calico_gitops_commit_to_applied_seconds_sum 3`, `calico_gitops_commit_to_applied_seconds_count 2`))
	})

	It("fold managers beyond the limit into one series, and go on counting the known ones", func() {
		for i := range 1000 {
			m.CountDrift("IPPool", fmt.Sprint("job-", i))
		}
		m.CountDrift("IPPool", "job-0")
		Expect(scrape()).To(ContainElements(
			`calico_gitops_drift_total{kind="IPPool",manager="other"} 968`,
			`calico_gitops_drift_total{kind="IPPool",manager="job-0"} 2`,
		))
	})

	DescribeTable("take any text as a manager",
		func(manager, label string) {
			m.CountDrift("IPPool", manager)
			Expect(scrape()).To(ContainElement(`calico_gitops_drift_total{kind="IPPool",manager="` + label + `"} 1`))
		},
		Entry("none", "", "unknown"),
		Entry("invalid UTF-8", "a\xffb", "ab"),
		Entry("a long name, cut inside a character", "a"+strings.Repeat("é", 100), "a"+strings.Repeat("é", 31)),
		Entry("quotes and line breaks", "a\"\nb", `a\"\nb`),
	)
})

var _ = Describe("gauges", func() {
	It("mirror the status as it was when it was set", func() {
		networkSync := heldSync()
		m.SetStatus(networkSync)
		networkSync.Status.Pools[0].BlocksUsed = 99
		Expect(scrape()).To(ContainElements(
			`calico_gitops_condition{reason="ApprovalRequired",status="False",type="Ready"} 1`,
			`calico_gitops_suspended 1`,
			`calico_gitops_held_changes{risk="disruptive"} 2`,
			`calico_gitops_held_changes{risk="forbidden"} 0`,
			`calico_gitops_pool_blocks{pool="old",state="used"} 3`,
			`calico_gitops_pool_blocks{pool="old",state="free"} 61`,
			`calico_gitops_pool_addresses{pool="old"} 40`,
			`calico_gitops_pool_disabled{pool="old"} 1`,
			`calico_gitops_workload_pods{state="updated",workload="DaemonSet/kube-system/calico-node"} 2`,
		))
	})

	It("drop what has left the status", func() {
		m.SetStatus(heldSync())
		m.SetStatus(&v1alpha1.NetworkSync{})
		Expect(scrape()).To(ContainElement(`calico_gitops_suspended 0`))
		Expect(scrape()).NotTo(ContainElement(MatchRegexp(`^calico_gitops_(pool|condition)`)))
		m.SetStatus(nil)
		Expect(scrape()).NotTo(ContainElement(HavePrefix("calico_gitops_suspended")))
	})
})
