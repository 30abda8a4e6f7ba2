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
	StagedAction           string      `json:"stagedAction,omitempty"`
	Tier                   string      `json:"tier,omitempty"`
	Order                  *float64    `json:"order,omitempty"`
	Ingress                []Rule      `json:"ingress,omitempty"`
	Egress                 []Rule      `json:"egress,omitempty"`
	Selector               string      `json:"selector,omitempty"`
	Types                  []Direction `json:"types,omitempty"`
	DoNotTrack             bool        `json:"doNotTrack,omitempty"`
	PreDNAT                bool        `json:"preDNAT,omitempty"`
	ApplyOnForward         bool        `json:"applyOnForward,omitempty"`
	ServiceAccountSelector string      `json:"serviceAccountSelector,omitempty"`
	NamespaceSelector      string      `json:"namespaceSelector,omitempty"`
	PerformanceHints       []string    `json:"performanceHints,omitempty"`
}

// Rule matches a packet if all its fields do.
type Rule struct {
	Action      Action              `json:"action"`
	IPVersion   *int                `json:"ipVersion,omitempty"`
	Protocol    *intstr.IntOrString `json:"protocol,omitempty"`
	ICMP        *ICMP               `json:"icmp,omitempty"`
	NotProtocol *intstr.IntOrString `json:"notProtocol,omitempty"`
	NotICMP     *ICMP               `json:"notICMP,omitempty"`
	Source      Entity              `json:"source,omitzero"`
	Destination Entity              `json:"destination,omitzero"`
	HTTP        *HTTPMatch          `json:"http,omitempty"`
	Metadata    *RuleMetadata       `json:"metadata,omitempty"`
}

// Entity is the source or the destination of a rule.
type Entity struct {
	Nets              []string             `json:"nets,omitempty"`
	Selector          string               `json:"selector,omitempty"`
	NamespaceSelector string               `json:"namespaceSelector,omitempty"`
	Services          *ServiceMatch        `json:"services,omitempty"`
	Ports             []intstr.IntOrString `json:"ports,omitempty"`
	NotNets           []string             `json:"notNets,omitempty"`
	NotSelector       string               `json:"notSelector,omitempty"`
	NotPorts          []intstr.IntOrString `json:"notPorts,omitempty"`
	ServiceAccounts   *ServiceAccountMatch `json:"serviceAccounts,omitempty"`
}

// ICMP matches a type, and optionally a code.
type ICMP struct {
	Type *int `json:"type,omitempty"`
	Code *int `json:"code,omitempty"`
}

// ServiceMatch names a Service, whose endpoints match.
type ServiceMatch struct {
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// ServiceAccountMatch selects pods by their service account.
type ServiceAccountMatch struct {
	Names    []string `json:"names,omitempty"`
	Selector string   `json:"selector,omitempty"`
}

// HTTPMatch is enforced only by the application layer sidecar.
type HTTPMatch struct {
	Methods []string   `json:"methods,omitempty"`
	Paths   []HTTPPath `json:"paths,omitempty"`
}

// HTTPPath is a path or its beginning.
type HTTPPath struct {
	Exact  string `json:"exact,omitempty"`
	Prefix string `json:"prefix,omitempty"`
}

// RuleMetadata has no effect on packets.
type RuleMetadata struct {
	Annotations map[string]string `json:"annotations,omitempty"`
}

// TierSpec is the spec of a Tier.
type TierSpec struct {
	Order         *float64 `json:"order,omitempty"`
	DefaultAction *Action  `json:"defaultAction,omitempty"`
}

// SetSpec is the spec of a NetworkSet or a GlobalNetworkSet.
type SetSpec struct {
	Nets []string `json:"nets,omitempty"`
}

// HostEndpointSpec is the spec of a HostEndpoint.
type HostEndpointSpec struct {
	Node          string         `json:"node,omitempty"`
	InterfaceName string         `json:"interfaceName,omitempty"`
	ExpectedIPs   []string       `json:"expectedIPs,omitempty"`
	Profiles      []string       `json:"profiles,omitempty"`
	Ports         []EndpointPort `json:"ports,omitempty"`
}

// EndpointPort gives a port of a host endpoint a name.
type EndpointPort struct {
	Name     string             `json:"name"`
	Protocol intstr.IntOrString `json:"protocol"`
	Port     int                `json:"port"`
}
