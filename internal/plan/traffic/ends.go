package traffic

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// end is a party to a connection, as far as it is known. What is not known may be anything.
type end struct {
	name string
	kind uint32
	// namespace and account are empty if they are not known.
	namespace, account string
	labels             map[string]string
	knowsLabels        bool
	ports              []endpoints.NamedPort
	knowsPorts         bool
	// addresses is nil if they are not known.
	addresses []netip.Prefix
	// nodes lists those that a pod runs on, or the one that the end is. It is nil if they are not known.
	nodes []string
	// service is the one Service that the end is taken to be behind, on the ports of serviceTargets.
	service        endpoints.Name
	serviceTargets []Ports
}

var (
	dnsService = endpoints.Name{Namespace: "kube-system", Name: "kube-dns"}
	apiService = endpoints.Name{Namespace: "default", Name: "kubernetes"}
	dnsLabels  = map[string]string{"k8s-app": "kube-dns"}
	dnsPorts   = []Ports{{policy.UDP, 53, 53}, {policy.TCP, 53, 53}}
)

func podEnd(name, namespace, account string, labels map[string]string) end {
	e := end{name: name, kind: pod, namespace: namespace, account: account, labels: labels, knowsLabels: true}
	if namespace == dnsService.Namespace && hasLabels(labels, dnsLabels) {
		e.service, e.serviceTargets = dnsService, dnsPorts
	}
	return e
}

func workloadEnd(w endpoints.Workload) end {
	e := podEnd(w.String(), w.Namespace, w.Account, w.Labels)
	e.ports, e.knowsPorts = w.Ports, true
	for _, p := range w.Pods {
		e.addresses = append(e.addresses, prefixesOf(p.Addresses)...)
		if p.Node != "" {
			e.nodes = append(e.nodes, p.Node)
		}
	}
	e.nodes = slices.Compact(slices.Sorted(slices.Values(e.nodes)))
	return e
}

func hasLabels(labels, wanted map[string]string) bool {
	for key, value := range wanted {
		if found, present := labels[key]; !present || found != value {
			return false
		}
	}
	return true
}

// labelOf returns the value of a label by its canonical key, and whether it is known at all.
func (m *model) labelOf(e *end, key string) (value string, present, known bool) {
	namespaceKey, ofNamespace := strings.CutPrefix(key, datastore.NamespacePrefix)
	accountKey, ofAccount := strings.CutPrefix(key, datastore.AccountPrefix)
	switch {
	case key == datastore.NamespaceLabel:
		return e.namespace, true, e.namespace != ""
	case key == datastore.AccountLabel:
		return e.account, true, e.account != ""
	case ofNamespace:
		value, present = m.known.Namespaces[e.namespace][namespaceKey]
		return value, present, e.namespace != ""
	case ofAccount:
		value, present = m.known.Accounts[endpoints.Name{Namespace: e.namespace, Name: e.account}][accountKey]
		return value, present, e.account != ""
	}
	value, present = e.labels[key]
	return value, present, e.knowsLabels
}

// ends gives the party at each side, or nil for any.
type ends [noSide]*end

// bind fills in what is known of the ends, other than their addresses.
func (m *model) bind(n diagram.Node, parties ends) diagram.Node {
	if n.IsLeaf() {
		return n
	}
	return m.Bind(n, func(number diagram.Var) diagram.Binding {
		switch v := m.variables[number]; {
		case v.side == noSide && v.namespace != "":
			return m.binding(v, &end{namespace: v.namespace})
		case v.side != noSide && parties[v.side] != nil:
			return m.binding(v, parties[v.side])
		}
		return diagram.Binding{}
	})
}

func (m *model) binding(v variable, e *end) diagram.Binding {
	switch v.property {
	case kindOf:
		return diagram.Is(e.kind)
	case labelOf, patternOf:
		switch value, present, known := m.labelOf(e, v.key); {
		case !known:
		case !present:
			return diagram.Is(absent)
		case v.property == labelOf:
			return diagram.Is(m.number(v.key, value))
		default:
			pattern := selector.Selector{Op: v.op, Values: []string{v.pattern}}
			return diagram.Is(uint32(diagram.Leaf(pattern.Accepts(value))))
		}
	case namedPortOf:
		if e.knowsPorts {
			return diagram.Means(m.named(role{v.side, v.isSource}, v.key, e.ports))
		}
	case serviceOf:
		return m.serviceBinding(v, e)
	}
	return diagram.Binding{}
}

// serviceBinding says what can be said of a Service that is not known.
func (m *model) serviceBinding(v variable, e *end) diagram.Binding {
	name := endpoints.Name{Namespace: v.namespace, Name: v.key}
	isPodElsewhere := e.kind == pod && e.namespace != "" && e.namespace != name.Namespace
	isOtherThanDNS := name == dnsService && (e.kind != pod || e.knowsLabels)
	switch {
	case name == e.service && v.isSource:
		return diagram.Is(1)
	case name == e.service:
		return diagram.Means(m.onPorts(e.serviceTargets))
	case isPodElsewhere, isOtherThanDNS, name == apiService && e.kind == pod, e.service != endpoints.Name{} && e.kind != pod:
		return diagram.Is(0)
	}
	return diagram.Binding{}
}

func (m *model) onPorts(ports []Ports) diagram.Node {
	ranges := make([]diagram.Range, len(ports))
	for i, p := range ports {
		ranges[i] = p.values()
	}
	return m.In(m.port(), ranges...)
}

// addressesOf is the set in which a side has an address that an end can have.
func (m *model) addressesOf(s side, e *end) diagram.Node {
	switch {
	case e.addresses != nil:
		return m.In(m.address(s), m.addresses.touching(e.addresses...)...)
	case e.kind != pod:
		return m.Not(m.within(s, m.podRanges))
	case m.podRanges != nil:
		return m.within(s, m.podRanges)
	}
	return diagram.True
}

// involves reports whether an end can be at a side of some connection in a set.
func (m *model) involves(set diagram.Node, s side, e *end) bool {
	var parties ends
	parties[s] = e
	set = m.bind(set, parties)
	return set != diagram.False && m.And(set, m.addressesOf(s, e)) != diagram.False
}

// requirements lets the index skip the policies that cannot select an end.
func (e *end) requirements() requirements {
	required := requirements{}
	if e.kind != pod {
		required[datastore.NamespaceLabel] = nil
		return required
	}
	for key, value := range e.labels {
		required[key] = []string{value}
	}
	if e.namespace != "" {
		required[datastore.NamespaceLabel] = []string{e.namespace}
	}
	delete(required, datastore.AccountLabel)
	return required
}
