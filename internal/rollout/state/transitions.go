package state

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Change is a commit that may go ahead.
type Change struct {
	Target Render
	// Old is what runs, and Plan the way from there.
	Old  manifest.Set
	Plan plan.Plan
	// Undo marks a return to a render that has run, or to the way that its traffic took.
	Undo              bool
	Handover          bool
	SkipsApplications bool
	Verification      Verification
	Conditions
}

// Conditions is what is already wrong with the cluster when a rollout begins.
type Conditions struct {
	DeadNodes []string
	Unhealthy []manifest.ID
}

// Begin starts on a change. It replaces a rollout under way.
func (s State) Begin(change Change) State {
	if s.Phase == Outdated {
		s = s.rebase(change.Old)
	}
	p := change.Plan
	rollout := &Rollout{Origin: change.Old, RolloutProgress: RolloutProgress{
		Risk: p.Risk(), Restarts: p.Restarts, Excused: change.DeadNodes, Undo: change.Undo, SkipsApplications: change.SkipsApplications,
		Handover: change.Handover,
	}}
	// What was there without being ours is put back by a rollback, not deleted.
	found := change.Old.Filter(func(o manifest.Object) bool { return !s.Owns(o.ID) })
	if len(found) > 0 && len(s.Healthy.Objects) > 0 {
		s.Healthy = Render{Revision: s.Healthy.Revision, Objects: found.With(s.Healthy.Objects...)}
	}
	// A harmless commit must not let the unproven one before it pass.
	followsUnproven := s.Rollout != nil && s.Rollout.ChecksHealth()
	if followsUnproven {
		rollout.Origin = found.With(s.Rollout.Origin...)
		if p.Risk() == plan.Safe {
			rollout.Excused = s.Rollout.Excused
		}
	}
	if s.Rollout != nil {
		rollout.Before = s.Landed().InForce()
	}
	check := checkEveryStage
	switch harmless := p.Risk() == plan.Safe && len(p.Stages) == 1; {
	case harmless && !followsUnproven:
		check = noHealthCheck
	case change.Undo && (followsUnproven || len(change.Unhealthy) > 0):
		check, rollout.UnhealthyAtStart = checkLastStage, change.Unhealthy
	}
	rollout.Stages = withGates(p.Stages, s.InForce(), check, change.Verification)

	next := s.withTwins(found, change.Target.Objects).enter(rollout)
	for i, item := range next.Inventory {
		if item.State == Intended && found.Has(item.ID) {
			next.Inventory[i].Found = true
		}
	}
	next.Phase, next.Target = RollingOut, change.Target
	next.Failed, next.Seen, next.Previous = nil, nil, ""
	// Reverting a revert makes the change again, so it waits as the change did.
	isRevert := change.Undo || s.Previous == change.Target.Objects.Digest()
	if !isRevert && len(s.Target.Objects) > 0 {
		next.Previous = s.Target.Objects.Digest()
	}
	return next
}

// Advance moves to the next stage, or ends the rollout after the last.
func (s State) Advance() State {
	s = s.Resume()
	if s.Rollout.IsHandover() {
		if next, isOver := s.advanceHandover(); isOver {
			return next
		}
	}
	if !s.Rollout.Last() {
		rollout := *s.Rollout
		rollout.Current++
		return s.enter(&rollout)
	}
	// Without a health check it restarted nothing. Else one sick pod would let a later rollback undo every safe commit since.
	if s.Rollout.ChecksHealth() || len(s.Healthy.Objects) > 0 {
		s.Healthy = s.Target
	}
	_, pending, _ := s.Split()
	s = s.editItems(manifest.Changed(nil, pending), func(item *Item) { item.LeftOver = true })
	s.Phase, s.Rollout, s.History = Steady, nil, withHistory(s.History, s.Target)
	return s
}

// Halt leaves a failed rollout where it is.
func (s State) Halt(reason string) State {
	if s.Phase.IsRollback() {
		return s.withPhase(RollbackHalted, reason)
	}
	return s.withPhase(Halted, reason)
}

// Resume lets a halted rollout go on.
func (s State) Resume() State {
	if s.Phase.IsRollback() {
		return s.withPhase(RollingBack, "")
	}
	return s.withPhase(RollingOut, "")
}

func (s State) withPhase(phase Phase, haltReason string) State {
	rollout := *s.Rollout
	rollout.HaltReason = haltReason
	s.Phase, s.Rollout = phase, &rollout
	return s
}

// ReplaceStage puts another version of the stage in force.
func (s State) ReplaceStage(stage Stage) State {
	rollout := *s.Rollout
	rollout.Stages = slices.Clone(rollout.Stages)
	rollout.Stages[rollout.Current] = stage
	return s.enter(&rollout)
}

