package plan

import (
	"encoding/json"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func filterID(name string) manifest.ID {
	return manifest.ID{Group: manifest.CalicoGroup, Kind: "BGPFilter", Name: name}
}

func peerOf(o manifest.Object) v1alpha1.BGPPeer {
	var peer struct{ Spec v1alpha1.BGPPeer }
	decode(o, &peer)
	return peer.Spec
}

// addressOf is not valid for a peer that is chosen by a selector.
func addressOf(peer v1alpha1.BGPPeer) netip.Addr {
	if withPort, err := netip.ParseAddrPort(peer.PeerIP); err == nil {
		return withPort.Addr()
	}
	address, _ := netip.ParseAddr(peer.PeerIP)
	return address
}

// keeps reports whether both sides hold the same object.
func (c *comparison) keeps(id manifest.ID) bool {
	before, existed := c.old.set.Get(id)
	after, _ := c.New.Get(id)
	return existed && before.Hash == after.Hash
}

// onlyAnnounces holds for a new peer that adds a session and can change no node's routes.
func onlyAnnounces(d *difference) bool {
	if !d.id.Is(manifest.BGPPeer) || d.from != none {
		return false
	}
	peer := peerOf(d.after)
	address := addressOf(peer)
	// calico-node is not ready while it has peers and none of them answers.
	hasOtherSessions := d.old.runsBIRD() && d.old.Mesh && d.new.Mesh
	isNewSession := address.IsValid() && !d.mayHaveSession(address)
	return isNewSession && hasOtherSessions && !addsStaticRoute(d) && d.new.rejectsEveryImport(peer.Filters, address.Is6())
}

func addsStaticRoute(d *difference) bool { return specOf(d.after)["reachableBy"] != nil }

// mayHaveSession reports whether the address is another peer's or a node's, whose session a new peer would replace.
func (d *difference) mayHaveSession(address netip.Addr) bool {
	isOtherPeer := func(o manifest.Object) bool { return o.ID != d.id && addressOf(peerOf(o)) == address }
	isNode := func(n Node) bool { return slices.Contains(n.Addresses, address) }
	peers := slices.Concat(d.old.set.OfKind(manifest.BGPPeer), d.New.OfKind(manifest.BGPPeer))
	return slices.ContainsFunc(peers, isOtherPeer) || d.Facts != nil && slices.ContainsFunc(d.Facts.Nodes, isNode)
}

// rejectsEveryImport reports whether the filters come to a Reject without conditions before any Accept.
func (v *view) rejectsEveryImport(filters []string, ipv6 bool) bool {
	for _, name := range filters {
		o, inGit := v.set.Get(filterID(name))
		if !inGit {
			return false
		}
		// Each release has more conditions, so any key but the action counts as one.
		var filter struct {
			Spec struct{ ImportV4, ImportV6 []map[string]json.RawMessage }
		}
		decode(o, &filter)
		rules := filter.Spec.ImportV4
		if ipv6 {
			rules = filter.Spec.ImportV6
		}
		for _, rule := range rules {
			if rejects := string(rule["action"]) == `"Reject"`; !rejects || len(rule) == 1 {
				return rejects
			}
		}
	}
	return false
}

// filtersOnlyNewPeers holds for a new filter that new peers name, and no other.
func filtersOnlyNewPeers(d *difference) bool {
	if d.id.Kind != "BGPFilter" || d.from != none {
		return false
	}
	users := pick(d.New.OfKind(manifest.BGPPeer), func(o manifest.Object) bool { return slices.Contains(peerOf(o).Filters, d.id.Name) })
	return len(users) > 0 && !slices.ContainsFunc(users, func(o manifest.Object) bool { return d.old.set.Has(o.ID) })
}
