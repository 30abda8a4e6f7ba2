// Package kustomize runs kustomizations from a repository, safely and quickly.
//
// Kustomize never sees a user's files. Load reads and validates them, and Kustomize
// is given kustomizations that we write, so there is nothing for it to fetch.
// Apply runs one patch or transformer at a time, on only the objects that it
// selects, and remembers the result for each object. That tells which patch
// failed or matched nothing, and an object that was seen before costs nothing.
package kustomize

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// FileName is the usual name of a kustomization.
const FileName = "kustomization.yaml"

// Layer is a validated kustomization with everything that it refers to. It is never changed.
type Layer struct {
	// File is the kustomization's name in the repository.
	File string

	resources  []resource
	generators []*step
	components []*Layer
	steps      []*step
}

// resource is one entry of resources: a file's objects, or a directory.
type resource struct {
	at     entry
	name   string
	items  []Item
	nested *Layer
	// blank marks a file without even a comment, as a failed export leaves it.
	blank bool
}

func (r resource) holdsCalico() bool {
	return slices.ContainsFunc(r.items, func(item Item) bool { return item.ID.IsNodeAgent() }) ||
		r.nested != nil && slices.ContainsFunc(r.nested.resources, resource.holdsCalico)
}

// Item is an object with its history.
type Item struct {
	manifest.Object
	// Source is where the object is defined, and Patched the last entry that changed it.
	Source, Patched diag.Position
	// Labeled is the first entry that added labels or annotations, which cannot break any other field.
	Labeled diag.Position

	formerNamespaces []string
}

// entry is a place in a kustomization.
type entry struct {
	diag.Position
	field string
}

func (e entry) problem(fix, format string, args ...any) diag.Problem {
	return diag.Problem{Position: e.Position, Field: e.field, Message: fmt.Sprintf(format, args...), Fix: fix}
}

// Put adds a kustomization in dir.
func (files Files) Put(dir string, k types.Kustomization) {
	k.APIVersion = types.ComponentVersion
	if k.Kind != types.ComponentKind {
		k.APIVersion, k.Kind = types.KustomizationVersion, types.KustomizationKind
	}
	text, err := yaml.Marshal(k)
	if err != nil {
		panic(fmt.Sprintf("encode a kustomization: %v", err))
	}
	if k.CheckEmpty() != nil {
		text = append(text, "resources: []\n"...)
	}
	files[path.Join(dir, FileName)] = text
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// SafeName turns a path into a file name, without extension, that is valid
// everywhere. The number keeps it apart from its neighbours.
func SafeName(number int, name string) string {
	name = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path.Base(name)), ".yaml"), ".yml")
	name = unsafeInName.ReplaceAllString(name, "-")
	return strings.TrimRight(fmt.Sprintf("%02d-%.60s", number, strings.Trim(name, "-")), "-")
}

// omissions is what a written layer leaves out.
type omissions struct {
	steps map[*step]bool
	item  func(Item) bool
}

// write adds the layer in dir, as files that need nothing outside it.
func (l *Layer) write(files Files, dir, kind string, skip omissions) {
	k := types.Kustomization{TypeMeta: types.TypeMeta{Kind: kind}}
	count := 0
	next := func(name string) string {
		count++
		return SafeName(count, name)
	}
	for _, r := range l.resources {
		name := next(r.name)
		if r.nested != nil {
			r.nested.write(files, path.Join(dir, name), types.KustomizationKind, skip)
		} else {
			name += ".yaml"
			files[path.Join(dir, name)] = objectsOf(slices.DeleteFunc(slices.Clone(r.items), skip.item)).YAML()
		}
		k.Resources = append(k.Resources, name)
	}
	for _, component := range l.components {
		name := next(path.Dir(component.File))
		component.write(files, path.Join(dir, name), types.ComponentKind, skip)
		k.Components = append(k.Components, name)
	}
	for _, steps := range [][]*step{l.generators, l.steps} {
		for _, s := range steps {
			if !skip.steps[s] {
				merge(&k, s.fragment)
				s.addFiles(files, dir)
			}
		}
	}
	files.Put(dir, k)
}

func merge(k *types.Kustomization, fragment types.Kustomization) {
	k.ConfigMapGenerator = append(k.ConfigMapGenerator, fragment.ConfigMapGenerator...)
	k.Patches = append(k.Patches, fragment.Patches...)
	k.Labels = append(k.Labels, fragment.Labels...)
	k.Replicas = append(k.Replicas, fragment.Replicas...)
	k.Images = append(k.Images, fragment.Images...)
	k.Replacements = append(k.Replacements, fragment.Replacements...)
	k.Namespace += fragment.Namespace
	k.NamePrefix += fragment.NamePrefix
	k.NameSuffix += fragment.NameSuffix
	if fragment.CommonAnnotations != nil {
		k.CommonAnnotations = maps.Clone(fragment.CommonAnnotations)
	}
}

// objectsOf keeps the order of items, so the result is only fit for encoding and hashing.
func objectsOf(items []Item) manifest.Set {
	objects := make(manifest.Set, len(items))
	for i, item := range items {
		objects[i] = item.Object
	}
	return objects
}
