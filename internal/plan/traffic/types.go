// Package traffic works out what Calico's policies let through, for all pods that could exist. It does no I/O.
package traffic

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Cluster is everything that decides a verdict.
type Cluster struct {
	// Objects are in stored form. Those that have no bearing on policy are ignored.
	Objects manifest.Set
	// Version is Calico's, such as v3.31.7.
	Version string
	// PodRanges are the pools' ranges. Without any, a pod may have any address.
	PodRanges []netip.Prefix
	// AutoHostEndpoints says that every node has a host endpoint with the node's labels.
	AutoHostEndpoints bool
	Known             endpoints.Known
}

// Effect is what a change does to a flow.
type Effect string

// The effects.
const (
	Cut    Effect = "cut"
	Opened Effect = "opened"
)

// Flow is a class of connections that a change cuts or opens. Its JSON form is a promise to users.
type Flow struct {
	Effect Effect `json:"effect"`
	// From and To describe the ends, such as shop/app=web, 203.0.113.0/24 or anywhere.
	From string `json:"from"`
	To   string `json:"to"`
	// Ports holds entries such as 5432/TCP, 8000-8080/TCP or ICMP, or one phrase such as "all ports but 53/UDP".
	Ports []string `json:"ports"`
	// Rule decides after the change, and Was decided before.
	Rule Rule  `json:"rule"`
	Was  *Rule `json:"was,omitempty"`
	// Partly says that only some of the connections that From, To and Ports describe are affected.
	Partly bool `json:"partly,omitempty"`
	// Essential names what the cluster needs of this flow, such as "pods to cluster DNS".
	Essential []string `json:"essential,omitempty"`
	// Sources and Destinations name the known workloads at each end.
	Sources      Names `json:"sources,omitzero"`
	Destinations Names `json:"destinations,omitzero"`
}

// Names is the beginning of a list, and its length.
type Names struct {
	First []string `json:"first"`
	Count int      `json:"count"`
}

// Reason is what kind of thing decides a verdict.
type Reason string

// The reasons.
const (
	// ByRule is a rule of Policy.
	ByRule Reason = "rule"
	// ByTierDefault means that Policy selects the endpoint, and no rule in its tier matches.
	ByTierDefault Reason = "tierDefault"
	// ByProfile means that no tier decides: a pod allows, and so does a host endpoint with the allow profile.
	ByProfile Reason = "profile"
	// ByFailsafe is one of Felix's failsafe ports of a host endpoint.
	ByFailsafe Reason = "failsafe"
	// ByEncapsulation is Felix's drop of VXLAN and IPIP packets that a pod sends.
	ByEncapsulation Reason = "encapsulation"
	// ByOwnNode is what Felix does between a node and one of its pods, in place of the receiver's policies.
	ByOwnNode Reason = "ownNode"
	// NoEndpoint means that Calico has no say at this end.
	NoEndpoint Reason = "noEndpoint"
)

// Rule is what decides a verdict at one end of a connection.
type Rule struct {
	// Action is Allow or Deny.
	Action    policy.Action    `json:"action"`
	Reason    Reason           `json:"reason"`
	Direction policy.Direction `json:"direction"`
	// Forwarded says that the rule is one of a node that forwards the connection.
	Forwarded bool        `json:"forwarded,omitempty"`
	Tier      string      `json:"tier,omitempty"`
	Policy    manifest.ID `json:"policy,omitzero"`
	// Index counts the policy's rules of that direction from 0, as its file has them. It is set for ByRule only.
	Index *int `json:"index,omitempty"`
	// Position is for the caller to fill in, since objects do not know their files.
	diag.Position
}

