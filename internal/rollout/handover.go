package rollout

import (
	"errors"

	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// operatorsInstall stands for the revision to which the undo of a handover leads.
const operatorsInstall = "the Tigera operator"

// destination names what a rollback leads to, or has led to.
func destination(s state.State) string {
	if s.Rollout.IsHandover() || s.Phase == state.Empty {
		return operatorsInstall
	}
	return Short(s.Target.Revision)
}

// operatorOf returns what a cluster runs of the Tigera operator, which is nothing once its CRDs are gone.
func operatorOf(facts *plan.Facts) plan.OperatorFacts {
	if facts.Operator == nil {
		return plan.OperatorFacts{}
	}
	return *facts.Operator
}

func (t step) handoverProgress(s State, action plan.HandoverStep) plan.HandoverProgress {
	facts := t.obs.Cluster.Facts
	in := plan.HandoverInput{
		Nodes: facts.Nodes, Operator: operatorOf(facts), Origin: s.Rollout.Origin, Target: s.Target.Objects, Excused: s.Rollout.Excused,
		Edited: t.obs.OperatorEdited == action.Action, MayBeLosingPackets: inDoubt(s),
	}
	if action.Action == plan.MoveFirstNode {
		in.Canaries = t.chooseCanaries(s, s.Target.Objects, 1)
	}
	return action.Progress(in)
}

// handoverBlocker says what keeps every step of a handover from being taken, or returns "". Nothing blocks its undo.
func (t step) handoverBlocker(s State) string {
	if s.Phase.IsRollback() {
		return ""
	}
	return t.provider.Unmet(plan.OperatorStopped, t.obs.Cluster.Facts, s.InForce())
}

func (t step) handoverGate(s State, gate state.Gate) gateResult {
	if gate.Handover == nil || !gate.Handover.Known() {
		return unknownGate(string(gate.Kind))
	}
	if blocker := t.handoverBlocker(s); blocker != "" {
		return gateResult{status: gateWaitsForCondition, message: blocker}
	}
	progress := t.handoverProgress(s, *gate.Handover)
	if progress.Waiting == "" {
		return gateResult{}
	}
	// Only a new low counts, so a pod that flaps is no progress.
	clock := s.clocks.handover
	if clock.since.IsZero() || progress.Remaining < clock.remaining {
		clock = handoverClock{remaining: progress.Remaining, since: t.now}
	}
	result := gateResult{status: gateWaits, message: progress.Waiting, until: clock.since.Add(t.spec.Deadline), handover: clock}
	if !t.now.Before(result.until) {
		result.status = gateFails
		if assessed := s.Findings.Health; !assessed.Healthy() {
			result.message += ": " + assessed.Diagnosis()
		}
		if err := t.obs.NodeErr; err != nil {
			result.message += ": " + oneLine(err)
		}
	}
	return result
}

// handoverEffects are for a stage whose own objects are written, and pruned.
func (t step) handoverEffects(s State, w work) []Effect {
	if !s.Rollout.IsHandover() || w.pruning || t.handoverBlocker(s) != "" {
		return nil
	}
	action := s.Rollout.Stage().HandoverStep()
	if action == nil || !action.Known() {
		return nil
	}
	var all []Effect
	progress := t.handoverProgress(s, *action)
	if progress.Edits {
		all = append(all, EditOperator{Step: *action, Keep: s.Target.Objects})
	}
	if len(progress.Labels) > 0 {
		all = append(all, LabelNodes{progress.Labels})
	}
	return all
}

// whyHandoverStays says why the handover under way cannot be undone, or returns nil.
func whyHandoverStays(s State) error {
	switch action := s.Rollout.Stage().HandoverStep(); {
	case s.Phase.IsRollback():
		return errors.New("the handover is being undone already")
	case action != nil && action.Action == plan.RemoveInstallation:
		return errors.New("the handover has begun to delete the operator's install")
	}
	return nil
}

// withdrawsHandover reports whether Git no longer approves one that can still be undone.
func (t step) withdrawsHandover(s State) bool {
	commit := t.obs.Source.Commit
	if !s.Rollout.IsHandover() || commit == nil || commit.Err != nil || t.spec.Suspend || t.obs.Cluster == nil {
		return false
	}
	return whyHandoverStays(s) == nil && !commit.Render.Approves(plan.HandoverID)
}

// undoHandover gives the cluster back to the operator. failure is what keeps the same commit from starting again.
func (t step) undoHandover(s State, failure *state.Failure) State {
	landed := s.Landed()
	current := landed.InForce()
	if agent, ok := t.provider.NodeAgent(s.InForce()); ok && current.Has(agent.ID) {
		// In the first stage Landed may fall back on the origin's, which is the operator's.
		current = current.With(agent)
	}
	stages := plan.UndoHandover(current, s.Rollout.Origin, s.Target.Objects, t.obs.Cluster.Facts)
	s.State, s.Findings.gate = landed.UndoHandover(stages, failure, t.conditions(s)), gateResult{}
	return s
}
