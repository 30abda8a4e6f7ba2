package render

import (
	"cmp"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// conversion is an object as the user's layers left it, and as it is stored.
type conversion struct{ written, stored manifest.Object }

func storedForms(conversions []conversion) []manifest.Object {
	objects := make([]manifest.Object, len(conversions))
	for i, c := range conversions {
		objects[i] = c.stored
	}
	return objects
}

// store checks an object as its API would, and returns it in the form that is applied.
// It comes after the user's layers, so that their patches find the object as it is written.
func (f *finisher) store(item kustomize.Item) kustomize.Item {
	isCalicos := item.ID.Group == policy.APIGroup || item.ID.Group == manifest.CalicoGroup
	if !policy.Knows(item.Object) || isCalicos && f.etcd() {
		return item
	}
	reading := policy.Read(item.Object, f.Version)
	f.recordNeeds(item, reading)
	if !f.touched(item.Object) {
		return item
	}
	f.warnings = append(f.warnings, f.place(item, reading.Warnings)...)
	switch defects := f.place(item, reading.Defects); {
	case len(defects) == 0:
	case item.ID.Group == policy.APIGroup:
		f.problems = append(f.problems, defects...)
	case item.ID.Is(manifest.IPPool) || item.ID.Kind == "FelixConfiguration":
		// checkPools and checkFelix refuse the same, and name the setting to use.
	default:
		f.defects[finalID(item.ID)] = defects
	}
	// Kustomize has read the booleans of a patch, so a yes that is left there was in quotes, and checkFelix refuses it.
	isCheckedLater := item.ID.Kind == "FelixConfiguration" && f.ours.Has(item.ID)
	if reading.Stored.Hash != item.Hash && !isCheckedLater {
		f.conversions = append(f.conversions, conversion{item.Object, reading.Stored})
		item.Object = reading.Stored
	}
	return item
}

// place gives each problem the line of its field or, if the file does not have the problem, that of the last patch.
func (f *finisher) place(item kustomize.Item, problems []policy.Problem) diag.List {
	if len(problems) == 0 {
		return nil
	}
	var placed diag.List
	isUnpatched := f.problemsBeforePatches(item)
	for _, problem := range problems {
		position := cmp.Or(item.Patched, item.Labeled, origin(f.config, "spec.base"))
		switch isOurs := f.ours.Has(item.ID); {
		case isOurs && isUnpatched(problem):
			// The checks of the settings have judged this.
			continue
		case !isOurs && isUnpatched(problem):
			position = f.locator.Locate(item.Source, problem.Path...)
		}
		placed = append(placed, diag.Problem{
			Position: position, Field: item.ID.String(), Message: diag.Truncate(problem.String(), 400), Fix: problem.Fix,
		})
	}
	return placed
}

// problemsBeforePatches returns a test of whether the object had a problem as it was first defined.
func (f *finisher) problemsBeforePatches(item kustomize.Item) func(policy.Problem) bool {
	original, isOurs := f.ours.Get(item.ID)
	if !isOurs && item.Patched.File == "" {
		return func(policy.Problem) bool { return true }
	}
	if !isOurs {
		if node := f.locator.object(item.Source); node != nil {
			// The file has been read as an object before.
			original, _ = manifest.FromNode(node)
		}
	}
	var known []policy.Problem
	if policy.Knows(original) {
		reading := policy.Read(original, f.Version)
		known = slices.Concat(reading.Defects, reading.Warnings)
	}
	return func(problem policy.Problem) bool {
		return slices.ContainsFunc(known, func(p policy.Problem) bool { return p.String() == problem.String() })
	}
}

// reportTwins refuses two objects that are stored as one.
func (f *finisher) reportTwins(first, second kustomize.Item) {
	if first.Source.File == "" {
		f.problems = append(f.problems, diag.Problem{
			Position: second.Source, Field: second.ID.String(), Message: "is already rendered",
			Fix: kustomize.FixRendered(second.ID),
		})
		return
	}
	f.problems = append(f.problems, diag.Problem{
		Position: second.Source, Field: second.ID.String(), Fix: "remove or rename one of them",
		Message: "is defined twice: Calico stores the object at " + first.Source.String() + " under the same name",
	})
}

// conversionPatches returns patches with which Kustomize comes to the same stored objects.
func conversionPatches(conversions []conversion) *editor {
	written := make([]manifest.Object, len(conversions))
	for i, c := range conversions {
		written[i] = c.written
	}
	e := newEditor(manifest.NewSet(written...))
	for _, c := range conversions {
		object, stored := e.patch("stored", c.written.ID), c.stored.Unstructured().Object
		metadata := stored["metadata"].(map[string]any)
		for _, key := range []string{"name", "namespace", "labels"} {
			if value, ok := metadata[key]; ok {
				object.at("metadata", key).set(value)
			} else {
				object.at("metadata", key).remove()
			}
		}
		object.at("metadata", "annotations", policy.MetadataAnnotation).remove()
		for _, key := range []string{"apiVersion", "kind", "spec"} {
			object.at(key).set(stored[key])
		}
	}
	return e
}
