// Package endpoints holds what policies select: workloads, with their namespaces, accounts and Services.
package endpoints

import (
	"net/netip"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
)

// Known is what is known to run in a cluster. The zero value knows nothing.
type Known struct {
	// Workloads are sorted by namespace, kind and name. An owner whose pods differ in labels, account or ports is there more than once.
	Workloads []Workload
	// Namespaces gives each known namespace's labels.
	Namespaces map[string]map[string]string
	// Accounts gives each known service account's labels.
	Accounts map[Name]map[string]string
	Services map[Name]Service
	Nodes    []Node
}

// Name identifies something in a namespace.
type Name struct{ Namespace, Name string }

// Workload is a set of pods that policies cannot tell apart, other than by address.
type Workload struct {
	// Kind and Name are those of the pods' topmost owner, or of a pod that has none.
	Namespace, Kind, Name string
	Labels                map[string]string
	// Account is never empty: a pod that names none has "default".
	Account string
	// Ports are the containers' ports that have a name.
	Ports []NamedPort
	// HostNetwork pods are no endpoints. Their packets are their node's.
	HostNetwork bool
	// Pods is empty unless the workload was read from pods.
	Pods []Pod

	// ordinals are those of a StatefulSet's pods, whose labels follow from them.
	ordinals struct{ first, count int }
}

// String names a workload as messages name objects: Deployment/shop/web.
func (w Workload) String() string { return w.Kind + "/" + w.Namespace + "/" + w.Name }

// Pod is one pod of a workload.
type Pod struct {
	Name, Node string
	Addresses  []netip.Addr
	// Labels are those that Kubernetes gives this pod and not all the others of its workload. See Known.TellingApart.
	Labels map[string]string
}

// NamedPort is a container's port.
type NamedPort struct {
	Name     string
	Protocol policy.Protocol
	Port     uint16
}

// Service says where a Service's traffic goes.
type Service struct {
	// Selector picks the pods behind it. Without one, Addresses lists its endpoints, if they are known.
	Selector  map[string]string
	Addresses []netip.Addr
	// Targets are the ports behind it. One with a Name is resolved by each pod.
	Targets []NamedPort
	// Family says which addresses of the selected pods are behind it.
	Family Family
}

// Family is the IP families of a Service.
type Family int

// The families. That of a Service which asks for none is the cluster's primary one.
const (
	BothFamilies  Family = 0
	PrimaryFamily Family = 1
	OnlyIPv4      Family = 4
	OnlyIPv6      Family = 6
)

// Node is a node of the cluster.
type Node struct {
	Name      string
	Labels    map[string]string
	Addresses []netip.Addr
}
