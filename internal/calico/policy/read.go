package policy

import (
	"reflect"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// Reading is what a release of Calico makes of an object. It is shared, and never changed.
type Reading struct {
	// Stored is the object to write. For projectcalico.org/v3 it is complete only without Defects.
	Stored manifest.Object
	// Defects is what the object's API would refuse.
	Defects, Warnings []Problem
	// Tier is the tier that a policy needs, unless Calico creates it. Filters are the BGPFilters that a peer needs.
	Tier    string
	Filters []string
}

// A spec is a pointer to a struct whose tags describe each field. It may have these methods too.
type (
	defaulter interface{ setDefaults(*reader) }
	checker   interface{ check(*reader) }
)

// calicoSpecs holds the type of the spec of each stored kind that users write, but FelixConfiguration.
var calicoSpecs = map[string]reflect.Type{
	kindPolicy:                     reflect.TypeFor[Spec](),
	kindGlobalPolicy:               reflect.TypeFor[Spec](),
	kindStagedPolicy:               reflect.TypeFor[Spec](),
	kindStagedGlobalPolicy:         reflect.TypeFor[Spec](),
	kindStagedKubernetes:           reflect.TypeFor[kubernetesSpec](),
	kindTier:                       reflect.TypeFor[TierSpec](),
	kindSet:                        reflect.TypeFor[SetSpec](),
	kindGlobalSet:                  reflect.TypeFor[SetSpec](),
	kindHostEndpoint:               reflect.TypeFor[HostEndpointSpec](),
	kindFilter:                     reflect.TypeFor[filterSpec](),
	kindReservation:                reflect.TypeFor[reservationSpec](),
	kindStoredIPAMConfig:           reflect.TypeFor[ipamSpec](),
	manifest.IPPool.Kind:           reflect.TypeFor[poolSpec](),
	manifest.BGPPeer.Kind:          reflect.TypeFor[peerSpec](),
	"BGPConfiguration":             reflect.TypeFor[bgpSpec](),
	"CalicoNodeStatus":             reflect.TypeFor[nodeStatusSpec](),
	"KubeControllersConfiguration": reflect.TypeFor[controllersSpec](),
}

// specType returns the type of an object's spec. It is nil for FelixConfiguration, whose fields are in a table.
func specType(object manifest.Object) (spec reflect.Type, known bool) {
	switch id := object.ID; {
	case id.Group == APIGroup && object.Version == "v3", id.Group == manifest.CalicoGroup && object.Version == "v1":
		spec = calicoSpecs[storedKind(id)]
		return spec, spec != nil || id.Kind == kindFelix
	case id.Group == networkingv1.GroupName && object.Version == "v1" && id.Kind == kindPolicy:
		return reflect.TypeFor[kubernetesSpec](), true
	case id.Group == clusterPolicyGroup && clusterActions[id.Kind] != nil:
		return reflect.TypeFor[clusterSpec](), true
	}
	return nil, false
}

// Knows reports whether Read takes the object's kind and version.
func Knows(object manifest.Object) bool {
	_, known := specType(object)
	return known
}

// readings has room for a cluster of 50,000 policies. Their JSON is the same memory as the render's.
var readings = memo.New(128<<20, func(r *Reading) int {
	return len(r.Stored.JSON) + 300*(1+len(r.Defects)+len(r.Warnings))
})

// Read checks an object that Knows accepts as its API would, and converts projectcalico.org/v3 to what that
// release stores. Any other object stays as it is, except that a boolean written as yes or no becomes true or false.
func Read(object manifest.Object, version string) *Reading {
	reading, _ := readings.Do(version+object.Hash, func() (*Reading, error) { return read(object, version), nil })
	return reading
}

func read(object manifest.Object, version string) *Reading {
	u := object.Unstructured()
	r := &reader{id: object.ID, release: releaseOf(version), converts: object.ID.Group == APIGroup}
	r.labels, _ = mapAt(u.Object, "metadata")["labels"].(map[string]any)
	r.keptMetadata, _ = mapAt(mapAt(u.Object, "metadata"), "annotations")[MetadataAnnotation].(string)
	spec := r.readSpec(object, u.Object["spec"], version)

	reading := &Reading{Stored: object}
	switch spec := spec.(type) {
	case *Spec:
		tier := r.release.tierOf(object.ID.Name, spec.Tier)
		if _, builtIn := r.release.builtInTier(tier); !builtIn {
			reading.Tier = tier
		}
	case *peerSpec:
		reading.Filters = spec.Filters
	}
	if r.converts {
		reading.Stored = r.store(u, spec)
	} else if len(r.booleans) > 0 {
		for _, b := range r.booleans {
			// No spec has a boolean inside a list.
			_ = unstructured.SetNestedField(u.Object, b.value, b.at...)
		}
		reading.Stored = encode(u)
	}
	reading.Defects, reading.Warnings = r.defects, r.warnings
	return reading
}

// readSpec returns the decoded spec, with the API's defaults if it is converted.
func (r *reader) readSpec(object manifest.Object, value any, version string) any {
	if value == nil {
		value = map[string]any{}
	}
	t, _ := specType(object)
	if t == nil {
		if fields, ok := value.(map[string]any); ok {
			r.readFelix(fields, version)
		}
		return value
	}
	spec := reflect.New(t)
	r.decode(value, spec.Elem(), &field{}, append(make(Path, 0, 10), specPath...))
	// What depends on several fields can be judged only once each is right.
	if len(r.defects) > 0 {
		return spec.Interface()
	}
	if spec, ok := spec.Interface().(defaulter); ok && r.converts {
		spec.setDefaults(r)
	}
	if spec, ok := spec.Interface().(checker); ok {
		spec.check(r)
	}
	return spec.Interface()
}

func mapAt(fields map[string]any, key string) map[string]any {
	entries, _ := fields[key].(map[string]any)
	return entries
}
