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
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// answerTimeout is well above the time in which a standby controller takes over.
const answerTimeout = time.Minute

func newRollbackCommand() *cobra.Command {
	var (
		flags   operateFlags
		wait    waitFlags
		request v1alpha1.RollbackRequest
		resume  bool
	)
	cmd := &cobra.Command{
		Use:   "rollback",
		Short: "Return to the render before, or to an earlier one",
		Long: `Return to the render before the one in force, or to one that status lists as stored.

It needs no Git, approval or window, and goes in stages. It holds until a commit
changes this cluster, or you run sync --retry. What cannot be undone is refused.`,
		Example: `  calico-gitops rollback --reason "checkout cannot reach payments" --wait`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := flags.connect()
			if err != nil {
				return err
			}
			if request, err = cluster.RequestRollback(cmd.Context(), request, resume); err != nil {
				return err
			}
			answer, err := awaitRollbackAnswer(cmd, cluster, request)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Rolling back from %s to %s. That holds until a commit changes this cluster, or `calico-gitops sync --retry`.\n",
				diag.OneLine(rollout.Short(answer.From)), diag.OneLine(rollout.Short(answer.To)))
			if !wait.wait {
				return nil
			}
			return awaitRollback(cmd, cluster, wait)
		},
	}
	flags.register(cmd)
	wait.register(cmd, "show progress, and exit once the rollback has ended", 30*time.Minute)
	cmd.Flags().StringVar(&request.To, "to", "", "a stored revision, or the start of its hash (default: the render before)")
	cmd.Flags().StringVar(&request.Reason, "reason", "", "why, for status and the event")
	cmd.Flags().BoolVar(&resume, "resume", false, "also end a suspension")
	return cmd
}

func awaitRollbackAnswer(cmd *cobra.Command, cluster *operate.Cluster, request v1alpha1.RollbackRequest) (*v1alpha1.RollbackStatus, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), answerTimeout)
	defer cancel()
	warn := dedupPrinter(cmd.ErrOrStderr())
	var answer *v1alpha1.RollbackStatus
	err := cluster.Follow(ctx, func(sync *v1alpha1.NetworkSync) bool {
		warn(cluster.LeaderWarning(ctx))
		answer = sync.Status.Rollback
		return answer != nil && answer.At == request.At
	}, func(err error) { warn(err.Error()) })
	switch {
	case err != nil:
		// Left there, it would surprise whoever repairs the controller.
		if err := cluster.WithdrawRollback(context.WithoutCancel(ctx)); err != nil {
			return nil, fmt.Errorf("the controller has not answered, and may yet roll back: %w", err)
		}
		return nil, errors.New("the controller has not answered, so the request is withdrawn; see `calico-gitops status` for whether it had begun")
	case answer.Refused != "":
		return nil, errors.New("not rolled back: " + diag.OneLine(answer.Refused))
	}
	return answer, nil
}

func awaitRollback(cmd *cobra.Command, cluster *operate.Cluster, wait waitFlags) error {
	ctx, cancel := wait.limit(cmd.Context(), context.DeadlineExceeded)
	defer cancel()
	progress, warn := dedupPrinter(cmd.OutOrStdout()), dedupPrinter(cmd.ErrOrStderr())
	var failure error
	err := cluster.Follow(ctx, func(sync *v1alpha1.NetworkSync) (over bool) {
		progress(statusview.Progress(sync))
		over, failure = operate.RollbackOutcome(sync)
		return over
	}, func(err error) { warn(err.Error()) })
	if ctx.Err() != nil {
		return errors.New("the rollback has not ended; the controller carries on; see `calico-gitops status`")
	}
	return errors.Join(err, failure)
}
