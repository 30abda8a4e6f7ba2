package traffic

import (
	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// side is one party to a connection.
type side int8

const (
	// local is the end whose policy is looked at first, and remote the other.
	local side = iota
	remote
	// localNode and remoteNode forward the connection.
	localNode
	remoteNode
	// noSide is for what belongs to the connection as a whole.
	noSide
)

// property is what a variable says of a connection.
type property int8

const (
	kindOf property = iota
	addressOf
	labelOf
	// patternOf says whether a label's text, which no selector names, matches a pattern such as "starts with".
	patternOf
	// namedPortOf says whether the connection uses the port that an end has given a name.
	namedPortOf
	// serviceOf says whether an end is behind a Service of which nothing is known.
	serviceOf
	// portOf is the protocol times 65,536, plus the destination port.
	portOf
	sourcePortOf
	// guessOf says whether the guess at an unreadable rule is right.
	guessOf
)

// variable identifies one of a diagram's variables. Each property uses some of the fields.
type variable struct {
	side     side
	property property
	// key is a label's key, or the name of a port, a Service or a guess.
	key string
	// namespace is a Service's. With noSide, it is the namespace whose label this is.
	namespace string
	op        selector.Op
	pattern   string
	isSource  bool
}

// layout is an order of the variables. A diagram that is too large in one is often small in the other.
type layout int

const (
	labelsFirst layout = iota
	portsFirst
)

// model turns policies into diagrams over all possible connections.
type model struct {
	*diagram.Space
	*vocabulary
	known endpoints.Known

	variables []variable
	numbers   map[variable]diagram.Var
	deciders  deciders
	// essentials is filled on first use.
	essentials []essentialFlow

	compiled   map[compilation]compiledPolicy
	classesOf  map[*datastore.Nets][]diagram.Range
	inheritors map[inheritedTerm]diagram.Node
	builtIns   map[builtInKey]diagram.Node
}

func newModel(v *vocabulary, known endpoints.Known, order layout) *model {
	m := &model{
		Space: diagram.NewSpace(), vocabulary: v, known: known, numbers: map[variable]diagram.Var{}, deciders: newLeaves[decider](),
		compiled: map[compilation]compiledPolicy{}, classesOf: map[*datastore.Nets][]diagram.Range{},
		inheritors: map[inheritedTerm]diagram.Node{}, builtIns: map[builtInKey]diagram.Node{},
	}
	// Variables with many values come first, since each splits the policies into small groups. The others
	// follow as they are first used, which keeps those of one policy together.
	packet := func() {
		m.port()
		m.address(remote)
		m.address(local)
	}
	sides, keys := []side{localNode, remoteNode, local, remote}, v.widelyUsedKeys()
	if order == portsFirst {
		packet()
		sides = []side{remote, local, localNode, remoteNode}
	}
	for _, s := range sides {
		m.kind(s)
		m.label(s, datastore.NamespaceLabel)
		for _, key := range keys {
			m.label(s, key)
		}
	}
	packet()
	return m
}

func (m *model) variable(v variable) diagram.Var {
	number, known := m.numbers[v]
	if !known {
		number = diagram.Var(len(m.variables))
		m.numbers[v], m.variables = number, append(m.variables, v)
	}
	return number
}

func (m *model) kind(s side) diagram.Var { return m.variable(variable{side: s, property: kindOf}) }
func (m *model) address(s side) diagram.Var {
	return m.variable(variable{side: s, property: addressOf})
}
func (m *model) port() diagram.Var { return m.variable(variable{side: noSide, property: portOf}) }
func (m *model) sourcePort() diagram.Var {
	return m.variable(variable{side: noSide, property: sourcePortOf})
}

func (m *model) label(s side, key string) diagram.Var {
	return m.variable(variable{side: s, property: labelOf, key: key})
}

// holds is the set in which a variable that says yes or no says yes.
func (m *model) holds(v variable) diagram.Node {
	return m.In(m.variable(v), diagram.Range{First: 1, Last: diagram.Max})
}

func (m *model) is(s side, kinds ...uint32) diagram.Node {
	ranges := make([]diagram.Range, len(kinds))
	for i, kind := range kinds {
		ranges[i] = diagram.One(kind)
	}
	return m.In(m.kind(s), ranges...)
}

// within is the set in which an end's address is in a list. A nil list holds none.
func (m *model) within(s side, list *datastore.Nets) diagram.Node {
	if list == nil {
		return diagram.False
	}
	classes, known := m.classesOf[list]
	if !known {
		classes = m.addresses.ofList(list)
		m.classesOf[list] = classes
	}
	return m.In(m.address(s), classes...)
}

func (m *model) podIn(s side, namespace string) diagram.Node {
	key := datastore.NamespaceLabel
	return m.And(m.is(s, pod), m.In(m.label(s, key), diagram.One(m.number(key, namespace))))
}

// anyHost is the set in which a side has a host endpoint in some state.
func (m *model) anyHost(s side) diagram.Node {
	hosts := diagram.False
	if len(m.hosts) > 0 {
		hosts = m.In(m.kind(s), diagram.Range{First: firstHost, Last: firstHost + uint32(len(m.hosts)) - 1})
	}
	return m.Or(hosts, m.When(diagram.Leaf(m.hasNodes), m.is(s, node)))
}

func (m *model) anyPod(s side) diagram.Node {
	if m.podRanges == nil {
		return m.is(s, pod)
	}
	return m.And(m.is(s, pod), m.within(s, m.podRanges))
}

// anyPeer is all that a rule can match. A host endpoint that is written down is matched by its addresses, as a set is.
func (m *model) anyPeer(s side) diagram.Node {
	return m.Or(m.is(s, outside), m.anyPod(s), m.When(diagram.Leaf(m.hasNodes), m.is(s, node)))
}

// anyPacket is the set in which addresses and protocol are of one of these families.
func (m *model) anyPacket(families []int) diagram.Node {
	var packets []diagram.Node
	for _, version := range families {
		foreignICMP := policy.ICMPv6
		if version == 6 {
			foreignICMP = policy.ICMPv4
		}
		ports := m.Without(m.In(m.port(), allPorts()...), m.protocol(foreignICMP))
		packets = append(packets, m.And(m.within(local, family(version)), m.within(remote, family(version)), ports))
	}
	return m.Or(packets...)
}
