package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// A cluster stores Calico's objects in crd.projectcalico.org/v1, or in the native CRDs of projectcalico.org/v3. They
// mean the same in both, so their IDs always have CalicoGroup. The version tells where an object is served.

const (
	// NativeGroup is that of Calico's own API, and of the native CRDs.
	NativeGroup   = "projectcalico.org"
	nativeVersion = "v3"

	// The one kind that has another name there.
	ipamKind, nativeIPAMKind = "IPAMConfig", "IPAMConfiguration"
)

// NativePoolCRD exists where Calico keeps its data in the native CRDs, or is being moved to them.
var NativePoolCRD = CalicoCRDID(v1alpha1.DatastoreAPINative, "ippools")

// CalicoGroupVersion returns where Calico's objects are served. The empty API is the default.
func CalicoGroupVersion(api v1alpha1.DatastoreAPI) schema.GroupVersion {
	if api == v1alpha1.DatastoreAPINative {
		return schema.GroupVersion{Group: NativeGroup, Version: nativeVersion}
	}
	return schema.GroupVersion{Group: CalicoGroup, Version: "v1"}
}

// CalicoCRDID identifies the CRD of one of Calico's resources, such as ippools.
func CalicoCRDID(api v1alpha1.DatastoreAPI, plural string) ID {
	return ID{Group: CRD.Group, Kind: CRD.Kind, Name: plural + "." + CalicoGroupVersion(api).Group}
}

// GVK returns the type under which the API server serves that version of the object.
func (id ID) GVK(version string) schema.GroupVersionKind {
	if id.Group == CalicoGroup && version == nativeVersion {
		if id.Group = NativeGroup; id.Kind == ipamKind {
			id.Kind = nativeIPAMKind
		}
	}
	return id.GroupKind().WithVersion(version)
}

// Stored returns the ID of an object of the native CRDs. Any other stays as it is.
func (id ID) Stored() ID {
	if id.Group == NativeGroup {
		if id.Group = CalicoGroup; id.Kind == nativeIPAMKind {
			id.Kind = ipamKind
		}
	}
	return id
}

// StoredID is IDOf for an object that is in a cluster, or on its way there.
func StoredID(u *unstructured.Unstructured) ID { return IDOf(u).Stored() }

// FromStored is FromUnstructured for such an object.
func FromStored(u *unstructured.Unstructured) (Object, error) {
	o, err := FromUnstructured(u)
	o.ID = o.ID.Stored()
	return o, err
}

// In returns one of Calico's stored objects as that API serves it. Any other stays as it is.
func (o Object) In(api v1alpha1.DatastoreAPI) Object {
	version := CalicoGroupVersion(api).Version
	if o.ID.Group != CalicoGroup || o.Version == version {
		return o
	}
	u := o.Unstructured()
	u.SetGroupVersionKind(o.ID.GVK(version))
	converted, _ := FromStored(u) // it has a kind and a name, and was read from JSON
	converted.Own, converted.Yields = o.Own, o.Yields
	return converted
}

// CalicoAPI returns that of the set's Calico objects, or the default if it has none.
func (s Set) CalicoAPI() v1alpha1.DatastoreAPI {
	if i := slices.IndexFunc(s, func(o Object) bool { return o.ID.Group == CalicoGroup }); i >= 0 && s[i].Version == nativeVersion {
		return v1alpha1.DatastoreAPINative
	}
	return v1alpha1.DatastoreAPIV1
}
