package traffic

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// edit is one way in which a changed object can alter verdicts. Every connection
// whose verdict changes falls under some edit, so only those need be looked at.
type edit struct {
	// cause is the changed object, or zero for the version and other settings.
	cause manifest.ID
	pair
	// moved says that the policy's place among the others changes.
	moved bool
	// involves is the set of connections in which the cause has a part. If nil, it is all. An edit without a policy needs it.
	involves func(m *model, at hook) diagram.Node
	// unknown says why the edit changes more than the model can show.
	unknown string
}

// pair is a policy on both sides of a change. Either may be nil.
type pair struct{ before, after *datastore.Policy }

func (p pair) existing() []*datastore.Policy {
	if p.before == p.after {
		return []*datastore.Policy{p.after}
	}
	return slices.DeleteFunc([]*datastore.Policy{p.before, p.after}, func(p *datastore.Policy) bool { return p == nil })
}

func (p pair) id() manifest.ID { return cmp.Or(p.after, p.before).ID }

// change is two states of a cluster.
type change struct {
	before, after *state
	pairs         []pair
	// objects are those of both states, to tell what the user changed from what the version does.
	objectsBefore, objectsAfter manifest.Set
	upgrades                    bool

	edits []edit
	sets  []SetChange
}

func newChange(before, after Cluster) *change {
	old, next := datastore.Read(before.Objects, before.Version), datastore.Read(after.Objects, after.Version)
	// A file about a Service may be stale, so no proof rests on one.
	before.Known.Services, after.Known.Services = nil, nil
	c := &change{
		before: newState(before, old, next), after: newState(after, next, old),
		objectsBefore: before.Objects, objectsAfter: after.Objects, upgrades: !datastore.ReadAlike(before.Version, after.Version),
	}
	alignLabels(c.before.namespaces, c.after.namespaces, after.Known.Namespaces, true)
	alignLabels(c.before.accounts, c.after.accounts, after.Known.Accounts, false)
	expectHostEndpoints(c.before, c.after)
	c.pairPolicies()
	c.findPolicyEdits()
	c.findTierEdits()
	ofPolicies := len(c.edits)
	c.findPeerEdits()
	c.findLabelEdits()
	c.findServiceEdits()
	c.findHostEdits()
	if sameMeaning := len(c.edits) == ofPolicies; sameMeaning {
		c.before.selectable = c.after.selectable
	}
	return c
}

func (c *change) pairPolicies() {
	unpaired := map[manifest.ID]*datastore.Policy{}
	for _, p := range c.before.policies.all {
		unpaired[p.ID] = p
	}
	for _, p := range c.after.policies.all {
		id := p.ID
		if twin, has := id.OtherName(); has && unpaired[id] == nil && !c.objectsAfter.Has(twin) {
			id = twin
		}
		c.pairs = append(c.pairs, pair{unpaired[id], p})
		delete(unpaired, id)
	}
	for _, p := range c.before.policies.all {
		if unpaired[p.ID] != nil {
			c.pairs = append(c.pairs, pair{before: p})
		}
	}
}

// blame returns the object if the user changed it, and otherwise zero.
func (c *change) blame(id manifest.ID) manifest.ID {
	before, _ := c.objectsBefore.Get(id)
	if after, _ := c.objectsAfter.Get(id); before.Hash == after.Hash {
		return manifest.ID{}
	}
	return id
}

func (c *change) findPolicyEdits() {
	type place struct {
		tier  string
		order float64
	}
	sharing := map[place]int{}
	for _, p := range c.after.policies.all {
		sharing[place{p.Tier, p.Order}]++
	}
	for _, p := range c.pairs {
		if p.before == p.after {
			continue
		}
		e := edit{cause: c.blame(p.id()), pair: p}
		if p.before != nil && p.after != nil {
			was, is := p.before.Position, p.after.Position
			if hasTies := sharing[place{is.Tier, is.Order}] > 1; !hasTies {
				was.TieBreak = is.TieBreak
			}
			e.moved = was != is
			same := reflect.DeepEqual(p.before.Meaning, p.after.Meaning) && p.before.Unreadable+p.after.Unreadable == ""
			if same && !e.moved {
				continue
			}
			if was.TieBreak = is.TieBreak; same && was == is && c.upgrades {
				e.cause = manifest.ID{}
			}
		}
		c.edits = append(c.edits, e)
	}
}

