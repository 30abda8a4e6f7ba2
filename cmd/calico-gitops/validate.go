package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

func newValidateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate [PATH...]",
		Short: "Check one cluster, or every cluster under a directory",
		Long: `Renders each cluster as the controller would, without a cluster or a network,
and reports every problem at once. PATH defaults to the working directory.`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			return validate(cmd, orWorkingDir(args))
		},
	}
}

func validate(cmd *cobra.Command, paths []string) error {
	clusters, skipped, failed := fleet.Find(paths)
	var warnings, problems diag.List
	err := overClusters(cmd, "Validating", func(progress func(done, total int)) (err error) {
		warnings, problems, err = fleet.Validate(cmd.Context(), clusters, progress)
		return err
	})
	if err != nil {
		return err
	}
	failed = append(failed, problems...)
	printProblems(cmd.ErrOrStderr(), append(warnings, skipped...), failed)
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
