package statusview

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// workloadList matches the list of unready workloads that conditions carry for the readers of kubectl.
var workloadList = regexp.MustCompile(`(?:(?:, )?\S+ has \d+ of \d+ pods updated and ready)+(?: and \d+ more)?`)

// unreadyWorkloads returns that list as the condition Healthy has it, or "".
func unreadyWorkloads(status v1alpha1.NetworkSyncStatus) string {
	healthy := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionHealthy)
	if healthy == nil || status.Rollout == nil {
		return ""
	}
	return workloadList.FindString(healthy.Message)
}

// withoutWorkloads leaves a list of several to the table of pods. One that tells of an earlier failure stays.
func withoutWorkloads(message string, status v1alpha1.NetworkSyncStatus) string {
	current := unreadyWorkloads(status)
	return workloadList.ReplaceAllStringFunc(message, func(list string) string {
		if list == current && strings.Contains(list, ", ") {
			return "several workloads are not ready"
		}
		return list
	})
}

// restartsInTable returns the plan's restarts if they are too many for a line, and the table of pods can mark them all.
func restartsInTable(status v1alpha1.NetworkSyncStatus) []string {
	const maxInLine = 2
	if status.Plan == nil || status.Rollout == nil || len(status.Plan.Restarts) <= maxInLine {
		return nil
	}
	for _, name := range status.Plan.Restarts {
		if !slices.ContainsFunc(status.Rollout.Workloads, func(w v1alpha1.WorkloadStatus) bool { return w.Object == name }) {
			return nil
		}
	}
	return status.Plan.Restarts
}
