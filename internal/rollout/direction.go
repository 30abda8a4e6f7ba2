package rollout

import (
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// direction says how a commit stands to the changes before it. Undoing is never harder than doing.
type direction int

const (
	// forward: a new change.
	forward direction = iota
	// revertsToUnproven: it reverts the newest change, to a render whose own rollout never finished.
	revertsToUnproven
	// reverts: it reverts the newest change, which has finished.
	reverts
	// abandons: it returns to where the rollout under way began.
	abandons
)

// undoes reports whether the commit returns to a render that has run.
func (d direction) undoes() bool { return d == reverts || d == abandons }

// Undoes reports whether a commit of these objects returns to a render that has run.
func Undoes(s state.State, objects manifest.Set) bool { return directionOf(s, objects).undoes() }

func directionOf(s state.State, objects manifest.Set) direction {
	ran := func(age int) bool { return age < len(s.History) && s.History[age].Objects.Equal(objects) }
	switch {
	case s.Rollout != nil && (s.Rollout.Origin.Equal(objects) || ran(0)):
		return abandons
	case s.Previous != objects.Digest():
		return forward
	case s.Rollout == nil && ran(1):
		return reverts
	}
	return revertsToUnproven
}
