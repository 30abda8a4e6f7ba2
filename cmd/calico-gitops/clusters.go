package main

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/lib/parallel"
)

// orHere returns the paths, or else the working directory.
func orHere(paths []string) []string {
	if len(paths) == 0 {
		return []string{"."}
	}
	return paths
}

// overClusters runs work that goes through many clusters, and shows how far it is.
func overClusters(cmd *cobra.Command, label string, work func(progress func(done, total int)) error) error {
	bar := newProgress(cmd.ErrOrStderr(), label)
	defer bar.clear()
	if os.Getenv("GOGC") == "" {
		// Renders leave much garbage on a small heap, so collecting less often is cheap.
		defer debug.SetGCPercent(debug.SetGCPercent(300))
	}
	return work(bar.report)
}

// forEachCluster calls work for the clusters 0 to count-1, on every core.
func forEachCluster(cmd *cobra.Command, label string, count int, work func(i int) error) error {
	return overClusters(cmd, label, func(progress func(done, total int)) error {
		return parallel.Each(cmd.Context(), count, progress, work)
	})
}
