package traffic

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

const (
	// questionBudget bounds the steps for one question, and mostPairs the pairs of workloads in it.
	questionBudget = 20_000_000
	mostPairs      = 100_000
	mostPaths      = 20
)

// ephemeralPorts are those that Linux picks for a client.
var ephemeralPorts = diagram.Range{First: 32768, Last: 60999}

// Analyser answers questions about one cluster. It is for one goroutine.
type Analyser struct {
	state      *state
	vocabulary *vocabulary
	known      endpoints.Known
	podRanges  []netip.Prefix
	model      *model
}

// New reads a cluster's policies.
func New(c Cluster) *Analyser {
	store := datastore.Read(c.Objects, c.Version)
	s := newState(c, store, store)
	v := newVocabulary(c.PodRanges, s)
	return &Analyser{state: s, vocabulary: v, known: v.tellingApart(c.Known), podRanges: c.PodRanges}
}

// Reach answers a question. The error says why the answer is not known.
func (a *Analyser) Reach(q Question) (Answer, error) {
	labels := slices.AppendSeq(slices.Collect(maps.Keys(q.From.Labels)), maps.Keys(q.To.Labels))
	r := &resolver{Analyser: a, known: a.known.TellingApart(labels)}
	sources, err := r.resolve(q.From)
	if err != nil {
		return Answer{}, err
	}
	destinations, err := r.resolve(q.To)
	if err != nil {
		return Answer{}, err
	}
	const narrower = "ask about fewer pods, by namespace or by label"
	if pairs := len(sources) * len(destinations); pairs > mostPairs {
		return Answer{}, diag.Problem{Message: fmt.Sprintf("the question covers %d pairs of workloads, and the limit is %d", pairs, mostPairs), Fix: narrower}
	}
	if a.model == nil || a.model.Spent() > stepsPerModel {
		a.model = newModel(a.vocabulary, a.known, labelsFirst)
	}
	i := &inquiry{model: a.model, resolver: r, question: q, paths: map[route]*path{}}
	var answer Answer
	finished := i.Within(questionBudget, func() {
		asked := i.asked()
		for s := range sources {
			for d := range destinations {
				i.follow(asked, &sources[s], &destinations[d])
			}
		}
		answer = i.answer()
	})
	switch {
	case !finished:
		return Answer{}, diag.Problem{Message: "the verdict is not known: the question is past the budget of the analysis", Fix: narrower}
	case len(answer.Paths) == 0:
		return Answer{}, diag.Problem{
			Message: fmt.Sprintf("%s and %s have no address family in common that carries this protocol", q.From, q.To),
			Fix:     "name addresses of a family that the pools have",
		}
	}
	return answer, nil
}

// inquiry gathers the answer to one question. The destination is the local side.
type inquiry struct {
	*model
	resolver *resolver
	question Question
	paths    map[route]*path
	order    []*path
}

// The hooks on a connection's way, in order.
var hooksOnTheWay = [...]hook{
	{policy.Egress, remote, remote, local},
	{policy.Ingress, remoteNode, remote, local}, {policy.Egress, remoteNode, remote, local},
	{policy.Ingress, localNode, remote, local}, {policy.Egress, localNode, remote, local},
	localIngress,
}

// route holds the decider at each hook on the way, or False where a connection does not pass it.
type route [len(hooksOnTheWay)]diagram.Node

type path struct {
	route                 route
	sources, destinations nameSet
	connections           diagram.Node
}

func (i *inquiry) asked() diagram.Node {
	q, families := i.question, []int{4, 6}
	if q.IPVersion != 0 {
		families = []int{q.IPVersion}
	}
	sourcePorts := ephemeralPorts
	if q.SourcePort != 0 {
		sourcePorts = diagram.One(uint32(q.SourcePort))
	}
	set := i.And(i.anyPacket(families), i.In(i.sourcePort(), sourcePorts))
	if q.Ports != (Ports{}) {
		set = i.And(set, i.onPorts([]Ports{q.Ports}))
	}
	return set
}

// possibleAddresses keeps a range that stands for the outside from counting the addresses of pods.
func (i *inquiry) possibleAddresses(s side, e *end) diagram.Node {
	addresses := i.addressesOf(s, e)
	if e.kind == pod {
		return addresses
	}
	return cmp.Or(i.Without(addresses, i.within(s, i.podRanges)), addresses)
}

func (i *inquiry) follow(asked diagram.Node, source, destination *end) {
	set := i.And(asked, i.possibleAddresses(remote, source), i.possibleAddresses(local, destination))
	if workload, host := podAndHost(source, destination); host != nil && slices.Contains(workload.nodes, host.nodes[0]) {
		i.followOnOneNode(set, source, destination)
		if len(workload.nodes) == 1 {
			return
		}
	} else if host != nil && workload.nodes == nil {
		i.resolver.note("%s is taken to run on another node than %s, between which and its own pods no ingress policy applies.", workload.name, host.nodes[0])
	}
	sourceNodes, destinationNodes := i.resolver.forwarders(source), i.resolver.forwarders(destination)
	for s := range sourceNodes {
		for d := range destinationNodes {
			i.followVia(set, ends{local: destination, remote: source, localNode: &destinationNodes[d], remoteNode: &sourceNodes[s]}, i.decideOnTheWay)
		}
	}
}

