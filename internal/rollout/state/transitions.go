package state

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Begin starts on a plan from old, which is what runs, to target. It replaces a
// rollout under way. dead lists the nodes that are down.
func (s State) Begin(target Render, old manifest.Set, p plan.Plan, dead []string) State {
	rollout := &Rollout{Stages: p.Stages, Origin: old, Course: Course{
		Risk: p.Risk(), Restarts: p.Restarts, Gated: p.Risk() != plan.Safe || len(p.Stages) > 1, Excused: dead,
	}}
	// What was there without being ours is put back by a rollback, not deleted.
	found := old.Filter(func(o manifest.Object) bool { return s.Phase(o.ID) == "" })
	if len(found) > 0 && len(s.Healthy.Objects) > 0 {
		s.Healthy = Render{Revision: s.Healthy.Revision, Objects: found.With(s.Healthy.Objects...)}
	}
	if previous := s.Rollout; previous != nil && previous.Gated {
		// A harmless commit must not let the unproven one before it pass.
		rollout.Gated, rollout.Origin = true, found.With(previous.Origin...)
		if p.Risk() == plan.Safe {
			rollout.Excused = previous.Excused
		}
	}
	next := s.enter(rollout)
	for i, e := range next.Inventory {
		if s.Phase(e.ID) == "" {
			next.Inventory[i].Found = old.Has(e.ID)
		}
	}
	next.Target, next.Failed, next.Seen = target, nil, nil
	return next
}

// Advance moves to the next stage, or ends the rollout after the last.
func (s State) Advance(now time.Time) State {
	if !s.Rollout.Last() {
		rollout := *s.Rollout
		rollout.Current, rollout.Halted = rollout.Current+1, ""
		return s.enter(&rollout)
	}
	if origin := s.Rollout.Origin; s.Rollout.Gated && len(origin) > 0 && !s.Rollout.Back && plan.Observe(origin).MTU != plan.Observe(s.Target.Objects).MTU {
		s.MTUChangedAt = now.UTC().Truncate(time.Second)
	}
	if !s.Rollout.Gated && len(s.Healthy.Objects) > 0 {
		// It restarted nothing. Else one sick pod would let a later rollback undo every safe commit since.
		s.Healthy = s.Target
	}
	s.Rollout = nil
	return s
}

// Halt leaves a failed rollout where it is or, without a why, lets it go on.
func (s State) Halt(why string) State {
	rollout := *s.Rollout
	rollout.Halted = why
	s.Rollout = &rollout
	return s
}

// Landed takes what is not yet written out of the stage in force, so that the way
// back starts from what the cluster holds, and needs no write that was rejected.
func (s State) Landed() State {
	if s.AllWritten() {
		return s
	}
	rollout := *s.Rollout
	before := rollout.Origin
	if rollout.Current > 0 {
		before = rollout.Stages[rollout.Current-1].Objects
	}
	ours := func(o manifest.Object) bool { return s.Phase(o.ID) == Written || s.Phase(o.ID) == Changing }
	landed := before.Filter(ours).With(s.InForce().Filter(func(o manifest.Object) bool { return s.Phase(o.ID) == Written })...)
	rollout.Stages = slices.Clone(rollout.Stages)
	rollout.Stages[rollout.Current].Objects = landed
	written := map[manifest.ID]bool{}
	for _, o := range landed {
		written[o.ID] = true
	}
	s.Rollout = &rollout
	return s.Record(written, nil)
}

// RollBack starts on stages that lead to the last healthy render, and remembers
// what failed. unhealthy lists the workloads that did not come up, or the objects that were rejected.
func (s State) RollBack(stages []plan.Stage, cause string, unhealthy []manifest.ID, dead []string) State {
	next := s.enter(&Rollout{Stages: stages, Origin: s.Healthy.Objects, Course: Course{
		Risk: s.Rollout.Risk, Restarts: s.Rollout.Restarts, Gated: true, Back: true, Excused: dead,
	}})
	next.Failed = &Failure{Revision: s.Target.Revision, Inputs: s.Target.Inputs, Cause: cause, Suspects: suspects(s.Healthy.Objects, s.Target.Objects, unhealthy)}
	// The way back keeps new CRDs and pools, so it may not end exactly at Healthy.
	next.Target = Render{Revision: s.Healthy.Revision, Objects: stages[len(stages)-1].Objects}
	// A newer base fails with the same inputs, which must not then pass for those that run.
	if next.Target.Objects.Equal(s.Healthy.Objects) && s.Healthy.Inputs != s.Target.Inputs {
		next.Target.Inputs = s.Healthy.Inputs
	}
	return next
}

// suspects lists what the failed render changed. Workloads that came up are
// cleared, unless none that changed failed: then one may have broken another.
func suspects(healthy, failed manifest.Set, unhealthy []manifest.ID) []Suspect {
	var all []Suspect
	for _, o := range healthy.With(failed...) {
		before, _ := healthy.Get(o.ID)
		if after, _ := failed.Get(o.ID); before.Hash != after.Hash {
			all = append(all, Suspect{ID: o.ID, Hash: after.Hash})
		}
	}
	if !slices.ContainsFunc(all, func(s Suspect) bool { return slices.Contains(unhealthy, s.ID) }) {
		return all
	}
	return slices.DeleteFunc(all, func(s Suspect) bool { return s.IsWorkload() && !slices.Contains(unhealthy, s.ID) })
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
	s.HandledRetry, s.Failed, s.Target.Inputs, s.Seen = request, nil, "", &Seen{Digest: digest}
	return s
}

// enter puts a rollout's current stage in force, and records the intent to write it.
func (s State) enter(rollout *Rollout) State {
	before := s.InForce()
	stage := rollout.Stage().Objects
	inventory := slices.DeleteFunc(slices.Clone(s.Inventory), func(e Item) bool { return stage.Has(e.ID) })
	for _, o := range stage {
		phase := s.Phase(o.ID)
		if old, _ := before.Get(o.ID); phase == "" {
			phase = Intended
		} else if phase == Written && old.Hash != o.Hash {
			phase = Changing
		}
		inventory = append(inventory, Item{ID: o.ID, Version: o.Version, Phase: phase, Found: s.item(o.ID).Found})
	}
	slices.SortFunc(inventory, func(a, b Item) int { return manifest.Compare(a.ID, b.ID) })
	s.Rollout, s.Inventory = rollout, inventory
	return s
}

// Record notes the objects that have been written, and drops those that are gone.
func (s State) Record(written, gone map[manifest.ID]bool) State {
	if len(written)+len(gone) == 0 {
		return s
	}
	s.Inventory = slices.DeleteFunc(slices.Clone(s.Inventory), func(e Item) bool { return gone[e.ID] })
	for i, e := range s.Inventory {
		if written[e.ID] {
			s.Inventory[i].Phase, s.Inventory[i].Found = Written, false
		}
	}
	return s
}
