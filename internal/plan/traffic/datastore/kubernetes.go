package datastore

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// kubernetesOrder is the order that Calico gives every NetworkPolicy of Kubernetes.
const kubernetesOrder = 1000

func readKubernetesPolicy(o manifest.Object, release release) *Policy {
	var content struct {
		Spec networkingv1.NetworkPolicySpec `json:"spec"`
	}
	if err := o.Decode(&content); err != nil {
		return unreadablePolicy(o, manifest.TypeError(errors.Unwrap(err)).Error())
	}
	spec := content.Spec
	p := &Policy{Position: Position{
		Layer: Normal, Tier: policy.DefaultTier, Order: kubernetesOrder,
		TieBreak: release.tieBreak(o.ID, "knp.default.", "KubernetesNetworkPolicy"),
	}}
	p.Selector = selector.AllOf(inNamespace(o.ID.Namespace), pods(&spec.PodSelector))
	p.GovernsIngress = slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress)
	p.GovernsEgress = slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
	if len(spec.PolicyTypes) == 0 {
		// The API server's default.
		p.GovernsIngress, p.GovernsEgress = true, len(spec.Egress) > 0
	}
	for i, rule := range spec.Ingress {
		p.Ingress = append(p.Ingress, expand(i, policy.Allow, policy.Ingress, kubernetesPeers(rule.From, o.ID.Namespace), kubernetesPorts(rule.Ports))...)
	}
	for i, rule := range spec.Egress {
		p.Egress = append(p.Egress, expand(i, policy.Allow, policy.Egress, kubernetesPeers(rule.To, o.ID.Namespace), kubernetesPorts(rule.Ports))...)
	}
	return p
}

// portsByProtocol holds a rule's ports. No ports means all of the protocol's, and protocol 0 means any.
type portsByProtocol map[policy.Protocol][]policy.Port

// add takes nil for every port.
func (p portsByProtocol) add(protocol policy.Protocol, port *policy.Port) {
	ports, listed := p[protocol]
	if hasAll := listed && ports == nil; hasAll || port == nil {
		p[protocol] = nil
		return
	}
	p[protocol] = append(ports, *port)
}

// expand returns a rule for each protocol and peer.
func expand(index int, action policy.Action, direction policy.Direction, peers []Entity, ports portsByProtocol) []Rule {
	if len(ports) == 0 {
		ports = portsByProtocol{0: nil}
	}
	var rules []Rule
	for _, protocol := range slices.Sorted(maps.Keys(ports)) {
		for _, peer := range peers {
			rule := Rule{Index: index, Action: action, Protocol: protocol, Destination: peer}
			if direction == policy.Ingress {
				rule.Source, rule.Destination = peer, Entity{}
			}
			rule.Destination.Ports = ports[protocol]
			rules = append(rules, rule)
		}
	}
	return rules
}

func protocolOf(name corev1.Protocol) policy.Protocol {
	protocol, _ := policy.ParseProtocol(intstr.FromString(string(cmp.Or(name, corev1.ProtocolTCP))))
	return protocol
}

func kubernetesPorts(written []networkingv1.NetworkPolicyPort) portsByProtocol {
	ports := portsByProtocol{}
	for _, w := range written {
		protocol := policy.TCP
		if w.Protocol != nil {
			protocol = protocolOf(*w.Protocol)
		}
		if w.Port == nil {
			ports.add(protocol, nil)
			continue
		}
		port, _ := policy.ParsePort(*w.Port)
		if w.EndPort != nil {
			port.Last = uint16(*w.EndPort)
		}
		ports.add(protocol, &port)
	}
	return ports
}

func kubernetesPeers(written []networkingv1.NetworkPolicyPeer, namespace string) []Entity {
	if len(written) == 0 {
		return []Entity{{}}
	}
	peers := make([]Entity, len(written))
	for i, w := range written {
		switch {
		case w.IPBlock != nil:
			peers[i] = Entity{Nets: parseNets([]string{w.IPBlock.CIDR}), NotNets: parseNets(w.IPBlock.Except)}
		case w.NamespaceSelector != nil:
			peers[i].Selector = selector.AllOf(namespaces(w.NamespaceSelector), pods(w.PodSelector))
		default:
			peers[i].Selector = selector.AllOf(inNamespace(namespace), pods(w.PodSelector))
		}
	}
	return peers
}

// pods matches no network set and no host endpoint.
func pods(s *metav1.LabelSelector) *selector.Selector {
	return selector.AllOf(selector.OneOf(OrchestratorLabel, "k8s"), labelSelector(s))
}

func namespaces(s *metav1.LabelSelector) *selector.Selector {
	if labels := labelSelector(s); labels != nil {
		return prefixed(labels, NamespacePrefix)
	}
	return selector.HasKey(NamespaceLabel)
}

// labelSelector returns nil for one that asks for nothing.
func labelSelector(s *metav1.LabelSelector) *selector.Selector {
	if s == nil {
		return nil
	}
	terms := []*selector.Selector{MatchLabels(s.MatchLabels)}
	for _, e := range s.MatchExpressions {
		switch e.Operator {
		case metav1.LabelSelectorOpIn:
			terms = append(terms, selector.OneOf(e.Key, e.Values...))
		case metav1.LabelSelectorOpNotIn:
			terms = append(terms, selector.Negate(selector.OneOf(e.Key, e.Values...)))
		case metav1.LabelSelectorOpExists:
			terms = append(terms, selector.HasKey(e.Key))
		case metav1.LabelSelectorOpDoesNotExist:
			terms = append(terms, selector.Negate(selector.HasKey(e.Key)))
		}
	}
	return selector.AllOf(terms...)
}

// MatchLabels selects what has all these labels. It returns nil if there are none.
func MatchLabels(labels map[string]string) *selector.Selector {
	var terms []*selector.Selector
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		terms = append(terms, selector.OneOf(key, labels[key]))
	}
	return selector.AllOf(terms...)
}
