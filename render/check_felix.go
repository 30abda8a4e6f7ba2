package render

import (
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// checkFelix finds fields from patches and resources that an open CRD would
// store although Felix ignores them, or cannot read the object for them.
func (f *finisher) checkFelix() {
	for _, object := range f.objects {
		if object.ID.Group != manifest.CalicoGroup || object.ID.Kind != "FelixConfiguration" || !f.touched(object) {
			continue
		}
		spec, _ := object.Unstructured().Object["spec"].(map[string]any)
		for _, name := range sortedKeys(spec) {
			field, known := f.config.FelixFields.Lookup(name)
			switch {
			case !known:
				f.fail(object.ID, diag.Suggest(name, f.config.FelixFields.Names(), "remove it"), "Calico %s has no field spec.%s", f.Version, name)
			case !fits(field.Kind, spec[name]):
				f.fail(object.ID, "set it under spec.felix in networkconfig.yaml, which says what it takes",
					"spec.%s cannot be %s", name, mustJSON(spec[name]))
			}
		}
	}
}

func fits(kind calico.FelixKind, value any) bool {
	switch value.(type) {
	case bool:
		return kind == calico.FelixBool
	case int64:
		return kind == calico.FelixNumber || kind == calico.FelixNumberOrText
	case string:
		return kind == calico.FelixText || kind == calico.FelixDuration || kind == calico.FelixNumberOrText
	case []any:
		return kind == calico.FelixList
	case map[string]any:
		return kind == calico.FelixObject
	}
	return value == nil
}
