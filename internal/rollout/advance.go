package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// advance moves a rollout on, back or nowhere, as the gates of its stage say.
func (t step) advance(s State, w work, wrote manifest.Set) State {
	assessed := s.Findings.Health
	switch {
	case t.spec.Suspend:
		s.clocks.rejectedSince, s.clocks.settlingSince, s.clocks.inquiry = time.Time{}, time.Time{}, inquiry{}
		s.clocks.handover = handoverClock{}
		return s
	case s.Phase == state.Steady && assessed != nil && assessed.Healthy():
		s.Healthy = s.Target
		return s
	case !s.Phase.HasRollout():
		return s
	}
	gotFurther := t.scopeOf(s).advancedBy(wrote)
	s.clocks.rejectedSince = t.rejectedSince(s, w, gotFurther)
	podsAdvanced := assessed != nil && assessed.advanced
	if s.Phase.IsHalted() && (gotFurther || podsAdvanced) {
		s.State = s.Resume()
	}
	gate := t.firstClosedGate(s, w)
	if gate.status != gateFails && t.lacksCanaries(s) {
		return t.replaceCanaries(s)
	}
	if gate.settles && s.clocks.settlingSince.IsZero() {
		s.clocks.settlingSince = t.now
	}
	if gate.inquiry.active() {
		s.clocks.inquiry = gate.inquiry
	}
	s.Findings.gate, s.clocks.handover = gate, gate.handover
	switch gate.status {
	case gatePasses:
		return t.leaveStage(s)
	case gateFails:
		return t.fail(s, gate)
	case gateWaits, gateWaitsForCondition:
		// Every gate that could have failed has passed, or it would have failed again.
		if s.Phase.IsHalted() && gate.kind != state.GateWritten {
			s.State = s.Resume()
		}
	}
	return s
}

func (t step) rejectedSince(s State, w work, gotFurther bool) time.Time {
	since := s.clocks.rejectedSince
	if gotFurther || len(w.awaited) == 0 {
		since = time.Time{}
	}
	switch rejected := len(withOutcome(w.awaited, Rejected)) > 0; {
	case rejected && since.IsZero():
		return t.now
	case !rejected && len(withOutcome(w.awaited, Failed)) > 0:
		// An outage of the API server fails no rollout.
		return time.Time{}
	}
	return since
}

func (t step) leaveStage(s State) State {
	if rollout := s.Rollout; rollout.Last() && t.changesMTU(s.State) {
		s.MTUChangedAt = t.now.UTC().Truncate(time.Second)
	}
	s.State = s.Advance()
	return s
}

func (t step) changesMTU(s state.State) bool {
	origin := s.Rollout.Origin
	if s.Phase.IsRollback() || len(origin) == 0 || !s.Rollout.ChecksHealth() {
		return false
	}
	return t.provider.MTU(origin) != t.provider.MTU(s.Target.Objects)
}

// fail rolls a failed stage back or, where that is unsafe or unwanted, halts it.
func (t step) fail(s State, gate gateResult) State {
	if t.obs.Cluster == nil {
		s.Findings.gate.status = gateUnreadable
		return s
	}
	halt := func(reason string) State {
		if gate.byProbes && !s.Rollout.IsHandover() {
			s.State = t.pauseRoll(s)
		}
		s.State = s.Halt(reason)
		return s
	}
	dead := t.deadNodes()
	isUnexcused := func(node string) bool { return !slices.Contains(s.Rollout.Excused, node) }
	cause := gate.message
	if !gate.byProbes {
		cause = cmp.Or(gate.deadlineCause, noProgressFor(t.spec.Deadline)) + ": " + cause
	}
	returning := s.Phase.IsRollback() || s.Rollout.Undo && s.Rollout.Origin.Equal(s.Target.Objects)
	switch {
	case returning && slices.ContainsFunc(dead, isUnexcused):
		// The render that an undo returns to has run, so it is not what has killed a node since.
		s.State, s.clocks = s.Resume().Excuse(dead), clocks{}
		s.Findings.gate = gateResult{}
		return s
	case s.Phase.IsRollback():
		return halt("the rollback has stalled too")
	case t.spec.HaltOnFailure:
		return halt("spec.rollout.onFailure is Halt")
	case s.Rollout.IsHandover():
		if why := whyHandoverStays(s); why != nil {
			return halt(why.Error())
		}
		return t.undoHandover(s, &state.Failure{Revision: s.Target.Revision, Inputs: s.Target.Inputs, Cause: cause, OnlyDNS: gate.onlyDNS})
	case len(s.Healthy.Objects) == 0 || s.Healthy.Objects.Equal(s.Target.Objects):
		return halt("there is no other healthy render to go back to")
	}
	stages, blocked := t.stagesBackTo(s, s.Healthy)
	if blocked != "" {
		return halt(blocked)
	}
	s.State = s.Landed().RollBack(stages, cause, gate.culprits, t.conditions(s))
	s.Failed.OnlyDNS, s.Findings.gate = gate.onlyDNS, gateResult{}
	return s
}

// stagesBackTo plans a rollback from what the cluster holds, or says why there can be none.
func (t step) stagesBackTo(s State, to state.Render) (stages []plan.Stage, blocked string) {
	landed := s.Landed().InForce()
	if stages, blocked = t.provider.Rollback(plan.WithoutCanaries(landed), to.Objects, t.factsToPlanWith(s)); blocked != "" {
		return nil, blocked
	}
	if unmet := t.unmetToStart(stages[0], landed); unmet != "" {
		return nil, "the rollback is blocked: " + unmet
	}
	return t.keepingPause(s.InForce(), stages), ""
}

// unmetToStart says what the first stage of a plan still waits for, or returns "".
func (t step) unmetToStart(first plan.Stage, running manifest.Set) string {
	for _, requirement := range first.Requirements() {
		if unmet := t.provider.Unmet(requirement, t.obs.Cluster.Facts, running); unmet != "" {
			return unmet
		}
	}
	return ""
}
