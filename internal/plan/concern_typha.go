package plan

import (
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// typhaConcern has typha running for as long as any node uses it: Felix never falls back to the API server.
type typhaConcern struct{ *migration }

func (t typhaConcern) order(s *schedule) {
	s.prepare.takes.add(isTypha, isTyphaAutoscaler)
	s.withAgent.takes.add(isTypha)
	// A typha with other certificates would shut out the old nodes.
	rollsWithNodes := t.old.Typha && t.old.typhaTLS != t.new.typhaTLS
	if rollsWithNodes {
		s.prepare.holds.add(isTypha)
		s.stillNeeded.add(isTypha)
	}
	if t.new.Typha {
		// A typha of another name goes as this one comes, since the two would compete for one host port.
		s.withAgent.drops.add(isTypha)
		if !rollsWithNodes {
			s.prepare.drops.add(isTypha)
		}
	}
	if t.new.Typha && !t.old.Typha {
		t.startTypha(s)
	}
	if !t.new.Typha && t.nodesMayUseTypha() {
		s.stillNeeded.add(isTypha)
		s.lastRoll.gate = true
	}
}

func (t typhaConcern) startTypha(s *schedule) {
	s.prepare.label = label{"start-typha", "Starts typha before any node needs it."}
	s.prepare.gate = true
	if t.start.Typha && !slices.ContainsFunc(t.old.set, isTypha) {
		// Typha went only after the last roll.
		s.agentRolledOut = true
	}
}

func (t typhaConcern) nodesMayUseTypha() bool {
	leaving := t.agentChanged && slices.ContainsFunc(t.old.set, isTypha)
	return t.old.Typha || t.start.Typha || leaving
}

func isTyphaAutoscaler(o manifest.Object) bool {
	return o.ID.IsWorkload() && strings.HasPrefix(o.ID.Name, typhaName)
}
