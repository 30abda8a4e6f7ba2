package render

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// bgpSpec is the spec of BGPConfiguration.
type bgpSpec struct {
	ASNumber               int64       `json:"asNumber,omitempty"`
	NodeToNodeMeshEnabled  bool        `json:"nodeToNodeMeshEnabled"`
	ListenPort             int32       `json:"listenPort,omitempty"`
	ServiceClusterIPs      []cidrBlock `json:"serviceClusterIPs,omitempty"`
	ServiceExternalIPs     []cidrBlock `json:"serviceExternalIPs,omitempty"`
	ServiceLoadBalancerIPs []cidrBlock `json:"serviceLoadBalancerIPs,omitempty"`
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
	})
	var secrets []string
	for _, peer := range slices.Concat(g.BGP.Peers, reflectorPeers(g.BGP.RouteReflectors)) {
		// A peer's settings have the names of BGPPeer's fields.
		spec := plain(peer).(map[string]any)
		delete(spec, "name")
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

func reflectorPeers(reflectors *v1alpha1.RouteReflectors) []v1alpha1.BGPPeer {
	if reflectors == nil {
		return nil
	}
	selector := reflectors.NodeSelector
	return []v1alpha1.BGPPeer{
		{Name: "peer-to-rrs", NodeSelector: "!(" + selector + ")", PeerSelector: selector},
		{Name: "rr-mesh", NodeSelector: selector, PeerSelector: selector},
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
