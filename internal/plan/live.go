package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// isLive reports whether the object was read from a cluster.
func isLive(o manifest.Object) bool {
	metadata := metadataOf(o)
	return metadata.UID != "" || metadata.ResourceVersion != ""
}

// Comparable returns Old without what the server and others added to live objects.
func (in Input) Comparable() manifest.Set {
	old, _ := in.comparable()
	return old
}

// comparable also marks the live objects that still differ from New.
func (in Input) comparable() (old manifest.Set, live map[manifest.ID]bool) {
	if !in.Live && !in.Adopting {
		return in.Old, nil
	}
	live = map[manifest.ID]bool{}
	_, isCustom := in.New.CustomAgent()
	for _, o := range in.Old {
		want, wanted := in.New.Get(o.ID)
		switch {
		case o.Hash == want.Hash || !in.Adopting && !isLive(o):
			old = append(old, o)
		case in.New.Replaces(o.ID):
			// Like an object that has left Git, it stays until what replaces it is written.
			old = append(old, withoutServerFields(o, manifest.Object{Own: true}))
		case !wanted && !o.ID.Is(manifest.ConfigMap) && !o.ID.IsNodeAgent():
			// It is someone else's, and stays as it is.
		default:
			if want.IsCustomAgent() {
				o = asCustomAgent(o)
			}
			if isCustom && o.ID.Is(manifest.ConfigMap) && !hasOnlyKeysOf(o, want) {
				o = withoutServerFields(o, want)
			} else {
				o = declared(o, want)
			}
			if live[o.ID] = o.Hash != want.Hash; live[o.ID] && o.ID.IsWorkload() {
				o = withTemplateIfSame(o, want)
			}
			old = append(old, o)
		}
	}
	return old, live
}

// hasOnlyKeysOf is false for a live ConfigMap that would lose a key. Of another CNI, nothing else would show that setting go.
func hasOnlyKeysOf(live, want manifest.Object) bool {
	var has, wanted struct{ Data map[string]string }
	decode(live, &has)
	decode(want, &wanted)
	maps.DeleteFunc(has.Data, func(key, _ string) bool {
		_, stays := wanted.Data[key]
		return stays
	})
	return len(has.Data) == 0
}

// trafficFields are the fields whose absence from New is a change, whoever set them.
var trafficFields = []string{"bpfEnabled", "wireguardEnabled", "wireguardEnabledV6", "nodeToNodeMeshEnabled"}

// installerAnnotations say nothing about what an object is meant to be.
var installerAnnotations = []string{
	"kubectl.kubernetes.io/last-applied-configuration", "deprecated.daemonset.template.generation",
	"deployment.kubernetes.io/revision", "projectcalico.org/metadata",
}

// declared returns want if the live object already holds all of it, and
// otherwise the live object in a form that can be applied.
func declared(live, want manifest.Object) manifest.Object {
	stripped := withoutServerFields(live, want)
	var same bool
	switch {
	case want.JSON == nil:
	case live.ID.IsPolicy():
		// It is written whole, so what only the live one has is removed.
		has, wanted := stripped.Unstructured(), want.Unstructured()
		same = stored.Same(has, wanted) && containsFields(has.Object["metadata"], wanted.Object["metadata"])
	case isAllSettings(live.ID):
		has, wanted := specOf(stripped), specOf(want)
		hasAnnotations := labels.SelectorFromValidatedSet(felixAnnotations(want)).Matches(labels.Set(felixAnnotations(live)))
		same = containsFields(has, wanted) && containsFields(wanted, has) && hasAnnotations
	default:
		same = containsFields(stripped.Unstructured().Object, want.Unstructured().Object)
	}
	if same {
		return want
	}
	return stripped
}

func withoutServerFields(live, want manifest.Object) manifest.Object {
	live.Own, live.Yields = want.Own, want.Yields
	return edit(live, func(u *unstructured.Unstructured) {
		metadata, _ := u.Object["metadata"].(map[string]any)
		maps.DeleteFunc(metadata, func(field string, _ any) bool {
			return !slices.Contains([]string{"name", "namespace", "labels", "annotations"}, field)
		})
		delete(u.Object, "status")
		for _, key := range installerAnnotations {
			unstructured.RemoveNestedField(metadata, "annotations", key)
		}
		if live.ID.Is(manifest.Namespace) || live.ID.Kind == "ServiceAccount" {
			// Policies select by these labels, and a write leaves those that it does not name.
			labels, _ := metadata["labels"].(map[string]any)
			wanted := want.Unstructured().GetLabels()
			maps.DeleteFunc(labels, func(key string, _ any) bool {
				_, isDeclared := wanted[key]
				return !isDeclared
			})
		}
		calicoWritesToIt := live.ID == felixID || live.ID == bgpID
		if spec, ok := u.Object["spec"].(map[string]any); ok && calicoWritesToIt {
			wanted := specOf(want)
			maps.DeleteFunc(spec, func(field string, _ any) bool { return wanted[field] == nil && !slices.Contains(trafficFields, field) })
		}
	})
}

// withTemplateIfSame keeps the server's defaults from looking like a restart.
func withTemplateIfSame(live, want manifest.Object) manifest.Object {
	template := specOf(want)["template"]
	if template == nil || !containsFields(specOf(live)["template"], template) {
		return live
	}
	return edit(live, func(u *unstructured.Unstructured) { setField(u, template, "spec", "template") })
}

// containsFields reports whether live has every field of want. The server drops empty values.
func containsFields(live, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for field, value := range want {
			if !containsFields(fields[field], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, want, containsFields)
	}
	isEmpty := want == "" || want == false
	return live == want || live == nil && isEmpty
}

// learnPools makes the view say what the cluster says of the pools that target
// holds: all of it for a pool that the view lacks, else what can never be changed.
func (v *view) learnPools(facts *Facts, target *view) {
	if facts == nil {
		return
	}
	for _, live := range facts.Pools {
		want, wanted := target.pool(live.Name)
		if !wanted {
			continue
		}
		pool, known := v.pool(live.Name)
		switch {
		case known && v.set.Has(manifest.PoolID(live.Name)):
			pool.CIDR, pool.BlockSize = live.CIDR, live.BlockSize
		case live.NodeSelector != "":
			pool = live
		default:
			pool = want
			pool.CIDR, pool.BlockSize, pool.Encapsulation, pool.Disabled = live.CIDR, live.BlockSize, live.Encapsulation, live.Disabled
		}
		v.setPool(pool)
	}
}
