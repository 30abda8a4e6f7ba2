package apply

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Policies, tiers, sets and host endpoints are owned whole. An apply leaves what others have added, and
// managedFields need not know of it, so additions are found by value and removed by replacing the spec.

// addition is the path to a field of spec, or to a label, that an apply would leave other than declared.
type addition []string

func (a addition) valueIn(u *unstructured.Unstructured) any {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, a...)
	return value
}

// keyIn names the addition with its value, so that one which is tolerated cannot be edited into another.
func (a addition) keyIn(u *unstructured.Unstructured) string {
	value, _ := json.Marshal(a.valueIn(u)) // it was read from JSON
	return fmt.Sprintf("%s=%.8x", strings.Join(a, "."), sha256.Sum256(value))
}

func (a addition) describe(want, found *unstructured.Unstructured) v1alpha1.DriftField {
	return field(strings.Join(a, "."), a.valueIn(want), a.valueIn(found))
}

// additionsTo compares an object with what an apply would leave of it.
func additionsTo(whole, left *unstructured.Unstructured) []addition {
	var found []addition
	if stored.IsSelectable(manifest.StoredID(whole)) {
		want, has := stored.Labels(whole), left.GetLabels()
		for _, key := range union(want, has) {
			if want[key] != has[key] || contains(want, key) != contains(has, key) {
				found = append(found, addition{"metadata", "labels", key})
			}
		}
	}
	for _, name := range stored.SpecChanges(whole, left) {
		found = append(found, addition{"spec", name})
	}
	return found
}

func contains(entries map[string]string, key string) bool {
	_, ok := entries[key]
	return ok
}

func writtenByAPI(u *unstructured.Unstructured) bool {
	return contains(u.GetAnnotations(), policy.MetadataAnnotation)
}

// withEffectiveLabels gives the answer of a dry run the labels that Calico would see.
func withEffectiveLabels(live, merged *unstructured.Unstructured) *unstructured.Unstructured {
	if !writtenByAPI(live) {
		return merged
	}
	// diff takes a missing label for one that Calico's API has moved, so one that is gone altogether must show here.
	left, before, labels := merged.DeepCopy(), stored.Labels(live), stored.Labels(merged)
	maps.DeleteFunc(labels, func(key, _ string) bool { return !contains(before, key) })
	left.SetLabels(labels)
	return left
}

// checkWhole adds to c what has been added to a policy, and has its write remove that.
func (a *Applier) checkWhole(ctx context.Context, c *Checked, live, merged *unstructured.Unstructured, options Options) error {
	target, left := c.Object.Unstructured(), withEffectiveLabels(live, merged)
	whole, added := target, additionsTo(target, left)
	if len(added) > 0 {
		// What comes back after a replacement is a default, or the work of admission.
		var err error
		if whole, err = a.dryRunReplacement(ctx, live, target); err != nil {
			return err
		}
		added = additionsTo(whole, left)
	}
	var unwanted []addition
	for _, addition := range added {
		found := addition.describe(whole, left)
		if key := addition.keyIn(left); options.Tolerated.Covers(key) {
			c.Tolerated, c.ToleratedKeys = append(c.Tolerated, found), append(c.ToleratedKeys, key)
			keep(target, addition, left)
			continue
		}
		unwanted = append(unwanted, addition)
		if !slices.ContainsFunc(c.Fields, func(f v1alpha1.DriftField) bool { return f.Path == found.Path }) {
			c.Fields = append(c.Fields, found)
		}
	}
	// The annotation's labels would win over ours, and kube-controllers renames a policy by the name in it.
	if len(unwanted) > 0 || writtenByAPI(live) && !writtenByAPI(target) {
		c.replacement = append(replacement(live, target), precondition(live))
	}
	owners, err := ownersOf(merged)
	if err == nil && c.Manager == "" {
		c.Manager = owners.holdersOf(added)
	}
	return err
}

