package render

import (
	"io/fs"
	"path"
	"regexp"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/calico-gitops/calico-gitops/base"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// AsKustomize returns, by name, plain files from which `kustomize build` gives
// the objects of Cluster, and that render's warnings. The error is a diag.List.
func AsKustomize(tree repo.Tree, dir string) (map[string][]byte, diag.List, error) {
	b, err := buildCluster(tree, dir)
	if err == nil {
		err = allDefects(b.defects).Err()
	}
	if err != nil {
		return nil, nil, err
	}
	files := kustomize.Files{}
	var root types.Kustomization
	switch {
	case b.base == nil:
		// Another CNI's objects are all among the generated ones.
	case b.config.Spec.Base == "":
		root.Resources = []string{"base"}
		for _, component := range (settings{&b.config.Spec}).baseLayers(b.baseVersion) {
			root.Components = append(root.Components, path.Join("base", component))
		}
		if err := copyEmbeddedBase(files, "base"); err != nil {
			return nil, nil, diag.From(err)
		}
	default:
		root.Components = b.base.Write(files, "base")
	}
	b.generated.write(files, "generated")
	root.Components = append(root.Components, "generated")
	root.Components = append(root.Components, b.user.Write(files, "overlay")...)
	if len(b.conversions) > 0 {
		conversionPatches(b.conversions).write(files, "stored")
		root.Components = append(root.Components, "stored")
	}
	b.finished.write(files, "final")
	root.Components = append(root.Components, "final")
	if len(b.toNative) > 0 {
		conversionPatches(b.toNative).write(files, "native")
		root.Components = append(root.Components, "native")
	}
	if len(b.crds) > 0 {
		// Last, out of the reach of every label and patch.
		files["crds/crds.yaml"] = b.crds.YAML()
		files.Put("crds", component(types.Kustomization{Resources: []string{"crds.yaml"}}))
		root.Components = append(root.Components, "crds")
	}
	files.Put(".", root)
	return files, b.warnings, nil
}

func copyEmbeddedBase(files kustomize.Files, dir string) error {
	return fs.WalkDir(base.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != calico.ReleaseFile {
			files[path.Join(dir, name)], err = base.FS.ReadFile(name)
		}
		return err
	})
}

func component(k types.Kustomization) types.Kustomization {
	k.Kind = types.ComponentKind
	return k
}

// write adds the objects and patches in dir, as a component.
func (e *editor) write(files kustomize.Files, dir string) {
	var k types.Kustomization
	for i, object := range manifest.NewSet(e.added...) {
		name := kustomize.SafeName(i+1, object.ID.Kind+"-"+object.ID.Name) + ".yaml"
		files[path.Join(dir, name)] = object.YAML()
		k.Resources = append(k.Resources, name)
	}
	for i, p := range e.patches {
		name := "patches/" + kustomize.SafeName(i+1, p.topic+"-"+p.target.Name) + ".yaml"
		files[path.Join(dir, name)] = manifest.EncodeYAML(toJSONValue(p.ops))
		// A target is made of regular expressions.
		target := resid.ResId{
			Gvk:       resid.Gvk{Group: p.target.Group, Kind: p.target.Kind},
			Namespace: p.target.Namespace,
			Name:      regexp.QuoteMeta(p.target.Name),
		}
		if namespaced, known := scopeOf(p.target.GroupKind(), nil); known && !namespaced {
			// Kustomize ignores the namespace of those that it knows to have none.
			target.Namespace = ""
		}
		k.Patches = append(k.Patches, types.Patch{Path: name, Target: &types.Selector{ResId: target}})
	}
	files.Put(dir, component(k))
}
