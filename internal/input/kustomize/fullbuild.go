package kustomize

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// A full build is quadratic in its objects, and what a cluster has thousands of is policies. Kustomize follows no name into
// or out of one, so a policy keeps the result of the steps, unless something ties it to the full build.

func (b *build) requireFullBuild(at entry) {
	if b.fullBuildCause == nil {
		b.fullBuildCause = &at
	}
}

// tie puts items into the full build, if there is one. It goes by their place in a file, which may be included more than once.
func (b *build) tie(items ...Item) {
	for _, item := range items {
		b.tied[item.Source] = true
	}
}

func (b *build) isIndependent(item Item) bool {
	isInput := item.Source == diag.Position{}
	return item.ID.IsPolicy() && !isInput && !b.tied[item.Source]
}

// tieByFormerID ties an item that a patch misses here, but finds in a full build by a namespace that it once had.
func (b *build) tieByFormerID(s *step, item Item) {
	for _, namespace := range item.formerNamespaces {
		if item.ID.Namespace = namespace; s.selects(item.Object) {
			b.tie(item)
		}
	}
}

// tieIfQuotesMatter ties an item in which a patch may set a bare value over text that an earlier step has changed.
// Kustomize gives a value the quotes of the one that it replaces, and only a whole build still knows those.
func (b *build) tieIfQuotesMatter(s *step, item Item) {
	holdsText := func(field string) bool { return bytes.Contains(item.JSON, []byte(strconv.Quote(field)+`:"`)) }
	if wasChanged := item.Patched.File != "" || item.Labeled.File != ""; wasChanged && slices.ContainsFunc(s.bareFields, holdsText) {
		b.tie(item)
		b.requireFullBuild(s.at)
	}
}

// tieCollisions leaves it to Kustomize to judge objects that it would take for one.
func (b *build) tieCollisions(items []Item, namespaceOf func(Item) string) {
	first := make(map[manifest.ID]Item, len(items))
	for _, item := range items {
		id := item.ID
		id.Namespace = namespaceOf(item)
		if other, isTaken := first[id]; isTaken {
			b.tie(other, item)
		}
		first[id] = item
	}
}

func (b *build) stepAcrossObjects(s *step, items, selected []Item) []Item {
	b.requireFullBuild(s.at)
	if s.isNamespace() {
		b.tieCollisions(selected, func(Item) string { return "" })
	} else {
		b.tie(selected...)
	}
	alone := slices.DeleteFunc(slices.Clone(selected), func(item Item) bool { return !b.isIndependent(item) })
	together := slices.DeleteFunc(selected, b.isIndependent)
	input := objectsOf(together)
	built, err := results.Do(s.key+input.Digest(), func() ([]manifest.Object, error) { return s.run(input) })
	var moved [][]manifest.Object
	if err == nil {
		moved, err = s.each(objectsOf(alone))
	}
	if err != nil {
		b.problems = append(b.problems, s.at.problem("", "%v", err))
		return items
	}
	together = inherit(built, together, s.at.Position)
	b.tie(together...)
	changed := inherit(slices.Concat(moved...), alone, s.at.Position)
	for i := range changed {
		changed[i].formerNamespaces = append(slices.Clip(alone[i].formerNamespaces), alone[i].ID.Namespace)
	}
	return slices.Concat(slices.DeleteFunc(items, func(item Item) bool { return s.selects(item.Object) }), together, changed)
}

// inherit gives objects the history of the items that they were built from.
func inherit(built []manifest.Object, from []Item, changedBy diag.Position) []Item {
	before := make(map[manifest.ID]Item, len(from))
	for _, item := range from {
		before[item.ID] = item
	}
	// A namespace transformer moves objects, and keeps their order.
	inOrder := slices.EqualFunc(built, from, func(o manifest.Object, item Item) bool { return sameButForNamespace(o, item.Object) })
	items := make([]Item, len(built))
	for i, object := range built {
		item, ok := before[object.ID]
		if !ok && inOrder {
			item, ok = from[i], true
		}
		if !ok {
			item.Source = changedBy
		} else if item.Hash != object.Hash {
			item.Patched = changedBy
		}
		item.Object = object
		items[i] = item
	}
	return items
}

// fullBuild replaces the result with that of one whole build.
func (b *build) fullBuild() error {
	b.tieCollisions(b.Items, func(item Item) string { return cmp.Or(item.ID.Namespace, metav1.NamespaceDefault) })
	files := Files{"objects.yaml": b.input.YAML()}
	files.Put(".", types.Kustomization{Resources: []string{"objects.yaml"}, Components: b.write(files, "layers", b.isIndependent)})
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(files)
	built, err := results.Do(string(hash.Sum(nil)), files.Build)
	if err != nil {
		return err
	}
	independent := slices.DeleteFunc(slices.Clone(b.Items), func(item Item) bool { return !b.isIndependent(item) })
	b.Items = append(inherit(built, slices.DeleteFunc(b.Items, b.isIndependent), b.fullBuildCause.Position), independent...)
	return nil
}
