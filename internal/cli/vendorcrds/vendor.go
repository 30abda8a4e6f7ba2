// Package vendorcrds puts a Calico release's own CRDs into a user's repository.
package vendorcrds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/checkout"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// DefaultDir is where the CRDs go unless a cluster says otherwise.
const DefaultDir = "crds"

// Vendor gives clusters their CRDs.
type Vendor struct {
	Source Source
	// Dir, if set, is where the CRDs go, whatever spec.crds says.
	Dir string
	// Out gets a line for each file, and Warnings each warning.
	Out, Warnings io.Writer
}

// target is a cluster. Its names are relative to root.
type target struct {
	root, file, dir string
	variant         crds.Variant
	// edited is the cluster's file, if that must change.
	edited []byte
}

// Run vendors the CRDs of every cluster at or below the paths. It writes
// nothing unless all of them can be served, Gardener files aside.
func (v Vendor) Run(ctx context.Context, paths []string) error {
	targets, err := v.targets(paths)
	if err != nil {
		return err
	}
	releases := map[crds.Variant][]byte{}
	for _, t := range targets {
		if releases[t.variant] == nil {
			existing := filepath.Join(t.root, t.variant.File(t.dir))
			if releases[t.variant], err = v.Source.Obtain(ctx, t.variant, existing, v.Warnings); err != nil {
				return err
			}
		}
	}
	done := map[string]bool{}
	for _, t := range targets {
		name := t.variant.File(t.dir)
		if shown := localfile.Short(filepath.Join(t.root, name)); !done[shown] {
			done[shown] = true
			changed, err := localfile.Write(t.root, name, releases[t.variant])
			if err != nil {
				return err
			}
			action := "kept"
			if changed {
				action = "wrote"
			}
			fmt.Fprintln(v.Out, action, diag.OneLine(shown))
		}
		if t.edited != nil {
			if _, err := localfile.Write(t.root, t.file, t.edited); err != nil {
				return err
			}
			fmt.Fprintln(v.Out, "set spec.crds in", diag.OneLine(localfile.Short(filepath.Join(t.root, t.file))))
		}
	}
	return nil
}

var errNotCalico = errors.New("the cluster runs another CNI")

func (v Vendor) targets(paths []string) ([]target, error) {
	var targets []target
	var problems, skipped diag.List
	for _, osPath := range paths {
		root, name, err := repo.Locate(osPath)
		if err != nil {
			return nil, err
		}
		tree := checkout.WorkingTree(root)
		clusters, err := netconfig.Find(tree, name)
		problems = append(problems, diag.From(err)...)
		for _, cluster := range clusters {
			t, err := v.target(root, tree, cluster)
			if problem, ok := errors.AsType[diag.Problem](err); ok && problem.Message == inGardenerFile {
				skipped = append(skipped, problem)
				continue
			}
			if errors.Is(err, errNotCalico) {
				continue
			}
			targets, problems = append(targets, t), append(problems, diag.From(err)...)
		}
	}
	if len(targets) == 0 {
		return nil, append(problems, skipped...).Err()
	}
	// Such a cluster works with generated CRDs, and must not block the upgrade of the others.
	for _, problem := range skipped.Sorted() {
		fmt.Fprintln(v.Warnings, "warning:", problem.Error())
	}
	return targets, problems.Err()
}

func (v Vendor) target(root string, tree repo.Tree, cluster string) (target, error) {
	config, err := netconfig.Load(tree, cluster)
	if err != nil {
		return target{}, err
	}
	if config.Spec.Custom != nil {
		return target{}, errNotCalico
	}
	t := target{root: root, variant: crds.For(&config.Spec)}
	if t.dir, err = v.dirFor(root, cluster, config.Spec.CRDs); err != nil || t.dir == config.Spec.CRDs {
		return t, err
	}
	// A path in a linked file is relative to where the file really is.
	if t.file, _, err = tree.Resolve(config.File); err != nil {
		return t, err
	}
	data, err := tree.ReadFile(t.file)
	if err != nil {
		return t, err
	}
	rel, err := localfile.Rel(path.Dir(t.file), t.dir)
	if err == nil {
		t.edited, err = SetCRDs(t.file, data, rel)
	}
	return t, err
}

func (v Vendor) dirFor(root, cluster, declared string) (string, error) {
	dir := v.Dir
	if dir == "" {
		if declared != "" {
			return declared, nil
		}
		top, err := localfile.Top(localfile.Short(filepath.Join(root, cluster)))
		if err != nil {
			return "", err
		}
		dir = filepath.Join(top, DefaultDir)
	}
	name, err := localfile.Rel(root, dir)
	if err == nil && !filepath.IsLocal(name) {
		err = localfile.Problem(dir, repo.ErrOutside)
	}
	return name, err
}
