package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
)

func newFleetCommand() *cobra.Command {
	var (
		live    bool
		reports reportFlags
		view    viewFlags
	)
	cmd := &cobra.Command{
		Use:   "fleet [PATH...]",
		Short: "List every cluster with its settings, or with --live what it reports",
		Long: `Lists the effective settings of each cluster under PATH, which defaults to the
working directory. An invalid cluster is listed as such, and makes the exit code 1.

With --live it shows from the clusters' reports who has a commit, who is stuck and who
is silent. The exit code is then 0 if all are ready, 2 if some are not, and 1 on failure.`,
		Example: "  calico-gitops fleet --live --reports https://git.example.com/fleet-status.git --revision origin/main",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if live {
				return showLiveFleet(cmd, args, &reports, &view)
			}
			if err := refuseWithout(cmd, "live", "reports", "credentials", "keys", "revision", "watch", "interval"); err != nil {
				return err
			}
			return listFleet(cmd, orWorkingDir(args), view.output)
		},
	}
	cmd.Flags().BoolVar(&live, "live", false, "show what the clusters report, in place of their settings")
	reports.register(cmd)
	view.register(cmd)
	return cmd
}

func listFleet(cmd *cobra.Command, paths []string, format string) error {
	clusters, skipped, problems := fleet.Find(paths)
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
	if printProblems(cmd.ErrOrStderr(), skipped, problems); err == nil && len(problems) > 0 {
		return exitCode(1)
	}
	return err
}

// showLiveFleet also lists the clusters below paths that have never reported.
func showLiveFleet(cmd *cobra.Command, paths []string, from *reportFlags, view *viewFlags) error {
	source, err := from.source()
	if err != nil {
		return err
	}
	clusters, _, problems := fleet.Find(orWorkingDir(paths))
	if len(paths) > 0 && len(problems) > 0 {
		return problems
	}
	var dirs []string
	for _, cluster := range clusters {
		dirs = append(dirs, cluster.Name)
	}
	return view.show(cmd, func(ctx context.Context) ([]fleet.Row, error) {
		found, err := source.Read(ctx)
		return fleet.RowsOf(found, dirs, len(paths) > 0, time.Now()), err
	})
}
