package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// An undo reverses the order of what was done. The nodes' last roll, if it has begun, is undone
// first; then the switch; then the first roll. So nodes that can carry the old traffic get it
// back before they restart, and a switch that has made them unready does not block its own undo.

// direction says which way a change moves traffic, seen from where the unfinished migration began.
// The greatest of several is theirs together.
type direction int

const (
	noSwitch direction = iota
	// backward needs proof, in Old, that the switch was made.
	backward
	forward
)

// A switcher is a concern that moves traffic on all nodes at once.
type switcher interface {
	direction() direction
}

func (m *migration) switchDirection() direction {
	whole := noSwitch
	for _, c := range m.concerns() {
		if s, ok := c.(switcher); ok {
			whole = max(whole, s.direction())
		}
	}
	return whole
}

// restartTimingOfUndo applies where the old traffic needs no restart.
func (c *composer) restartTimingOfUndo() restartTiming {
	switch {
	case !c.agentRolledOut():
		// A roll that is stuck would hold up every stage that keeps its template.
		return restartBeforeSwitch
	case c.revertsImage():
		return restartWithSwitch
	}
	return restartAfterSwitch
}

func (m *migration) agentIsRolling() bool { return m.Facts != nil && m.Facts.AgentRolling }

// revertsImage reports whether New gives up an image that the unfinished migration gave the node agent.
func (m *migration) revertsImage() bool {
	kept := slices.Concat(m.start.agent.containers(), m.new.agent.containers())
	return slices.ContainsFunc(m.old.agent.containers(), func(running corev1.Container) bool {
		return !slices.ContainsFunc(kept, func(c corev1.Container) bool { return c.Image == running.Image })
	})
}

// agentMayBeBroken reports whether a stage that keeps the node agent as it is might never finish.
func (c *composer) agentMayBeBroken() bool {
	if !c.agentChanged || !c.undoes() {
		return c.agentChanged
	}
	return c.revertsImage() || !c.agentRolledOut()
}

// agentRolledOut reports whether every node is known to run Old's template.
func (c *composer) agentRolledOut() bool {
	switch {
	case c.agentIsRolling():
		return false
	case !c.agentChanged, c.schedule.agentRolledOut:
		return true
	case !c.revertsSwitch:
		return false
	}
	// The switch waited for the template that came before it.
	earlier, ok := c.agentBeforeSwitch().NodeAgent()
	running, _ := c.old.set.NodeAgent()
	return ok && !restarts(earlier, running)
}

// agentBeforeSwitch returns the node agent and its ConfigMaps as the first roll on the way
// from Origin to Old leaves them, or nothing if that way has no first roll.
func (m *migration) agentBeforeSwitch() manifest.Set {
	way := newMigration(compare(Input{Old: m.Origin, New: m.old.set, Live: true}))
	c := newComposer(way, way.schedule())
	if !c.rollsFirst() {
		return nil
	}
	set := withConfigHashes(c.objectsOf(c.firstRoll(), c.objectsOf(c.prepare(), way.old.set)), way.old.set)
	return pick(set, func(o manifest.Object) bool { return o.ID.IsNodeAgent() || m.old.agent.uses(o.ID) })
}

// earlierAgentForUndo returns the form that the nodes last had, if they must restart for the
// old traffic and that form carries it. It is the one that has run well with the traffic in force.
func (c *composer) earlierAgentForUndo() (manifest.Set, bool) {
	// A fix to the agent, from a later commit or to its image, goes into the first stage instead.
	plainRevert := c.revertsAll && c.revertsSwitch && !c.revertsImage()
	mustRestart := c.schedule.switchNeedsRestart || c.schedule.needsFirstRoll
	// The earlier form is worked out from Old, and so would keep what a later commit has got stuck on.
	mayHoldCause := c.agentIsRolling() && c.Facts.SeveralCommits
	if !plainRevert || !mustRestart || mayHoldCause {
		return nil, false
	}
	earlier := c.agentBeforeSwitch()
	if len(earlier) == 0 {
		return nil, false
	}
	restarted := newMigration(compare(Input{Old: overlay(c.old.set, earlier), New: c.New, Origin: c.Origin}))
	return earlier, !restarted.schedule().switchNeedsRestart
}

// waitsForStageInForce reports whether the stage in force must finish before the plan moves
// on. In mid-migration it must, but in an undo it may never do so.
func (c *composer) waitsForStageInForce() bool {
	switch {
	case c.origin == nil:
		return false
	case !c.undoes(), c.agentIsRolling():
		return true
	case c.revertsSwitch:
		return c.rollsFirst()
	}
	// An agent that differs only in its update strategy is rolling out New's own template.
	before, _ := c.old.set.NodeAgent()
	after, _ := c.New.NodeAgent()
	return before.Hash != after.Hash && !restarts(before, after)
}
