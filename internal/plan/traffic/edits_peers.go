package traffic

import (
	"cmp"
	"maps"
	"net/netip"
	"reflect"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// peerChange is a network set or a host endpoint on both sides of a change.
type peerChange struct {
	before, after *datastore.Peer
	users         []pair
}

func (c *change) findPeerEdits() {
	changes, changed := c.changedPeers()
	if len(changed) == 0 {
		return
	}
	index := newPeerIndex(changed)
	for _, p := range c.pairs {
		for _, s := range ruleSelectors(p) {
			for _, peer := range index.candidates(s) {
				users := &changes[peer.ID].users
				if listed := len(*users) > 0 && (*users)[len(*users)-1] == p; !listed && couldSelect(s, peer, true) {
					*users = append(*users, p)
				}
			}
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(changes), manifest.Compare) {
		peer := changes[id]
		for _, user := range peer.users {
			c.edits = append(c.edits, edit{cause: id, pair: user, involves: peer.holdsAnEnd})
		}
		if id.Kind == "HostEndpoint" {
			isSubject := func(m *model, at hook) diagram.Node { return m.is(at.subject, m.hostKind(id)) }
			c.edits = append(c.edits, edit{cause: id, involves: isSubject, unknown: c.doubtOnInterface(peer)})
		} else {
			c.sets = append(c.sets, peer.describe(id))
		}
	}
}

// doubtOnInterface says why an interface comes under other policies. The model knows a host endpoint by its name, and has no interfaces.
func (c *change) doubtOnInterface(p *peerChange) string {
	switch {
	case p.before == nil:
		return ""
	case p.after != nil && !sameInterface(p.before, p.after):
		return "its policies move to another node or interface, whose traffic is not known"
	case p.after == nil && c.coversInterfaceOf(p.before):
		return "another host endpoint of that node takes over its interface"
	}
	return ""
}

func sameInterface(a, b *datastore.Peer) bool {
	sameName := a.Host.Node == b.Host.Node && a.Host.Interface == b.Host.Interface
	return sameName && (a.Host.Interface != "" || reflect.DeepEqual(a.Nets, b.Nets))
}

// coversInterfaceOf reports whether a host endpoint that stays can apply to the interface of one that goes.
func (c *change) coversInterfaceOf(removed *datastore.Peer) bool {
	for id, other := range c.after.hosts {
		goesByAddress := other.Host.Interface == "" || removed.Host.Interface == ""
		mayCover := other.Host.AllInterfaces || goesByAddress || sameInterface(other, removed)
		// One that is new is judged against an interface without any.
		if stays := c.before.hosts[id] != nil; stays && other.Host.Node == removed.Host.Node && mayCover {
			return true
		}
	}
	return c.after.autoHostEndpoints
}

func (c *change) changedPeers() (changes map[manifest.ID]*peerChange, changed []*datastore.Peer) {
	changes = map[manifest.ID]*peerChange{}
	for _, peer := range c.before.peers.all {
		changes[peer.ID] = &peerChange{before: peer}
	}
	for _, peer := range c.after.peers.all {
		switch known := changes[peer.ID]; {
		case known == nil:
			changes[peer.ID] = &peerChange{after: peer}
		case known.before.Hash == peer.Hash:
			delete(changes, peer.ID)
		default:
			known.after = peer
		}
	}
	for _, peer := range slices.Concat(c.before.peers.all, c.after.peers.all) {
		if changes[peer.ID] != nil {
			changed = append(changed, peer)
		}
	}
	return changes, changed
}

// ruleSelectors returns those that can match a network set or a host endpoint. A named port alone selects every endpoint.
func ruleSelectors(p pair) []*selector.Selector {
	var selectors []*selector.Selector
	for _, policy := range p.existing() {
		for e := range policy.Entities {
			if e.Selector != nil {
				selectors = append(selectors, e.CombinedSelector())
				continue
			}
			selectors = append(selectors, e.Selectors()...)
			if e.HasNamedPort() {
				selectors = append(selectors, selector.Negate(selector.HasKey(datastore.NamespaceLabel)))
			}
		}
	}
	return selectors
}

func netsOf(peer *datastore.Peer) *datastore.Nets {
	if peer == nil {
		return nil
	}
	return peer.Nets
}

func (p *peerChange) holdsAnEnd(m *model, at hook) diagram.Node {
	before, after := netsOf(p.before), netsOf(p.after)
	return m.Or(m.within(at.source, before), m.within(at.source, after), m.within(at.destination, before), m.within(at.destination, after))
}

func (p *peerChange) describe(id manifest.ID) SetChange {
	var users []string
	for _, user := range p.users {
		users = append(users, user.id().String())
	}
	before, after := netsOf(p.before), netsOf(p.after)
	return SetChange{Set: id.String(), Added: missingFrom(before, after), Removed: missingFrom(after, before), UsedBy: NamesOf(users)}
}

// missingFrom names the entries of a list that another lacks.
func missingFrom(other, list *datastore.Nets) Names {
	var names Names
	held := map[netip.Prefix]bool{}
	for _, prefix := range cmp.Or(other, &datastore.Nets{}).Prefixes {
		held[prefix] = true
	}
	for _, prefix := range cmp.Or(list, &datastore.Nets{}).Prefixes {
		if held[prefix] {
			continue
		}
		if held[prefix], names.Count = true, names.Count+1; names.Count <= mostNames {
			names.First = append(names.First, prefix.String())
		}
	}
	return names
}
