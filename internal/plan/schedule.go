package plan

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// schedule is what the concerns ask for. Pools and Calico's other objects reach all nodes
// at once, while a pod template rolls node by node, so every change has the same phases:
//
//	prepare         add what pods of either side need
//	first roll      bring the nodes to a form that carries the old traffic and the new
//	switch traffic  move the traffic, everywhere at once
//	last roll       bring the nodes to their final form
//	finish          apply the rest, and remove what only the old side needed
type schedule struct {
	prepare, firstRoll, switchTraffic, lastRoll phase

	// These are the concerns' own stages.
	beforeSwitch, afterSwitch, afterLastRoll []phase

	// withAgent selects what changes along with the node agent, in either roll.
	withAgent selection
	// stillNeeded selects new workloads that prepare must keep, though they may be broken and New lacks them.
	stillNeeded predicates

	// switches says that switchTraffic moves traffic, and so needs a stage of its own.
	switches bool
	// untilSwitch are further edits to the first roll, if a switch follows.
	untilSwitch []setEdit
	// firstRollAlone names the first roll if no switch follows.
	firstRollAlone label

	// needsFirstRoll asks for the first roll, with or without a switch.
	needsFirstRoll bool
	// switchNeedsRestart says that the nodes as they run cannot carry the traffic after the switch.
	switchNeedsRestart bool
	// waitsOnAgent says that a stage before the last roll waits for calico-node to act.
	waitsOnAgent bool
	// agentRolledOut says that Old shows that its node agent has reached every node.
	agentRolledOut bool
}

func newSchedule() *schedule {
	s := &schedule{}
	s.prepare.label = label{"prepare", "Adds what both the old and the new configuration need."}
	s.firstRoll.label = label{"prepare-nodes", "Restarts calico-node in a form that carries both the old traffic and the new."}
	s.switchTraffic.label = label{"switch-traffic", "Moves traffic to its new path, on all nodes at once."}
	s.lastRoll.label = label{"roll-nodes", "Restarts calico-node in its final form."}
	s.firstRollAlone = s.firstRoll.label
	return s
}

// needsStages reports whether anything must come before anything else.
func (s *schedule) needsStages() bool {
	ownStages := len(s.beforeSwitch) + len(s.afterSwitch) + len(s.afterLastRoll)
	gates := s.prepare.gate || s.lastRoll.gate
	rollsOrSwitches := s.needsFirstRoll || s.switches
	return ownStages > 0 || gates || rollsOrSwitches
}

// label is what a stage is called. Names are part of the released interface.
type label struct{ name, summary string }

// phase says how one step's objects follow from those of the step before.
type phase struct {
	label
	selection
	// edits apply after the selection, in order.
	edits    []setEdit
	requires []Requirement
	settle   time.Duration
	// awaitsSessions says that the next step needs the BGP sessions, and that any settle is for them.
	awaitsSessions bool
	// gate says that the step must be healthy before the next starts. One without is joined with the next.
	gate bool
	// transient says that the next step starts from the objects before this one.
	transient bool
}

type setEdit func(manifest.Set) manifest.Set

func (p *phase) edit(edits ...setEdit) { p.edits = append(p.edits, edits...) }

func (p *phase) require(r Requirement) { p.requires = append(p.requires, r) }

// waitFor keeps the phase in force for at least that long before the next.
func (p *phase) waitFor(settle time.Duration) { p.gate, p.settle = true, max(p.settle, settle) }

// selection picks the objects that a phase brings to their state in New.
type selection struct {
	// takes selects objects of New to apply, unless holds selects them too.
	takes, holds predicates
	// drops selects objects that New lacks, to remove.
	drops predicates
}

func (s selection) apply(set, target manifest.Set) manifest.Set {
	if len(s.drops) > 0 {
		set = set.Filter(func(o manifest.Object) bool { return !s.drops.match(o) || target.Has(o.ID) })
	}
	if len(s.takes) > 0 {
		set = overlay(set, pick(target, func(o manifest.Object) bool { return s.takes.match(o) && !s.holds.match(o) }))
	}
	return set
}

// predicates match an object if any one of them does.
type predicates []func(manifest.Object) bool

func (p *predicates) add(more ...func(manifest.Object) bool) { *p = append(*p, more...) }

func (p predicates) match(o manifest.Object) bool {
	return slices.ContainsFunc(p, func(matches func(manifest.Object) bool) bool { return matches(o) })
}
