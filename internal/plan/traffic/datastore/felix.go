package datastore

import (
	"cmp"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Felix holds the settings that decide packets ahead of any policy.
type Felix struct {
	// FailsafeIn and FailsafeOut are allowed on every host endpoint.
	FailsafeIn, FailsafeOut []Rule
	// PodDrops are the tunnel packets that a pod may not send.
	PodDrops []Rule
	// DropsToHost says that no pod reaches its own node.
	DropsToHost bool
}

const (
	defaultVXLANPort = 4789
	protocolIPIP     = 4
)

func readFelix(objects manifest.Set) Felix {
	var content struct {
		Spec struct {
			In         *[]calico.Failsafe `json:"failsafeInboundHostPorts"`
			Out        *[]calico.Failsafe `json:"failsafeOutboundHostPorts"`
			VXLANPort  uint16             `json:"vxlanPort"`
			AllowVXLAN bool               `json:"allowVXLANPacketsFromWorkloads"`
			AllowIPIP  bool               `json:"allowIPIPPacketsFromWorkloads"`
			ToHost     string             `json:"defaultEndpointToHostAction"`
		} `json:"spec"`
	}
	if o, ok := objects.Get(manifest.ID{Group: manifest.CalicoGroup, Kind: "FelixConfiguration", Name: "default"}); ok {
		// A field that cannot be read counts as absent.
		_ = o.Decode(&content)
	}
	spec := content.Spec
	in, out := calico.DefaultFailsafes()
	f := Felix{
		FailsafeIn:  failsafeRules(*cmp.Or(spec.In, &in), policy.Ingress),
		FailsafeOut: failsafeRules(*cmp.Or(spec.Out, &out), policy.Egress),
		// Felix's own default is Drop, but every install of Calico sets it, some in a variable.
		DropsToHost: strings.EqualFold(spec.ToHost, "Drop"),
	}
	if port := cmp.Or(spec.VXLANPort, defaultVXLANPort); !spec.AllowVXLAN {
		f.PodDrops = append(f.PodDrops, Rule{Protocol: policy.UDP, Destination: Entity{Ports: []policy.Port{{First: port, Last: port}}}})
	}
	if !spec.AllowIPIP {
		f.PodDrops = append(f.PodDrops, Rule{Protocol: protocolIPIP})
	}
	return f
}

func failsafeRules(failsafes []calico.Failsafe, direction policy.Direction) []Rule {
	var rules []Rule
	for _, f := range failsafes {
		ports := portsByProtocol{protocolOf(f.Protocol): {{First: f.Port, Last: f.Port}}}
		rules = append(rules, expand(0, policy.Allow, direction, []Entity{{Nets: parseNets([]string{f.Net})}}, ports)...)
	}
	return rules
}
