// Package state is what the controller must remember: what it owns, what is in
// force, and what to go back to. Its transitions return new values.
package state

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// State is stored whole, in one write, so its parts always agree.
type State struct {
	// Target is the render that runs, or that Rollout leads to.
	Target Render
	// Healthy is the last render that was seen healthy.
	Healthy Render
	Rollout *Rollout
	// Inventory lists, in apply order, every object that we may have written.
	Inventory []Item
	Notes
}

// Notes is the part of State that holds no objects. Its JSON is stored.
type Notes struct {
	// Failed is the change that was last rolled back.
	Failed *Failure `json:"failed,omitempty"`
	// Seen is the change that is waiting out spec.source.delay.
	Seen *Seen `json:"seen,omitempty"`
	// HandledRetry is the last retry request that was acted on.
	HandledRetry string `json:"handledRetry,omitempty"`
	// MTUChangedAt is set while pods from before an MTU change remain.
	MTUChangedAt time.Time `json:"mtuChangedAt,omitzero"`
}

// Render is a set of objects and where it came from.
type Render struct {
	Revision string
	// Inputs is the digest of the files that it was rendered from.
	Inputs  string
	Objects manifest.Set
}

// Rollout is a plan that is being carried out.
type Rollout struct {
	Stages []plan.Stage
	// Origin is what ran before this migration, and any that it replaced, began.
	Origin manifest.Set
	Course
}

// Course is the part of Rollout that holds no objects. Its JSON is stored.
type Course struct {
	// Current is the index of the stage in force.
	Current  int           `json:"current"`
	Risk     plan.Risk     `json:"risk"`
	Restarts []manifest.ID `json:"restarts,omitempty"`
	// Gated rollouts wait for health, and can fail.
	Gated bool `json:"gated,omitempty"`
	// Back marks a rollback.
	Back bool `json:"back,omitempty"`
	// Excused lists the nodes that were dead before it began. One that dies later
	// is not excused: the change may be what cut it off.
	Excused []string `json:"excused,omitempty"`
	// Halted says why a failed rollout stays where it is.
	Halted string `json:"halted,omitempty"`
}

// Phase says how far an object has been written.
type Phase string

// The phases of an inventory entry.
const (
	// Intended: recorded, but perhaps never written by us.
	Intended Phase = "intended"
	// Changing: ours, and a new version is to be written.
	Changing Phase = "changing"
	// Written: any difference from the render in force is drift.
	Written Phase = "written"
)

// Item is one object that we own.
type Item struct {
	manifest.ID
	Version string `json:"version"`
	Phase   Phase  `json:"phase"`
	// Found marks an intended object that was there before we meant to write it.
	Found bool `json:"found,omitempty"`
}

// Failure remembers a change that was rolled back.
type Failure struct {
	Revision string `json:"revision"`
	Inputs   string `json:"inputs"`
	Cause    string `json:"cause"`
	// Suspects are the changes that may be to blame.
	Suspects []Suspect `json:"suspects"`
}

// Suspect is an object as a failed render had it. Hash is empty if it removed the object.
type Suspect struct {
	manifest.ID
	Hash string `json:"hash,omitempty"`
}

// Seen says when the controller first saw a render.
type Seen struct {
	Digest string    `json:"digest"`
	At     time.Time `json:"at"`
}

// InForce returns the objects that the cluster must hold now.
func (s State) InForce() manifest.Set {
	if s.Rollout != nil {
		return s.Rollout.Stage().Objects
	}
	return s.Target.Objects
}

// Stage returns the stage in force.
func (r *Rollout) Stage() plan.Stage { return r.Stages[r.Current] }

// Last reports whether the stage in force is the last.
func (r *Rollout) Last() bool { return r.Current == len(r.Stages)-1 }

// Phase returns an object's phase, or "" if it is not ours.
func (s State) Phase(id manifest.ID) Phase { return s.item(id).Phase }

func (s State) item(id manifest.ID) Item {
	i, ok := slices.BinarySearchFunc(s.Inventory, id, func(e Item, id manifest.ID) int { return manifest.Compare(e.ID, id) })
	if !ok {
		return Item{}
	}
	return s.Inventory[i]
}

// AllWritten reports whether every object in force has been written.
func (s State) AllWritten() bool {
	return !slices.ContainsFunc(s.InForce(), func(o manifest.Object) bool { return s.Phase(o.ID) != Written })
}

// Stale returns what we own but is no longer in force, in apply order.
func (s State) Stale() []Item {
	inForce := s.InForce()
	return slices.DeleteFunc(slices.Clone(s.Inventory), func(e Item) bool { return inForce.Has(e.ID) })
}

// Repeats reports whether a render has the same inputs or still holds every
// suspect, and so would fail again.
func (f *Failure) Repeats(inputs string, objects manifest.Set) bool {
	if f == nil {
		return false
	}
	return inputs == f.Inputs || len(f.Suspects) > 0 && !slices.ContainsFunc(f.Suspects, func(s Suspect) bool {
		o, _ := objects.Get(s.ID)
		return o.Hash != s.Hash
	})
}

// plainSize is the size of the distinct objects, with room for their entries.
func (s State) plainSize() int {
	const overhead = 400
	sets := []manifest.Set{s.Target.Objects, s.Healthy.Objects}
	if s.Rollout != nil {
		sets = append(sets, s.Rollout.Origin)
		for _, stage := range s.Rollout.Stages {
			sets = append(sets, stage.Objects)
		}
	}
	size, seen := 0, map[string]bool{}
	for _, o := range slices.Concat(sets...) {
		if !seen[o.Hash] {
			seen[o.Hash] = true
			size += len(o.JSON) + overhead
		}
	}
	return size
}
