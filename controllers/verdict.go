package controllers

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/internal/rollout/window"
)

// verdict is a condition's reason and message.
type verdict struct {
	reason, message string
	// notBefore is when a hold ends by itself.
	notBefore time.Time
}

// stalled reports whether a person must act.
func (v verdict) stalled() bool {
	switch v.reason {
	case v1alpha1.ReasonDuplicate, v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonInvalidConfig, v1alpha1.ReasonPreflightFailed,
		v1alpha1.ReasonForbiddenChange, v1alpha1.ReasonApprovalRequired, v1alpha1.ReasonStateUnreadable,
		v1alpha1.ReasonUnhealthy, v1alpha1.ReasonRolledBack, v1alpha1.ReasonHalted,
		v1alpha1.ReasonAuthenticationFailed, v1alpha1.ReasonRefNotFound, v1alpha1.ReasonRepositoryTooLarge, v1alpha1.ReasonVerificationFailed:
		return true
	}
	return false
}

// reconciling reports whether the controller is on its way by itself.
func (v verdict) reconciling() bool {
	return !v.stalled() && v.reason != v1alpha1.ReasonSucceeded && v.reason != v1alpha1.ReasonSuspended
}

// failure reports whether someone should be told.
func (v verdict) failure() bool {
	switch v.reason {
	case v1alpha1.ReasonApplyFailed, v1alpha1.ReasonPruneFailed, v1alpha1.ReasonRollingBack, v1alpha1.ReasonGitUnavailable:
		return true
	}
	return v.stalled()
}

// readiness sums a pass up. Of several things that are wrong it names the most pressing.
func readiness(sync *v1alpha1.NetworkSync, o outcome) verdict {
	rollout, revision := o.state.Rollout, short(o.state.Target.Revision)
	_, windowErr := window.Parse(sync.Spec.Rollout.Windows)
	switch err := errors.Join(o.err, o.admission.err, o.enforced.Err); {
	case errors.Is(err, state.ErrNewerFormat):
		return verdict{reason: v1alpha1.ReasonStateUnreadable, message: err.Error()}
	case sync.Spec.Suspend:
		return verdict{reason: v1alpha1.ReasonSuspended, message: "nothing is written; run calico-gitops resume"}
	case rollout != nil && rollout.Halted != "" && len(o.enforced.Rejected) > 0:
		return halted(o.state, rejection(o.enforced))
	case err != nil:
		return verdict{reason: v1alpha1.ReasonApplyFailed, message: err.Error()}
	case rollout != nil && rollout.Halted != "":
		return halted(o.state, o.rollout.health.Diagnosis())
	case rollout != nil && rollout.Back:
		return verdict{reason: v1alpha1.ReasonRollingBack, message: "going back to " + revision + progressOf(o) + causeOf(o.state.Failed)}
	case o.polled.Err != nil:
		return verdict{reason: o.polled.Err.Reason, message: o.polled.Err.Error()}
	case o.admission.hold != nil:
		return *o.admission.hold
	case windowErr != nil:
		return verdict{reason: v1alpha1.ReasonInvalidSpec, message: windowErr.Error()}
	case o.polled.Commit == nil:
		return verdict{reason: v1alpha1.ReasonProgressing, message: "fetching from Git"}
	case o.rollout.waiting != "":
		return verdict{reason: v1alpha1.ReasonWaitingForCondition, message: o.rollout.waiting}
	case rollout != nil:
		return verdict{reason: v1alpha1.ReasonProgressing, message: "rolling out " + revision + progressOf(o)}
	case o.pruned.Err != nil:
		return verdict{reason: v1alpha1.ReasonPruneFailed, message: o.pruned.Err.Error()}
	case !o.rollout.health.Healthy():
		return healthiness(sync, o)
	}
	return verdict{reason: v1alpha1.ReasonSucceeded, message: revision + " is applied and healthy"}
}

func halted(s state.State, diagnosis string) verdict {
	return verdict{reason: v1alpha1.ReasonHalted, message: fmt.Sprintf("%s has stalled and is not rolled back (%s): %s; mend the cause, or commit a fix",
		short(s.Target.Revision), s.Rollout.Halted, diagnosis)}
}

func healthiness(sync *v1alpha1.NetworkSync, o outcome) verdict {
	switch report := o.rollout.health; {
	case report.Healthy():
		return verdict{reason: v1alpha1.ReasonSucceeded, message: "every pod is updated and ready"}
	case o.rollout.stalled || o.state.Rollout != nil && o.state.Rollout.Halted != "":
		return verdict{reason: v1alpha1.ReasonUnhealthy, message: fmt.Sprintf("no progress for %s: %s", deadlineOf(sync), report.Diagnosis())}
	default:
		return verdict{reason: v1alpha1.ReasonProgressing, message: report.Summary()}
	}
}

func progressOf(o outcome) string {
	var text string
	if rollout := o.state.Rollout; len(rollout.Stages) > 1 {
		text = fmt.Sprintf(", stage %d of %d (%s)", rollout.Current+1, len(rollout.Stages), rollout.Stage().Name)
	}
	if summary := o.rollout.health.Summary(); summary != "" {
		text += ": " + summary
	}
	return text
}

func causeOf(failed *state.Failure) string {
	if failed == nil {
		return ""
	}
	return fmt.Sprintf("; %s failed with %s", short(failed.Revision), failed.Cause)
}

// short cuts a revision's hash to what people read.
func short(revision string) string {
	const digits = 8
	if name, hash, ok := strings.Cut(revision, "sha1:"); ok && len(hash) > digits {
		return name + "sha1:" + hash[:digits]
	}
	return revision
}
