package review

import (
	"cmp"
	"context"
	"sync"

	"github.com/calico-gitops/calico-gitops/internal/git/checkout"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// maxBaseSearchDepth is how many commits are searched for the last render of a cluster that is invalid in the base.
const maxBaseSearchDepth = 50

// SinceMergeBase is Compare as a pull request would: from where head left the branch that it will be merged into.
func (c Comparison) SinceMergeBase(ctx context.Context, git *checkout.Repository, into string, head checkout.Commit) (Result, error) {
	base, err := git.Resolve(into)
	if err == nil {
		base, err = git.MergeBase(base, head)
	}
	if err != nil {
		return Result{}, err
	}
	c.Base, c.Earlier = base.Tree(), sync.OnceValue(func() []repo.Tree { return base.Ancestors(maxBaseSearchDepth) })
	report, err := c.Compare(ctx)
	return report, cmp.Or(git.Err(), err)
}
