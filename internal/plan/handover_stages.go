package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// handoverStages moves the nodes from the operator's calico-node to ours. A label says which of the two runs on a node.
func (c *comparison) handoverStages() []Stage {
	var stages []Stage
	set := c.beforeHandover()
	add := func(stage Stage, objects ...manifest.Object) {
		set = set.With(objects...)
		stage.Objects = set
		stages = append(stages, stage.Requiring(OperatorStopped))
	}
	agent, _ := c.New.NodeAgent()
	agent = edit(agent, func(u *unstructured.Unstructured) {
		affinity := withNodeLabel(c.new.agent.pod().Affinity, corev1.NodeSelectorOpNotIn, nodeTheirs, nodeReturned, nodeMoving)
		setField(u, affinity, podField("affinity")...)
	})
	theirTyphas, typha := c.typhaBesideOperator()
	if c.Handover.Begun {
		set = set.With(append(typha, agent)...)
	}

	add(Stage{
		Name: "prepare", Summary: "Keeps the operator from starting, grants the permissions of both installs, and takes over Calico's settings.",
		Requires: HandoverRights, Settle: max(c.old.felixRestart(), c.new.felixRestart()),
	})
	if c.new.Typha {
		add(Stage{
			Name: "start-typha", Summary: "Starts typha beside the operator's, which makes room if the nodes are few.",
			Handover: &HandoverStep{Action: ShrinkTypha, TyphaReplicas: theirTyphas},
		}, typha...)
	}
	add(Stage{Name: "label-nodes", Summary: "Limits the operator's calico-node to labelled nodes, without restarting it.", Handover: &HandoverStep{Action: LimitAgent}})
	add(Stage{Name: "move-first-node", Summary: "Replaces calico-node on one node.", Settle: felixReaction, Handover: &HandoverStep{Action: MoveFirstNode}}, agent)
	add(Stage{Name: "move-nodes", Summary: "Replaces calico-node on the other nodes, each once its old pod is gone.", Handover: &HandoverStep{Action: MoveNodes}})
	if controllers, ok := c.New.Get(controllersID); ok {
		add(Stage{Name: "stop-controllers", Summary: "Stops the operator's kube-controllers.", Handover: &HandoverStep{Action: StopControllers}})
		add(Stage{Name: "start-controllers", Summary: "Starts kube-controllers."}, controllers)
	}
	var rights manifest.Set
	if c.Handover.Rights.JSON != nil {
		// It joins the inventory here, so that the last stage prunes it and an undo does not.
		rights = append(rights, withoutServerFields(c.Handover.Rights, manifest.Object{}))
	}
	add(Stage{
		Name: "remove-operator", Summary: "Deletes the Installation and what it owns. From here on there is no way back.",
		Handover: &HandoverStep{Action: RemoveInstallation},
	}, rights...)
	return append(stages, Stage{
		Name: "finish", Summary: "Applies the rest, restarts calico-node in its final form, and gives up the handover's rights.", Objects: c.New,
	})
}

// isStartedByHandover holds for what would run beside its twin from the operator, or take its place.
func isStartedByHandover(o manifest.Object) bool {
	return isWorkload(o) || o.ID.Is(manifest.APIService)
}

// beforeHandover returns all that our pods need, in a form that the operator's can work with too.
func (c *comparison) beforeHandover() manifest.Set {
	set := c.New.Filter(func(o manifest.Object) bool { return !isStartedByHandover(o) })
	for i, after := range set {
		if before, shared := c.old.set.Get(after.ID); shared && isRBAC(after) {
			set[i] = union(before, after)
		}
	}
	return set.With(operatorFence()...)
}

