package manifest

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeAgentAnnotation marks the DaemonSet of a CNI other than Calico that gives nodes their network.
const NodeAgentAnnotation = "calico-gitops.io/node-agent"

// CiliumConfig is the ConfigMap with Cilium's settings.
const CiliumConfig = "cilium-config"

// IsNodeAgent reports whether the object is the DaemonSet that runs calico-node.
func (id ID) IsNodeAgent() bool {
	hasAgentName := id.Name == "calico-node" || id.Name == "canal"
	return id.Is(DaemonSet) && id.Namespace == "kube-system" && hasAgentName
}

// IsCustomAgent reports whether the object is the node agent of another CNI.
func (o Object) IsCustomAgent() bool {
	if !o.ID.Is(DaemonSet) || o.ID.IsNodeAgent() || !bytes.Contains(o.JSON, []byte(NodeAgentAnnotation)) {
		return false
	}
	var object metav1.PartialObjectMetadata
	return o.Decode(&object) == nil && object.Annotations[NodeAgentAnnotation] != ""
}

// NodeAgent finds the DaemonSet that runs calico-node, or else that of another CNI.
func (s Set) NodeAgent() (Object, bool) {
	i := slices.IndexFunc(s, func(o Object) bool { return o.ID.IsNodeAgent() })
	if i < 0 {
		i = slices.IndexFunc(s, Object.IsCustomAgent)
	}
	if i < 0 {
		return Object{}, false
	}
	return s[i], true
}

// CustomAgent is NodeAgent for a set of another CNI. It finds nothing in one of Calico.
func (s Set) CustomAgent() (Object, bool) {
	agent, ok := s.NodeAgent()
	return agent, ok && !agent.ID.IsNodeAgent()
}
