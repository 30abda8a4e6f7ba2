package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/statusview"
	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
)

func newSyncCommand() *cobra.Command {
	var (
		flags operateFlags
		wait  waitFlags
		retry bool
	)
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Fetch from Git now",
		Long: `Fetch from Git now, without waiting for the next poll.

With --wait, the exit code is 0 once the newest commit is applied and healthy, and 1
if it is refused, held or rolled back, if Git cannot be read, or if time runs out.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := flags.connect()
			if err != nil {
				return err
			}
			request, err := cluster.Request(cmd.Context(), retry)
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "Sync requested.")
			if !wait.wait {
				return nil
			}
			return awaitSync(cmd, cluster, request, wait)
		},
	}
	flags.register(cmd)
	wait.register(cmd, "show progress, and exit with the outcome", 30*time.Minute)
	cmd.Flags().BoolVar(&retry, "retry", false, "also try a change that was rolled back, or a newer base that is pending")
	return cmd
}

func awaitSync(cmd *cobra.Command, cluster *operate.Cluster, request string, wait waitFlags) error {
	ctx, cancel := wait.limit(cmd.Context(), context.DeadlineExceeded)
	defer cancel()
	deadline, _ := ctx.Deadline()
	progress, warn := dedupPrinter(cmd.OutOrStdout()), dedupPrinter(cmd.ErrOrStderr())
	var (
		answer  *v1alpha1.NetworkSync
		failure error
	)
	err := cluster.Follow(ctx, func(sync *v1alpha1.NetworkSync) (over bool) {
		if !operate.Handled(sync, request) {
			warn(cluster.LeaderWarning(ctx))
			return false
		}
		answer = sync
		progress(statusview.Progress(sync))
		over, failure = operate.Outcome(sync, deadline)
		return over
	}, func(err error) { warn(err.Error()) })
	switch {
	case errors.Is(err, context.DeadlineExceeded) && answer == nil:
		return fmt.Errorf("the controller did not answer within %s; see `kubectl -n %s get pods`", wait.timeout, cluster.Namespace)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("not done after %s; the controller carries on; see `calico-gitops status`", wait.timeout)
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted; the controller carries on")
	case err != nil:
		return err
	case failure != nil:
		fmt.Fprint(cmd.OutOrStdout(), "\n", statusview.Screen(statusview.WithoutCredentials(answer), time.Now()))
	}
	return failure
}