// typhaBesideOperator shares the nodes out, since each typha takes a host port. It returns how many the operator's keeps.
func (c *comparison) typhaBesideOperator() (theirs int32, ours manifest.Set) {
	var live int32
	if c.Facts != nil {
		nodes, _ := splitNodes(c.New, c.Facts.Nodes)
		live = int32(len(liveNodeNames(nodes, func(Node) bool { return true })))
	}
	theirs = live / 2
	ours = pick(c.New, func(o manifest.Object) bool { return isTypha(o) || isTyphaAutoscaler(o) })
	for i, o := range ours {
		if replicas, room := workloadOf(o).Spec.Replicas, max(1, live-theirs); isTypha(o) && replicas != nil && *replicas > room {
			ours[i] = edit(o, func(u *unstructured.Unstructured) { setField(u, room, "spec", "replicas") })
		}
	}
	return theirs, ours
}

// operatorFence has the API server refuse the operator's pods. One that started would take our install for one to migrate, and delete it.
func operatorFence() manifest.Set {
	object := func(kind, spec string) manifest.Object {
		o, _ := manifest.FromJSON(fmt.Appendf(nil, // well formed
			`{"apiVersion": "admissionregistration.k8s.io/v1", "kind": %q, "metadata": {"name": %q}, "spec": %s}`, kind, HandoverName, spec))
		return o
	}
	return manifest.NewSet(
		object("ValidatingAdmissionPolicy", `{
			"failurePolicy": "Fail",
			"matchConstraints": {
				"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {"matchLabels": {"k8s-app": "tigera-operator"}},
				"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"], "scope": "*"}]
			},
			"validations": [{"expression": "false", "message": "calico-gitops is taking Calico over; to stop that, run calico-gitops rollback"}]
		}`),
		object("ValidatingAdmissionPolicyBinding", `{"policyName": "`+HandoverName+`", "validationActions": ["Deny"]}`),
	)
}

// UndoHandover returns the stages from current back to the operator's install. origin is what the handover to target found.
func UndoHandover(current, origin, target manifest.Set, facts *Facts) []Stage {
	// On a single node the operator's typha needs the port of ours.
	needsPort := len(facts.Nodes) == 1
	current = current.Filter(func(o manifest.Object) bool {
		blocksTheirTypha := needsPort && (isTypha(o) || isTyphaAutoscaler(o))
		return o.ID != controllersID && !blocksTheirTypha
	})
	found := origin.Filter(func(o manifest.Object) bool {
		return !isStartedByHandover(o) && (target.Has(o.ID) || target.Replaces(o.ID))
	})
	fence := pick(current, func(o manifest.Object) bool { return o.ID.Name == HandoverName })
	return []Stage{
		{Name: "restart-components", Objects: current, Handover: &HandoverStep{Action: RestoreDeployments}},
		{Name: "return-nodes", Objects: current, Handover: &HandoverStep{Action: ReturnNodes}},
		{Name: "unlabel-nodes", Objects: found.With(fence...), Handover: &HandoverStep{Action: RestoreAgent}},
		{Name: "finish", Objects: found},
	}
}

// LimitToTheirNodes returns the affinity with which the operator's calico-node runs only where a handover has not moved it.
func LimitToTheirNodes(affinity *corev1.Affinity) *corev1.Affinity {
	return withNodeLabel(affinity, corev1.NodeSelectorOpIn, nodeTheirs, nodeReturned)
}

func withNodeLabel(affinity *corev1.Affinity, operator corev1.NodeSelectorOperator, values ...string) *corev1.Affinity {
	if affinity = affinity.DeepCopy(); affinity == nil {
		affinity = &corev1.Affinity{}
	}
	if affinity.NodeAffinity == nil {
		affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	required := &affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if *required == nil {
		*required = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}}
	}
	// A node need match only one term, so each gets the condition.
	terms := (*required).NodeSelectorTerms
	for i, term := range terms {
		terms[i].MatchExpressions = append(slices.Clip(term.MatchExpressions),
			corev1.NodeSelectorRequirement{Key: HandoverLabel, Operator: operator, Values: values})
	}
	return affinity
}
