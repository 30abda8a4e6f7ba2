package policy

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

type peerSpec struct {
	Node                     string    `json:"node,omitempty" format:"name"`
	NodeSelector             string    `json:"nodeSelector,omitempty" format:"anySelector" limit:"1024"`
	PeerIP                   string    `json:"peerIP,omitempty" format:"peer"`
	ASNumber                 asNumber  `json:"asNumber,omitempty"`
	LocalASNumber            *asNumber `json:"localASNumber,omitempty"`
	PeerSelector             string    `json:"peerSelector,omitempty" format:"anySelector" limit:"1024"`
	KeepOriginalNextHop      bool      `json:"keepOriginalNextHop,omitempty"`
	NextHopMode              string    `json:"nextHopMode,omitempty" enum:"Auto,Self,Keep"`
	Password                 *password `json:"password,omitempty"`
	SourceAddress            string    `json:"sourceAddress,omitempty" enum:"UseNodeIP,None"`
	MaxRestartTime           string    `json:"maxRestartTime,omitempty" format:"duration"`
	KeepaliveTime            string    `json:"keepaliveTime,omitempty" format:"duration" since:"32"`
	NumAllowedLocalASNumbers *int      `json:"numAllowedLocalASNumbers,omitempty"`
	TTLSecurity              *int      `json:"ttlSecurity,omitempty" range:"0,255"`
	ReachableBy              string    `json:"reachableBy,omitempty" format:"address"`
	Filters                  []string  `json:"filters,omitempty" format:"name"`
	LocalWorkloadSelector    string    `json:"localWorkloadSelector,omitempty" format:"anySelector" limit:"1024"`
	ReversePeering           string    `json:"reversePeering,omitempty" enum:"Auto,Manual"`
}

type password struct {
	SecretKeyRef *struct {
		Name     string `json:"name"`
		Key      string `json:"key"`
		Optional *bool  `json:"optional,omitempty"`
	} `json:"secretKeyRef,omitempty"`
}

func (s *peerSpec) check(r *reader) {
	exclude := func(both bool, key, other string) {
		if both {
			r.fail(specPath.to(key), "keep one of them", "cannot be set together with %s", other)
		}
	}
	exclude(s.Node != "" && s.NodeSelector != "", "node", "nodeSelector")
	exclude(s.PeerIP != "" && s.PeerSelector != "", "peerIP", "peerSelector")
	exclude(s.ASNumber != 0 && s.PeerSelector != "", "asNumber", "peerSelector")
	exclude(s.PeerIP+s.PeerSelector != "" && s.LocalWorkloadSelector != "", "localWorkloadSelector", "peerIP or peerSelector")
	exclude(s.KeepOriginalNextHop && s.NextHopMode != "", "keepOriginalNextHop", "nextHopMode")
	if s.LocalWorkloadSelector != "" && s.ASNumber == 0 {
		r.fail(specPath.to("asNumber"), "set it to that of the workloads", "is needed by localWorkloadSelector")
	}
	peer := s.PeerIP
	if withPort, err := netip.ParseAddrPort(peer); err == nil {
		peer = withPort.Addr().String()
	}
	if s.ReachableBy != "" && (peer == "" || calico.IsIPv6(peer) != calico.IsIPv6(s.ReachableBy)) {
		r.fail(specPath.to("reachableBy"), "correct or remove it", "needs a peerIP of its family")
	}
}

