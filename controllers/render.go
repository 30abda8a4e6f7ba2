package controllers

import (
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/render"
)

// renderCommit also refuses a commit that breaks one of its expectations. The poller calls it, so no reconcile waits for the analysis.
func renderCommit(tree repo.Tree, dir string) (*manifest.Render, error) {
	rendered, err := render.Lenient(tree, dir)
	if err != nil {
		return nil, err
	}
	if broken, _ := plan.CheckExpectations(rendered, render.NewLocator(tree).Locate); len(broken) > 0 {
		return nil, broken.Err()
	}
	return rendered, nil
}
