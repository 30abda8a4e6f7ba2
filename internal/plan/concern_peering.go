package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// bgpSettle is long enough for new sessions to be established, where they are not watched.
const bgpSettle = 30 * time.Second

// peeringConcern establishes new BGP sessions, of the mesh or with peers, before the old ones end.
type peeringConcern struct{ *migration }

func (p peeringConcern) direction() direction {
	switch {
	case !p.replacesSessions():
		return noSwitch
	case hasSessionsBeyond(p.new, p.start):
		return forward
	}
	return backward
}

func (p peeringConcern) order(s *schedule) {
	// While BIRD is on its way out, it keeps the sessions that it has.
	if !p.new.runsBIRD() {
		return
	}
	s.prepare.takes.add(func(o manifest.Object) bool { return strings.HasPrefix(o.ID.Kind, "BGP") })
	s.switchTraffic.takes.add(hasID(bgpID))
	if p.replacesSessions() {
		s.prepare.summary = "Establishes the new BGP sessions beside the old ones."
		s.prepare.edit(patchSpec(bgpID, bgpPatch{NodeToNodeMeshEnabled: p.old.Mesh || p.new.Mesh}))
		s.prepare.waitFor(bgpSettle)
		s.prepare.awaitsSessions, s.waitsOnAgent = true, true
	} else if p.old.runsBIRD() {
		p.writeFiltersFirst(s)
	}
}

// writeFiltersFirst keeps a new session from ever running without its filters.
func (p peeringConcern) writeFiltersFirst(s *schedule) {
	waitsForFilter := func(o manifest.Object) bool {
		isUnwritten := func(name string) bool { return p.New.Has(filterID(name)) && !p.keeps(filterID(name)) }
		return o.ID.Is(manifest.BGPPeer) && !p.old.set.Has(o.ID) && slices.ContainsFunc(peerOf(o).Filters, isUnwritten)
	}
	if !slices.ContainsFunc(p.New, waitsForFilter) {
		return
	}
	s.prepare.holds.add(waitsForFilter)
	s.prepare.gate = true
	addPeers := phase{label: label{"add-peers", "Starts the new BGP sessions, now that their filters are in force."}, gate: true}
	addPeers.takes.add(waitsForFilter)
	s.beforeSwitch = slices.Insert(s.beforeSwitch, 0, addPeers)
}

func (p peeringConcern) replacesSessions() bool {
	keepsBIRD := p.old.runsBIRD() && p.new.runsBIRD()
	loses := hasSessionsBeyond(p.old, p.new)
	// Those that an earlier stage has started may not be established yet.
	gains := hasSessionsBeyond(p.new, p.old) || hasSessionsBeyond(p.new, p.start)
	return keepsBIRD && loses && gains
}

// hasSessionsBeyond reports whether v has a mesh or a peer that other lacks.
func hasSessionsBeyond(v, other *view) bool {
	return v.Mesh && !other.Mesh || slices.ContainsFunc(v.set, func(o manifest.Object) bool {
		return o.ID.Is(manifest.BGPPeer) && !other.set.Has(o.ID)
	})
}
