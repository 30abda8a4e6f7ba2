package apply

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Admission is what mutating admission does to the fields that we declare.
type Admission struct {
	// Mutated names the fields to which it gives another value than ours.
	Mutated []string
	// Overridden lists the fields that do not have our value because of it.
	Overridden []v1alpha1.DriftField
	// Pending lists the fields that have our value, and would lose it at the next write.
	Pending []v1alpha1.DriftField
}

// causes says why a live object differs from its dry run. Whoever edits a field takes
// it from its manager, so one that is still ours was written by us, or changed by admission.
type causes struct {
	Admission
	edited, admitted, otherVersion bool
}

// versions holds one object as it is declared, as it is stored, and as an apply would leave it.
type versions struct {
	id                     manifest.ID
	declared, live, merged *unstructured.Unstructured
	// ownedLive and ownedMerged are our fields in live and in merged.
	ownedLive, ownedMerged *fieldpath.Set
}

// causes goes through our fields. wasMutated names those that admission has changed before.
func (v versions) causes(wasMutated []string) causes {
	var c causes
	d := differ{id: v.id}
	for path := range v.ownedLive.Union(v.ownedMerged).Leaves().All() {
		name, declared := lookup(v.declared.Object, path)
		_, live := lookup(v.live.Object, path)
		_, merged := lookup(v.merged.Object, path)
		owned := v.ownedLive.Has(path)

		mutated := !d.holdsExactly(merged, declared)
		if mutated {
			c.Mutated = append(c.Mutated, name)
		}
		byAdmission := mutated || slices.Contains(wasMutated, name)
		same := reflect.DeepEqual(live, merged) || d.sameToCalico(merged, live)
		unedited := owned || same
		switch liveHolds := d.holds(live, declared); {
		case byAdmission && unedited && !liveHolds:
			c.Overridden = append(c.Overridden, field(name, declared, live))
		case liveHolds && !d.holds(merged, declared):
			c.Pending = append(c.Pending, field(name, declared, merged))
		}
		switch {
		case same:
		case byAdmission && (owned || d.holdsExactly(live, declared)):
			c.admitted = true
		case owned:
			c.otherVersion = true
		default:
			c.edited = true
		}
	}
	return c
}

// AdmissionOf says what admission has made of an object that we have just written.
func AdmissionOf(object manifest.Object, stored *unstructured.Unstructured) Admission {
	owners, err := ownersOf(stored)
	if err != nil {
		// The next comparison reports it.
		return Admission{}
	}
	v := versions{id: object.ID, declared: object.Unstructured(), live: stored, merged: stored, ownedLive: owners.ours(), ownedMerged: owners.ours()}
	return v.causes(nil).Admission
}
