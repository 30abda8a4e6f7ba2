package main

import (
	"context"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/calico-gitops/calico-gitops/internal/repo"
)

// openPath returns the repository that holds a path on this machine, and the path's name in it.
func openPath(osPath string) (tree repo.Tree, root, name string, err error) {
	root, name, err = repo.Locate(osPath)
	return repo.FS(os.DirFS(root)), root, name, err
}

// forEachCluster calls work for the clusters 0 to count-1, on every core.
func forEachCluster(ctx context.Context, count int, bar *progress, work func(i int) error) error {
	defer bar.clear()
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
