package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

// Probes send packets between the nodes, before and during a rollout.
type Probes struct {
	// Checks the network before a change, and undoes one that breaks it.
	Enabled bool `json:"enabled,omitempty"`
	// Keeps the probes running between rollouts, and has them verify safe changes too.
	Always bool `json:"always,omitempty"`
	// TCP addresses that pods must reach, such as 192.0.2.1:443 or [2001:db8::1]:443.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:Pattern=`^([0-9]{1,3}(\.[0-9]{1,3}){3}|\[[0-9a-fA-F:.]+\]):[0-9]{1,5}$`
	Addresses []string `json:"addresses,omitempty"`
	// Limits the probes to the nodes with these labels.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Checks that are left out.
	// +kubebuilder:validation:items:Enum=PodTCP;PodUDP;Service;DNS;APIServer;NewPod;NodeUDP;NodeTCP;NodeIPIP;PodRoutes;BGPSessions
	Skip []probe.Kind `json:"skip,omitempty"`
	// The probes' image. Default: that of the Deployment calico-gitops.
	Image string `json:"image,omitempty"`
}

// Canary says which nodes get a change before the others.
type Canary struct {
	// How many nodes; 0 for none. Default: 1, or all that nodeSelector selects.
	// +kubebuilder:validation:Minimum=0
	Nodes *int32 `json:"nodes,omitempty"`
	// The labels of the nodes to choose from.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// How long the change stays on those nodes alone, once they are ready.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,3}$`
	// +optional
	Soak metav1.Duration `json:"soak,omitzero"`
}

// ProbeStatus says what the probes find, while they run.
type ProbeStatus struct {
	// The nodes that should have probes, and how many of them report.
	Nodes     int32 `json:"nodes"`
	Reporting int32 `json:"reporting"`
	// The checks that they make, and how many of those fail.
	Checks  int32 `json:"checks"`
	Failing int32 `json:"failing"`
	// Those that passed before the change come first.
	Failures []ProbeFailure `json:"failures,omitempty"`
	// Why nodes do not report.
	Problems []string `json:"problems,omitempty"`
}

// ProbeFailure says who cannot reach whom.
type ProbeFailure struct {
	// The node that sends.
	From string `json:"from"`
	// Another node, or what else it sends to.
	To string `json:"to"`
	// The kind of check, with its family, port and size.
	Check string `json:"check"`
	Cause string `json:"cause"`
	// It passed before the change.
	Lost  bool        `json:"lost,omitempty"`
	Since metav1.Time `json:"since"`
}
