package datastore

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// Peer is a network set or a host endpoint. A rule that selects it matches its addresses.
type Peer struct {
	ID   manifest.ID
	Hash string
	// Labels include the namespace's name, but not its labels.
	Labels map[string]string
	// Nets is nil if there are no addresses.
	Nets *Nets
	// Host is nil for a network set.
	Host *Host
}

// Host is what only a host endpoint has.
type Host struct {
	Node string
	// Interface is empty where the endpoint's addresses pick it.
	Interface string
	// AllInterfaces means the interface "*", which covers the node's pods too.
	AllInterfaces bool
	// ProfileAllows says that what no tier decides is allowed.
	ProfileAllows bool
	Ports         []endpoints.NamedPort
}

var peers = memo.New(128<<20, func(p *Peer) int {
	if p.Nets == nil {
		return 512
	}
	return 512 + 32*len(p.Nets.Prefixes)
})

func readPeer(o manifest.Object) *Peer {
	peer, _ := peers.Do(o.Hash, func() (*Peer, error) {
		var content struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     struct {
				policy.SetSpec
				policy.HostEndpointSpec
			} `json:"spec"`
		}
		// A field that cannot be read counts as absent.
		_ = o.Decode(&content)
		p := &Peer{ID: o.ID, Hash: o.Hash, Labels: map[string]string{}, Nets: parseNets(content.Spec.Nets)}
		maps.Copy(p.Labels, stored.Labels(&content.Metadata))
		if o.ID.Namespace != "" {
			p.Labels[NamespaceLabel] = o.ID.Namespace
		}
		if o.ID.Kind == "HostEndpoint" {
			p.Nets, p.Host = parseNets(content.Spec.ExpectedIPs), hostOf(content.Spec.HostEndpointSpec)
		}
		return p, nil
	})
	return peer
}

func hostOf(spec policy.HostEndpointSpec) *Host {
	allows := func(profile string) bool {
		return profile == "projectcalico-default-allow" || strings.HasPrefix(profile, "kns.")
	}
	host := &Host{
		Node: spec.Node, Interface: spec.InterfaceName, AllInterfaces: spec.InterfaceName == "*",
		ProfileAllows: slices.ContainsFunc(spec.Profiles, allows),
	}
	for _, port := range spec.Ports {
		if protocol, ok := policy.ParseProtocol(port.Protocol); ok {
			host.Ports = append(host.Ports, endpoints.NamedPort{Name: port.Name, Protocol: protocol, Port: uint16(port.Port)})
		}
	}
	return host
}
