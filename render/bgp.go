package render

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// bgpSpec is the spec of BGPConfiguration.
type bgpSpec struct {
	ASNumber               int64       `json:"asNumber,omitempty"`
	NodeToNodeMeshEnabled  bool        `json:"nodeToNodeMeshEnabled"`
	ListenPort             int32       `json:"listenPort,omitempty"`
	ServiceClusterIPs      []cidrBlock `json:"serviceClusterIPs,omitempty"`
	ServiceExternalIPs     []cidrBlock `json:"serviceExternalIPs,omitempty"`
	ServiceLoadBalancerIPs []cidrBlock `json:"serviceLoadBalancerIPs,omitempty"`

	Communities          []v1alpha1.BGPCommunity        `json:"communities,omitempty"`
	PrefixAdvertisements []v1alpha1.PrefixAdvertisement `json:"prefixAdvertisements,omitempty"`
}

type cidrBlock struct {
	CIDR string `json:"cidr"`
}

func cidrBlocks(cidrs []string) []cidrBlock {
	var blocks []cidrBlock
	for _, cidr := range cidrs {
		blocks = append(blocks, cidrBlock{cidr})
	}
	return blocks
}

func (g generator) bgp() {
	if g.BGP == nil || g.etcd() {
		return
	}
	g.addCalico("BGPConfiguration", "default", bgpSpec{
		ASNumber:               g.BGP.ASNumber,
		NodeToNodeMeshEnabled:  g.BGP.NodeToNodeMeshEnabled,
		ListenPort:             g.BGP.ListenPort,
		ServiceClusterIPs:      cidrBlocks(g.BGP.ServiceClusterIPs),
		ServiceExternalIPs:     cidrBlocks(g.BGP.ServiceExternalIPs),
		ServiceLoadBalancerIPs: cidrBlocks(g.BGP.ServiceLoadBalancerIPs),
		Communities:            usedCommunities(g.BGP),
		PrefixAdvertisements:   g.BGP.PrefixAdvertisements,
	})
	for _, filter := range g.BGP.Filters {
		g.addCalico("BGPFilter", filter.Name, withoutName(filter))
	}
	var secrets []string
	for _, peer := range slices.Concat(g.BGP.Peers, reflectorPeers(g.BGP.RouteReflectors)) {
		spec := withoutName(peer)
		if !peer.KeepOriginalNextHop {
			delete(spec, "keepOriginalNextHop")
		}
		g.addCalico("BGPPeer", peer.Name, spec)
		if peer.Password != nil {
			secrets = append(secrets, peer.Password.SecretKeyRef.Name)
		}
	}
	if len(secrets) > 0 {
		slices.Sort(secrets)
		g.grantPasswords(slices.Compact(secrets))
	}
}

// withoutName gives the spec of a peer or a filter, whose settings have the names of Calico's fields.
func withoutName(settings any) map[string]any {
	spec := toJSONValue(settings).(map[string]any)
	delete(spec, "name")
	return spec
}

// usedCommunities lets a profile name communities for clusters that advertise none, which Calico's API would refuse.
func usedCommunities(bgp *v1alpha1.BGP) []v1alpha1.BGPCommunity {
	if len(bgp.PrefixAdvertisements) == 0 {
		return nil
	}
	return bgp.Communities
}

func reflectorPeers(reflectors *v1alpha1.RouteReflectors) []v1alpha1.BGPPeer {
	if reflectors == nil {
		return nil
	}
	selector := reflectors.NodeSelector
	return []v1alpha1.BGPPeer{
		{Name: calico.PeerToReflectors, NodeSelector: "!(" + selector + ")", PeerSelector: selector},
		{Name: calico.ReflectorMesh, NodeSelector: selector, PeerSelector: selector},
	}
}

// grantPasswords lets calico-node read the peers' Secrets, and no others.
func (g generator) grantPasswords(secrets []string) {
	const name = "calico-node-bgp-passwords"
	apiVersion := rbacv1.SchemeGroupVersion.String()
	g.add(apiVersion, "Role", kubeSystem, name, map[string]any{"rules": []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: secrets, Verbs: []string{"get", "list", "watch"},
	}}})
	g.add(apiVersion, "RoleBinding", kubeSystem, name, map[string]any{
		"roleRef":  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
		"subjects": []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: g.agent(), Namespace: kubeSystem}},
	})
}

// checkASNumberRange warns of valid AS numbers that Calico's own CRDs, which call the
// field an int32, have no room for. Kubernetes 1.34 ignores that format; the
// validation code of 1.37 does not.
func checkASNumberRange(config *netconfig.Config, crds manifest.Set) diag.List {
	bgp := config.Spec.BGP
	if bgp == nil {
		return nil
	}
	var warnings diag.List
	check := func(field, plural string, number int64) {
		crd, _ := crds.Get(manifest.CalicoCRDID(config.Spec.Datastore.API, plural))
		if number > math.MaxInt32 && bytes.Contains(crd.JSON, []byte(`"asNumber":{"format":"int32"`)) {
			warnings = append(warnings, diag.Problem{
				Position: origin(config, field), Field: field,
				Message: fmt.Sprintf("Calico's own CRD types this field as int32, so Kubernetes after 1.34 may refuse %d", number),
				Fix:     "if it does, change the format of asNumber to int64 in the file under spec.crds",
			})
		}
	}
	check("spec.bgp.asNumber", "bgpconfigurations", bgp.ASNumber)
	for i, peer := range bgp.Peers {
		check(fmt.Sprintf("spec.bgp.peers[%d].asNumber", i), "bgppeers", peer.ASNumber)
	}
	return warnings
}
