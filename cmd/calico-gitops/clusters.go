package main

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/calico-gitops/calico-gitops/internal/checkout"
	"github.com/calico-gitops/calico-gitops/internal/diag"
	"github.com/calico-gitops/calico-gitops/internal/repo"
)

// openPath returns the repository that holds a path on this machine, and the path's name in it.
func openPath(osPath string) (tree repo.Tree, root, name string, err error) {
	root, name, err = repo.Locate(osPath)
	return checkout.WorkingTree(root), root, name, err
}

// located returns problems with file names that a person can follow. Outside Git
// the root may be the file system's, so those start at the working directory.
func located(root string, problems diag.List) diag.List {
	wd, err := os.Getwd()
	if err != nil || root != filepath.Dir(root) {
		return problems
	}
	problems = slices.Clone(problems)
	for i, problem := range problems {
		if name, err := filepath.Rel(wd, filepath.Join(root, problem.File)); err == nil && problem.File != "" {
			problems[i].File = filepath.ToSlash(name)
		}
	}
	return problems
}

// forEachCluster calls work for the clusters 0 to count-1, on every core.
func forEachCluster(ctx context.Context, count int, bar *progress, work func(i int) error) error {
	defer bar.clear()
	if os.Getenv("GOGC") == "" {
		// Renders leave much garbage on a small heap, so collecting less often is cheap.
		defer debug.SetGCPercent(debug.SetGCPercent(300))
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var done atomic.Int64
	for i := 0; i < count && groupCtx.Err() == nil; i++ {
		group.Go(func() error {
			defer func() { bar.report(int(done.Add(1)), count) }()
			return work(i)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