// String says in a phrase what the rule is, without its position.
func (r Rule) String() string {
	direction := strings.ToLower(string(r.Direction))
	verb := "allows"
	if r.Action == policy.Deny {
		verb = "denies"
	}
	text := "no policy decides " + direction
	switch {
	case r.Reason == ByRule:
		text = fmt.Sprintf("%s[%d] of %s %s it", direction, *r.Index, r.Policy, verb)
	case r.Reason == ByTierDefault:
		text = fmt.Sprintf("%s isolates %s, and no rule in tier %s allows it", r.Policy, direction, r.Tier)
	case r.Reason == ByFailsafe:
		text = "a failsafe port allows " + direction
	case r.Reason == ByEncapsulation:
		text = "Felix drops the VXLAN and IPIP packets of pods"
	case r.Reason == ByOwnNode && r.Action == policy.Deny:
		text = "Felix's defaultEndpointToHostAction drops what a pod sends to its own node"
	case r.Reason == ByOwnNode:
		text = "no ingress policy applies between a node and its own pods"
	case r.Reason == NoEndpoint:
		text = "no Calico endpoint filters " + direction
	case r.Action == policy.Deny:
		text += ", and the host endpoint has no profile that allows it"
	default:
		text += ", so it is allowed"
	}
	if r.Forwarded {
		return "on a node that forwards it, " + text
	}
	return text
}

// Endpoint is one end of a question: a range, or pods.
type Endpoint struct {
	// Range means pods if it lies within a pool, host endpoints where it holds their addresses, and otherwise what is outside Calico.
	Range netip.Prefix
	// Namespace is empty for any.
	Namespace string
	// Labels is nil for any. It means the known workloads that have them or, if there is none, a pod with exactly these.
	Labels map[string]string
	// Pod names one known pod, in place of Labels.
	Pod string
}

// Question asks whether new connections get through.
type Question struct {
	From, To Endpoint
	Ports    Ports
	// SourcePort is 0 for any of Linux's ephemeral ports.
	SourcePort uint16
	// IPVersion is 4 or 6, or 0 for each that both ends can have.
	IPVersion int
}

// Verdict says how much of what was asked about gets through.
type Verdict string

// The verdicts.
const (
	Allowed       Verdict = "allowed"
	Denied        Verdict = "denied"
	PartlyAllowed Verdict = "partly allowed"
)

// Answer is the verdict on a question. Its JSON form is a promise to users.
type Answer struct {
	Verdict Verdict `json:"verdict"`
	// Paths groups the connections by the rules that decide them, denied ones first. It is bounded.
	Paths []Path `json:"paths"`
	// Notes say what was assumed, such as a pod in place of a known workload.
	Notes []string `json:"notes,omitempty"`
	// AllowedPorts lists the ports on which some connection gets through, in order.
	AllowedPorts []Ports `json:"-"`
	// Unknown lists the ends whose labels no known workload has.
	Unknown []Endpoint `json:"-"`
}

// Path is the connections that the same rules decide.
type Path struct {
	Allowed bool     `json:"allowed"`
	From    Names    `json:"from"`
	To      Names    `json:"to"`
	Ports   []string `json:"ports"`
	// Rules are in the packet's order: the source's egress, nodes that forward it, and the destination's ingress.
	Rules []Rule `json:"rules"`
}

// Difference is what a change does to traffic.
type Difference struct {
	// Flows is bounded, and lists essential flows first, and cuts before openings. Omitted counts the rest.
	Flows   []Flow
	Omitted int
	// Impacts holds what each changed object does. The zero ID stands for the version and other settings.
	Impacts map[manifest.ID]Impact
	// Sets says what becomes of each network set that changes.
	Sets []SetChange
}

// SetChange is an edit of a network set. Its JSON form is a promise to users.
type SetChange struct {
	Set string `json:"set"`
	// Added and Removed are ranges.
	Added   Names `json:"added,omitzero"`
	Removed Names `json:"removed,omitzero"`
	// UsedBy names the policies with a rule that selects the set, before or after.
	UsedBy Names `json:"usedBy,omitzero"`
}

// Impact is what one changed object does to traffic.
type Impact struct {
	Cuts, Opens bool
	// CutsElsewhere says that a flow is cut of which neither end is in the object's namespace.
	CutsElsewhere bool
	// OpensEverything says that what is opened is bounded neither by port nor by peer.
	OpensEverything bool
	// Essential names the essential flows that are cut.
	Essential []string
	// Unknown says why the object is beyond the analysis.
	Unknown string
}
