package policy

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kinds of policy.networking.k8s.io.
const (
	clusterPolicyGroup = "policy.networking.k8s.io"

	kindAdminPolicy    = "AdminNetworkPolicy"
	kindBaselinePolicy = "BaselineAdminNetworkPolicy"
	kindClusterPolicy  = "ClusterNetworkPolicy"
)

// clusterSpec is the spec of all three kinds, each of which has some of the fields.
type clusterSpec struct {
	Tier     string        `json:"tier" enum:"Admin,Baseline" required:"true" only:"Cluster"`
	Priority *int          `json:"priority" range:"0,1000"`
	Subject  clusterPeer   `json:"subject" required:"true"`
	Ingress  []clusterRule `json:"ingress" items:"0,100"`
	Egress   []clusterRule `json:"egress" items:"0,100"`
}

type clusterRule struct {
	Name      string            `json:"name"`
	Action    string            `json:"action" required:"true"`
	From      []clusterPeer     `json:"from"`
	To        []clusterPeer     `json:"to"`
	Ports     []adminPort       `json:"ports" only:"Admin"`
	Protocols []clusterProtocol `json:"protocols" only:"Cluster"`
}

type clusterPeer struct {
	Namespaces *metav1.LabelSelector `json:"namespaces"`
	Pods       *struct {
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
		PodSelector       *metav1.LabelSelector `json:"podSelector" required:"true"`
	} `json:"pods"`
	Nodes       *metav1.LabelSelector `json:"nodes"`
	Networks    []string              `json:"networks" items:"1,25" unique:"31"`
	DomainNames []string              `json:"domainNames" items:"1,25" unique:"31"`
}

type adminPort struct {
	PortNumber *struct {
		Protocol string `json:"protocol" enum:"TCP,UDP,SCTP"`
		Port     int    `json:"port" range:"1,65535" required:"true"`
	} `json:"portNumber"`
	PortRange *struct {
		Protocol string `json:"protocol" enum:"TCP,UDP,SCTP"`
		portSpan
	} `json:"portRange"`
	NamedPort string `json:"namedPort" format:"portName"`
}

type portSpan struct {
	Start int `json:"start" range:"1,65535" required:"true"`
	End   int `json:"end" range:"1,65535" required:"true"`
}

type clusterProtocol struct {
	TCP                  *clusterPort `json:"tcp"`
	UDP                  *clusterPort `json:"udp"`
	SCTP                 *clusterPort `json:"sctp"`
	DestinationNamedPort string       `json:"destinationNamedPort" format:"portName"`
}

type clusterPort struct {
	DestinationPort *struct {
		Number int       `json:"number" range:"1,65535"`
		Range  *portSpan `json:"range"`
	} `json:"destinationPort"`
}

var clusterActions = map[string]*field{
	kindAdminPolicy:    {enum: []string{"Allow", "Deny", "Pass"}},
	kindBaselinePolicy: {enum: []string{"Allow", "Deny"}},
	kindClusterPolicy:  {enum: []string{"Accept", "Deny", "Pass"}},
}

func (s *clusterSpec) check(r *reader) {
	switch isBaseline := r.id.Kind == kindBaselinePolicy; {
	case isBaseline && s.Priority != nil:
		r.fail(specPath.to("priority"), "remove it", "unknown field in a %s", r.id.Kind)
	case isBaseline:
		r.requireDefaultName()
	case s.Priority == nil:
		r.fail(specPath.to("priority"), "use 0 to 1000; the lowest goes first", "is missing")
	}
	s.Subject.checkPods(r, specPath.to("subject"))
	for i, rule := range s.Ingress {
		rule.check(r, Ingress, specPath.item("ingress", i))
	}
	for i, rule := range s.Egress {
		rule.check(r, Egress, specPath.item("egress", i))
	}
	if !r.enforcesKind() {
		fix := "write a ClusterNetworkPolicy"
		if r.id.Kind == kindClusterPolicy {
			fix = "write an AdminNetworkPolicy, or upgrade first"
		}
		r.warn(Path{"kind"}, fix, "Calico v3.%d does not enforce %s", r.release, r.id.Kind)
	}
}

func (r *reader) enforcesKind() bool { return (r.id.Kind == kindClusterPolicy) == (r.release >= 32) }

