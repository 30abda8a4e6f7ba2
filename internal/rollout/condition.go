package rollout

import (
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Condition is a reason and a message for status.
type Condition struct {
	Reason, Message string
	// NotBefore is when a hold ends by itself.
	NotBefore time.Time
	// Overdue marks a wait that has lasted for the deadline.
	Overdue bool
}

// Stalled reports whether a person must act.
func (c Condition) Stalled() bool {
	switch c.Reason {
	case v1alpha1.ReasonDuplicate, v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonInvalidConfig, v1alpha1.ReasonPreflightFailed,
		v1alpha1.ReasonForbiddenChange, v1alpha1.ReasonApprovalRequired, v1alpha1.ReasonStateUnreadable,
		v1alpha1.ReasonUnhealthy, v1alpha1.ReasonRolledBack, v1alpha1.ReasonHalted, v1alpha1.ReasonConnectionLost,
		v1alpha1.ReasonAuthenticationFailed, v1alpha1.ReasonRefNotFound, v1alpha1.ReasonRepositoryTooLarge, v1alpha1.ReasonVerificationFailed:
		return true
	}
	return c.Overdue
}

// Reconciling reports whether the controller is on its way by itself.
func (c Condition) Reconciling() bool {
	return !c.Stalled() && c.Reason != v1alpha1.ReasonSucceeded && c.Reason != v1alpha1.ReasonSuspended
}

// Short cuts a revision's hash to what people read.
func Short(revision string) string {
	const digits = 8
	if name, hash, ok := strings.Cut(revision, "sha1:"); ok && len(hash) > digits {
		return name + "sha1:" + hash[:digits]
	}
	if revision == "" {
		return "what ran before"
	}
	return revision
}

func enumerate(ids []manifest.ID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = id.String()
	}
	return diag.Enumerate(names, 3)
}

func oneLine(err error) string {
	const limit = 1000
	return diag.Truncate(diag.OneLine(strings.ReplaceAll(err.Error(), "\n", "; ")), limit)
}
