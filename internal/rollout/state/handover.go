package state

import "github.com/calico-gitops/calico-gitops/internal/plan"

// IsHandover reports whether the Tigera operator's install and ours share the cluster.
func (r *Rollout) IsHandover() bool { return r != nil && r.Handover }

// HandoverStep returns what the stage does to the operator's install, or nil.
func (s Stage) HandoverStep() *plan.HandoverStep {
	for _, gate := range s.Gates {
		if gate.Kind == GateHandover {
			return gate.Handover
		}
	}
	return nil
}

// UndoHandover starts on stages that give the cluster back to the operator.
func (s State) UndoHandover(stages []plan.Stage, failure *Failure, conditions Conditions) State {
	// Our workloads are on their way out, and the operator's are judged by the stages' own steps.
	next := s.enter(&Rollout{
		Stages: withGates(stages, s.InForce(), noHealthCheck, Unverified), Origin: s.Rollout.Origin, Before: s.InForce(),
		RolloutProgress: RolloutProgress{Risk: s.Rollout.Risk, Undo: true, Handover: true, SkipsApplications: true, Excused: conditions.DeadNodes},
	})
	next.Phase, next.Target, next.Failed = RollingBack, Render{Objects: stages[len(stages)-1].Objects}, failure
	return next
}

// advanceHandover is Advance for the stages after which a handover, or its undo, is over. It returns false for the others.
func (s State) advanceHandover() (State, bool) {
	rollout := *s.Rollout
	switch {
	case s.Phase.IsRollback() && rollout.Last():
		// Nothing is ours any more.
		return State{Notes: Notes{Failed: s.Failed, HandledRetry: s.HandledRetry, Rollback: s.Rollback}}, true
	case !s.Phase.IsRollback() && rollout.Current == len(rollout.Stages)-2:
		// The last stage is a rollout like any other, with nothing before it to go back to.
		rollout.Handover, rollout.Origin = false, s.InForce()
		rollout.Current++
		s.Healthy = Render{}
		return s.enter(&rollout), true
	}
	return s, false
}
