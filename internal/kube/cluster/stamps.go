package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Stamp changes when anything that we could declare on an object does, but not
// with its status. The zero Stamp is that of a missing object.
type Stamp [16]byte

// StampOf needs only metadata, so watches never carry whole objects.
func StampOf(object metav1.Object) Stamp {
	content := fmt.Sprint(object.GetGeneration())
	if object.GetGeneration() == 0 {
		// ConfigMaps, Services and RBAC have no generation.
		content = "rv" + object.GetResourceVersion()
	}
	// The API server adds this annotation to whole DaemonSets only, not to their metadata.
	annotations := maps.Clone(object.GetAnnotations())
	delete(annotations, appsv1.DeprecatedTemplateGeneration)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %q %q", object.GetUID(), content, object.GetLabels(), annotations))
	return Stamp(sum[:16])
}

// ObservedVersion is the state in which a request found an object.
type ObservedVersion struct {
	Stamp           Stamp
	ResourceVersion string
	Generation      int64
	// At is when the answer came.
	At time.Time
}

// Observed describes an object that the API server has just returned.
func Observed(object metav1.Object) ObservedVersion {
	return ObservedVersion{Stamp: StampOf(object), ResourceVersion: object.GetResourceVersion(), Generation: object.GetGeneration(), At: time.Now()}
}

// Missing describes an object that the API server has just not found.
func Missing() ObservedVersion { return ObservedVersion{At: time.Now()} }

// Changed reports whether the watch has seen the object change since a request found it, and how far
// the watch has got. It does not wait for a new watch, which wakes the caller once filled.
func (v *View) Changed(id manifest.ID, version string, since ObservedVersion) (bool, watch.Position, error) {
	table, err := v.stamps(id.GVK(version), id.Namespace)
	if err != nil {
		return false, watch.Position{}, err
	}
	stamp, _, position := table.Get(id.Namespace, id.Name)
	return position.Includes(since.At, since.ResourceVersion) && stamp != since.Stamp, position, table.Err()
}

// KeepWatching spares an object's watch at the next sweep, which would otherwise have to list again.
func (v *View) KeepWatching(id manifest.ID, version string) {
	_, _ = v.stamps(id.GVK(version), id.Namespace) // the next comparison reports it
}

// LacksNamespace reports whether the watch shows that a namespace does not exist.
func (v *View) LacksNamespace(name string) bool {
	table, err := v.stamps(manifest.Namespace.WithVersion("v1"), "")
	if err != nil || table.Err() != nil {
		return false
	}
	_, found, _ := table.Get("", name)
	return !found
}

// Stamps returns the stamps of those objects that exist.
func (v *View) Stamps(ctx context.Context, objects manifest.Set) (map[manifest.ID]Stamp, error) {
	// Open every table before waiting for any, so that they fill side by side.
	tables := map[manifest.ID]*watch.Table[Stamp]{}
	for _, o := range objects {
		table, err := v.stamps(o.GVK(), o.ID.Namespace)
		switch {
		case meta.IsNoMatchError(err):
		case err != nil:
			return nil, err
		default:
			tables[o.ID] = table
		}
	}
	stamps := map[manifest.ID]Stamp{}
	for _, o := range objects {
		table, ok := tables[o.ID]
		if !ok {
			continue
		}
		if err := v.fill(ctx, o.ID.Kind, table); IgnoreAbsent(err) != nil {
			return nil, err
		}
		if stamp, found, _ := table.Get(o.ID.Namespace, o.ID.Name); found {
			stamps[o.ID] = stamp
		}
	}
	return stamps, nil
}

// HasCRD reports whether the named CustomResourceDefinition exists.
func (v *View) HasCRD(ctx context.Context, name string) (bool, error) {
	table, err := v.stamps(manifest.CRD.WithVersion("v1"), "")
	if err != nil {
		return false, err
	}
	if err := v.fill(ctx, "CustomResourceDefinitions", table); err != nil {
		return false, err
	}
	_, found, _ := table.Get("", name)
	return found, nil
}

// maxNamespaceWatches bounds the watches on one kind of policy that is not among PolicyKinds.
// Hundreds that start together keep the API server from answering those that a rollback needs.
const maxNamespaceWatches = 8

// place is where objects that share a table of stamps are.
type place struct {
	kind      schema.GroupVersionKind
	namespace string
}

// stamps maps a kind once a pass: a pass asks for every object, and mapping is slow.
func (v *View) stamps(gvk schema.GroupVersionKind, namespace string) (*watch.Table[Stamp], error) {
	if table, ok := v.opened[place{gvk, namespace}]; ok {
		return table, nil
	}
	if kind, ok := policyKind(v.api, gvk); ok && !kind.needsNewRights() {
		// Status reads these cluster-wide anyway.
		namespace = metav1.NamespaceAll
		if table, ok := v.opened[place{gvk, namespace}]; ok {
			return table, nil
		}
	}
	if err, ok := v.unmapped[gvk]; ok {
		return nil, err
	}
	scope := namespace
	if v.namespacesOpened[gvk]++; v.namespacesOpened[gvk] > maxNamespaceWatches && (manifest.ID{Kind: gvk.Kind}).IsPolicy() {
		scope = metav1.NamespaceAll
	}
	table, err := v.openStamps(gvk, scope)
	if err != nil {
		v.unmapped[gvk] = err
		return nil, err
	}
	v.opened[place{gvk, namespace}] = table
	return table, nil
}

func (v *View) openStamps(gvk schema.GroupVersionKind, namespace string) (*watch.Table[Stamp], error) {
	mapping, err := v.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	return v.watchStamps(mapping.Resource, namespace), nil
}

func (v *View) watchStamps(resource schema.GroupVersionResource, namespace string) *watch.Table[Stamp] {
	return watch.Open(v.group, v.metadata.Resource(resource).Namespace(namespace),
		watch.Query[*metav1.PartialObjectMetadata, Stamp]{
			Name:    "metadata of " + resource.String() + " in " + namespace,
			Project: func(o *metav1.PartialObjectMetadata) Stamp { return StampOf(o) },
			Changed: v.after(driftDelay),
		})
}
