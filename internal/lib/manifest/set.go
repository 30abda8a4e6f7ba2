package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Render is what one cluster's directory means.
type Render struct {
	// Settings are the effective settings, after extends and defaults.
	Settings v1alpha1.NetworkConfigSpec
	Objects  Set
	Warnings diag.List

	ApprovalFiles ApprovalFiles

	// Workloads are the objects that spec.traffic.workloads names. They are read, and never applied.
	Workloads Set
	// ExpectedAt says where each entry of spec.traffic.expect is written.
	ExpectedAt []diag.Position

	// Sources says where each of the user's policies, tiers, sets and host endpoints begins, by its ID in Objects.
	Sources map[ID]diag.Position
	// Defects holds what Calico's API would refuse in each object. Only a lenient render has any.
	Defects map[ID]diag.List
}

// Set holds objects with distinct IDs, in the order in which they are applied.
// Its methods never change it.
type Set []Object

// Compare orders IDs as a Set does.
func Compare(a, b ID) int {
	if a.Kind != b.Kind || a.Group != b.Group {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	}
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// NewSet orders objects. Of two with one ID, the later wins.
func NewSet(objects ...Object) Set {
	set := slices.Clone(objects)
	slices.Reverse(set)
	slices.SortStableFunc(set, func(a, b Object) int { return Compare(a.ID, b.ID) })
	return slices.CompactFunc(set, func(a, b Object) bool { return a.ID == b.ID })
}

// Get finds an object.
func (s Set) Get(id ID) (Object, bool) {
	i, ok := slices.BinarySearchFunc(s, id, func(o Object, id ID) int { return Compare(o.ID, id) })
	if !ok {
		return Object{}, false
	}
	return s[i], true
}

// Has reports whether the set holds an object.
func (s Set) Has(id ID) bool {
	_, ok := s.Get(id)
	return ok
}

// With adds or replaces objects.
func (s Set) With(objects ...Object) Set { return NewSet(slices.Concat(s, Set(objects))...) }

// Filter returns the objects that keep accepts.
func (s Set) Filter(keep func(Object) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(o Object) bool { return !keep(o) })
}

// OfKind returns the objects of one kind.
func (s Set) OfKind(kind schema.GroupKind) Set {
	return s.Filter(func(o Object) bool { return o.ID.Is(kind) })
}

// Equal reports whether both sets hold the same objects.
func (s Set) Equal(other Set) bool {
	return slices.EqualFunc(s, other, func(a, b Object) bool { return a.Hash == b.Hash })
}

// Digest is equal exactly when the sets are.
func (s Set) Digest() string {
	hash := sha256.New()
	for _, o := range s {
		hash.Write([]byte(o.Hash))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Changed lists, in order, the objects that differ between two sets or that only one of them holds.
func Changed(a, b Set) []ID {
	var ids []ID
	for len(a) > 0 || len(b) > 0 {
		switch {
		case len(b) == 0 || len(a) > 0 && Compare(a[0].ID, b[0].ID) < 0:
			ids, a = append(ids, a[0].ID), a[1:]
		case len(a) == 0 || a[0].ID != b[0].ID:
			ids, b = append(ids, b[0].ID), b[1:]
		default:
			if a[0].Hash != b[0].Hash {
				ids = append(ids, a[0].ID)
			}
			a, b = a[1:], b[1:]
		}
	}
	return ids
}
