// Package policy holds Calico's policy kinds as Go types, with the defaults and the checks of its API.
package policy

import (
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Action is what a rule or a tier does with a packet.
type Action string

// The actions.
const (
	Allow Action = "Allow"
	Deny  Action = "Deny"
	Log   Action = "Log"
	Pass  Action = "Pass"
)

// Direction is an entry of a policy's types.
type Direction string

// The directions.
const (
	Ingress Direction = "Ingress"
	Egress  Direction = "Egress"
)

// DefaultTier holds the policies that name no tier, and those of Kubernetes.
const DefaultTier = "default"

// Spec is that of a NetworkPolicy or a GlobalNetworkPolicy, staged or not. Each kind allows some of the fields.
type Spec struct {
	StagedAction           string      `json:"stagedAction,omitempty" enum:"Set,Delete,Learn,Ignore" only:"Staged"`
	Tier                   string      `json:"tier,omitempty" format:"name"`
	Order                  *float64    `json:"order,omitempty"`
	Ingress                []Rule      `json:"ingress,omitempty" limit:"1024"`
	Egress                 []Rule      `json:"egress,omitempty" limit:"1024"`
	Selector               string      `json:"selector,omitempty" format:"selector" limit:"1024"`
	Types                  []Direction `json:"types,omitempty" enum:"Ingress,Egress" anyCase:"true" unique:"31"`
	DoNotTrack             bool        `json:"doNotTrack,omitempty" only:"Global"`
	PreDNAT                bool        `json:"preDNAT,omitempty" only:"Global"`
	ApplyOnForward         bool        `json:"applyOnForward,omitempty" only:"Global"`
	ServiceAccountSelector string      `json:"serviceAccountSelector,omitempty" format:"selector" limit:"1024"`
	NamespaceSelector      string      `json:"namespaceSelector,omitempty" format:"selector" only:"Global" limit:"1024"`
	PerformanceHints       []string    `json:"performanceHints,omitempty" enum:"AssumeNeededOnEveryNode" unique:"31"`
}

// Rule matches a packet if all its fields do.
type Rule struct {
	Action      Action              `json:"action" enum:"Allow,Deny,Log,Pass" anyCase:"true" required:"true"`
	IPVersion   *int                `json:"ipVersion,omitempty" enum:"4,6"`
	Protocol    *intstr.IntOrString `json:"protocol,omitempty" format:"protocol"`
	ICMP        *ICMP               `json:"icmp,omitempty"`
	NotProtocol *intstr.IntOrString `json:"notProtocol,omitempty" format:"protocol"`
	NotICMP     *ICMP               `json:"notICMP,omitempty"`
	Source      Entity              `json:"source,omitzero"`
	Destination Entity              `json:"destination,omitzero"`
	HTTP        *HTTPMatch          `json:"http,omitempty"`
	Metadata    *RuleMetadata       `json:"metadata,omitempty"`
}

// Entity is the source or the destination of a rule.
type Entity struct {
	Nets              []string             `json:"nets,omitempty" format:"network" unique:"32" limit:"256"`
	Selector          string               `json:"selector,omitempty" format:"selector" limit:"1024"`
	NamespaceSelector string               `json:"namespaceSelector,omitempty" format:"peerNamespaces" limit:"1024"`
	Services          *ServiceMatch        `json:"services,omitempty"`
	Ports             []intstr.IntOrString `json:"ports,omitempty" format:"port" limit:"50"`
	NotNets           []string             `json:"notNets,omitempty" format:"network" unique:"33" limit:"256"`
	NotSelector       string               `json:"notSelector,omitempty" format:"anySelector" limit:"1024"`
	NotPorts          []intstr.IntOrString `json:"notPorts,omitempty" format:"port" limit:"50"`
	ServiceAccounts   *ServiceAccountMatch `json:"serviceAccounts,omitempty"`
}

// ICMP matches a type, and optionally a code.
type ICMP struct {
	Type *int `json:"type,omitempty" range:"0,254"`
	Code *int `json:"code,omitempty" range:"0,255"`
}

// ServiceMatch names a Service, whose endpoints match.
type ServiceMatch struct {
	Name      string `json:"name,omitempty" format:"name" required:"true"`
	Namespace string `json:"namespace,omitempty" format:"name"`
}

// ServiceAccountMatch selects pods by their service account.
type ServiceAccountMatch struct {
	Names    []string `json:"names,omitempty" unique:"32"`
	Selector string   `json:"selector,omitempty" format:"anySelector"`
}

// HTTPMatch is enforced only by the application layer sidecar.
type HTTPMatch struct {
	Methods []string   `json:"methods,omitempty" unique:"31"`
	Paths   []HTTPPath `json:"paths,omitempty"`
}

// HTTPPath is a path or its beginning.
type HTTPPath struct {
	Exact  string `json:"exact,omitempty" format:"path"`
	Prefix string `json:"prefix,omitempty" format:"path"`
}

// RuleMetadata has no effect on packets.
type RuleMetadata struct {
	Annotations map[string]string `json:"annotations,omitempty"`
}

// TierSpec is the spec of a Tier.
type TierSpec struct {
	Order         *float64 `json:"order,omitempty"`
	DefaultAction *Action  `json:"defaultAction,omitempty" enum:"Deny,Pass"`
}

// SetSpec is the spec of a NetworkSet or a GlobalNetworkSet.
type SetSpec struct {
	Nets []string `json:"nets,omitempty" format:"addresses" unique:"32"`
}

// HostEndpointSpec is the spec of a HostEndpoint.
type HostEndpointSpec struct {
	Node          string         `json:"node,omitempty" format:"name" required:"true"`
	InterfaceName string         `json:"interfaceName,omitempty" format:"interface"`
	ExpectedIPs   []string       `json:"expectedIPs,omitempty" format:"address" unique:"32"`
	Profiles      []string       `json:"profiles,omitempty" format:"name" unique:"32"`
	Ports         []EndpointPort `json:"ports,omitempty"`
}

// EndpointPort gives a port of a host endpoint a name.
type EndpointPort struct {
	Name     string             `json:"name" format:"portName" required:"true"`
	Protocol intstr.IntOrString `json:"protocol" format:"protocol" required:"true"`
	Port     int                `json:"port" range:"1,65535" required:"true"`
}
