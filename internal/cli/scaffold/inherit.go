package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/checkout"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
)

// existingRepo is what a new cluster finds in its repository.
type existingRepo struct {
	tree repo.Tree
	// top and dir are init's directory and the cluster's, in tree.
	top, dir string
	// extends holds the profiles as the cluster's file names them, and inherited what they set.
	extends   []string
	inherited v1alpha1.NetworkConfigSpec
}

func (r Repository) readExisting(name string) (existingRepo, error) {
	root, top, err := repo.Locate(r.Dir)
	if err != nil {
		return existingRepo{}, err
	}
	f := existingRepo{tree: checkout.WorkingTree(root), top: top, dir: path.Join(top, localfile.Overlays, name)}
	var profiles []string
	for _, profile := range r.Extends {
		profileRoot, inTree, err := repo.Locate(profile)
		if err != nil || profileRoot != root {
			return f, fmt.Errorf("--extends: %s is not in the repository of %s; name a profile there", profile, r.Dir)
		}
		fromCluster, _ := filepath.Rel(f.dir, inTree) // both start at the root
		profiles, f.extends = append(profiles, inTree), append(f.extends, filepath.ToSlash(fromCluster))
	}
	f.inherited, err = netconfig.Inherited(f.tree, profiles)
	return f, err
}

// version returns the one that most clusters have, the newest of those in a tie, or "".
func (f existingRepo) version() string {
	dirs, _ := netconfig.Discover(f.tree, f.top) // there may be no such directory yet
	clusters := map[string]int{}
	for _, dir := range dirs {
		if config, err := netconfig.Load(f.tree, dir); err == nil && config.Spec.Custom == nil {
			clusters[config.Spec.Version]++
		}
	}
	if len(clusters) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Collect(maps.Keys(clusters)), func(a, b string) int { return cmp.Or(clusters[a]-clusters[b], semver.Compare(a, b)) })
}

// check loads a file as if it were the cluster's.
func (f existingRepo) check(content []byte) (*netconfig.Config, error) {
	return netconfig.LoadContent(f.tree, path.Join(f.dir, netconfig.FileName), content)
}
