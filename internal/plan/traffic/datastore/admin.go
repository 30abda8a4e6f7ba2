package datastore

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// adminSpec covers AdminNetworkPolicy, BaselineAdminNetworkPolicy and ClusterNetworkPolicy, as far as Calico reads them.
type adminSpec struct {
	Tier     string      `json:"tier"`
	Priority int         `json:"priority"`
	Subject  adminPeer   `json:"subject"`
	Ingress  []adminRule `json:"ingress"`
	Egress   []adminRule `json:"egress"`
}

type adminRule struct {
	Action    string            `json:"action"`
	From      []adminPeer       `json:"from"`
	To        []adminPeer       `json:"to"`
	Ports     []adminPort       `json:"ports"`
	Protocols []clusterProtocol `json:"protocols"`
}

type adminPeer struct {
	Namespaces *metav1.LabelSelector `json:"namespaces"`
	Pods       *struct {
		NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`
		PodSelector       metav1.LabelSelector `json:"podSelector"`
	} `json:"pods"`
	Networks []string `json:"networks"`
}

type adminPort struct {
	PortNumber *struct {
		Protocol corev1.Protocol `json:"protocol"`
		Port     uint16          `json:"port"`
	} `json:"portNumber"`
	PortRange *struct {
		Protocol corev1.Protocol `json:"protocol"`
		portRange
	} `json:"portRange"`
}

type portRange struct {
	Start uint16 `json:"start"`
	End   uint16 `json:"end"`
}

type clusterProtocol struct {
	TCP                  *clusterPort `json:"tcp"`
	UDP                  *clusterPort `json:"udp"`
	SCTP                 *clusterPort `json:"sctp"`
	DestinationNamedPort string       `json:"destinationNamedPort"`
}

type clusterPort struct {
	DestinationPort struct {
		Number uint16     `json:"number"`
		Range  *portRange `json:"range"`
	} `json:"destinationPort"`
}

// readAdminPolicy returns nil for a policy that the release does not enforce.
func readAdminPolicy(o manifest.Object, release release) *Policy {
	if isCluster := o.ID.Kind == "ClusterNetworkPolicy"; isCluster != (release == since32) {
		return nil
	}
	var content struct {
		Spec adminSpec `json:"spec"`
	}
	if err := o.Decode(&content); err != nil {
		return unreadablePolicy(o, manifest.TypeError(errors.Unwrap(err)).Error())
	}
	spec := content.Spec
	subject, hasSubject := spec.Subject.entity()
	// v3.31 means to go on after a rule that it cannot convert, as v3.32 does, but skips the whole policy.
	if !hasSubject || release == before32 && slices.ContainsFunc(slices.Concat(spec.Ingress, spec.Egress), adminRule.isUnconvertible) {
		return nil
	}
	admin, baseline := release.adminTiers()
	p := &Policy{Position: Position{Layer: Normal, Tier: admin, Order: float64(spec.Priority)}}
	prefix := "kanp." + admin + "."
	switch {
	case o.ID.Kind == "BaselineAdminNetworkPolicy":
		p.Tier, p.Order, prefix = baseline, kubernetesOrder, "kbanp."+baseline+"."
	case spec.Tier == "Baseline":
		p.Tier = baseline
	}
	p.TieBreak = release.tieBreak(o.ID, prefix, "KubernetesClusterNetworkPolicy")
	p.Selector = selector.AllOf(subject.Selector, pods(nil))
	p.Ingress, p.Egress = adminRules(spec.Ingress, policy.Ingress), adminRules(spec.Egress, policy.Egress)
	// Both tiers pass by default, so a direction without rules has no effect.
	p.GovernsIngress, p.GovernsEgress = len(p.Ingress) > 0, len(p.Egress) > 0
	return p
}

var adminActions = map[string]policy.Action{"Allow": policy.Allow, "Accept": policy.Allow, "Deny": policy.Deny, "Pass": policy.Pass}

func adminRules(written []adminRule, direction policy.Direction) []Rule {
	var rules []Rule
	for i, w := range written {
		peers, convertible := w.peers()
		switch action, known := adminActions[w.Action]; {
		case !known:
		case convertible:
			rules = append(rules, expand(i, action, direction, peers, w.ports())...)
		case action != policy.Allow:
			// Calico fails closed on a peer by node or by domain name.
			rules = append(rules, Rule{Index: i, Action: policy.Deny})
		}
	}
	return rules
}

func (r adminRule) isUnconvertible() bool {
	_, convertible := r.peers()
	_, known := adminActions[r.Action]
	return !convertible || !known
}

func (r adminRule) peers() (peers []Entity, convertible bool) {
	for _, written := range slices.Concat(r.From, r.To) {
		peer, ok := written.entity()
		if !ok {
			return nil, false
		}
		peers = append(peers, peer)
	}
	return peers, true
}

func (p adminPeer) entity() (Entity, bool) {
	e := Entity{Nets: parseNets(p.Networks)}
	switch {
	case p.Pods != nil:
		e.Selector = selector.AllOf(namespaces(&p.Pods.NamespaceSelector), pods(&p.Pods.PodSelector))
	case p.Namespaces != nil:
		e.Selector = namespaces(p.Namespaces)
	}
	return e, e.Selector != nil || e.Nets != nil
}

// ports returns nil, which is every protocol, once an entry is one that Calico does not convert.
func (r adminRule) ports() portsByProtocol {
	ports := portsByProtocol{}
	for _, w := range r.Ports {
		switch {
		case w.PortNumber != nil:
			ports.add(protocolOf(w.PortNumber.Protocol), &policy.Port{First: w.PortNumber.Port, Last: w.PortNumber.Port})
		case w.PortRange != nil:
			ports.add(protocolOf(w.PortRange.Protocol), &policy.Port{First: w.PortRange.Start, Last: w.PortRange.End})
		default:
			return nil
		}
	}
	for _, w := range r.Protocols {
		switch {
		case w.TCP != nil:
			ports.add(policy.TCP, w.TCP.port())
		case w.UDP != nil:
			ports.add(policy.UDP, w.UDP.port())
		case w.SCTP != nil:
			ports.add(policy.SCTP, w.SCTP.port())
		case w.DestinationNamedPort != "":
			ports.add(0, &policy.Port{Name: w.DestinationNamedPort})
		default:
			return nil
		}
	}
	return ports
}

func (p *clusterPort) port() *policy.Port {
	switch port := p.DestinationPort; {
	case port.Number != 0:
		return &policy.Port{First: port.Number, Last: port.Number}
	case port.Range != nil:
		return &policy.Port{First: port.Range.Start, Last: port.Range.End}
	}
	return nil
}
