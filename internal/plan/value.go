package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// value returns the effective value of any subject, as an ID spells it.
func (v *view) value(subject string) string {
	subject = strings.TrimPrefix(subject, "prune/")
	if object, ok := strings.CutPrefix(subject, labelsTopic); ok {
		return labelsValue(v.objectOf(object))
	}
	if object, ok := strings.CutPrefix(subject, metadataTopic); ok {
		return metadataValue(v.objectOf(object))
	}
	if value, ok := v.settings[subject]; ok {
		return token(cmp.Or(value, none))
	}
	switch subject {
	case "adoption":
		return "managed"
	case "handover":
		return "calico-gitops"
	case "crds":
		return crdsValue(v.set)
	}
	return objectValue(v.objectOf(subject))
}

// objectOf returns the object that a subject names, or an empty one.
func (v *view) objectOf(subject string) manifest.Object {
	if v.positions == nil {
		v.positions = make(map[string]int, len(v.set))
		for i, o := range slices.Backward(v.set) {
			v.positions[objectSubject(o.ID)] = i
		}
	}
	if i, ok := v.positions[subject]; ok {
		return v.set[i]
	}
	return manifest.Object{}
}

// sameValue reports whether two views agree on a subject. It spares reading an object that both have.
func sameValue(a, b *view, subject string) bool {
	if hash := a.objectOf(subject).Hash; hash != "" && hash == b.objectOf(subject).Hash {
		return true
	}
	return a.value(subject) == b.value(subject)
}

// crdsValue stands for all the CRDs, which are too large to read and change together.
func crdsValue(set manifest.Set) string { return digest(pick(set, isCRD).Digest()) }

// objectValue identifies an object's content. Labels and annotations are left
// out, so that editing them does not outdate an approval.
func objectValue(o manifest.Object) string {
	if o.JSON == nil {
		return none
	}
	// The fields are canonical as they stand, so they need not be decoded.
	var fields map[string]json.RawMessage
	decode(o, &fields)
	delete(fields, "metadata")
	// Policies select these by their labels.
	if o.ID.Kind == "GlobalNetworkSet" || o.ID.Kind == "HostEndpoint" {
		return digest([]any{fields, o.Unstructured().GetLabels()})
	}
	return digest(fields)
}
