package crds

import (
	"encoding/json"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Variant names one set of CRDs: those of a Calico version, in one of its two API groups.
type Variant struct {
	Version string
	// API is the default if it is empty.
	API v1alpha1.DatastoreAPI
}

// For returns the variant that a cluster's settings call for.
func For(spec *v1alpha1.NetworkConfigSpec) Variant {
	return Variant{Version: spec.Version, API: spec.Datastore.API}
}

func (v Variant) isNative() bool { return v.API == v1alpha1.DatastoreAPINative }

// FileName is that of the file in the release's manifests.
func (v Variant) FileName() string {
	if v.isNative() {
		return "v3_projectcalico_org.yaml"
	}
	return "crds.yaml"
}

// File returns where that file is vendored below a directory.
func (v Variant) File(dir string) string { return path.Join(dir, v.Version, v.FileName()) }

// Checksum returns the SHA-256 of the file that Calico has published, or "" if that is not known.
func (v Variant) Checksum() string {
	release := calico.Nearest(v.Version)
	if v.isNative() {
		return release.NativeCRDChecksums[v.Version]
	}
	return release.CRDChecksums[v.Version]
}

// ID identifies the CRD of a resource, such as ippools.
func (v Variant) ID(plural string) manifest.ID { return manifest.CalicoCRDID(v.API, plural) }

// Resource returns what this variant has for a resource of crd.projectcalico.org.
func (v Variant) Resource(plural string) schema.GroupVersionResource {
	if i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Plural == plural }); i >= 0 {
		plural = v.served(kinds[i]).Plural
	}
	return manifest.CalicoGroupVersion(v.API).WithResource(plural)
}

func (v Variant) group() string { return manifest.CalicoGroupVersion(v.API).Group }

// served returns a kind under the names that it has in this variant.
func (v Variant) served(kind Kind) Kind {
	if v.isNative() && kind.nativePlural != "" {
		kind.Plural = kind.nativePlural
	}
	kind.Name = manifest.ID{Group: manifest.CalicoGroup, Kind: kind.Name}.GVK(manifest.CalicoGroupVersion(v.API).Version).Kind
	return kind
}

// changes lists, oldest first, all that the releases say about this variant.
func (v Variant) changes() []calico.CRDChanges {
	var all []calico.CRDChanges
	for _, release := range calico.ReleasesUpTo(v.Version) {
		if all = append(all, release.CRDs); v.isNative() && release.NativeCRDs != nil {
			all = append(all, *release.NativeCRDs)
		}
	}
	return all
}

func (v Variant) hasStatusSubresource(kind Kind) bool {
	return slices.ContainsFunc(v.changes(), func(c calico.CRDChanges) bool { return slices.Contains(c.StatusSubresources, kind.Name) })
}

// defaults returns what Calico's own schema fills in, by path.
func (v Variant) defaults(kind Kind) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for _, change := range v.changes() {
		for _, field := range change.Defaults {
			switch {
			case !slices.Contains(field.Kinds, kind.Name):
			case field.Value == nil:
				delete(values, field.Path)
			default:
				values[field.Path] = field.Value
			}
		}
	}
	return values
}