// PausedStage names one that InsertPause has added.
const PausedStage = "paused"

// InsertPause puts the objects in force ahead of the current stage, which follows once their gates pass.
func (s State) InsertPause(objects manifest.Set) State {
	rollout := *s.Rollout
	if rollout.Current > 0 && rollout.Stages[rollout.Current-1].Name == PausedStage {
		rollout.Current--
		return s.enter(&rollout)
	}
	rollout.Stages = slices.Insert(slices.Clone(rollout.Stages), rollout.Current, Stage{
		Name: PausedStage, Objects: objects, Canary: &plan.Canary{Kind: plan.CanaryNodes},
		Gates: []Gate{{Kind: GateWritten}, {Kind: GateSettled, Duration: watchTime}, {Kind: GateConnected}},
	})
	return s.enter(&rollout)
}

// Excuse has the rollout neither wait for these nodes nor fail because of them.
func (s State) Excuse(nodes []string) State {
	rollout := *s.Rollout
	rollout.Excused = nodes
	s.Rollout = &rollout
	return s
}

// Landed takes what is not known to be written out of the stage in force, so that an undo starts
// from what the cluster holds. Those objects stay pending, since a write of theirs may have landed.
func (s State) Landed() State {
	written, pending, _ := s.Split()
	if len(pending) == 0 || s.Rollout == nil {
		return s
	}
	rollout := *s.Rollout
	before := rollout.Origin
	if rollout.Current > 0 {
		before = rollout.Stages[rollout.Current-1].Objects
	} else if len(rollout.Before) > 0 {
		before = rollout.Before
	}
	ours := before.Filter(func(o manifest.Object) bool {
		item := s.Item(o.ID)
		return item.State == Written || item.State == Changing || item.LeftOver
	})
	rollout.Stages = slices.Clone(rollout.Stages)
	rollout.Stages[rollout.Current].Objects = ours.With(written...)
	s.Rollout = &rollout
	return s
}

// RollBack starts on stages that lead to the last healthy render, and remembers what
// failed. culprits lists the workloads that did not come up, or the objects that were rejected.
func (s State) RollBack(stages []plan.Stage, cause string, culprits []manifest.ID, conditions Conditions) State {
	progress := RolloutProgress{
		Risk: plan.Disruptive, Undo: true, SkipsApplications: true, Excused: conditions.DeadNodes, UnhealthyAtStart: conditions.Unhealthy,
	}
	if s.Rollout != nil {
		progress.Risk, progress.Restarts = s.Rollout.Risk, s.Rollout.Restarts
	}
	verification := Unverified
	if s.Probing != nil {
		verification = VerifyLastStage
	}
	next := s.enter(&Rollout{
		Stages: withGates(stages, s.InForce(), checkLastStage, verification), Origin: s.Healthy.Objects, Before: s.InForce(), RolloutProgress: progress,
	})
	next.Phase, next.Previous = RollingBack, ""
	next.Failed = &Failure{
		Revision: s.Target.Revision, Inputs: s.Target.Inputs, Cause: cause,
		Suspects: suspects(s.Healthy.Objects, s.Target.Objects, culprits),
	}
	// A rollback keeps new CRDs and pools, so it may not end exactly at Healthy.
	next.Target = Render{Revision: s.Healthy.Revision, Objects: stages[len(stages)-1].Objects}
	// A newer base fails with the same inputs, which must not then pass for those that run.
	if next.Target.Objects.Equal(s.Healthy.Objects) && s.Healthy.Inputs != s.Target.Inputs {
		next.Target.Inputs = s.Healthy.Inputs
	}
	return next
}

// Outdate forgets every render, since none can be trusted to be what the cluster should hold.
func (s State) Outdate(because string) State {
	return State{
		Phase: Outdated, Inventory: s.Inventory,
		Notes: Notes{Failed: s.Failed, HandledRetry: s.HandledRetry, Rollback: s.Rollback, MTUChangedAt: s.MTUChangedAt, OutdatedBecause: because},
	}
}

// rebase takes the live objects for what ran last. With nothing in force, every object of the next stage is written again.
func (s State) rebase(live manifest.Set) State {
	s.Healthy, s.OutdatedBecause = Render{Objects: live}, ""
	return s
}

// See notes when a render was first seen.
func (s State) See(digest string, now time.Time) State {
	if s.Seen == nil || s.Seen.Digest != digest {
		s.Seen = &Seen{Digest: digest, At: now.UTC().Truncate(time.Millisecond)}
	}
	return s
}

// Retry forgets every reason, short of risk, for not applying the render of that digest.
func (s State) Retry(request, digest string) State {
	s.HandledRetry, s.Failed, s.Target.Inputs = request, nil, ""
	s.Seen = &Seen{Digest: digest, SkipDelay: true}
	return s
}
