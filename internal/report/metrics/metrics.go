// Package metrics holds the controller's Prometheus metrics.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/version"
)

// Metrics records what the controller does. It is safe for concurrent use.
type Metrics struct {
	syncs           *prometheus.CounterVec
	syncDuration    prometheus.Histogram
	commitToApplied prometheus.Histogram
	drift           *prometheus.CounterVec
	gitErrors       *prometheus.CounterVec
	status          statusCollector

	kinds, managers labelValues
}

// New registers the metrics. It panics if they are registered already.
func New(registerer prometheus.Registerer) *Metrics {
	factory := promauto.With(registerer)
	m := &Metrics{
		syncs: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "calico_gitops_syncs_total",
			Help: "New commits, by the reason of Ready after their first pass.",
		}, []string{"outcome"}),
		syncDuration: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "calico_gitops_sync_duration_seconds",
			Help:    "The time that one sync took, without waiting for pods.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
		}),
		commitToApplied: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "calico_gitops_commit_to_applied_seconds",
			Help:    "The time from a commit until all its objects were written.",
			Buckets: []float64{1, 5, 15, 30, 60, 120, 300, 900, 3600, 4 * 3600, 24 * 3600},
		}),
		drift: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "calico_gitops_drift_total",
			Help: "Changes made outside Git, by the object's kind and the field manager that made them.",
		}, []string{"kind", "manager"}),
		gitErrors: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "calico_gitops_git_errors_total",
			Help: "Failed polls and fetches, by reason.",
		}, []string{"reason"}),
	}
	factory.NewGauge(prometheus.GaugeOpts{
		Name:        "calico_gitops_build_info",
		Help:        "Always 1; the label holds the controller's version.",
		ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	registerer.MustRegister(&m.status)
	// rate() misses the first error of a series that does not start at zero.
	for _, reason := range []string{
		v1alpha1.ReasonAuthenticationFailed, v1alpha1.ReasonRefNotFound, v1alpha1.ReasonGitUnavailable,
		v1alpha1.ReasonRepositoryTooLarge, v1alpha1.ReasonVerificationFailed,
	} {
		m.gitErrors.WithLabelValues(reason)
	}
	return m
}

// ObserveSync records one sync. The outcome is a reason of the Ready condition.
func (m *Metrics) ObserveSync(outcome string, took time.Duration) {
	m.syncs.WithLabelValues(outcome).Inc()
	m.syncDuration.Observe(took.Seconds())
}

// ObserveApplied records how long a commit took to reach the cluster.
func (m *Metrics) ObserveApplied(commitToApplied time.Duration) {
	// The commit's time comes from another machine's clock.
	m.commitToApplied.Observe(max(commitToApplied, 0).Seconds())
}

// CountDrift records one change made outside Git.
func (m *Metrics) CountDrift(kind, manager string) {
	m.drift.WithLabelValues(m.kinds.bounded(kind), m.managers.bounded(manager)).Inc()
}

// CountGitError records a failed poll or fetch. The reason is one of the SourceReady condition.
func (m *Metrics) CountGitError(reason string) {
	m.gitErrors.WithLabelValues(reason).Inc()
}

// SetStatus sets the gauges that mirror a NetworkSync; nil clears them.
func (m *Metrics) SetStatus(networkSync *v1alpha1.NetworkSync) {
	m.status.current.Store(networkSync.DeepCopy())
}
