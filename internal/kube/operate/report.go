package operate

import (
	"cmp"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// ClusterName is the name under which a NetworkSync reports.
func ClusterName(sync *v1alpha1.NetworkSync) string {
	var inReports, inMessages string
	if reports := sync.Spec.Reports; reports != nil {
		inReports = reports.Cluster
	}
	if notify := sync.Spec.Notify; notify != nil {
		inMessages = notify.Cluster
	}
	return cmp.Or(inReports, inMessages, path.Base(sync.Spec.Source.Path))
}

// ReportOf sums a NetworkSync up. It leaves out drifted values, which are for those who may read status.
func ReportOf(sync *v1alpha1.NetworkSync, now time.Time) v1alpha1.ClusterReport {
	const maxMessage, maxName, minHeartbeat = 500, 200, time.Second
	status := sync.Status
	report := v1alpha1.ClusterReport{
		Cluster: ClusterName(sync), Path: path.Clean("./" + sync.Spec.Source.Path), At: metav1.NewTime(now.Truncate(time.Second)),
		AttemptedRevision: status.LastAttemptedRevision, AppliedRevision: status.LastAppliedRevision,
		Stalled: meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled), HealthyRuns: status.HealthyRuns, After: sync.Spec.Rollout.After,
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		report.Reason, report.Message = ready.Reason, diag.Truncate(ready.Message, maxMessage)
	}
	switch healthy := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionHealthy); {
	case sync.Spec.Reports != nil:
		report.Heartbeat.Duration = max(sync.Spec.Reports.Heartbeat.Duration, minHeartbeat)
		if runs := status.HealthyRuns; len(runs) > 0 && runs[0].Until == nil {
			report.HealthySince = &runs[0].Since
		}
	case healthy != nil && healthy.Status == metav1.ConditionTrue && !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionConnected):
		report.HealthySince = &healthy.LastTransitionTime
	}
	if status.Plan != nil {
		for _, change := range status.Plan.Held {
			report.Held = append(report.Held, diag.Truncate(change.ID, maxName))
		}
	}
	for _, record := range status.Drift {
		if record.CorrectedAt == nil {
			report.Drifted = append(report.Drifted, diag.Truncate(record.Object, maxName))
		}
	}
	return report
}
