package metrics

import (
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

var (
	conditionDesc = prometheus.NewDesc("calico_gitops_condition",
		"Always 1; one series for each condition of the NetworkSync.", []string{"type", "status", "reason"}, nil)
	suspendedDesc = prometheus.NewDesc("calico_gitops_suspended",
		"1 while the NetworkSync is suspended.", nil, nil)
	heldDesc = prometheus.NewDesc("calico_gitops_held_changes",
		"Changes that keep the newest commit from being applied, by risk.", []string{"risk"}, nil)
	poolBlocksDesc = prometheus.NewDesc("calico_gitops_pool_blocks",
		"An IP pool's blocks, used and free.", []string{"pool", "state"}, nil)
	poolAddressesDesc = prometheus.NewDesc("calico_gitops_pool_addresses",
		"Addresses handed out from an IP pool.", []string{"pool"}, nil)
	poolDisabledDesc = prometheus.NewDesc("calico_gitops_pool_disabled",
		"1 for an IP pool that hands out no new addresses.", []string{"pool"}, nil)
	workloadPodsDesc = prometheus.NewDesc("calico_gitops_workload_pods",
		"A Calico workload's pods: desired, updated and ready.", []string{"workload", "state"}, nil)
	probeNodesDesc = prometheus.NewDesc("calico_gitops_probe_nodes",
		"Nodes that should have probes, and those that report, while probes run.", []string{"state"}, nil)
	probeChecksDesc = prometheus.NewDesc("calico_gitops_probe_checks",
		"The probes' checks: all, and those that fail.", []string{"state"}, nil)
	probeFailureDesc = prometheus.NewDesc("calico_gitops_probe_failure",
		"Always 1; one series for each of the first 20 checks that fail.", []string{"from", "to", "check", "lost"}, nil)
)

// statusCollector derives gauges at scrape time, so that a pool or a reason
// that has gone leaves no series behind, and a scrape never sees half an update.
type statusCollector struct {
	current atomic.Pointer[v1alpha1.NetworkSync]
}

func (*statusCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		conditionDesc, suspendedDesc, heldDesc, poolBlocksDesc, poolAddressesDesc, poolDisabledDesc, workloadPodsDesc,
		probeNodesDesc, probeChecksDesc, probeFailureDesc,
	} {
		out <- desc
	}
}

func (c *statusCollector) Collect(out chan<- prometheus.Metric) {
	networkSync := c.current.Load()
	if networkSync == nil {
		return
	}
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	status := networkSync.Status
	gauge(suspendedDesc, oneIf(networkSync.Spec.Suspend))
	for _, condition := range status.Conditions {
		gauge(conditionDesc, 1, condition.Type, string(condition.Status), condition.Reason)
	}
	for risk, count := range heldByRisk(status.Plan) {
		gauge(heldDesc, count, risk)
	}
	for _, pool := range status.Pools {
		gauge(poolBlocksDesc, pool.BlocksUsed, pool.Name, "used")
		gauge(poolBlocksDesc, pool.BlocksFree, pool.Name, "free")
		gauge(poolAddressesDesc, pool.Addresses, pool.Name)
		gauge(poolDisabledDesc, oneIf(pool.Disabled), pool.Name)
	}
	if probes := status.Probes; probes != nil {
		gauge(probeNodesDesc, int64(probes.Nodes), "desired")
		gauge(probeNodesDesc, int64(probes.Reporting), "reporting")
		gauge(probeChecksDesc, int64(probes.Checks), "all")
		gauge(probeChecksDesc, int64(probes.Failing), "failing")
		for _, f := range probes.Failures {
			gauge(probeFailureDesc, 1, f.From, f.To, f.Check, strconv.FormatBool(f.Lost))
		}
	}
	if status.Rollout != nil {
		for _, workload := range status.Rollout.Workloads {
			gauge(workloadPodsDesc, int64(workload.Desired), workload.Object, "desired")
			gauge(workloadPodsDesc, int64(workload.Updated), workload.Object, "updated")
			gauge(workloadPodsDesc, int64(workload.Ready), workload.Object, "ready")
		}
	}
}

func heldByRisk(plan *v1alpha1.PlanStatus) map[string]int64 {
	counts := map[string]int64{"disruptive": 0, "forbidden": 0}
	if plan != nil {
		for _, change := range plan.Held {
			counts[change.Risk]++
		}
	}
	return counts
}

func oneIf(yes bool) int64 {
	if yes {
		return 1
	}
	return 0
}
