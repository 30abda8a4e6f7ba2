package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/review"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// approveAll returns the plan as it is with the approvals.
func (f *planFlags) approveAll(cmd *cobra.Command, root string, paths []string, report review.Result) (review.Result, error) {
	// A draft may name clusters that a PATH leaves out.
	var earlierReason string
	if len(paths) == 0 {
		drafts, reason, err := report.DropDrafts(root)
		for _, file := range drafts {
			fmt.Fprintln(cmd.ErrOrStderr(), diag.OneLine(file+": deleted, since it no longer fits this change"))
		}
		if earlierReason = reason; err == nil && len(drafts) > 0 {
			report, err = f.plan(cmd, root, paths)
		}
		if err != nil {
			return report, err
		}
	}
	approvals, err := report.Approve(root, cmp.Or(f.reason, earlierReason))
	if printApprovals(cmd.ErrOrStderr(), approvals); err != nil || len(approvals) == 0 {
		return report, err
	}
	return f.plan(cmd, root, paths)
}

func printApprovals(w io.Writer, approvals []review.Approval) {
	for _, a := range approvals {
		say := func(what string) { fmt.Fprintln(w, diag.OneLine(a.File+": "+what)) }
		if a.MovedTo != "" {
			say("now extends " + a.MovedTo + ", which holds the Gardener resource; commit both")
		}
		for _, id := range a.Added {
			say("approved " + id)
		}
		for _, id := range a.Removed {
			say("removed the outdated " + id)
		}
	}
}