func (c *change) findTierEdits() {
	for _, p := range c.pairs {
		for _, policy := range p.existing() {
			if c.before.tiers[policy.Tier] != c.after.tiers[policy.Tier] {
				cause := c.blame(manifest.ID{Group: manifest.CalicoGroup, Kind: "Tier", Name: policy.Tier})
				c.edits = append(c.edits, edit{cause: cause, pair: p, moved: true})
				break
			}
		}
	}
}

// findLabelEdits finds the policies that read a label which changes on a namespace or an account.
func (c *change) findLabelEdits() {
	readers := sync.OnceValue(c.readersOfInheritedLabels)
	add := func(cause manifest.ID, prefix string, before, after declaredLabels, involves func(*model, hook) diagram.Node) {
		listed := map[pair]bool{}
		for _, key := range slices.Sorted(maps.Keys(after)) {
			if was, wasDeclared := before[key]; wasDeclared && reflect.DeepEqual(was, after[key]) {
				continue
			}
			for _, p := range readers()[prefix+key] {
				if !listed[p] {
					listed[p], c.edits = true, append(c.edits, edit{cause: cause, pair: p, involves: involves})
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.after.namespaces)) {
		add(manifest.ID{Kind: "Namespace", Name: name}, datastore.NamespacePrefix, c.before.namespaces[name], c.after.namespaces[name], c.inNamespace(name))
	}
	for _, name := range slices.SortedFunc(maps.Keys(c.after.accounts), compareNames) {
		cause := manifest.ID{Kind: "ServiceAccount", Namespace: name.Namespace, Name: name.Name}
		add(cause, datastore.AccountPrefix, c.before.accounts[name], c.after.accounts[name], c.inNamespace(name.Namespace))
	}
}

func (c *change) readersOfInheritedLabels() map[string][]pair {
	readers := map[string][]pair{}
	for _, p := range c.pairs {
		for _, policy := range p.existing() {
			policy.Terms(func(term *selector.Selector) {
				if datastore.IsInherited(term.Key) {
					readers[term.Key] = append(readers[term.Key], p)
				}
			})
		}
	}
	return readers
}

// inNamespace is the set in which an end is a namespace's pod, or in one of its network sets.
func (c *change) inNamespace(namespace string) func(*model, hook) diagram.Node {
	return func(m *model, at hook) diagram.Node {
		sets := []diagram.Node{m.podIn(at.source, namespace), m.podIn(at.destination, namespace)}
		key := label{datastore.NamespaceLabel, namespace}
		for _, peer := range slices.Concat(c.before.peers.byLabel[key], c.after.peers.byLabel[key]) {
			sets = append(sets, m.within(at.source, peer.Nets), m.within(at.destination, peer.Nets))
		}
		return m.Or(sets...)
	}
}

func (c *change) findServiceEdits() {
	for _, p := range c.pairs {
		var names []endpoints.Name
		for _, policy := range p.existing() {
			for e := range policy.Entities {
				if e.Service != nil && !slices.Contains(names, *e.Service) && c.serviceChanges(*e.Service) {
					names = append(names, *e.Service)
				}
			}
		}
		for _, name := range names {
			c.edits = append(c.edits, edit{cause: c.blame(manifest.ID{Kind: "Service", Namespace: name.Namespace, Name: name.Name}), pair: p})
		}
	}
}

func (c *change) serviceChanges(name endpoints.Name) bool {
	before, knownBefore := c.before.services[name]
	after, knownAfter := c.after.services[name]
	return knownBefore != knownAfter || !reflect.DeepEqual(before, after)
}

// findHostEdits covers the settings that change what nodes let through.
func (c *change) findHostEdits() {
	toggles := c.before.autoHostEndpoints != c.after.autoHostEndpoints
	before, after := c.before.felix, c.after.felix
	if toggles || !reflect.DeepEqual(before.FailsafeIn, after.FailsafeIn) || !reflect.DeepEqual(before.FailsafeOut, after.FailsafeOut) {
		c.edits = append(c.edits, edit{involves: func(m *model, at hook) diagram.Node { return m.anyHost(at.subject) }})
	}
	if !toggles {
		return
	}
	// Rules now select nodes, or no longer do.
	hasNodeEnd := func(m *model, at hook) diagram.Node { return m.Or(m.is(at.source, node), m.is(at.destination, node)) }
	for _, p := range c.pairs {
		c.edits = append(c.edits, edit{pair: p, involves: hasNodeEnd})
	}
}