func keep(target *unstructured.Unstructured, a addition, left *unstructured.Unstructured) {
	if value := a.valueIn(left); value != nil {
		_ = unstructured.SetNestedField(target.Object, value, a...) // the dry run has shown that these are maps
	} else {
		unstructured.RemoveNestedField(target.Object, a...)
	}
}

// checkInvalidMerge handles a policy that may be invalid only together with what others have added.
func (a *Applier) checkInvalidMerge(ctx context.Context, object manifest.Object, live *unstructured.Unstructured) (*Checked, bool) {
	declared := object.Unstructured()
	whole, err := a.dryRunReplacement(ctx, live, declared)
	if err != nil {
		return nil, false
	}
	c := newChecked(object, live)
	c.Fields, c.replacement = diff(object.ID, declared, live, whole), append(replacement(live, declared), precondition(live))
	return c, true
}

func (a *Applier) dryRunReplacement(ctx context.Context, live, target *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	replaced := live.DeepCopy()
	return replaced, a.patch(ctx, replaced, replacement(live, target), client.DryRunAll)
}

// replacement gives a live object the spec of target and, where they count, its labels. It is a
// patch, since we have no right to update, and a single one, so that Felix sees nothing in between.
func replacement(live, target *unstructured.Unstructured) []patchOperation {
	spec := target.Object["spec"]
	if spec == nil {
		spec = struct{}{}
	}
	annotations, labels := map[string]string{}, map[string]string{}
	maps.Copy(annotations, live.GetAnnotations())
	delete(annotations, policy.MetadataAnnotation)
	maps.Copy(annotations, target.GetAnnotations())
	patch := []patchOperation{{Op: "add", Path: "/spec", Value: spec}}
	if writtenByAPI(live) {
		patch = append(patch, patchOperation{Op: "add", Path: "/metadata/annotations", Value: annotations})
	}
	if stored.IsSelectable(manifest.StoredID(live)) {
		maps.Copy(labels, target.GetLabels())
		patch = append(patch, patchOperation{Op: "add", Path: "/metadata/labels", Value: labels})
	}
	return patch
}

func (a *Applier) patch(ctx context.Context, u *unstructured.Unstructured, operations []patchOperation, options ...client.PatchOption) error {
	data, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	return a.Client.Patch(ctx, u, client.RawPatch(types.JSONPatchType, data), append(options, client.FieldOwner(FieldManager))...)
}

// withoutRespelling leaves out the fields of a policy's spec that mean what they did.
func withoutRespelling(fields []v1alpha1.DriftField, live, merged *unstructured.Unstructured) []v1alpha1.DriftField {
	if len(fields) == 0 || !manifest.StoredID(live).IsPolicy() {
		return fields
	}
	changed := stored.SpecChanges(live, merged)
	return slices.DeleteFunc(fields, func(f v1alpha1.DriftField) bool {
		path := strings.FieldsFunc(f.Path, func(r rune) bool { return r == '.' || r == '[' })
		return len(path) > 1 && path[0] == "spec" && !slices.Contains(changed, path[1])
	})
}

// holdersOf names the other managers that have written any of the additions.
func (o *owners) holdersOf(added []addition) string {
	var paths []fieldpath.Path
	for _, a := range added {
		if a[0] == "spec" {
			paths = append(paths, fieldpath.MakePathOrDie(a[0], a[1]))
		} else {
			paths = append(paths, fieldpath.MakePathOrDie(a[0], a[1], a[2]), fieldpath.MakePathOrDie(a[0], "annotations", policy.MetadataAnnotation))
		}
	}
	var names []string
	for _, owner := range o.all {
		owner.fields.Iterate(func(path fieldpath.Path) {
			if owner.entry.Manager != FieldManager && slices.ContainsFunc(paths, func(p fieldpath.Path) bool { return hasPrefix(path, p) }) {
				names = append(names, owner.entry.Manager)
			}
		})
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}
