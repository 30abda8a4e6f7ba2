package plan

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Objects are edited unstructured, so that fields which this release does not know survive.

// felixPatch holds the fields of a FelixConfiguration that stages override.
type felixPatch struct {
	BPFEnabled           *bool  `json:"bpfEnabled,omitempty"`
	NFTablesMode         string `json:"nftablesMode,omitempty"`
	WireGuardV4          *bool  `json:"wireguardEnabled,omitempty"`
	WireGuardV6          *bool  `json:"wireguardEnabledV6,omitempty"`
	IPIPEnabled          bool   `json:"ipipEnabled,omitempty"`
	VXLANEnabled         bool   `json:"vxlanEnabled,omitempty"`
	RouteRefreshInterval string `json:"routeRefreshInterval,omitempty"`
}

// poolPatch does the same for an IPPool.
type poolPatch struct {
	IPIPMode     string `json:"ipipMode,omitempty"`
	VXLANMode    string `json:"vxlanMode,omitempty"`
	NodeSelector string `json:"nodeSelector,omitempty"`
	NATOutgoing  *bool  `json:"natOutgoing,omitempty"`
	Disabled     bool   `json:"disabled,omitempty"`
}

// bgpPatch does the same for a BGPConfiguration.
type bgpPatch struct {
	NodeToNodeMeshEnabled bool `json:"nodeToNodeMeshEnabled"`
}

type specPatch interface {
	felixPatch | poolPatch | bgpPatch
}

// withSpec sets fields of an object's spec, if the set holds the object.
func withSpec[P specPatch](set manifest.Set, id manifest.ID, patch P) manifest.Set {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(encode(patch), &fields) // a struct encodes as an object
	o, ok := set.Get(id)
	if !ok || len(fields) == 0 {
		return set
	}
	return withObject(set, edit(o, func(u *unstructured.Unstructured) {
		for field, value := range fields {
			setField(u, value, "spec", field)
		}
	}))
}

func patchSpec[P specPatch](id manifest.ID, patch P) setEdit {
	return func(set manifest.Set) manifest.Set { return withSpec(set, id, patch) }
}

// edit cannot fail, since no change here touches an object's identity.
func edit(o manifest.Object, change func(*unstructured.Unstructured)) manifest.Object {
	edited, _ := o.Edit(func(u *unstructured.Unstructured) error {
		change(u)
		return nil
	})
	return edited
}

// setField sets a field to any value that has a JSON form; nil removes it.
func setField(u *unstructured.Unstructured, value any, path ...string) {
	var plain any
	if _ = kjson.Unmarshal(encode(value), &plain); plain == nil {
		unstructured.RemoveNestedField(u.Object, path...)
		return
	}
	_ = unstructured.SetNestedField(u.Object, plain, path...)
}

// podField is the path to a field of a workload's pod.
func podField(name string) []string { return []string{"spec", "template", "spec", name} }

// editAgent changes the node agent, if the set has one.
func editAgent(set manifest.Set, change func(*unstructured.Unstructured)) manifest.Set {
	agent, ok := set.NodeAgent()
	if !ok {
		return set
	}
	return withObject(set, edit(agent, change))
}

func containerNamed(name string) func(item any) bool {
	return func(item any) bool {
		container, _ := item.(map[string]any)
		return container["name"] == name
	}
}

// editContainerList changes the list of a workload's containers that holds the named one, at index i.
func editContainerList(workload *unstructured.Unstructured, name string, change func(containers []any, i int) []any) {
	for _, list := range []string{"initContainers", "containers"} {
		containers, _, _ := unstructured.NestedSlice(workload.Object, podField(list)...)
		if i := slices.IndexFunc(containers, containerNamed(name)); i >= 0 {
			setField(workload, change(containers, i), podField(list)...)
		}
	}
}

func editContainerOf(workload *unstructured.Unstructured, name string, change func(container *unstructured.Unstructured)) {
	editContainerList(workload, name, func(containers []any, i int) []any {
		container, _ := containers[i].(map[string]any)
		change(&unstructured.Unstructured{Object: container})
		return containers
	})
}

// editContainer changes one of the node agent's.
func editContainer(set manifest.Set, name string, change func(container *unstructured.Unstructured)) manifest.Set {
	return editAgent(set, func(u *unstructured.Unstructured) { editContainerOf(u, name, change) })
}

func withoutContainer(set manifest.Set, name string) manifest.Set {
	return editAgent(set, func(u *unstructured.Unstructured) {
		editContainerList(u, name, func(containers []any, i int) []any { return slices.Delete(containers, i, i+1) })
	})
}

// withVariable gives a variable of the node agent a value, wherever it comes from.
func withVariable(set manifest.Set, container, name, value string) manifest.Set {
	o, _ := set.NodeAgent()
	env := workloadOf(o).container(container).Env
	named := func(v corev1.EnvVar) bool { return v.Name == name }
	if i := slices.IndexFunc(env, named); i >= 0 && env[i].ValueFrom != nil {
		if ref := env[i].ValueFrom.ConfigMapKeyRef; ref != nil {
			if config, ok := set.Get(configMapID(o.ID.Namespace, ref.Name)); ok {
				return withObject(set, edit(config, func(u *unstructured.Unstructured) { setField(u, value, "data", ref.Key) }))
			}
		}
	}
	env = append(slices.DeleteFunc(env, named), corev1.EnvVar{Name: name, Value: value})
	return editContainer(set, container, func(c *unstructured.Unstructured) { setField(c, env, "env") })
}

// withConfigHashes makes each config hash say what its pods read in this set. A workload
// of old that reads what it did keeps its hash, so that no pod restarts for nothing.
func withConfigHashes(set, old manifest.Set) manifest.Set {
	var stale manifest.Set
	for _, o := range pick(set, isWorkload) {
		w := workloadOf(o)
		hash := w.reads(set)
		if hash == w.hash() {
			continue
		}
		if was, _ := old.Get(o.ID); was.Hash == o.Hash {
			read := w.reads(old)
			if installedWithoutHash := w.hash() == "" && read != ""; installedWithoutHash || hash == read {
				continue
			}
		}
		annotations := w.Spec.Template.Annotations
		delete(annotations, manifest.ConfigHashAnnotation)
		if hash != "" {
			annotations = labels.Merge(annotations, labels.Set{manifest.ConfigHashAnnotation: hash})
		}
		if len(annotations) == 0 {
			annotations = nil
		}
		stale = append(stale, edit(o, func(u *unstructured.Unstructured) {
			setField(u, annotations, "spec", "template", "metadata", "annotations")
		}))
	}
	return overlay(set, stale)
}
