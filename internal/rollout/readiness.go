package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// Findings is what one step concluded.
type Findings struct {
	// Ready sums the step up. Of several things that are wrong it names the most pressing.
	Ready     Condition
	Admission Admission
	// Health is nil if nothing is in force, or the cluster was not read.
	Health *Health
	// Applied means that every object of the target is written, but for those that wait for their namespace.
	Applied bool
	// Connectivity is nil without probes.
	Connectivity *Connectivity
	// Exempt lists the objects in force that are released from repair.
	Exempt []manifest.ID
	// Kept lists the objects that have left the render and are still there.
	Kept []v1alpha1.KeptObject
	// NoNamespace lists the objects that wait for their namespace.
	NoNamespace []manifest.ID
	// ObjectErr is why objects that no stage waits for cannot be written, compared or repaired.
	ObjectErr error

	gate gateResult
}

func (t step) unreadable() Condition {
	if errors.Is(t.obs.LoadErr, state.ErrNewerFormat) {
		return Condition{Reason: v1alpha1.ReasonStateUnreadable, Message: t.obs.LoadErr.Error()}
	}
	return Condition{Reason: v1alpha1.ReasonApplyFailed, Message: t.obs.LoadErr.Error()}
}

// summarize completes the findings.
func (t step) summarize(s State, w work) State {
	f := &s.Findings
	atTarget := s.Phase == state.Steady || s.Phase.HasRollout() && s.Rollout.Last()
	// A rollback has arrived even if some object of the user's cannot be put back.
	allWritten := len(w.awaited) == 0 && (s.Failed != nil || len(withOutcome(w.skipped, NoNamespace)) == len(w.skipped))
	f.Applied, f.Kept = s.confirmed && atTarget && allWritten, w.kept
	f.NoNamespace = slices.Concat(withOutcome(w.skipped, NoNamespace), t.obs.Drift.NoNamespace)
	f.ObjectErr = errors.Join(writeErrors(w.skipped), t.obs.Drift.Err)
	f.Connectivity, f.Exempt = t.connectivityOf(s), t.exemptObjects(s.InForce())
	f.Ready = t.readiness(s, w)
	return t.boundWait(s, w)
}

// boundWait asks for a person once a wait that no gate would fail has lasted for the deadline.
func (t step) boundWait(s State, w work) State {
	reason := s.Findings.Ready.Reason
	unbounded := slices.Contains([]string{v1alpha1.ReasonWaitingForCondition, v1alpha1.ReasonApplyFailed, v1alpha1.ReasonPruneFailed}, reason)
	if reason == v1alpha1.ReasonRollingBack {
		unbounded = s.Findings.gate.status == gateWaitsForCondition || t.blockingErr(s, w) != nil
	}
	switch {
	case !unbounded:
		s.clocks.waitingFor, s.clocks.waitingSince = "", time.Time{}
	case s.clocks.waitingFor != reason:
		s.clocks.waitingFor, s.clocks.waitingSince = reason, t.now
	case t.now.Sub(s.clocks.waitingSince) >= t.spec.Deadline:
		s.Findings.Ready.Overdue = true
		s.Findings.Ready.Message = noProgressFor(t.spec.Deadline) + ": " + s.Findings.Ready.Message
	}
	return s
}

// readiness takes the first of these that has something to say.
func (t step) readiness(s State, w work) Condition {
	for _, check := range []func(State, work) *Condition{
		t.suspension, t.failure, t.requestFailure, t.commitHold, t.rolloutProgress, t.leftovers, t.probeTrouble,
	} {
		if condition := check(s, w); condition != nil {
			return *condition
		}
	}
	if healthy := Healthiness(s, t.spec); healthy.Reason != v1alpha1.ReasonSucceeded {
		return healthy
	}
	message := Short(s.Target.Revision) + " is applied and healthy"
	if waiting := s.Findings.NoNamespace; len(waiting) > 0 {
		message += "; waiting for a namespace: " + enumerate(waiting)
	}
	return Condition{Reason: v1alpha1.ReasonSucceeded, Message: message}
}

func (t step) suspension(State, work) *Condition {
	if !t.spec.Suspend {
		return nil
	}
	return &Condition{Reason: v1alpha1.ReasonSuspended, Message: "nothing is written; run calico-gitops resume"}
}

// blockingErr is what keeps the stage in force, or the newest commit, from getting on.
func (t step) blockingErr(s State, w work) error {
	var clusterErr error
	if t.obs.ClusterErr != nil {
		clusterErr = fmt.Errorf("the cluster cannot be read, so no stage ends and no commit starts: %w", t.obs.ClusterErr)
	}
	return errors.Join(t.obs.StoreErr, clusterErr, s.Findings.Admission.err, writeErrors(w.awaited), t.obs.NodeErr)
}

// failure reports a rollout that has failed.
func (t step) failure(s State, w work) *Condition {
	var detail string
	switch gate, err := s.Findings.gate, t.blockingErr(s, w); {
	case gate.message != "":
		detail = ": " + gate.message
	case err != nil:
		detail = ": " + oneLine(err)
	case s.Findings.Health != nil && !s.Findings.Health.Healthy():
		detail = ": " + s.Findings.Health.Summary()
	}
	revision := Short(s.Target.Revision)
	if s.Phase.IsRollback() {
		revision = destination(s.State)
	}
	switch {
	case s.Phase.IsHalted():
		return &Condition{Reason: v1alpha1.ReasonHalted, Message: fmt.Sprintf(
			"%s has stalled and is not rolled back (%s)%s; fix the cause, or commit a fix", revision, s.Rollout.HaltReason, detail)}
	case s.Phase == state.RollingBack:
		message := "going back to " + revision + stageInWords(s.Rollout) + detail
		if s.Failed != nil && s.Failed.Requested {
			message += fmt.Sprintf("; %s is taken back on %s", Short(s.Failed.Revision), s.Failed.Cause)
		} else if s.Failed != nil {
			message += fmt.Sprintf("; %s failed with %s", Short(s.Failed.Revision), s.Failed.Cause)
		}
		return &Condition{Reason: v1alpha1.ReasonRollingBack, Message: message}
	}
	return nil
}

