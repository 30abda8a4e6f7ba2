package main

import (
	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
)

func newFleetCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "fleet [PATH...]",
		Short: "List every cluster with its version, pools and data plane",
		Long: `Lists the effective settings of each cluster under PATH, which defaults to the
working directory. An invalid cluster is listed as such, and makes the exit code 1.`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			return listFleet(cmd, orHere(args), format)
		},
	}
	outputVar(cmd, &format, "json")
	return cmd
}

func listFleet(cmd *cobra.Command, paths []string, format string) error {
	clusters, problems := fleet.Find(paths)
	rows := make([]fleet.Cluster, len(clusters))
	err := forEachCluster(cmd, "Reading", len(clusters), func(i int) error {
		rows[i] = fleet.Describe(clusters[i])
		return nil
	})
	switch {
	case err != nil || len(rows) == 0:
	case format == "json":
		err = writeJSON(cmd.OutOrStdout(), map[string][]fleet.Cluster{"clusters": rows})
	default:
		err = fleet.WriteTable(cmd.OutOrStdout(), rows)
	}
	for _, row := range rows {
		problems = append(problems, row.Errors...)
	}
	if printProblems(cmd.ErrOrStderr(), nil, problems); err == nil && len(problems) > 0 {
		return exitCode(1)
	}
	return err
}
