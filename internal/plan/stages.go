package plan

import (
	"cmp"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// applyAll is the one stage of a change that needs no order.
func applyAll(set manifest.Set) Stage {
	return Stage{Name: "apply", Summary: "Applies every object.", Objects: set}
}

// stages returns the shortest safe way to New, and whether it is an undo.
func (c *comparison) stages() (stages []Stage, undo bool) {
	single := applyAll(c.New)
	if c.installs() || c.new.agent == nil {
		return []Stage{single}, false
	}
	if c.involvesCustom() {
		return []Stage{single}, c.Origin.Equal(c.New)
	}
	if c.Handover != nil {
		return c.handoverStages(), false
	}
	m := newMigration(c)
	s := m.schedule()
	if !s.needsStages() {
		return []Stage{single.Requiring(slices.Concat(s.prepare.requires, s.switchTraffic.requires, s.lastRoll.requires)...)}, m.undoes()
	}
	stages = newComposer(m, s).stages()
	if len(stages) == 1 {
		stages[0].Name, stages[0].Summary = single.Name, single.Summary
	}
	return stages, m.undoes()
}

// composer turns a schedule into stages. It knows no concern.
type composer struct {
	*migration
	schedule *schedule
	restart  restartTiming
}

// restartTiming says whether there is a first roll, and whether the switch waits for it.
type restartTiming int

const (
	restartAfterSwitch restartTiming = iota
	restartWithSwitch
	restartBeforeSwitch
)

func newComposer(m *migration, s *schedule) *composer {
	c := &composer{migration: m, schedule: s}
	c.restart = c.restartTiming()
	return c
}

func (c *composer) restartTiming() restartTiming {
	s := c.schedule
	// What an adopted agent can carry is not known.
	unable := s.switchNeedsRestart || c.live[c.old.agent.ID]
	switch {
	case s.needsFirstRoll, s.switches && unable:
		return restartBeforeSwitch
	case c.revertsSwitch:
		return c.restartTimingOfUndo()
	case c.agentChanged && (s.switches || s.waitsOnAgent):
		// The agent may be broken, and a stage that waits for it would block its repair.
		return restartBeforeSwitch
	}
	return restartAfterSwitch
}

func (c *composer) rollsFirst() bool { return c.restart != restartAfterSwitch }

// step is a stage that may turn out not to be needed.
type step struct {
	Stage
	gate, transient bool
}

func (c *composer) stages() []Stage {
	s := c.schedule
	var steps []step
	set := c.old.set
	run := func(phases ...phase) {
		for _, p := range phases {
			stage := Stage{Name: p.name, Summary: p.summary, Objects: c.objectsOf(p, set), Settle: p.settle, AwaitsSessions: p.awaitsSessions}
			steps = append(steps, step{stage.Requiring(p.requires...), p.gate, p.transient})
			if !p.transient {
				set = stage.Objects
			}
		}
	}
	run(c.prepare())
	if c.rollsFirst() {
		run(c.firstRoll())
	}
	run(s.beforeSwitch...)
	run(c.switchTraffic())
	run(s.afterSwitch...)
	run(c.lastRoll(set))
	run(s.afterLastRoll...)
	finish := Stage{Name: "finish", Summary: "Applies the rest, and removes what is no longer needed.", Objects: c.New}
	return c.merge(append(steps, step{Stage: finish}))
}

func (c *composer) objectsOf(p phase, set manifest.Set) manifest.Set {
	set = p.apply(set, c.New)
	for _, edit := range p.edits {
		set = edit(set)
	}
	return set
}

func (c *composer) prepare() phase {
	p := c.schedule.prepare
	p.drops = append(slices.Clip(p.drops), func(o manifest.Object) bool {
		// A broken workload would keep every stage from becoming healthy.
		mayBeBroken := c.changedSinceStart(o.ID) && !o.ID.IsNodeAgent()
		return c.live[o.ID] || mayBeBroken && !c.schedule.stillNeeded.match(o)
	})
	// With a broken agent, the wait comes with its repair.
	p.gate = p.gate && !c.agentMayBeBroken()
	return p
}

// roll returns a phase that first gives the nodes New's agent.
func (c *composer) roll(p phase) phase {
	withAgent := func(set manifest.Set) manifest.Set { return c.schedule.withAgent.apply(set, c.New) }
	p.edits = slices.Concat([]setEdit{withAgent}, p.edits)
	return p
}

func (c *composer) firstRoll() phase {
	s, p := c.schedule, c.schedule.firstRoll
	if s.switches {
		p.edits = slices.Concat(s.untilSwitch, p.edits)
	} else {
		p.label = s.firstRollAlone
	}
	sharesStageWithSwitch := c.restart == restartWithSwitch && s.switches
	p.gate = !sharesStageWithSwitch || s.prepare.settle > 0
	if earlier, ok := c.earlierAgentForUndo(); ok {
		p.edits = slices.Insert(slices.Clone(p.edits), 0, func(set manifest.Set) manifest.Set { return overlay(set, earlier) })
		return p
	}
	return c.roll(p)
}

func (c *composer) switchTraffic() phase {
	p := c.schedule.switchTraffic
	if c.schedule.switches {
		p.gate, p.settle = true, cmp.Or(p.settle, c.felixSettle())
	}
	return p
}

func (c *composer) lastRoll(before manifest.Set) phase {
	p := c.roll(c.schedule.lastRoll)
	after := c.objectsOf(p, before)
	agentBefore, _ := before.NodeAgent()
	agentAfter, _ := after.NodeAgent()
	restartsNodes := restarts(agentBefore, agentAfter) || c.new.agent.reads(before) != c.new.agent.reads(after)
	// Where nothing restarts, a wait is only for a roll that an earlier commit began.
	awaitsEarlierRoll := p.gate && !c.rollsFirst()
	if !restartsNodes && !awaitsEarlierRoll {
		return phase{selection: p.selection, edits: p.edits}
	}
	return p
}

// merge joins each step that needs no wait with the next, and drops those that change nothing.
func (c *composer) merge(steps []step) []Stage {
	var stages []Stage
	var next Stage
	inForce, previous := c.old.set, c.old.set
	for i, s := range steps {
		last := i == len(steps)-1
		if !last {
			s.Objects = withConfigHashes(s.Objects, c.old.set)
		}
		// A stage is named for its last step that does something, and for the closing one only if there is no other.
		acts := s.Name != "" && !s.Objects.Equal(previous)
		if acts && (!last || next.Name == "") {
			next.Name, next.Summary = s.Name, s.Summary
		}
		next = next.Requiring(s.Requirements()...)
		next.Objects, next.Settle, previous = s.Objects, max(next.Settle, s.Settle), s.Objects
		next.AwaitsSessions = next.AwaitsSessions || s.AwaitsSessions
		if !s.gate && !last {
			continue
		}
		keptAnyway := len(stages) == 0 && (last || c.waitsForStageInForce())
		if next.Objects.Equal(inForce) && !keptAnyway {
			next = Stage{}.Requiring(next.Requirements()...)
			continue
		}
		next.Name, next.Summary = cmp.Or(next.Name, s.Name), cmp.Or(next.Summary, s.Summary)
		stages = append(stages, next)
		inForce, next = next.Objects, Stage{}
		// A transient step is there for what it sets off, not for where it leads.
		if inForce.Equal(c.New) && !slices.ContainsFunc(steps[i+1:], func(s step) bool { return s.transient }) {
			break
		}
	}
	// Equal sets can differ in what is not written, such as the fields left to autoscalers.
	stages[len(stages)-1].Objects = c.New
	return stages
}
