// Package probe holds what the controller asks of a node's probes, and what they answer.
// It imports nothing of Kubernetes, which keeps the probes small.
//
// +kubebuilder:object:generate=true
package probe

// The ports of a probe pod. The probe on the host's network opens none.
const (
	// EchoPort returns what it is sent, by TCP and by UDP.
	EchoPort = 9442
	// ControlPort takes the pod's Assignment from its own node.
	ControlPort = 9443
)

// Kind says what a check sends.
type Kind string

// The checks that a probe pod makes.
const (
	PodTCP    Kind = "PodTCP"
	PodUDP    Kind = "PodUDP"
	Service   Kind = "Service"
	DNS       Kind = "DNS"
	APIServer Kind = "APIServer"
	Address   Kind = "Address"
)

// The checks that are made on the host's network.
const (
	// LocalPod connects to the node's own probe pod.
	LocalPod Kind = "LocalPod"
	// These pass while the peer's packets arrive. Nothing needs to listen for them.
	NodeUDP   Kind = "NodeUDP"
	NodeTCP   Kind = "NodeTCP"
	NodeIPIP  Kind = "NodeIPIP"
	PodRoutes Kind = "PodRoutes"
)

// The checks that the controller makes.
const (
	NewPod      Kind = "NewPod"
	BGPSessions Kind = "BGPSessions"
)

// IsPath reports whether the check is of the network between two nodes.
func (k Kind) IsPath() bool { return k == NodeUDP || k == NodeTCP || k == NodeIPIP || k == PodRoutes }

// RunsOnHost reports whether the probe on the host's network makes the check.
func (k Kind) RunsOnHost() bool { return k == LocalPod || k.IsPath() }

// LinkMTU, as a Size, stands for the largest packet that the sender's interface takes.
const LinkMTU = 65535

// Check names one thing that a node tests. It stays the same when a pod's address changes.
type Check struct {
	Kind Kind `json:"kind"`
	// The node at the other end.
	Peer string `json:"peer,omitempty"`
	// One of spec.probes.addresses.
	Address string `json:"address,omitempty"`
	IPv6    bool   `json:"ipv6,omitempty"`
	// The port of a path.
	Port int32 `json:"port,omitempty"`
	// The size of a path's packets, with their IP header. Default: small.
	Size int32 `json:"size,omitempty"`
}

// Task is a check with the addresses that it uses now.
type Task struct {
	Check `json:",inline"`
	// The address of the other end.
	To string `json:"to,omitempty"`
	// For a path, the source address. The peer's packets are expected from To.
	From string `json:"from,omitempty"`
	// For a path, the node's address on the interface that the packets take.
	Link string `json:"link,omitempty"`
	// For a path, the address whose next hop the packets take.
	Via string `json:"via,omitempty"`
	// For a path, packets count once they reach the interface, whatever the node's firewall does with them.
	BeforeFirewall bool `json:"beforeFirewall,omitempty"`
}

// Assignment is all that one node checks.
type Assignment struct {
	// A new value asks for results from after it has arrived.
	Question string `json:"question"`
	// The address of the node's probe pod, and its UID.
	Pod    string `json:"pod,omitempty"`
	PodUID string `json:"podUID,omitempty"`
	// Checks are made less often, since nothing is being rolled out.
	Relaxed bool   `json:"relaxed,omitempty"`
	Tasks   []Task `json:"tasks,omitempty"`
}

// Report says which tasks fail. All others have passed since the question arrived.
type Report struct {
	// The question that it answers.
	Question string `json:"question,omitempty"`
	// The node cannot reach its probe pod, so only the host's tasks have results.
	HostOnly bool      `json:"hostOnly,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
	// Why there is no answer.
	Problem string `json:"problem,omitempty"`
}

// Failure is a check that has failed again and again for two seconds.
type Failure struct {
	Check `json:",inline"`
	Cause string `json:"cause"`
}
