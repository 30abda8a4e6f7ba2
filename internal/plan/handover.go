package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// A handover takes Calico over from the Tigera operator, which runs it in another namespace. It is
// judged as the adoption of the operator's calico-node, and may change nothing that needs an approval.

const (
	// HandoverID approves it.
	HandoverID = "handover:tigera-operator->calico-gitops"
	// HandoverName is that of the role and the binding with its rights, and of the admission policy that keeps the operator stopped.
	HandoverName = "calico-gitops-handover"
	// OperatorNamespace is where the operator runs Calico.
	OperatorNamespace = "calico-system"
	// OperatorGroup is that of the operator's own kinds.
	OperatorGroup = "operator.tigera.io"
)

// HandoverRightsID identifies the binding that grants a handover's rights.
var HandoverRightsID = manifest.ID{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding", Name: HandoverName}

// Handover is what the planner knows of one beside Input.Old, which holds the result of AsAdopted.
type Handover struct {
	// Rights is the live binding of HandoverRightsID, or empty.
	Rights manifest.Object
	// Begun means that our node agent runs already, and the state of that rollout is lost.
	Begun bool
}

// OperatorFacts is what runs of the operator, of its Calico, and of ours beside it.
type OperatorFacts struct {
	// Pods names the operator's own.
	Pods []string
	// HasRights means that the binding of HandoverRightsID exists.
	HasRights bool
	// Theirs and Ours are the two installs.
	Theirs, Ours InstallFacts
}

// InstallFacts is what runs of one install.
type InstallFacts struct {
	// Agents holds calico-node's pods by node.
	Agents map[string]AgentPod
	// Controllers counts the pods of kube-controllers.
	Controllers int
}

// AgentPod is calico-node on one node.
type AgentPod struct{ Ready, Terminating bool }

// What the operator gives calico-node for its own certificates, flow logs and drivers. The import lists those as lost.
var (
	operatorVariables = []string{
		"NAMESPACE", "CALICO_DISABLE_FILE_LOGGING", "FELIX_TYPHAK8SNAMESPACE", "FELIX_TYPHAURISAN",
		"FELIX_FLOWLOGSGOLDMANESERVER", "FELIX_FLOWLOGSFLUSHINTERVAL", "FELIX_ENDPOINTSTATUSPATHPREFIX",
	}
	operatorVolumes = []string{"tigera-ca-bundle", "node-certs", "flexvol-driver-host"}
)

// AsAdopted returns the operator's calico-node and its ConfigMap as they would be in kube-system. They are compared, and never written.
func AsAdopted(agent, config manifest.Object) manifest.Set {
	inKubeSystem := func(u *unstructured.Unstructured) { u.SetNamespace(controllersID.Namespace) }
	template := workloadOf(agent).Spec.Template
	pod := &template.Spec
	pod.InitContainers = slices.DeleteFunc(pod.InitContainers, func(c corev1.Container) bool { return c.Name == "flexvol-driver" })
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool { return slices.Contains(operatorVolumes, v.Name) })
	for i, c := range pod.Containers {
		pod.Containers[i].Env = slices.DeleteFunc(c.Env, func(v corev1.EnvVar) bool { return slices.Contains(operatorVariables, v.Name) })
	}
	isOperators := func(key, _ string) bool {
		return strings.Contains(key, OperatorGroup+"/") || strings.HasPrefix(key, "app.kubernetes.io/")
	}
	maps.DeleteFunc(template.Labels, isOperators)
	maps.DeleteFunc(template.Annotations, isOperators)
	return manifest.NewSet(edit(config, inKubeSystem), edit(agent, func(u *unstructured.Unstructured) {
		inKubeSystem(u)
		setField(u, template, "spec", "template")
	}))
}

func handsOver(d *difference) bool { return d.Handover != nil }

// inHandover forbids what would differ between the nodes of the two installs, and so could not be undone node by node.
func (r rule) inHandover(d *difference) rule {
	const fix = " A handover must leave that as it runs, as import cluster does; change it afterwards."
	if mustStay := r.risk == Disruptive || d.topic == "version"; mustStay && d.topic != "handover" {
		r.risk, r.says = Forbidden, r.says+fix
	}
	return r
}

// handoverDifferences are the handover itself, and what makes one impossible.
func (c *comparison) handoverDifferences() []*difference {
	found := []*difference{c.setting("handover", "tigera-operator", "calico-gitops")}
	if left := c.nodesLeftWithoutAgent(); len(left) > 0 {
		found = append(found, c.setting("handoverNodes", diag.Enumerate(left, 3), none))
	}
	for _, volume := range c.old.agent.pod().Volumes {
		if volume.Name == "bird-templates" || volume.Name == "bgp-layout" {
			found = append(found, c.setting("handoverBGP", volume.Name, none))
		}
	}
	return found
}

func (c *comparison) nodesLeftWithoutAgent() []string {
	if c.Facts == nil || c.Facts.Operator == nil {
		return nil
	}
	_, others := splitNodes(c.New, c.Facts.Nodes)
	var names []string
	for _, node := range others {
		if _, runs := c.Facts.Operator.Theirs.Agents[node.Name]; runs {
			names = append(names, node.Name)
		}
	}
	return names
}

func (c *comparison) handoverPrerequisites() []string {
	needs := []string{
		"Stop whatever would start the operator again or apply its Installation, and scale the operator to zero. Do not uninstall its chart, which removes Calico.",
		"Grant the rights for it: calico-gitops install --handover.",
		"The namespace " + OperatorNamespace + " is deleted at the end, with flow logs, the CSI driver, Calico's API server and all else in it.",
	}
	if c.old.typhaTLS != "" && c.new.Typha && c.new.typhaTLS == "" {
		needs = append(needs, "Felix and typha talk without TLS from then on, unless you set spec.typha.tls.")
	}
	hasPassword := slices.ContainsFunc(c.New.OfKind(manifest.BGPPeer), func(o manifest.Object) bool { return peerOf(o).Password != nil })
	if hasPassword || c.old.settings["bgp/nodeMeshPassword"] != "" {
		needs = append(needs, "Copy the Secrets with BGP passwords from "+OperatorNamespace+" to kube-system.")
	}
	return needs
}
