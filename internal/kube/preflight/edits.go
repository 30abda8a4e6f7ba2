package preflight

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// edited returns the objects that next would overwrite, and whose drift has been
// left to stand. Undoing a hand edit can be as disruptive as making it, and so can deleting an edited policy.
func edited(s state.State, next manifest.Set, facts *plan.Facts, drifted func(manifest.ID) bool) manifest.Set {
	var objects manifest.Set
	for _, id := range manifest.Changed(s.InForce(), next) {
		inForce, isInForce := s.InForce().Get(id)
		item, overwritten := s.Item(id), next.Has(id) || id.IsPolicy()
		if !isInForce || !overwritten || item.State != state.Written || id.Is(manifest.CRD) {
			continue
		}
		// A label that Git begins to declare overwrites what somebody else has set.
		mayHoldMore := item.MayHaveAdditions() || labelsAreSelected(id) && inForce.Own
		if drifted(id) || mayHoldMore || id.Is(manifest.IPPool) && poolDiffers(inForce, facts) {
			objects = append(objects, inForce)
		}
	}
	return objects
}

func labelsAreSelected(id manifest.ID) bool {
	return id.Is(manifest.Namespace) || id.Kind == "ServiceAccount"
}

// poolDiffers sees an edit that no pass has compared yet.
func poolDiffers(inForce manifest.Object, facts *plan.Facts) bool {
	declared, err := plan.PoolOf(inForce)
	return err == nil && slices.ContainsFunc(facts.Pools, func(live plan.Pool) bool {
		live.Blocks, live.Allocations, live.Pods = 0, 0, 0
		return live.Name == declared.Name && live != declared
	})
}

// asEdited returns declared with the values of live, and without what the server
// and others have put beside them, so that it is judged like any render. It keeps the labels that next overwrites.
func asEdited(declared, next, live manifest.Object) (manifest.Object, error) {
	if declared.ID.IsPolicy() {
		return asEditedPolicy(declared, live.Unstructured())
	}
	u, found := declared.Unstructured(), live.Unstructured().Object
	if !labelsAreSelected(declared.ID) {
		// Calico strips labels, and they carry no traffic.
		found["metadata"] = u.Object["metadata"]
	} else if next.JSON != nil {
		overwritten := labels.Merge(u.GetLabels(), next.Unstructured().GetLabels())
		maps.DeleteFunc(overwritten, func(key, _ string) bool { return !labels.Set(live.Unstructured().GetLabels()).Has(key) })
		if len(overwritten) > 0 {
			u.SetLabels(overwritten)
		}
	}
	u.Object = editedFields(u.Object, found)
	object, err := manifest.FromStored(u)
	object.Own, object.Yields = declared.Own, declared.Yields
	return object, err
}

// asEditedPolicy keeps what others have added, since a write removes it.
func asEditedPolicy(declared manifest.Object, live *unstructured.Unstructured) (manifest.Object, error) {
	if stored.Same(declared.Unstructured(), live) {
		return declared, nil
	}
	return declared.Edit(func(u *unstructured.Unstructured) error {
		u.Object["spec"] = live.Object["spec"]
		if stored.IsSelectable(declared.ID) {
			u.SetLabels(stored.Labels(live))
		}
		return nil
	})
}

func editedValue(declared, live any) any {
	switch declared := declared.(type) {
	case map[string]any:
		if live, ok := live.(map[string]any); ok {
			return editedFields(declared, live)
		}
	case []any:
		if live, ok := live.([]any); ok {
			return editedItems(declared, live)
		}
	}
	return live
}

func editedFields(declared, live map[string]any) map[string]any {
	fields := map[string]any{}
	for name, value := range declared {
		if found, ok := live[name]; ok {
			fields[name] = editedValue(value, found)
		} else if value == "" || value == false {
			// The server drops empty values.
			fields[name] = value
		}
	}
	return fields
}

// editedItems pairs items by name or, without names, by position. One that was added stays whole.
func editedItems(declared, live []any) []any {
	items := slices.Clone(live)
	for i, item := range live {
		name := nameOf(item)
		j := slices.IndexFunc(declared, func(d any) bool { return name != "" && nameOf(d) == name })
		// Mounts can share a name, so the same place wins.
		pairable := name != "" || len(declared) == len(live)
		if pairable && i < len(declared) && nameOf(declared[i]) == name {
			j = i
		}
		if j >= 0 {
			items[i] = editedValue(declared[j], item)
		}
	}
	return items
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
