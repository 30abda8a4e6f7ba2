// Package parallel spreads independent work over the cores.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each calls do for 0 to n-1, until one call fails or ctx ends. After each call
// it tells progress, which may be nil, how many are done.
func Each(ctx context.Context, n int, progress func(done, total int), do func(i int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	var taken, done atomic.Int64
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() error {
			for i := int(taken.Add(1)); i <= n && groupCtx.Err() == nil; i = int(taken.Add(1)) {
				if err := do(i - 1); err != nil {
					return err
				}
				if progress != nil {
					progress(int(done.Add(1)), n)
				}
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
