package main

import (
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/diag"
	"github.com/calico-gitops/calico-gitops/internal/repo"
	"github.com/calico-gitops/calico-gitops/internal/review"
	"github.com/calico-gitops/calico-gitops/render"
)

func init() { commands = append(commands, newValidateCommand) }

func newValidateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate [PATH...]",
		Short: "Check one cluster, or every cluster under a directory",
		Long: `Renders each cluster as the controller would, without a cluster or a network,
and reports every problem at once. PATH defaults to the working directory.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{"."}
			}
			return validate(cmd, args)
		},
	}
}

// cluster is a directory in a repository on this machine.
type cluster struct {
	root, dir string
}

func validate(cmd *cobra.Command, paths []string) error {
	clusters, trees, failed := collectClusters(paths)
	warnings, problems, err := checkClusters(cmd, clusters, trees)
	if err != nil {
		return err
	}
	failed = append(failed, problems...)
	printProblems(cmd.ErrOrStderr(), warnings, failed)
	switch {
	case len(failed) > 0:
		return exitCode(1)
	case len(clusters) == 1:
		fmt.Fprintln(cmd.OutOrStdout(), "1 cluster is valid.")
	default:
		fmt.Fprintf(cmd.OutOrStdout(), "%d clusters are valid.\n", len(clusters))
	}
	return nil
}

// checkClusters checks each cluster, and then those of each repository against each other.
func checkClusters(cmd *cobra.Command, clusters []cluster, trees map[string]repo.Tree) (warnings, problems diag.List, err error) {
	var mu sync.Mutex
	fleets := map[string]map[string]v1alpha1.NetworkConfigSpec{}
	for root := range trees {
		fleets[root] = map[string]v1alpha1.NetworkConfigSpec{}
	}
	err = forEachCluster(cmd.Context(), len(clusters), newProgress(cmd.ErrOrStderr(), "Validating"), func(i int) error {
		root, dir := clusters[i].root, clusters[i].dir
		rendered, err := render.Cluster(trees[root], dir)
		var advice diag.List
		if err == nil {
			advice = slices.Concat(rendered.Warnings, review.Check(trees[root], dir, rendered))
		}
		mu.Lock()
		defer mu.Unlock()
		warnings, problems = append(warnings, located(root, advice)...), append(problems, located(root, diag.From(err))...)
		if err == nil {
			fleets[root][dir] = rendered.Settings
		}
		return nil
	})
	for root, fleet := range fleets {
		problems = append(problems, located(root, review.Overlaps(trees[root], fleet))...)
	}
	return warnings, problems, err
}

// collectClusters finds the clusters at or below paths, each once, and their repositories by root.
func collectClusters(paths []string) (clusters []cluster, trees map[string]repo.Tree, problems diag.List) {
	trees = map[string]repo.Tree{}
	seen := map[cluster]bool{}
	for _, osPath := range paths {
		tree, root, name, err := openPath(osPath)
		var dirs []string
		if err == nil {
			trees[root] = tree
			dirs, err = findClusters(tree, name)
		}
		problems = append(problems, located(root, diag.From(err))...)
		for _, dir := range dirs {
			if c := (cluster{root, dir}); !seen[c] {
				seen[c], clusters = true, append(clusters, c)
			}
		}
	}
	return clusters, trees, problems
}