func (rule *clusterRule) check(r *reader, direction Direction, at Path) {
	r.oneOf(rule.Action, clusterActions[r.id.Kind], at.to("action"))
	key, peers, otherKey, others := "from", rule.From, "to", rule.To
	if direction == Egress {
		key, peers, otherKey, others = otherKey, others, key, peers
	}
	if others != nil {
		r.fail(at.to(otherKey), "did you mean "+key+"?", "unknown field in an %s rule", direction.key())
	} else if len(peers) == 0 {
		r.fail(at.to(key), "name at least one peer", "is missing")
	}
	for i, peer := range peers {
		if direction == Ingress {
			peer.checkPods(r, at.item(key, i))
		} else {
			peer.checkDestination(r, rule.Action, at.item(key, i))
		}
	}
	for i, port := range rule.Ports {
		r.requireOne(at.item("ports", i), "portNumber, portRange and namedPort", port.PortNumber != nil, port.PortRange != nil, port.NamedPort != "")
		if port.PortRange != nil {
			port.PortRange.check(r, at.item("ports", i).to("portRange"))
		}
		if port.NamedPort != "" && r.enforcesKind() {
			r.warn(at.item("ports", i).to("namedPort"), "use portNumber", "Calico does not read it, so the rule matches every port and protocol")
		}
	}
	for i, protocol := range rule.Protocols {
		protocol.check(r, at.item("protocols", i))
	}
}

// checkPods checks a subject or a source, which can only be pods.
func (p *clusterPeer) checkPods(r *reader, at Path) {
	if p.Nodes != nil || p.Networks != nil || p.DomainNames != nil {
		r.fail(at, "use namespaces or pods", "only the peers of an egress rule can be nodes, networks or domainNames")
		return
	}
	r.requireOne(at, "namespaces and pods", p.Namespaces != nil, p.Pods != nil)
	p.checkSelectors(r, at)
}

func (p *clusterPeer) checkSelectors(r *reader, at Path) {
	r.checkLabelSelector(p.Namespaces, at, "namespaces")
	r.checkLabelSelector(p.Nodes, at, "nodes")
	if p.Pods == nil {
		return
	}
	r.checkLabelSelector(p.Pods.NamespaceSelector, at.to("pods"), "namespaceSelector")
	r.checkLabelSelector(p.Pods.PodSelector, at.to("pods"), "podSelector")
	if p.Pods.NamespaceSelector == nil && r.id.Kind != kindClusterPolicy {
		r.fail(at.to("pods", "namespaceSelector"), "write {} for every namespace", "is missing")
	}
}

func (p *clusterPeer) checkDestination(r *reader, action string, at Path) {
	r.requireOne(at, "namespaces, pods, nodes, networks and domainNames",
		p.Namespaces != nil, p.Pods != nil, p.Nodes != nil, len(p.Networks) > 0, len(p.DomainNames) > 0)
	p.checkSelectors(r, at)
	for i, text := range p.Networks {
		r.parseRange(text, at.item("networks", i))
	}
	const fix, cause = "name the addresses under networks", "Calico has no peers by node or domain name"
	switch {
	case p.Nodes == nil && p.DomainNames == nil || !r.enforcesKind():
	case r.release < 32:
		r.warn(at, fix, "%s, so v3.%d ignores the whole policy", cause, r.release)
	case action == "Accept":
		r.warn(at, fix, "%s, so it drops the whole rule", cause)
	default:
		r.warn(at, fix, "%s, so it turns this %s rule into a Deny of everything", cause, action)
	}
}

func (p *clusterProtocol) check(r *reader, at Path) {
	r.requireOne(at, "tcp, udp, sctp and destinationNamedPort", p.TCP != nil, p.UDP != nil, p.SCTP != nil, p.DestinationNamedPort != "")
	for protocol, port := range map[Protocol]*clusterPort{TCP: p.TCP, UDP: p.UDP, SCTP: p.SCTP} {
		if port == nil || port.DestinationPort == nil {
			continue
		}
		at, span := at.to(strings.ToLower(protocol.String()), "destinationPort"), port.DestinationPort.Range
		r.requireOne(at, "number and range", port.DestinationPort.Number != 0, span != nil)
		if span != nil {
			span.check(r, at.to("range"))
		}
	}
}

func (s *portSpan) check(r *reader, at Path) {
	if s.Start > s.End {
		r.fail(at, "swap them", "start %d is above end %d", s.Start, s.End)
	}
}
