package release_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/report/metrics"
)

const monitoring = root + "/config/monitoring"

// served returns what the endpoint serves once everything has happened once.
func served() string {
	registry := prometheus.NewRegistry()
	m := metrics.New(registry)
	m.ObserveSync(v1alpha1.ReasonSucceeded, time.Second)
	m.ObserveApplied(time.Second)
	m.CountDrift("IPPool", "kubectl-edit")
	m.SetStatus(&v1alpha1.NetworkSync{Status: v1alpha1.NetworkSyncStatus{
		Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonSucceeded}},
		Pools:      []v1alpha1.PoolStatus{{Name: "pods", BlocksUsed: 1, BlocksFree: 1}},
		Probes:     &v1alpha1.ProbeStatus{Failures: []v1alpha1.ProbeFailure{{From: "a", To: "b", Check: "PodTCP"}}},
		Rollout:    &v1alpha1.RolloutStatus{Workloads: []v1alpha1.WorkloadStatus{{Object: "DaemonSet/kube-system/calico-node"}}},
	}})
	response := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return response.Body.String()
}

// captures returns the first group of each match.
func captures(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func servedNames() []string { return captures(`(?m)^# TYPE (\S+)`, served()) }

type alertRule struct {
	Alert, Expr string
	Annotations map[string]string
}

func alertRules() []alertRule {
	var file struct{ Groups []struct{ Rules []alertRule } }
	Expect(yaml.Unmarshal(read(monitoring, "alerts.yaml"), &file)).To(Succeed())
	Expect(file.Groups[0].Rules).NotTo(BeEmpty())
	return file.Groups[0].Rules
}

var _ = Describe("the alert rules", func() {
	It("fire when they should, and only then", func() {
		needs("promtool")
		Expect(run(monitoring, "promtool", "test", "rules", "alerts_test.yaml")).To(ContainSubstring("SUCCESS"))
	})

	It("each have a test and a runbook", func() {
		for _, rule := range alertRules() {
			Expect(string(read(monitoring, "alerts_test.yaml"))).To(ContainSubstring(`alertname="` + rule.Alert + `"`))
			Expect(string(read(root, "docs/monitoring.md"))).To(ContainSubstring("\n### " + rule.Alert + "\n"))
			Expect(rule.Annotations["runbook_url"]).To(HaveSuffix("/docs/monitoring.md#" + strings.ToLower(rule.Alert)))
		}
	})

	It("name only metrics, conditions and reasons that exist", func() {
		known := captures(`= "(\w+)"`, string(read(root, "api/v1alpha1/conditions.go")))
		for _, rule := range alertRules() {
			Expect(captures(`(calico_gitops_\w+)`, rule.Expr)).To(HaveEach(BeElementOf(servedNames())))
			for _, values := range captures(`(?:type|reason)[=!~]+"([^"]+)"`, rule.Expr) {
				Expect(strings.Split(values, "|")).To(HaveEach(BeElementOf(known)))
			}
		}
	})
})

var _ = Describe("the metrics", func() {
	It("are all in the manual", func() {
		Expect(captures("(?m)^\\| `(calico_gitops_\\w+)`", string(read(root, "docs/monitoring.md")))).To(ConsistOf(servedNames()))
	})
})

// promtoolCase is one test in the format of `promtool test rules`.
type promtoolCase struct {
	Interval string           `json:"interval"`
	Input    []promtoolSeries `json:"input_series"`
	Queries  []promtoolQuery  `json:"promql_expr_test"`
}

type promtoolSeries struct {
	Series string `json:"series"`
	Values string `json:"values"`
}

type promtoolQuery struct {
	Expr string           `json:"expr"`
	At   string           `json:"eval_time"`
	Want []promtoolSample `json:"exp_samples"`
}

type promtoolSample struct {
	Value float64 `json:"value"`
}

var _ = Describe("the dashboard", func() {
	It("draws something, with the labels of its legend, for each query over the metrics that we serve", func() {
		needs("promtool")
		test := promtoolCase{Interval: "1m"}
		for _, series := range captures(`(?m)^(calico_gitops_.*) \S+$`, served()) {
			test.Input = append(test.Input, promtoolSeries{series, "1+1x10"})
		}
		type panel struct {
			Targets []struct{ Expr, LegendFormat string }
		}
		variables := strings.NewReplacer("$cluster", ".*", "$__rate_interval", "5m")
		for _, panel := range decode[struct{ Panels []panel }](read(monitoring, "dashboard.json")).Panels {
			Expect(panel.Targets).NotTo(BeEmpty())
			for _, target := range panel.Targets {
				// Dropping the series that lack a label leaves nothing if the legend is wrong.
				query := "(" + variables.Replace(target.Expr) + ")"
				for _, label := range captures(`{{(\w+)}}`, target.LegendFormat) {
					query += " unless on (" + label + ") vector(1)"
				}
				test.Queries = append(test.Queries, promtoolQuery{"group(" + query + ")", "10m", []promtoolSample{{1}}})
			}
		}
		Expect(test.Queries).NotTo(BeEmpty())
		file := filepath.Join(GinkgoT().TempDir(), "dashboard.yaml")
		Expect(os.WriteFile(file, must(yaml.Marshal(map[string][]promtoolCase{"tests": {test}})), 0o600)).To(Succeed())
		Expect(run(monitoring, "promtool", "test", "rules", file)).To(ContainSubstring("SUCCESS"))
	})
})
