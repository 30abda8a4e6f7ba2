package apply

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// handoverManager holds a field between us and an autoscaler. Without an owner
// the API server would reset it.
const handoverManager = FieldManager + "-handover"

// installers are the prefixes of the managers whose fields we may take.
var installers = []string{"kubectl", "before-first-apply", "gardener", "helm", "kustomize-controller", "argocd", "OpenAPI-Generator"}

// claim says which of an installer's fields become ours. A field that is ours
// and not declared is removed by the next apply.
type claim int

const (
	claimNone claim = iota
	// claimTemplate undoes additions to a pod template.
	claimTemplate
	claimSpec
	// claimDeclared ends shared ownership, so that a field goes when it leaves Git.
	claimDeclared
	claimAll
)

func claimFor(id manifest.ID, adopt bool) claim {
	sharedKind := id.Is(manifest.CRD) || id.Is(manifest.Namespace) || id.Kind == "ServiceAccount"
	switch {
	case adopt && (sharedKind || id.Group == manifest.CalicoGroup):
		// What else these hold is in use, and no plan has judged its removal.
		return claimDeclared
	case adopt:
		return claimAll
	case id.IsWorkload():
		return claimTemplate
	}
	return claimNone
}

func (c claim) covers(manager string, path fieldpath.Path, declared *fieldpath.Set) bool {
	switch c {
	case claimTemplate:
		return strings.HasPrefix(manager, "kubectl") && hasPrefix(path, fieldpath.MakePathOrDie("spec", "template"))
	case claimSpec:
		return hasPrefix(path, fieldpath.MakePathOrDie("spec"))
	case claimDeclared:
		return declared.Has(path) || path.Equals(lastApplied)
	default:
		return c == claimAll
	}
}

var (
	lastApplied = fieldpath.MakePathOrDie("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
	restartedAt = fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
	// Kubernetes keeps its own count in this annotation, under the installer's name.
	templateGeneration = fieldpath.MakePathOrDie("metadata", "annotations", "deprecated.daemonset.template.generation")
)

func yielded(object manifest.Object) []fieldpath.Path {
	paths := make([]fieldpath.Path, len(object.Yields))
	for i, y := range object.Yields {
		paths[i] = fieldpath.MakePathOrDie("spec", y.Field)
		if y.Container != "" {
			paths[i] = fieldpath.MakePathOrDie("spec", "template", "spec", "containers", fieldpath.KeyByFields("name", y.Container), "resources", "requests", y.Field)
		}
	}
	return paths
}

// spared lists what is never taken. Removing restartedAt would restart every pod again.
func spared(object manifest.Object) []fieldpath.Path {
	return append(yielded(object), restartedAt, templateGeneration)
}

func hasPrefix(path, prefix fieldpath.Path) bool {
	return len(path) >= len(prefix) && path[:len(prefix)].Equals(prefix)
}

func isInstaller(entry metav1.ManagedFieldsEntry) bool {
	return entry.Subresource == "" && slices.ContainsFunc(installers, func(prefix string) bool { return strings.HasPrefix(entry.Manager, prefix) })
}

func hasInstaller(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(live.GetManagedFields(), isInstaller)
}

// Ours reports whether we have ever applied a live object.
func Ours(live metav1.Object) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == FieldManager })
}

type owner struct {
	entry  metav1.ManagedFieldsEntry
	fields *fieldpath.Set
}

// owners is an object's managedFields, parsed.
type owners struct {
	apiVersion string
	all        []*owner
}

func ownersOf(object *unstructured.Unstructured) (*owners, error) {
	o := &owners{apiVersion: object.GetAPIVersion()}
	for _, entry := range object.GetManagedFields() {
		fields := fieldpath.NewSet()
		if entry.FieldsV1 != nil {
			if err := fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
				return nil, fmt.Errorf("read the fields of manager %s: %w", entry.Manager, err)
			}
		}
		o.all = append(o.all, &owner{entry: entry, fields: fields})
	}
	return o, nil
}

// applier returns a manager's Apply entry, which it adds if need be.
func (o *owners) applier(manager string) *owner {
	for _, candidate := range o.all {
		if e := candidate.entry; e.Manager == manager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == "" {
			return candidate
		}
	}
	added := &owner{fields: fieldpath.NewSet(), entry: metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: o.apiVersion, FieldsType: "FieldsV1",
	}}
	o.all = append(o.all, added)
	return added
}

func (o *owners) ours() *fieldpath.Set { return o.applier(FieldManager).fields }

func (o *owners) move(fields *fieldpath.Set, from *owner, to string) {
	from.fields = from.fields.Difference(fields)
	o.applier(to).fields = o.applier(to).fields.Union(fields)
}

// handOver parks those of the paths that we own, and reports whether there were any.
func (o *owners) handOver(paths []fieldpath.Path) bool {
	fields := o.ours().Intersection(fieldpath.NewSet(paths...))
	if !fields.Empty() {
		o.move(fields, o.applier(FieldManager), handoverManager)
	}
	return !fields.Empty()
}

// takeOver moves the claimed fields from installers to us, and returns them with
// the last manager that held any.
func (o *owners) takeOver(c claim, declared *fieldpath.Set, spared []fieldpath.Path) (*fieldpath.Set, string) {
	taken, manager := fieldpath.NewSet(), ""
	for _, from := range o.all {
		if !isInstaller(from.entry) {
			continue
		}
		fields := fieldpath.NewSet()
		for path := range from.fields.All() {
			holdsSpared := slices.ContainsFunc(spared, func(s fieldpath.Path) bool { return hasPrefix(s, path) })
			// An edit of a declared field needs no transfer: the apply wins it back.
			won := c == claimTemplate && declared.Has(path)
			if !holdsSpared && !won && c.covers(from.entry.Manager, path, declared) {
				fields.Insert(path.Copy())
			}
		}
		if !fields.Empty() {
			o.move(fields, from, FieldManager)
			taken, manager = taken.Union(fields), from.entry.Manager
		}
	}
	return taken, manager
}

// loser names the managers that hold fewer fields after an apply: they made the
// changes that it undoes. Removing a field leaves no such trace.
func (o *owners) loser(after *owners) string {
	var names []string
	for _, before := range o.all {
		left := fieldpath.NewSet()
		for _, a := range after.all {
			if a.entry.Manager == before.entry.Manager {
				left = left.Union(a.fields)
			}
		}
		if before.entry.Manager != FieldManager && before.entry.Subresource != "status" && !before.fields.Difference(left).Empty() {
			names = append(names, before.entry.Manager)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}

type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patch returns a JSON patch that stores the owners, unless live has changed.
func (o *owners) patch(live *unstructured.Unstructured) ([]patchOperation, error) {
	var entries []metav1.ManagedFieldsEntry
	for _, owner := range o.all {
		if owner.fields.Empty() {
			continue
		}
		raw, err := owner.fields.ToJSON()
		if err != nil {
			return nil, err
		}
		owner.entry.FieldsV1 = metav1.NewFieldsV1(string(raw))
		entries = append(entries, owner.entry)
	}
	return []patchOperation{{Op: "replace", Path: "/metadata/managedFields", Value: entries}, precondition(live)}, nil
}

// precondition makes a patch fail if the object has changed since it was read.
func precondition(live *unstructured.Unstructured) patchOperation {
	return patchOperation{Op: "replace", Path: "/metadata/resourceVersion", Value: live.GetResourceVersion()}
}
