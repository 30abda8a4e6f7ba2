// Package render turns a cluster's directory into the objects that are applied.
//
// The objects are built in four layers: the base with the components that the
// settings call for; patches and objects generated from the settings; the
// repository's shared components and the cluster's own kustomization; and last
// the patches that depend on all of those, such as config hashes. For another
// CNI, its chart or its manifests take the place of the first two.
package render

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/input/workloads"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Cluster renders the cluster in dir. It reads only through tree, and is safe
// for concurrent use. The error is a diag.List.
func Cluster(tree repo.Tree, dir string) (*manifest.Render, error) {
	rendered, err := Lenient(tree, dir)
	if err != nil {
		return nil, err
	}
	if err := allDefects(rendered.Defects).Err(); err != nil {
		return nil, err
	}
	return rendered, nil
}

// Lenient is Cluster for what may already be in force. Where Calico's API would refuse an object that is
// written as it stands, it lists that in the render's Defects and does not fail.
func Lenient(tree repo.Tree, dir string) (*manifest.Render, error) {
	b, err := buildCluster(tree, dir)
	if err != nil {
		return nil, err
	}
	return &manifest.Render{
		Settings: b.config.Spec, Objects: b.objects, Warnings: b.warnings, Sources: b.sources, Defects: b.defects,
		Workloads: b.workloads, ExpectedAt: expectedAt(b.config), ApprovalFiles: b.approvals,
	}, nil
}

func allDefects(defects map[manifest.ID]diag.List) diag.List {
	return slices.Concat(slices.Collect(maps.Values(defects))...)
}

// build holds each layer of one render.
type build struct {
	config *netconfig.Config
	// baseVersion is the tag that the base has given the images.
	baseVersion string
	crds        manifest.Set
	workloads   manifest.Set
	approvals   manifest.ApprovalFiles
	base        *kustomize.Result
	generated   *editor
	user        *kustomize.Result
	finished    *editor
	objects     manifest.Set
	warnings    diag.List

	// conversions lead from what users write to the stored form, and toNative from there to the native CRDs.
	conversions, toNative []conversion

	// origins says where each object of another CNI comes from.
	origins map[manifest.ID]diag.Position
	sources map[manifest.ID]diag.Position
	defects map[manifest.ID]diag.List
}

func buildCluster(tree repo.Tree, dir string) (*build, error) {
	dir = path.Clean(dir)
	config, err := netconfig.Load(tree, dir)
	if err != nil {
		_, problems := loadOverlay(tree, dir)
		// A problem without a line is with the directory, which Load has reported.
		problems = slices.DeleteFunc(problems, func(p diag.Problem) bool { return p.Line == 0 })
		return nil, append(problems, diag.From(err)...).Err()
	}
	b := &build{config: config}
	var workloadsErr, approvalsErr error
	b.approvals, approvalsErr = config.ApprovalFiles(tree)
	b.workloads, b.warnings, workloadsErr = workloads.Load(tree, config)
	layers, problems := loadUserLayers(tree, dir, config)
	if err := slices.Concat(problems, b.buildProvider(tree), diag.From(workloadsErr), diag.From(approvalsErr)).Err(); err != nil {
		return nil, err
	}
	ours := b.generated.result()
	if b.user, err = kustomize.Apply(ours, layers...); err != nil {
		return nil, err
	}
	f := finish(b, ours, NewLocator(tree))
	if len(f.problems) > 0 {
		return nil, append(f.problems, allDefects(f.defects)...).Err()
	}
	b.finished, b.objects = f.editor, f.result().With(b.crds...)
	if f.native() {
		b.toNative = nativeConversions(b.objects)
		b.objects = b.objects.With(storedForms(b.toNative)...)
	}
	f.checkNeeds(b.objects)
	b.conversions, b.sources, b.defects = f.conversions, f.sources(), f.defects
	b.warnings = slices.Concat(b.warnings, config.Warnings, b.user.Warnings, f.warnings, checkASNumberRange(config, b.crds)).Sorted()
	return b, nil
}

// buildProvider makes the objects that come before the user's layers.
func (b *build) buildProvider(tree repo.Tree) diag.List {
	config := b.config
	if (settings{&config.Spec}).custom() {
		objects, origins, err := loadCustom(tree, config)
		b.generated, b.origins = newEditor(nil), origins
		b.generated.added = objects
		return diag.From(err)
	}
	var crdErr, baseErr error
	b.baseVersion = netconfig.BaseVersion(tree, &config.Spec)
	b.crds, crdErr = loadCRDs(tree, config)
	if b.base, baseErr = buildBase(tree, config, b.baseVersion); baseErr == nil {
		b.generated, baseErr = generate(config, b.base.Objects(), b.baseVersion)
	}
	return slices.Concat(diag.From(crdErr), diag.From(baseErr))
}

func loadUserLayers(tree repo.Tree, dir string, config *netconfig.Config) ([]*kustomize.Layer, diag.List) {
	var layers []*kustomize.Layer
	var problems diag.List
	for i, component := range config.Spec.Components {
		layer, err := kustomize.Load(tree, component, kustomize.Shared)
		layers = append(layers, layer)
		field := fmt.Sprintf("spec.components[%d]", i)
		problems = append(problems, problemsAtSetting(config, field, component, err, "name a directory that holds a Kustomize component")...)
	}
	overlay, overlayProblems := loadOverlay(tree, dir)
	return append(layers, overlay...), append(problems, overlayProblems...)
}

// loadOverlay returns the cluster's own kustomization, if it has one.
func loadOverlay(tree repo.Tree, dir string) ([]*kustomize.Layer, diag.List) {
	layer, err := kustomize.Load(tree, dir, kustomize.Own)
	if problems, ok := errors.AsType[diag.List](err); ok {
		return nil, problems
	}
	switch {
	case errors.Is(err, kustomize.ErrNoKustomization):
		return nil, nil
	case err != nil:
		return nil, diag.List{{
			Position: diag.Position{File: dir},
			Message:  err.Error(),
			Fix:      "keep one kustomization, as a file inside the repository",
		}}
	}
	return []*kustomize.Layer{layer}, nil
}

// problemsAtSetting blames the setting that names a path for an error that has no position of its own.
func problemsAtSetting(config *netconfig.Config, field, name string, err error, fix string) diag.List {
	if problems, ok := errors.AsType[diag.List](err); ok || err == nil {
		return problems
	}
	return diag.List{{Position: origin(config, field), Field: field, Message: name + " " + err.Error(), Fix: fix}}
}

// origin returns where a setting is written, or else the cluster's file.
func origin(config *netconfig.Config, field string) diag.Position {
	if position, ok := config.Origin(field); ok {
		return position
	}
	return diag.Position{File: config.File}
}

func loadCRDs(tree repo.Tree, config *netconfig.Config) (manifest.Set, error) {
	spec, variant := settings{&config.Spec}, crds.For(&config.Spec)
	var set manifest.Set
	switch {
	case spec.etcd():
	case spec.CRDs == "":
		set = variant.Open()
	default:
		file := variant.File(spec.CRDs)
		data, err := tree.ReadFile(file)
		if err = repo.Cause(err); err == nil {
			set, err = variant.Vendored(file, data)
		}
		if err != nil {
			return nil, problemsAtSetting(config, "spec.crds", file, err,
				"run `calico-gitops vendor-crds` to add the CRDs of "+spec.Version)
		}
	}
	if spec.Multus.Enabled {
		set = set.With(crds.Multus())
	}
	return set, nil
}
