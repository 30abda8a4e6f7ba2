package traffic

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
)

// The values of a label's variable. Those that some selector names follow from firstNamedValue on, and
// all after them stand for any other text. A namespace or an account is never absent, so there 0 is another name.
const (
	absent          = 0
	firstNamedValue = 1
)

// The values of an end's kind. Each host endpoint that is written down has one of its own, from firstHost on.
const (
	// outside is any address that is no endpoint, a node without a host endpoint included.
	outside = iota
	pod
	// node has an automatic host endpoint.
	node
	firstHost
)

// vocabulary is everything that the policies of some states can tell apart.
type vocabulary struct {
	labels    map[string]*labelValues
	addresses *addressClasses
	// podRanges is nil if pods may have any address.
	podRanges *datastore.Nets
	// families lists the IP versions that some endpoint has.
	families []int
	hasNodes bool
	hosts    []manifest.ID
	// forwards says that some policy applies to what nodes forward.
	forwards bool
}

// labelValues numbers the values of one key that selectors name.
type labelValues struct {
	texts   []string
	numbers map[string]uint32
}

// canonicalKey gives the labels that always hold a namespace's or an account's name one key.
func canonicalKey(key string) string {
	switch key {
	case datastore.NamespacePrefix + "projectcalico.org/name", datastore.NamespacePrefix + "kubernetes.io/metadata.name":
		return datastore.NamespaceLabel
	case datastore.AccountPrefix + "projectcalico.org/name":
		return datastore.AccountLabel
	}
	return key
}

func isAlwaysPresent(key string) bool {
	return key == datastore.NamespaceLabel || key == datastore.AccountLabel
}

func newVocabulary(podRanges []netip.Prefix, states ...*state) *vocabulary {
	v := &vocabulary{labels: map[string]*labelValues{}, podRanges: datastore.NetsOf(podRanges...)}
	v.add(datastore.NamespaceLabel)
	v.add(datastore.AccountLabel)
	lists := []*datastore.Nets{v.podRanges}
	for _, s := range states {
		lists = append(lists, v.learnPolicies(s)...)
		lists = append(lists, v.learnSelectable(s.selectable)...)
		v.hasNodes = v.hasNodes || s.autoHostEndpoints
		v.hosts = slices.AppendSeq(v.hosts, maps.Keys(s.hosts))
	}
	for _, values := range v.labels {
		values.texts = slices.Sorted(maps.Keys(values.numbers))
		for i, text := range values.texts {
			values.numbers[text] = firstNamedValue + uint32(i)
		}
	}
	slices.SortFunc(v.hosts, manifest.Compare)
	v.hosts, v.addresses, v.families = slices.Compact(v.hosts), classify(lists), familiesOf(podRanges, states)
	v.forwards = v.forwards && (v.hasNodes || len(v.hosts) > 0)
	return v
}

func (v *vocabulary) add(key string, texts ...string) {
	values := v.labels[key]
	if values == nil {
		values = &labelValues{numbers: map[string]uint32{}}
		v.labels[key] = values
	}
	for _, text := range texts {
		values.numbers[text] = 0
	}
}

func (v *vocabulary) learnTerm(term *selector.Selector) {
	switch {
	case term.Op == selector.In:
		v.add(canonicalKey(term.Key), term.Values...)
	case term.Key != "":
		v.add(canonicalKey(term.Key))
	}
}

func (v *vocabulary) learnPolicies(s *state) (lists []*datastore.Nets) {
	failsafes := &datastore.Policy{Meaning: datastore.Meaning{Selector: selector.Everything(), Ingress: s.felix.FailsafeIn, Egress: s.felix.FailsafeOut}}
	for _, p := range append(slices.Clip(s.policies.all), failsafes) {
		p.Terms(v.learnTerm)
		for entity := range p.Entities {
			if entity.Nets != nil || entity.NotNets != nil {
				lists = append(lists, entity.Nets, entity.NotNets)
			}
		}
		v.forwards = v.forwards || p.OnForward || p.Layer != datastore.Normal
	}
	return lists
}

func (v *vocabulary) learnSelectable(s *selectable) (lists []*datastore.Nets) {
	for _, peer := range s.peers.all {
		lists = append(lists, peer.Nets)
		if peer.ID.Namespace != "" {
			v.add(datastore.NamespaceLabel, peer.ID.Namespace)
		}
	}
	for name := range s.namespaces {
		v.add(datastore.NamespaceLabel, name)
	}
	for name := range s.accounts {
		v.add(datastore.NamespaceLabel, name.Namespace)
		v.add(datastore.AccountLabel, name.Name)
	}
	for name, service := range s.services {
		lists = append(lists, datastore.NetsOf(prefixesOf(service.Addresses)...))
		v.add(datastore.NamespaceLabel, name.Namespace)
		for key, value := range service.Selector {
			v.add(canonicalKey(key), value)
		}
	}
	return lists
}

func familiesOf(podRanges []netip.Prefix, states []*state) []int {
	if len(podRanges) == 0 {
		return []int{4, 6}
	}
	prefixes := slices.Clone(podRanges)
	for _, s := range states {
		if s.autoHostEndpoints || len(s.hosts) > 0 {
			prefixes = append(prefixes, allIPv4.Prefixes...)
		}
		for _, host := range s.hosts {
			if host.Nets != nil {
				prefixes = append(prefixes, host.Nets.Prefixes...)
			}
		}
	}
	return slices.DeleteFunc([]int{4, 6}, func(version int) bool { return !hasFamily(prefixes, version) })
}

func hasFamily(prefixes []netip.Prefix, version int) bool {
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Addr().Is6() == (version == 6) })
}

// number returns the value of a label's variable for a text.
func (v *vocabulary) number(key, text string) uint32 {
	values := v.labels[key]
	if number, named := values.numbers[text]; named {
		return number
	}
	return values.firstOther()
}

func (l *labelValues) firstOther() uint32 { return firstNamedValue + uint32(len(l.texts)) }

// widelyUsedKeys returns those with several values, the most first.
func (v *vocabulary) widelyUsedKeys() []string {
	const several = 3
	var keys []string
	for key, values := range v.labels {
		if len(values.texts) >= several && key != datastore.NamespaceLabel {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b string) int {
		return cmp.Or(cmp.Compare(len(v.labels[b].texts), len(v.labels[a].texts)), cmp.Compare(a, b))
	})
	return keys
}

// hostKind returns the kind of a host endpoint that is written down.
func (v *vocabulary) hostKind(id manifest.ID) uint32 {
	i, _ := slices.BinarySearchFunc(v.hosts, id, manifest.Compare)
	return firstHost + uint32(i)
}

// tellingApart splits the workloads whose pods differ in a label that some selector reads.
func (v *vocabulary) tellingApart(known endpoints.Known) endpoints.Known {
	return known.TellingApart(slices.Collect(maps.Keys(v.labels)))
}
