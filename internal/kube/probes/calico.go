package probes

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	dnsPort = 53
	// tierOrder comes before any that people choose.
	tierOrder = -1_000_000
)

// calicoObject takes a spec of plain structs, which cannot fail to convert.
func (b builder) calicoObject(kind string, meta metav1.ObjectMeta, spec any) *unstructured.Unstructured {
	data, _ := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     any               `json:"spec"`
	}{meta, spec})
	u := &unstructured.Unstructured{}
	_ = json.Unmarshal(data, &u.Object)
	u.SetAPIVersion(manifest.CalicoGroupVersion(b.API).String())
	u.SetKind(kind)
	return u
}

// The fields of Calico's kinds that are written here.
type (
	tierSpec struct {
		Order         int    `json:"order"`
		DefaultAction string `json:"defaultAction"`
	}
	policySpec struct {
		Tier     string   `json:"tier"`
		Selector string   `json:"selector"`
		Types    []string `json:"types"`
		Ingress  []rule   `json:"ingress"`
		Egress   []rule   `json:"egress"`
	}
	rule struct {
		Action      string          `json:"action"`
		Protocol    corev1.Protocol `json:"protocol,omitempty"`
		Source      entity          `json:"source"`
		Destination entity          `json:"destination"`
	}
	entity struct {
		Selector          string         `json:"selector,omitempty"`
		NamespaceSelector string         `json:"namespaceSelector,omitempty"`
		Nets              []netip.Prefix `json:"nets,omitempty"`
		Ports             []uint16       `json:"ports,omitempty"`
		Services          *serviceMatch  `json:"services,omitempty"`
	}
	serviceMatch struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	}
	nodeStatusSpec struct {
		Node                string   `json:"node"`
		Classes             []string `json:"classes"`
		UpdatePeriodSeconds int      `json:"updatePeriodSeconds"`
	}
)

func single(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }

func (b builder) policies() []client.Object {
	if b.KubernetesPoliciesOnly {
		return []client.Object{b.kubernetesPolicy()}
	}
	return []client.Object{b.calicoObject("Tier", metav1.ObjectMeta{Name: stored.ProbeTier}, tierSpec{tierOrder, "Deny"}), b.calicoPolicy()}
}

// calicoPolicy selects only the probes. It allows what they check whatever other policies say, and denies the rest.
// It leaves DNS to those policies, so that the probes see a cut of it.
func (b builder) calicoPolicy() client.Object {
	probes := cluster.NameLabel + " == '" + name + "'"
	spec := policySpec{Tier: stored.ProbeTier, Selector: probes, Types: []string{"Ingress", "Egress"}}
	echo := []uint16{probe.EchoPort}
	for _, protocol := range []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP} {
		spec.Ingress = append(spec.Ingress, rule{"Allow", protocol, entity{Selector: probes}, entity{Ports: echo}})
		spec.Egress = append(spec.Egress,
			rule{"Allow", protocol, entity{}, entity{Selector: probes, Ports: echo}}, rule{"Pass", protocol, entity{}, entity{Ports: []uint16{dnsPort}}})
	}
	// Policy sees the name server's own port, which need not be 53.
	spec.Egress = append(spec.Egress, rule{Action: "Pass", Destination: entity{Selector: "k8s-app == 'kube-dns'", NamespaceSelector: "all()"}})
	// A Service may have given a probe's packet its node's address.
	spec.Ingress = append(spec.Ingress, rule{"Pass", corev1.ProtocolTCP, entity{}, entity{Ports: echo}})
	allowed := []rule{{Action: "Allow", Destination: entity{Services: &serviceMatch{metav1.NamespaceDefault, "kubernetes"}}}}
	for _, address := range b.Addresses {
		allowed = append(allowed, rule{"Allow", corev1.ProtocolTCP, entity{}, entity{Nets: []netip.Prefix{single(address.Addr())}, Ports: []uint16{address.Port()}}})
	}
	spec.Egress = append(allowed, spec.Egress...)
	return b.calicoObject("NetworkPolicy", b.meta(stored.ProbePolicy), spec)
}

// kubernetesPolicy can only add to what other policies allow, and cannot name the API server but by its usual ports.
func (b builder) kubernetesPolicy() client.Object {
	probes := metav1.LabelSelector{MatchLabels: labels.Set{cluster.NameLabel: name}}
	port := func(protocol corev1.Protocol, number uint16) networkingv1.NetworkPolicyPort {
		return networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(int32(number)))}
	}
	both := func(number uint16) []networkingv1.NetworkPolicyPort {
		return []networkingv1.NetworkPolicyPort{port(corev1.ProtocolTCP, number), port(corev1.ProtocolUDP, number)}
	}
	peers := []networkingv1.NetworkPolicyPeer{{PodSelector: &probes}}
	egress := []networkingv1.NetworkPolicyEgressRule{
		{To: peers, Ports: both(probe.EchoPort)},
		{Ports: append(both(dnsPort), port(corev1.ProtocolTCP, 443), port(corev1.ProtocolTCP, 6443))},
		// A name server's own port may be another.
		{To: []networkingv1.NetworkPolicyPeer{{
			NamespaceSelector: &metav1.LabelSelector{}, PodSelector: &metav1.LabelSelector{MatchLabels: labels.Set{"k8s-app": "kube-dns"}},
		}}},
	}
	for _, address := range b.Addresses {
		egress = append(egress, networkingv1.NetworkPolicyEgressRule{
			To:    []networkingv1.NetworkPolicyPeer{{IPBlock: &networkingv1.IPBlock{CIDR: single(address.Addr()).String()}}},
			Ports: []networkingv1.NetworkPolicyPort{port(corev1.ProtocolTCP, address.Port())},
		})
	}
	return &networkingv1.NetworkPolicy{ObjectMeta: b.meta(stored.ProbePolicy), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: probes, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{{From: peers, Ports: both(probe.EchoPort)}}, Egress: egress,
	}}
}

// nodeStatus has calico-node report its sessions. All nodes together write about ten times a second at most.
func (b builder) nodeStatus(node string) client.Object {
	spec := nodeStatusSpec{Node: node, Classes: []string{"BGP"}, UpdatePeriodSeconds: max(2, len(b.SessionNodes)/10)}
	return b.calicoObject("CalicoNodeStatus", metav1.ObjectMeta{Name: cluster.NodeStatusPrefix + shortHash(node)}, spec)
}
