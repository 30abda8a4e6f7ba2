package plan

import (
	"bytes"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// isLive reports whether the object was read from a cluster.
func isLive(o manifest.Object) bool {
	if !bytes.Contains(o.JSON, []byte(`"resourceVersion":"`)) && !bytes.Contains(o.JSON, []byte(`"uid":"`)) {
		return false
	}
	u := o.Unstructured()
	return u.GetUID() != "" || u.GetResourceVersion() != ""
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
	for _, o := range in.Old {
		want, wanted := in.New.Get(o.ID)
		switch {
		case o.Hash == want.Hash || !in.Adopting && !isLive(o):
			old = append(old, o)
		case !wanted && !o.ID.Is(manifest.ConfigMap) && !o.ID.IsNodeAgent():
			// It is someone else's, and stays as it is.
		default:
			o = declared(o, want)
			if live[o.ID] = o.Hash != want.Hash; live[o.ID] && o.ID.IsWorkload() {
				o = withTemplateIfSame(o, want)
			}
			old = append(old, o)
		}
	}
	return old, live
}

// switches are the fields whose absence from New is a change, whoever set them.
var switches = []string{"bpfEnabled", "wireguardEnabled", "wireguardEnabledV6", "nodeToNodeMeshEnabled"}

// declared returns want if the live object already holds all of it, and
// otherwise the live object in a form that can be applied.
func declared(live, want manifest.Object) manifest.Object {
	live.Own, live.Yields = want.Own, want.Yields
	stripped := edit(live, func(u *unstructured.Unstructured) {
		metadata, _ := u.Object["metadata"].(map[string]any)
		maps.DeleteFunc(metadata, func(field string, _ any) bool {
			return !slices.Contains([]string{"name", "namespace", "labels", "annotations"}, field)
		})
		delete(u.Object, "status")
		for _, key := range []string{
			"kubectl.kubernetes.io/last-applied-configuration", "deprecated.daemonset.template.generation",
			"deployment.kubernetes.io/revision", "projectcalico.org/metadata",
		} {
			unstructured.RemoveNestedField(metadata, "annotations", key)
		}
		if spec, ok := u.Object["spec"].(map[string]any); ok && (live.ID == felixID || live.ID == bgpID) {
			wanted := specOf(want)
			maps.DeleteFunc(spec, func(field string, _ any) bool { return wanted[field] == nil && !slices.Contains(switches, field) })
		}
	})
	if want.JSON == nil || live.ID == felixID || live.ID == bgpID || live.ID.Is(manifest.IPPool) {
		if want.JSON != nil && holds(specOf(want), specOf(stripped)) && holds(specOf(stripped), specOf(want)) {
			return want
		}
		return stripped
	}
	if holds(stripped.Unstructured().Object, want.Unstructured().Object) {
		return want
	}
	return stripped
}

// withTemplateIfSame keeps the server's defaults from looking like a restart.
func withTemplateIfSame(live, want manifest.Object) manifest.Object {
	template := specOf(want)["template"]
	if template == nil || !holds(specOf(live)["template"], template) {
		return live
	}
	return edit(live, func(u *unstructured.Unstructured) { setField(u, template, "spec", "template") })
}

// holds reports whether live has every field of want. The server drops empty values.
func holds(live, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for field, value := range want {
			if !holds(fields[field], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, want, holds)
	}
	return live == want || live == nil && (want == "" || want == false)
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
