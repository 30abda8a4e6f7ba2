package policy

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// kubernetesSpec is the spec of Kubernetes' NetworkPolicy, and of Calico's staged copy of it.
type kubernetesSpec struct {
	StagedAction string                                  `json:"stagedAction,omitempty" enum:"Set,Delete,Learn,Ignore" only:"Staged"`
	PodSelector  metav1.LabelSelector                    `json:"podSelector"`
	Ingress      []networkingv1.NetworkPolicyIngressRule `json:"ingress,omitempty"`
	Egress       []networkingv1.NetworkPolicyEgressRule  `json:"egress,omitempty"`
	PolicyTypes  []Direction                             `json:"policyTypes,omitempty" enum:"Ingress,Egress" items:"1,2"`
}

func (s *kubernetesSpec) setDefaults(r *reader) {
	if r.release >= 32 {
		s.StagedAction = cmp.Or(s.StagedAction, stagedSet)
	}
}

func (s *kubernetesSpec) check(r *reader) {
	if s.StagedAction == stagedDelete && !reflect.DeepEqual(*s, kubernetesSpec{StagedAction: stagedDelete}) {
		r.fail(specPath.to("stagedAction"), "keep only stagedAction", "is Delete, but the spec has other fields")
	}
	r.checkLabelSelector(&s.PodSelector, specPath, "podSelector")
	for i, rule := range s.Ingress {
		r.checkKubernetesRule(specPath.item("ingress", i), "from", rule.From, rule.Ports)
	}
	for i, rule := range s.Egress {
		r.checkKubernetesRule(specPath.item("egress", i), "to", rule.To, rule.Ports)
	}
	warnIfLeftOut := func(direction Direction, rules int) {
		if rules > 0 && len(s.PolicyTypes) > 0 && !slices.Contains(s.PolicyTypes, direction) {
			r.warn(specPath.to(direction.key()), "add it to policyTypes, or remove the rules", "can never match: policyTypes leaves out %s", direction)
		}
	}
	warnIfLeftOut(Ingress, len(s.Ingress))
	warnIfLeftOut(Egress, len(s.Egress))
}

func (r *reader) checkLabelSelector(selector *metav1.LabelSelector, at Path, key string) {
	for _, err := range metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, nil) {
		r.fail(at.to(key), "use valid labels; In and NotIn take values, and Exists and DoesNotExist none", "%s", diag.Truncate(err.Error(), 200))
	}
}

func (r *reader) checkKubernetesRule(at Path, key string, peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) {
	for i, peer := range peers {
		at := at.item(key, i)
		r.checkLabelSelector(peer.PodSelector, at, "podSelector")
		r.checkLabelSelector(peer.NamespaceSelector, at, "namespaceSelector")
		if hasSelector := peer.PodSelector != nil || peer.NamespaceSelector != nil; hasSelector == (peer.IPBlock != nil) {
			r.fail(at, "give each peer an entry of its own", "needs either ipBlock or selectors")
		}
		if peer.IPBlock != nil {
			r.checkIPBlock(peer.IPBlock, at.to("ipBlock"))
		}
	}
	for i, port := range ports {
		r.checkKubernetesPort(port, at.item("ports", i))
	}
}

// parseRange takes host bits, as Kubernetes and Calico's conversion do.
func (r *reader) parseRange(text string, at Path) (netip.Prefix, bool) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		r.fail(at, "write one range, such as 192.0.2.0/24", "%s is not a CIDR", diag.Quote(text))
	}
	return prefix.Masked(), err == nil
}

func (r *reader) checkIPBlock(block *networkingv1.IPBlock, at Path) {
	whole, isValid := r.parseRange(block.CIDR, at.to("cidr"))
	for i, text := range block.Except {
		part, ok := r.parseRange(text, at.item("except", i))
		if isWithin := whole.Contains(part.Addr()) && part.Bits() > whole.Bits(); ok && isValid && !isWithin {
			r.fail(at.item("except", i), "name a part of cidr", "%s is not within %s", text, block.CIDR)
		}
	}
}

var kubernetesProtocol = field{enum: []string{"TCP", "UDP", "SCTP"}}

func (r *reader) checkKubernetesPort(port networkingv1.NetworkPolicyPort, at Path) {
	if port.Protocol != nil {
		*port.Protocol = corev1.Protocol(r.oneOf(string(*port.Protocol), &kubernetesProtocol, at.to("protocol")))
	}
	isNumber := port.Port != nil && port.Port.Type == intstr.Int
	switch {
	case isNumber && (port.Port.IntVal < 1 || port.Port.IntVal > 65535):
		r.fail(at.to("port"), "use 1 to 65535", "%s is out of range", port.Port)
	case !isNumber && port.Port != nil && !isPortName(port.Port.StrVal):
		r.fail(at.to("port"), "write one number without quotes, with endPort for a range, or a port's name",
			"%s is not a port", diag.Quote(port.Port.StrVal))
	case port.EndPort == nil:
	case !isNumber:
		r.fail(at.to("endPort"), "set port to the first number of the range", "needs a numeric port")
	case *port.EndPort < port.Port.IntVal || *port.EndPort > 65535:
		r.fail(at.to("endPort"), "use "+port.Port.String()+" to 65535", "%d is out of range", *port.EndPort)
	}
}
