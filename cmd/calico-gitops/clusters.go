package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/parallel"
)

// orWorkingDir returns the paths, or else the working directory.
func orWorkingDir(paths []string) []string {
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

// locateAll returns the one repository that holds the paths, or else the working directory, and their names in it.
func locateAll(osPaths []string) (root string, names []string, err error) {
	if len(osPaths) == 0 {
		root, _, err = repo.Locate(netconfig.FileName)
	}
	for i, osPath := range osPaths {
		found, name, err := repo.Locate(osPath)
		if err != nil {
			return "", nil, err
		}
		if i > 0 && found != root {
			return "", nil, fmt.Errorf("%s and %s are in different repositories; plan them one at a time", osPaths[0], osPath)
		}
		root, names = found, append(names, name)
	}
	return root, names, err
}
