package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// finisher checks what the user's layers made of our objects, and writes the
// patches that can only come after theirs.
type finisher struct {
	settings
	*editor
	config *netconfig.Config
	// ours is the render before the user's layers.
	ours manifest.Set
	// items holds the history of each object, deleted ones included.
	items map[manifest.ID]kustomize.Item

	// origins and customAgent are those of another CNI.
	origins     map[manifest.ID]diag.Position
	customAgent manifest.ID

	locator     *Locator
	conversions []conversion
	needs       []need

	problems, warnings diag.List
	// defects holds the problems that an object already in force may keep, by its final ID.
	defects map[manifest.ID]diag.List
}

func finish(b *build, ours manifest.Set, locator *Locator) *finisher {
	config, user := b.config, b.user
	f := &finisher{
		settings: settings{&config.Spec}, config: config, ours: ours, origins: b.origins, locator: locator,
		items: make(map[manifest.ID]kustomize.Item, len(user.Items)), defects: map[manifest.ID]diag.List{},
	}
	objects := make([]manifest.Object, len(user.Items))
	for i, item := range user.Items {
		if !f.custom() {
			item = f.store(item)
		}
		if first, ok := f.items[item.ID]; ok {
			f.reportTwins(first, item)
		}
		item.Own = !ours.Has(item.ID)
		objects[i], f.items[item.ID] = item.Object, item
	}
	for id, position := range user.Deleted {
		if _, back := f.items[id]; !back {
			f.items[id] = kustomize.Item{Patched: position}
		}
	}
	f.editor = newEditor(manifest.NewSet(objects...))

	f.checkObjects()
	switch {
	case len(f.problems) > 0:
		// The other checks read fields whose types must be right.
	case f.custom():
		f.finishCustom()
	case f.checkAgent():
		f.checkPools()
		f.checkPoolRanges()
		f.checkFelix()
		f.checkWorkloads()
	}
	return f
}

// touched reports whether an object is anything but what we generated and tested.
func (f *finisher) touched(object manifest.Object) bool {
	before, ok := f.ours.Get(object.ID)
	return !ok || before.Hash != object.Hash || f.Base != "" || f.custom()
}

// position returns the place that is likeliest to blame for an object's state.
func (f *finisher) position(id manifest.ID) diag.Position {
	for _, position := range []diag.Position{f.items[id].Patched, f.items[id].Source, f.origins[id], f.items[id].Labeled} {
		if position.File != "" {
			return position
		}
	}
	return origin(f.config, "spec.base")
}

func (f *finisher) problem(id manifest.ID, fix, format string, args ...any) diag.Problem {
	return diag.Problem{Position: f.position(id), Field: id.String(), Message: diag.Truncate(fmt.Sprintf(format, args...), 400), Fix: fix}
}

func (f *finisher) fail(id manifest.ID, fix, format string, args ...any) {
	f.problems = append(f.problems, f.problem(id, fix, format, args...))
}

func (f *finisher) warn(id manifest.ID, fix, format string, args ...any) {
	f.warnings = append(f.warnings, f.problem(id, fix, format, args...))
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// sources returns where each policy begins, by the ID that it ends up with.
func (f *finisher) sources() map[manifest.ID]diag.Position {
	sources := map[manifest.ID]diag.Position{}
	for _, object := range f.objects {
		if object.ID.IsPolicy() {
			sources[finalID(object.ID)] = cmp.Or(f.items[object.ID].Source, f.position(object.ID))
		}
	}
	return sources
}
