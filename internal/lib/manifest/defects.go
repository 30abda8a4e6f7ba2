package manifest

import (
	"reflect"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// NewDefects sorts the render's Defects. Those of an object that inForce holds with the same spec are only
// warnings: writing it again breaks nothing more. inForce may hold rendered objects or live ones.
func (r *Render) NewDefects(inForce Set) (errors, warnings diag.List) {
	for id, defects := range r.Defects {
		rendered, _ := r.Objects.Get(id)
		if running, ok := inForce.Get(id); ok && sameSpec(rendered, running) {
			warnings = append(warnings, defects...)
		} else {
			errors = append(errors, defects...)
		}
	}
	return errors.Sorted(), warnings.Sorted()
}

// serverDefaults are what Calico's CRDs add to the spec of a policy or a tier.
var serverDefaults = map[string]any{"tier": "default", "stagedAction": "Set", "defaultAction": "Deny"}

func sameSpec(a, b Object) bool {
	return a.Hash == b.Hash || reflect.DeepEqual(writtenSpec(a), writtenSpec(b))
}

func writtenSpec(o Object) map[string]any {
	spec, _ := o.Unstructured().Object["spec"].(map[string]any)
	written := map[string]any{}
	for key, value := range spec {
		if value != nil && !reflect.DeepEqual(value, serverDefaults[key]) {
			written[key] = value
		}
	}
	return written
}
