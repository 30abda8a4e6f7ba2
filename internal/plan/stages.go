package plan

import (
	"cmp"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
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
		// In mid-migration the stage in force may not be healthy yet, so it is waited for.
		if waits := len(stages) == 0 && (last || c.origin != nil && !c.abandonsStage()); next.Objects.Equal(inForce) && !waits {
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

// abandonsStage holds on the way back, where the stage in force may never be healthy. The
// exception is a roll that is starting BIRD: it differs from New only in its update strategy.
func (c *comparison) abandonsStage() bool {
	before, _ := c.old.set.NodeAgent()
	after, _ := c.New.NodeAgent()
	return c.origin != nil && c.Origin.Equal(c.New) && (before.Hash == after.Hash || restarts(before, after))
}

// advance returns set with New's version of the objects that pick accepts.
func (c *comparison) advance(set manifest.Set, pick func(manifest.Object) bool) manifest.Set {
	return set.With(c.new.set.Filter(pick)...)
}
