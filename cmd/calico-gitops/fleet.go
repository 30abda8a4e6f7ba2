package main

import (
	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/fleet"
)

func init() { commands = append(commands, newFleetCommand) }

func newFleetCommand() *cobra.Command {
	var format textOrJSON
	cmd := &cobra.Command{
		Use:   "fleet [PATH...]",
		Short: "List every cluster with its version, pools and data plane",
		Long: `Lists the effective settings of each cluster under PATH, which defaults to the
working directory. An invalid cluster is listed as such, and makes the exit code 1.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{"."}
			}
			return listFleet(cmd, args, format)
		},
	}
	format.register(cmd)
	return cmd
}

func listFleet(cmd *cobra.Command, paths []string, format textOrJSON) error {
	clusters, trees, problems := collectClusters(paths)
	rows := make([]fleet.Cluster, len(clusters))
	err := forEachCluster(cmd.Context(), len(clusters), newProgress(cmd.ErrOrStderr(), "Reading"), func(i int) error {
		rows[i] = fleet.Describe(trees[clusters[i].root], clusters[i].dir)
		return nil
	})
	if out := cmd.OutOrStdout(); err == nil && len(rows) > 0 {
		err = format.write(out, map[string][]fleet.Cluster{"clusters": rows}, func() error { return fleet.WriteTable(out, rows) })
	}
	for _, row := range rows {
		problems = append(problems, row.Errors...)
	}
	if printProblems(cmd.ErrOrStderr(), nil, problems); err == nil && len(problems) > 0 {
		return exitCode(1)
	}
	return err
}