func (t step) requestFailure(s State, w work) *Condition {
	if err := t.blockingErr(s, w); err != nil {
		return &Condition{Reason: v1alpha1.ReasonApplyFailed, Message: err.Error()}
	}
	return nil
}

// commitHold reports why the newest commit is not on its way, or is not known.
func (t step) commitHold(s State, _ work) *Condition {
	switch {
	case !s.confirmed:
		return &Condition{Reason: v1alpha1.ReasonProgressing, Message: "comparing the cluster with the stored state"}
	case t.obs.Storing:
		return &Condition{Reason: v1alpha1.ReasonProgressing, Message: "storing the state"}
	case s.Failed != nil && s.Failed.Requested && (t.obs.Source.Failure != nil || t.obs.Source.Commit == nil):
		// A rollback needs no Git, and nor does the news that it has ended.
		return t.rolledBack(s.State)
	case t.obs.Source.Failure != nil:
		return t.obs.Source.Failure
	case s.Findings.Admission.Hold != nil:
		return s.Findings.Admission.Hold
	case t.spec.WindowsErr != nil:
		return &Condition{Reason: v1alpha1.ReasonInvalidSpec, Message: t.spec.WindowsErr.Error()}
	case t.spec.Probes.Err != nil:
		return &Condition{Reason: v1alpha1.ReasonInvalidSpec, Message: t.spec.Probes.Err.Error()}
	case s.Findings.Admission.Undecided && s.Rollout == nil:
		return &Condition{Reason: v1alpha1.ReasonProgressing, Message: "reading the cluster"}
	case t.obs.Source.Commit == nil:
		return &Condition{Reason: v1alpha1.ReasonProgressing, Message: "fetching from Git"}
	case s.Phase == state.Empty || s.Phase == state.Outdated:
		return &Condition{Reason: v1alpha1.ReasonProgressing, Message: "reading the cluster"}
	}
	return nil
}

func (t step) rolloutProgress(s State, _ work) *Condition {
	if s.Rollout == nil {
		return nil
	}
	if gate := s.Findings.gate; gate.status == gateWaitsForCondition {
		return &Condition{Reason: v1alpha1.ReasonWaitingForCondition, Message: gate.message}
	}
	message := "rolling out " + Short(s.Target.Revision) + stageInWords(s.Rollout)
	if assessed := s.Findings.Health; assessed != nil && !assessed.Healthy() {
		message += ": " + assessed.Summary()
	}
	if gate := s.Findings.gate; gate.kind == state.GateHandover {
		message += "; " + gate.message
	}
	return &Condition{Reason: v1alpha1.ReasonProgressing, Message: message}
}

// leftovers reports the writes and deletions that no stage has waited for.
func (t step) leftovers(s State, w work) *Condition {
	isUnderWay := func(p pendingObject) bool { return p.outcome == NotTried || p.outcome == Hanging }
	switch {
	case s.Findings.ObjectErr != nil:
		return &Condition{Reason: v1alpha1.ReasonApplyFailed, Message: s.Findings.ObjectErr.Error()}
	case len(w.pruneErrs) > 0:
		return &Condition{Reason: v1alpha1.ReasonPruneFailed, Message: errors.Join(w.pruneErrs...).Error()}
	case w.untriedPrunes > 0 || w.pruneHangs || slices.ContainsFunc(w.skipped, isUnderWay):
		return &Condition{Reason: v1alpha1.ReasonProgressing, Message: "writing and deleting the last objects of " + Short(s.Target.Revision)}
	}
	return nil
}

// Healthiness says how the workloads in force are doing, whatever has become of the newest commit.
func Healthiness(s State, spec Spec) Condition {
	switch assessed := s.Findings.Health; {
	case assessed == nil:
		return Condition{Reason: v1alpha1.ReasonProgressing, Message: "the workloads have not been read"}
	case assessed.Healthy() && s.Rollout.IsHandover():
		return Condition{Reason: v1alpha1.ReasonProgressing, Message: "the Tigera operator's pods still run, and are not judged"}
	case assessed.Healthy() && s.Rollout != nil && isLimited(s.Rollout.Stage()):
		return Condition{Reason: v1alpha1.ReasonProgressing, Message: "only some nodes have the new pod, and the others' are not judged"}
	case assessed.Healthy():
		return Condition{Reason: v1alpha1.ReasonSucceeded, Message: "every pod is updated and ready"}
	case assessed.AwaitsDeletion():
		return Condition{Reason: v1alpha1.ReasonWaitingForCondition, Message: assessed.DeletionAdvice()}
	case assessed.Stalled || s.Phase.IsHalted():
		return Condition{Reason: v1alpha1.ReasonUnhealthy, Message: cmp.Or(assessed.Deadline.Cause, noProgressFor(spec.Deadline)) + ": " + assessed.Diagnosis()}
	default:
		return Condition{Reason: v1alpha1.ReasonProgressing, Message: assessed.Summary()}
	}
}

func stageInWords(rollout *state.Rollout) string {
	if len(rollout.Stages) == 1 {
		return ""
	}
	name := rollout.Stage().Name
	if canary := rollout.Stage().Canary; canary != nil && len(canary.Nodes) > 0 {
		name += " on " + diag.Enumerate(canary.Nodes, 3)
	}
	return fmt.Sprintf(", stage %d of %d (%s)", rollout.Current+1, len(rollout.Stages), name)
}