type bgpSpec struct {
	LogSeverityScreen              string          `json:"logSeverityScreen,omitempty" enum:"Trace,Debug,Info,Warning,Error,Fatal" anyCase:"true"`
	NodeToNodeMeshEnabled          *bool           `json:"nodeToNodeMeshEnabled,omitempty"`
	ASNumber                       *asNumber       `json:"asNumber,omitempty"`
	ServiceLoadBalancerIPs         []serviceRange  `json:"serviceLoadBalancerIPs,omitempty" unique:"32"`
	ServiceExternalIPs             []serviceRange  `json:"serviceExternalIPs,omitempty" unique:"32"`
	ServiceClusterIPs              []serviceRange  `json:"serviceClusterIPs,omitempty" unique:"32"`
	ServiceLoadBalancerAggregation string          `json:"serviceLoadBalancerAggregation,omitempty" enum:"Enabled,Disabled"`
	Communities                    []community     `json:"communities,omitempty" unique:"32" limit:"500"`
	PrefixAdvertisements           []advertisement `json:"prefixAdvertisements,omitempty" limit:"500"`
	ListenPort                     int             `json:"listenPort,omitempty" range:"0,65535"`
	NodeMeshPassword               *password       `json:"nodeMeshPassword,omitempty"`
	NodeMeshMaxRestartTime         string          `json:"nodeMeshMaxRestartTime,omitempty" format:"duration"`
	BindMode                       string          `json:"bindMode,omitempty" enum:"None,NodeIP"`
	IgnoredInterfaces              []string        `json:"ignoredInterfaces,omitempty" format:"interfaces" unique:"32"`
	LocalWorkloadPeeringIPV4       string          `json:"localWorkloadPeeringIPV4,omitempty" format:"address"`
	LocalWorkloadPeeringIPV6       string          `json:"localWorkloadPeeringIPV6,omitempty" format:"address"`
	ProgramClusterRoutes           string          `json:"programClusterRoutes,omitempty" enum:"Enabled,Disabled,EnabledIPIPOnly,EnabledNoEncapOnly" since:"32"`
	IPv4NormalRoutePriority        *int            `json:"ipv4NormalRoutePriority,omitempty" range:"1,2147483646" since:"32"`
	IPv6NormalRoutePriority        *int            `json:"ipv6NormalRoutePriority,omitempty" range:"1,2147483646" since:"32"`
}

type serviceRange struct {
	CIDR string `json:"cidr,omitempty" format:"networkOrHost"`
}

type community struct {
	Name  string `json:"name" format:"name" required:"true"`
	Value string `json:"value" format:"community" required:"true"`
}

type advertisement struct {
	CIDR        string   `json:"cidr" format:"networkOrHost" required:"true"`
	Communities []string `json:"communities,omitempty" required:"true" limit:"50"`
}

func (s *bgpSpec) check(r *reader) {
	tunesMesh := s.NodeMeshPassword != nil || s.NodeMeshMaxRestartTime != ""
	if tunesMesh && s.NodeToNodeMeshEnabled != nil && !*s.NodeToNodeMeshEnabled {
		r.fail(specPath.to("nodeToNodeMeshEnabled"), "remove nodeMeshPassword and nodeMeshMaxRestartTime", "is false, but the mesh has settings")
	}
	advertises := len(s.ServiceLoadBalancerIPs)+len(s.ServiceExternalIPs)+len(s.ServiceClusterIPs) > 0
	isClusterWide := tunesMesh || advertises || s.NodeToNodeMeshEnabled != nil || s.ASNumber != nil
	if isClusterWide && r.id.Name != "default" {
		r.fail(specPath, "move them to spec.bgp in networkconfig.yaml",
			"sets asNumber, the mesh or Services' ranges, which only the BGPConfiguration named default may")
	}
	if i := slices.Index(s.IgnoredInterfaces, "*"); i >= 0 {
		r.fail(specPath.item("ignoredInterfaces", i), "name some of them", "would ignore every interface")
	}
	if calico.IsIPv6(s.LocalWorkloadPeeringIPV4) {
		r.fail(specPath.to("localWorkloadPeeringIPV4"), "use localWorkloadPeeringIPV6", "is not IPv4")
	}
	if s.LocalWorkloadPeeringIPV6 != "" && !calico.IsIPv6(s.LocalWorkloadPeeringIPV6) {
		r.fail(specPath.to("localWorkloadPeeringIPV6"), "use localWorkloadPeeringIPV4", "is not IPv6")
	}
	if r.release < 33 && strings.HasSuffix(s.ProgramClusterRoutes, "Only") {
		r.fail(specPath.to("programClusterRoutes"), "use Enabled or Disabled", "%s is not allowed before Calico v3.33", s.ProgramClusterRoutes)
	}
	s.checkCommunities(r)
}

func (s *bgpSpec) checkCommunities(r *reader) {
	if len(s.Communities) > 0 && len(s.PrefixAdvertisements) == 0 {
		r.fail(specPath.to("communities"), "use them in prefixAdvertisements, or remove them", "are not used")
	}
	defined := map[string]bool{}
	for _, c := range s.Communities {
		defined[c.Name] = true
	}
	for i, advertised := range s.PrefixAdvertisements {
		for j, name := range advertised.Communities {
			if !defined[name] && !calico.IsCommunity(name) {
				r.fail(specPath.item("prefixAdvertisements", i).item("communities", j),
					"define it under communities, or write a value such as 64496:100", "%s is no community", diag.Quote(name))
			}
		}
	}
}
