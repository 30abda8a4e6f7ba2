package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
	"github.com/calico-gitops/calico-gitops/internal/cli/statusview"
	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

func newSyncCommand() *cobra.Command {
	var (
		flags operateFlags
		wait  waitFlags
		retry bool
		name  string
	)
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Fetch from Git now",
		Long: `Fetch from Git now, without waiting for the next poll.

With --wait, the exit code is 0 once the newest commit is applied and healthy, and 1
if it is refused, held or rolled back, if Git cannot be read, or if time runs out.
With --revision too, only that commit counts, and a later one is a failure.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			revision, err := awaitedRevision(cmd, name, wait)
			if err != nil {
				return err
			}
			defer revision.Close()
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
			return awaitSync(cmd, cluster, request, wait, revision)
		},
	}
	flags.register(cmd)
	wait.register(cmd, "show progress, and exit with the outcome", 30*time.Minute)
	cmd.Flags().BoolVar(&retry, "retry", false, "also try a change that was rolled back, or a newer base that is pending")
	cmd.Flags().StringVar(&name, "revision", "", "with --wait, the one commit to wait for: a hash, or a name in this checkout")
	return cmd
}

// awaitedRevision returns nil if any will do.
func awaitedRevision(cmd *cobra.Command, name string, wait waitFlags) (*fleet.Revision, error) {
	switch {
	case !wait.wait:
		return nil, refuseWithout(cmd, "wait", "revision")
	case !cmd.Flags().Changed("revision"):
		return nil, nil
	}
	return fleet.FindRevision(name)
}

// otherRevision says where a cluster is that does not follow the revision, and whether it has gone past it.
func otherRevision(status v1alpha1.NetworkSyncStatus, revision *fleet.Revision, wasSeen bool) (where string, isPast bool) {
	isInHistory := slices.ContainsFunc(status.History, func(entry v1alpha1.HistoryEntry) bool { return revision.Is(entry.Revision) })
	return fmt.Sprintf("the cluster follows %s, and not %.8s", diag.OneLine(rollout.Short(status.LastAttemptedRevision)), revision.Hash),
		wasSeen || isInHistory || revision.IsIn(status.LastAttemptedRevision)
}

func awaitSync(cmd *cobra.Command, cluster *operate.Cluster, request string, wait waitFlags, revision *fleet.Revision) error {
	ctx, cancel := wait.limit(cmd.Context(), context.DeadlineExceeded)
	defer cancel()
	deadline, _ := ctx.Deadline()
	progress, warn := dedupPrinter(cmd.OutOrStdout()), dedupPrinter(cmd.ErrOrStderr())
	var (
		answer  *v1alpha1.NetworkSync
		failure error
		wasSeen bool
	)
	err := cluster.Follow(ctx, func(sync *v1alpha1.NetworkSync) (over bool) {
		if !operate.Handled(sync, request) {
			warn(cluster.LeaderWarning(ctx))
			return false
		}
		answer = sync
		canReadGit := meta.IsStatusConditionTrue(sync.Status.Conditions, v1alpha1.ConditionSourceReady)
		if revision != nil && canReadGit && !revision.Is(sync.Status.LastAttemptedRevision) {
			where, isPast := otherRevision(sync.Status, revision, wasSeen)
			if progress(where); isPast {
				failure = errors.New(where + ", which it has gone past")
			}
			return isPast
		}
		wasSeen = canReadGit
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
