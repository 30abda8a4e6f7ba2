package plan

import (
	"cmp"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/manifest"
)

const applyAll = "Applies every object."

// No probe shows when Felix has restarted in place, or when routes have moved.
const (
	felixSettle = 10 * time.Second
	bgpSettle   = 30 * time.Second
)

// step is a stage that may turn out not to be needed.
type step struct {
	Stage
	// gate says that the step must be healthy before the next starts. One without is merged into the next.
	gate bool
}

// stages returns the shortest safe way to New.
func (c *comparison) stages() []Stage {
	single := []Stage{{Name: "apply", Summary: applyAll, Objects: c.New}}
	if c.installs() || c.new.agent == nil {
		return single
	}
	m := newMigration(c)
	if !m.staged() {
		single[0].Requires = m.routes()
		return single
	}
	stages := c.merge(m.steps())
	if len(stages) == 1 {
		stages[0].Name, stages[0].Summary = single[0].Name, single[0].Summary
	}
	return stages
}

// merge joins each step that needs no wait with the next, and drops those that change nothing.
func (c *comparison) merge(steps []step) []Stage {
	var stages []Stage
	var next Stage
	inForce, previous := c.old.set, c.old.set
	for i, s := range steps {
		last := i == len(steps)-1
		if !last {
			s.Objects = restamp(s.Objects, c.old.set)
		}
		// A stage is named for its last step that does something, and for the closing one only if there is no other.
		if s.Name != "" && !s.Objects.Equal(previous) && (!last || next.Name == "") {
			next.Name, next.Summary = s.Name, s.Summary
		}
		next.Objects, previous = s.Objects, s.Objects
		next.Requires, next.Settle = cmp.Or(next.Requires, s.Requires), max(next.Settle, s.Settle)
		if !s.gate && !last {
			continue
		}
		if waits := len(stages) == 0 && (last || c.waitsForStageInForce()); next.Objects.Equal(inForce) && !waits {
			next = Stage{Requires: next.Requires}
			continue
		}
		next.Name, next.Summary = cmp.Or(next.Name, s.Name), cmp.Or(next.Summary, s.Summary)
		stages = append(stages, next)
		if inForce, next = next.Objects, (Stage{}); inForce.Equal(c.New) {
			break
		}
	}
	// Equal sets can differ in what is not written, such as the fields left to autoscalers.
	stages[len(stages)-1].Objects = c.New
	return stages
}

// waitsForStageInForce holds in mid-migration, when that stage may not be healthy yet. On the
// way back it may never be, so only a roll that starts BIRD, with its own strategy, is waited for.
func (c *comparison) waitsForStageInForce() bool {
	if !c.returns() {
		return c.origin != nil
	}
	before, _ := c.old.set.NodeAgent()
	after, _ := c.New.NodeAgent()
	return before.Hash != after.Hash && !restarts(before, after)
}

// returns reports whether New is where an unfinished migration began.
func (c *comparison) returns() bool { return c.origin != nil && c.Origin.Equal(c.New) }

// advance returns set with New's version of the objects that pick accepts.
func (c *comparison) advance(set manifest.Set, pick func(manifest.Object) bool) manifest.Set {
	return set.With(c.new.set.Filter(pick)...)
}
