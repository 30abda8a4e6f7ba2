package main

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/review"
	"github.com/calico-gitops/calico-gitops/internal/git/checkout"
)

type planFlags struct {
	operateFlags
	base, head, output, color string
	reason                    string
	diff, approve, live       bool
}

func newPlanCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan (--base REV | --live) [PATH...]",
		Short: "Show what a change does to each cluster's network, and how risky it is",
		Long: `Compares the working tree, or --head, with its merge base with --base, for every
cluster that the change reaches. It needs no cluster and no credentials. With
--live it compares one cluster's directory with what runs there, and only reads.
PATH limits the plan to the clusters at or below it.

Exit codes: 0 nothing is held; 1 invalid input or failure; 2 a change is
forbidden, or disruptive and not approved.`,
		Example: `  calico-gitops plan --base origin/main
  calico-gitops plan --base origin/main --approve --reason "jumbo frames in all racks"
  calico-gitops plan --live overlays/prod-eu`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(); err != nil {
				return err
			}
			return f.run(cmd, args)
		},
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.base, "base", "", "the branch, tag or commit that the change will be merged into")
	flags.StringVar(&f.head, "head", "", "the commit that holds the change (default: the working tree)")
	outputVar(cmd, &f.output, "markdown", "json")
	choiceVar(cmd, &f.color, "color", "", "when to colour the text", "auto", "always", "never")
	flags.BoolVar(&f.diff, "diff", false, "show how each object changes (Markdown always does, folded)")
	flags.BoolVar(&f.approve, "approve", false,
		"approve the disruptive changes: in one new file of spec.approvalsFrom, or else in each cluster's file")
	flags.StringVar(&f.reason, "reason", "", "why they are approved, for that new file")
	flags.BoolVar(&f.live, "live", false, "compare with a running cluster in place of --base")
	return cmd
}

func (f *planFlags) check() error {
	switch {
	case f.base == "" && !f.live:
		return errors.New("plan needs something to compare with; pass --base, such as --base origin/main, or --live")
	case f.base != "" && f.live:
		return errors.New("--base and --live each name something to compare with; pass one of them")
	case f.approve && f.head != "":
		return errors.New("--approve edits the working tree, so it cannot be used with --head; check that commit out")
	case f.reason != "" && !f.approve:
		return errors.New("--reason has no effect without --approve; add it, or leave it out")
	}
	return f.refuseUnlessLive(f.live)
}

func (f *planFlags) run(cmd *cobra.Command, args []string) error {
	root, paths, err := locateAll(args)
	if err != nil {
		return err
	}
	report, err := f.plan(cmd, root, paths)
	if err == nil && f.approve && len(report.Problems) == 0 {
		report, err = f.approveAll(cmd, root, paths, report)
	}
	if err != nil {
		return err
	}
	printProblems(cmd.ErrOrStderr(), report.Warnings(), report.Problems)
	switch err := f.print(cmd.OutOrStdout(), report); {
	case err != nil:
		return err
	case len(report.Problems) > 0:
		return exitCode(1)
	case report.Held():
		return exitCode(2)
	}
	return nil
}

func (f *planFlags) plan(cmd *cobra.Command, root string, paths []string) (review.Result, error) {
	comparison := review.Comparison{Head: checkout.WorkingTree(root), Paths: paths, Diff: f.diff || f.output == "markdown", Approving: f.approve}
	if f.live && f.head == "" {
		return f.planLive(cmd.Context(), comparison)
	}
	git, err := checkout.Open(root)
	if err != nil {
		return review.Result{}, err
	}
	defer git.Close()
	head, err := git.Resolve(cmp.Or(f.head, "HEAD"))
	if err != nil {
		return review.Result{}, err
	}
	if f.head != "" {
		comparison.Head = head.Tree()
	}
	if f.live {
		return f.planLive(cmd.Context(), comparison)
	}
	var report review.Result
	err = overClusters(cmd, "Planning", func(progress func(done, total int)) (err error) {
		comparison.Progress = progress
		report, err = comparison.SinceMergeBase(cmd.Context(), git, f.base, head)
		return err
	})
	return report, err
}

func (f *planFlags) print(w io.Writer, report review.Result) error {
	var text string
	switch f.output {
	case "json":
		return writeJSON(w, report)
	case "markdown":
		text = report.Markdown()
	default:
		wantsColor := isTerminal(w) && os.Getenv("NO_COLOR") == ""
		text = report.Text(f.color == "always" || (f.color == "auto" && wantsColor))
	}
	_, err := io.WriteString(w, text)
	return err
}