// decideOnTheWay returns the decider of each connection at a hook, or False if they do not pass it.
func (i *inquiry) decideOnTheWay(at hook, parties ends, narrow narrowing) diagram.Node {
	if !i.passes(at, parties) {
		return diagram.False
	}
	state := i.resolver.state
	decisions := i.decide(state, i.candidates(state, parties[at.subject].requirements()), at, narrow)
	if at.subject == remote && parties[remote].kind == pod {
		// Where a policy denies it too, that is the better answer.
		drops := i.And(i.matchesAny(state.selectable, state.felix.PodDrops, at), i.allowed(decisions))
		decisions = i.First(narrow(i.When(drops, i.builtIn(policy.Deny, ByEncapsulation, at))), decisions)
	}
	return decisions
}

func (i *inquiry) followVia(set diagram.Node, parties ends, decide func(hook, ends, narrowing) diagram.Node) {
	narrow := func(n diagram.Node) diagram.Node { return i.When(set, i.bind(n, parties)) }
	routes := newLeaves[route]()
	taken := i.When(set, routes.leaf(route{}))
	for position, at := range hooksOnTheWay {
		decisions := decide(at, parties, narrow)
		if decisions == diagram.False {
			continue
		}
		taken = i.Combine(taken, decisions, func(soFar, decided diagram.Node) diagram.Node {
			if soFar == diagram.False {
				return diagram.False
			}
			r := routes.values[soFar]
			r[position] = decided
			return routes.leaf(r)
		})
	}
	if guess, used := i.numbers[primaryIsIPv4]; used && slices.Contains(i.Variables(taken), guess) {
		i.resolver.note("A rule names a Service that has only one of the two IP families. Give it ipFamilies, or an ipFamilyPolicy for dual stack.")
	}
	for _, leaf := range i.Leaves(taken) {
		r := routes.values[leaf]
		p := i.paths[r]
		if p == nil {
			p = &path{route: r}
			i.paths[r], i.order = p, append(i.order, p)
		}
		p.sources.add(parties[remote].name)
		p.destinations.add(parties[local].name)
		p.connections = i.Or(p.connections, i.Project(i.Where(taken, func(n diagram.Node) bool { return n == leaf }), i.isAboutPorts))
	}
}

// passes reports whether a connection meets a hook. A host endpoint for one interface sees only what enters or leaves its node.
func (i *inquiry) passes(at hook, parties ends) bool {
	kind := parties[at.subject].kind
	switch {
	case !at.forwards():
		return true
	case kind == outside:
		return false
	case kind == node || i.resolver.state.hosts[i.hosts[kind-firstHost]].Host.AllInterfaces:
		return true
	}
	sameNode := len(parties[local].nodes) == 1 && slices.Equal(parties[local].nodes, parties[remote].nodes)
	if parties[local].kind == pod && parties[remote].kind == pod && !sameNode {
		i.resolver.note("Host endpoints are taken to see the pods' own packets. Inside a tunnel they do not.")
	}
	return !sameNode && (at.subject == remoteNode) == (at.direction == policy.Egress)
}

func (i *inquiry) answer() Answer {
	answer := Answer{Verdict: Denied}
	allowed, possible := diagram.False, diagram.False
	for _, p := range i.order {
		possible = i.Or(possible, p.connections)
	}
	var allowedPaths []Path
	for _, p := range i.order {
		described := Path{Allowed: true, From: p.sources.names(), To: p.destinations.names()}
		for _, leaf := range p.route {
			if d := i.decider(leaf); leaf != diagram.False && (!d.forwarded || d.reason != NoEndpoint) {
				described.Rules, described.Allowed = append(described.Rules, d.rule()), described.Allowed && d.action == policy.Allow
			}
		}
		described.Ports = i.describePorts(p.connections, i.Or(possible, i.anyPacket(i.families)))
		if described.Allowed {
			allowedPaths, allowed = append(allowedPaths, described), i.Or(allowed, p.connections)
		} else {
			answer.Paths = append(answer.Paths, described)
		}
		i.noteGuesses(p)
	}
	switch {
	case len(answer.Paths) == 0:
		answer.Verdict = Allowed
	case len(allowedPaths) > 0:
		answer.Verdict = PartlyAllowed
	}
	if omitted := max(len(answer.Paths)-mostPaths/2, 0) + max(len(allowedPaths)-mostPaths/2, 0); omitted > 0 {
		i.resolver.note("%d more combinations of rules are not listed.", omitted)
	}
	answer.Paths = slices.Concat(firstOf(answer.Paths, mostPaths/2), firstOf(allowedPaths, mostPaths/2))
	answer.AllowedPorts, answer.Notes, answer.Unknown = i.portsOf(allowed), i.resolver.notes, i.resolver.unknown
	return answer
}

// noteGuesses says where the answer would be sharper if more were known.
func (i *inquiry) noteGuesses(p *path) {
	for _, number := range i.Variables(p.connections) {
		if v := i.variables[number]; v.property == namedPortOf {
			i.resolver.note("The port named %s could be any. List the destination in spec.traffic.workloads.", diag.Quote(v.key))
		}
	}
}

func firstOf[T any](list []T, limit int) []T { return list[:min(len(list), limit)] }

const mostNames = 10

// nameSet gathers Names.
type nameSet map[string]struct{}

func (s *nameSet) add(name string) {
	if *s == nil {
		*s = nameSet{}
	}
	(*s)[name] = struct{}{}
}

func (s nameSet) names() Names { return NamesOf(slices.Sorted(maps.Keys(s))) }

// NamesOf keeps the beginning of a list.
func NamesOf(list []string) Names {
	return Names{First: slices.Clone(firstOf(list, mostNames)), Count: len(list)}
}
