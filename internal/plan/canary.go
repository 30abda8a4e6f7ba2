package plan

import (
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// canaryAnnotation marks what only a canary stage holds. On a DaemonSet, its value is the update strategy that it had.
const canaryAnnotation = "calico-gitops.io/canary"

// nodeFelixPrefix, with a node's name, names that node's own FelixConfiguration.
const nodeFelixPrefix = "node."

// CanaryKind names a stage that tries a part of the next one on a few nodes. Its values are stored.
type CanaryKind string

// The kinds of canary stage, in their order.
const (
	// CanaryFelix gives the nodes a FelixConfiguration of their own.
	CanaryFelix CanaryKind = "canary-felix"
	// CanaryNodes holds all that the next stage does, but replaces only those nodes' pods of the node agent.
	CanaryNodes CanaryKind = "canary-nodes"
)

// Canary limits a stage to some nodes. Its JSON is stored.
type Canary struct {
	Kind CanaryKind `json:"kind"`
	// Nodes is empty in a stage that only keeps a roll from going on.
	Nodes []string `json:"nodes,omitempty"`
}

// sharedFelixFields must be the same on all nodes, or those that differ cannot reach each other.
var sharedFelixFields = []string{
	"vxlanPort", "vxlanVNI", "vxlanEnabled", "ipipEnabled", "ipv6Support", "programClusterRoutes", "bpfEnabled", "bpfExternalServiceMode",
	"wireguardEnabled*", "wireguardListeningPort*", "wireguardHostEncryptionEnabled",
}

// describeReach says which parts of a stage can go to a few nodes first, and which of the commit's own cannot.
func (c *comparison) describeReach(stage *Stage, before, after *view) {
	fields, committed := changedFelixFields(before.set, after.set), changedFelixFields(c.old.set, c.new.set)
	if len(fields)+len(changedFelixAnnotations(before.set, after.set)) > 0 {
		stage.TakesEffectWithin = after.felixRestart()
	}
	// What only the stages set serves a switch, on all nodes.
	isOverride := func(field string) bool { return !slices.Contains(committed, field) }
	if _, ok := nodeFelixSpec(before.set, after.set); ok && !slices.ContainsFunc(fields, isOverride) {
		stage.CanaryStages = append(stage.CanaryStages, CanaryFelix)
	} else if own := slices.DeleteFunc(fields, isOverride); len(own) > 0 {
		stage.AllNodes = append(stage.AllNodes, "Felix's "+strings.Join(own, ", "))
	}

	was, _ := before.set.NodeAgent()
	now, _ := after.set.NodeAgent()
	switch {
	case !restarts(was, now), after.agent.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType:
	case before.Typha && before.typhaTLS != after.typhaTLS:
		// The other nodes would get no updates for as long as the canaries soak.
		stage.AllNodes = append(stage.AllNodes, "typha's TLS")
	default:
		stage.CanaryStages = append(stage.CanaryStages, CanaryNodes)
		// BIRD's first node is ready only once it has a peer.
		stage.NeedsTwoCanaries = after.runsBIRD() && !before.runsBIRD()
	}

	changesPolicies := false
	for _, id := range manifest.Changed(before.set, after.set) {
		changesPolicies = changesPolicies || id.IsPolicy()
		routesTraffic := id.Is(manifest.IPPool) || id.Group == manifest.CalicoGroup && strings.HasPrefix(id.Kind, "BGP")
		if routesTraffic && (c.old.set.Has(id) || c.new.set.Has(id)) {
			stage.AllNodes = append(stage.AllNodes, id.String())
		}
	}
	if changesPolicies {
		stage.AllNodes = append(stage.AllNodes, "policies")
	}
}

func felixSpecOf(set manifest.Set) map[string]json.RawMessage {
	var content struct{ Spec map[string]json.RawMessage }
	o, _ := set.Get(felixID)
	decode(o, &content)
	return content.Spec
}

func changedFelixFields(before, after manifest.Set) []string {
	return changedKeys(felixSpecOf(before), felixSpecOf(after))
}

// nodeFelixSpec returns the settings that make one node of before behave as in after, if there are such.
func nodeFelixSpec(before, after manifest.Set) (spec map[string]json.RawMessage, ok bool) {
	spec, now := map[string]json.RawMessage{}, felixSpecOf(after)
	for _, field := range changedFelixFields(before, after) {
		// A node's own configuration cannot unset a field, so that takes a known default.
		switch value := felixDefaults[field]; {
		case matches(field, sharedFelixFields), now[field] == nil && value == "":
			return nil, false
		case now[field] != nil:
			spec[field] = now[field]
		case json.Valid([]byte(value)):
			spec[field] = json.RawMessage(value)
		default:
			spec[field] = encode(value)
		}
	}
	return spec, len(spec) > 0
}

// NodeFelixID identifies a node's own FelixConfiguration.
func NodeFelixID(node string) manifest.ID {
	id := felixID
	id.Name = nodeFelixPrefix + node
	return id
}

// NodeOfFelix returns the node whose own FelixConfiguration has that name.
func NodeOfFelix(name string) (node string, ok bool) { return strings.CutPrefix(name, nodeFelixPrefix) }

// WithFelixOn returns before with the Felix settings of after on those nodes. A new field may need a new CRD.
func WithFelixOn(nodes []string, before, after manifest.Set) manifest.Set {
	spec, _ := nodeFelixSpec(before, after)
	objects := pick(after, hasID(manifest.CalicoCRDID(after.CalicoAPI(), "felixconfigurations")))
	shared, _ := after.Get(felixID)
	if len(shared.JSON) == 0 {
		shared, _ = before.Get(felixID)
	}
	for _, node := range nodes {
		u := &unstructured.Unstructured{}
		u.SetGroupVersionKind(shared.GVK())
		u.SetName(NodeFelixID(node).Name)
		u.SetAnnotations(labels.Set{canaryAnnotation: "true"})
		setField(u, spec, "spec")
		o, _ := manifest.FromStored(u) // it has a kind and a name
		objects = append(objects, o)
	}
	return before.With(objects...)
}

var strategyType = []string{"spec", "updateStrategy", "type"}

// WithPausedRoll returns the set with an agent whose pods Kubernetes does not replace by itself.
func WithPausedRoll(set manifest.Set, agent manifest.Object) manifest.Set {
	if IsCanary(agent) {
		return set
	}
	return withObject(set, edit(agent, func(u *unstructured.Unstructured) {
		strategy, _, _ := unstructured.NestedString(u.Object, strategyType...)
		u.SetAnnotations(labels.Merge(u.GetAnnotations(), labels.Set{canaryAnnotation: strategy}))
		setField(u, appsv1.OnDeleteDaemonSetStrategyType, strategyType...)
	}))
}

// IsCanary reports whether an object is one that WithPausedRoll or WithFelixOn has made.
func IsCanary(o manifest.Object) bool {
	if !o.ID.Is(manifest.DaemonSet) && !o.ID.Is(felixID.GroupKind()) {
		return false
	}
	_, marked := metadataOf(o).Annotations[canaryAnnotation]
	return marked
}

// WithoutCanaries returns what a set means to the planner: Felix's settings as most nodes have them, and an agent in mid-roll.
func WithoutCanaries(set manifest.Set) manifest.Set {
	for _, o := range pick(set, IsCanary) {
		if !o.ID.Is(manifest.DaemonSet) {
			set = set.Filter(func(other manifest.Object) bool { return other.ID != o.ID })
			continue
		}
		set = withObject(set, edit(o, func(u *unstructured.Unstructured) {
			strategy := u.GetAnnotations()[canaryAnnotation]
			removeField(u, "metadata", "annotations", canaryAnnotation)
			if removeField(u, strategyType...); strategy != "" {
				setField(u, strategy, strategyType...)
			}
		}))
	}
	return set
}

// removeField also removes the map that held the field, if that is then empty.
func removeField(u *unstructured.Unstructured, path ...string) {
	unstructured.RemoveNestedField(u.Object, path...)
	parent := path[:len(path)-1]
	if rest, _, _ := unstructured.NestedMap(u.Object, parent...); len(rest) == 0 {
		unstructured.RemoveNestedField(u.Object, parent...)
	}
}

// Restarts reports whether going from one version of a workload to the other replaces its pods.
func Restarts(before, after manifest.Object) bool { return restarts(before, after) }
