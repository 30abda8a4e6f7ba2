package review

import (
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/render"
)

// rendered is a render, with the tree that it came from.
type rendered struct {
	*manifest.Render
	tree repo.Tree
}

// renderIn leaves the defects of policies to the caller, as the controller's renderer does.
func renderIn(tree repo.Tree, dir string) (rendered, error) {
	r, err := render.Lenient(tree, dir)
	return rendered{r, tree}, err
}

// acceptedIn renders a cluster, and reports whether its controller could have taken that commit.
func acceptedIn(tree repo.Tree, dir string) (rendered, bool) {
	r, err := renderIn(tree, dir)
	return r, err == nil && len(r.brokenExpectations()) == 0
}

func (r rendered) finder() plan.RuleFinder {
	locator, _ := repo.Once(r.tree, "locator", func() (*render.Locator, error) { return render.NewLocator(r.tree), nil })
	return plan.RuleFinder{Sources: r.Sources, Locate: locator.Locate}
}

func (r rendered) brokenExpectations() diag.List {
	broken, _ := plan.CheckExpectations(r.Render, r.finder().Locate)
	return broken
}
