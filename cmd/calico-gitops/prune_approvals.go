package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/checkout"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

type pruneFlags struct {
	reportFlags
	applied string
}

func newPruneApprovalsCommand() *cobra.Command {
	var f pruneFlags
	cmd := &cobra.Command{
		Use:   "prune-approvals (--reports URL | --applied REV)",
		Short: "Delete the approval files that every cluster has used",
		Long: `Deletes from the working tree each file of spec.approvalsFrom that all its clusters
have applied: as their reports say, or as you do with --applied. Standing approvals stay.`,
		Example: "  calico-gitops prune-approvals --applied origin/main~20",
		RunE:    f.run,
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.applied, "applied", "", "a commit that every cluster has applied")
	cmd.MarkFlagsMutuallyExclusive("applied", "reports")
	return cmd
}

func (f *pruneFlags) run(cmd *cobra.Command, _ []string) error {
	if f.applied == "" && f.address() == "" {
		return errors.New("prune-approvals must know what the clusters have applied; pass --reports, or --applied with a commit that they all have")
	}
	root, _, err := locateAll(nil)
	if err != nil {
		return err
	}
	git, err := checkout.Open(root)
	if err != nil {
		return err
	}
	defer git.Close()
	applied, err := f.appliedCommits(cmd.Context(), git)
	if err != nil {
		return err
	}
	decisions, err := fleet.PlanPruning(checkout.WorkingTree(root), applied)
	for _, decision := range decisions {
		line := "kept " + decision.File + ": " + decision.KeptBecause
		if decision.KeptBecause == "" {
			if err := localfile.Remove(root, decision.File); err != nil {
				return err
			}
			line = "deleted " + decision.File
		}
		fmt.Fprintln(cmd.OutOrStdout(), diag.OneLine(line))
	}
	if err == nil && len(decisions) == 0 {
		fmt.Fprintln(cmd.OutOrStdout(), "There is no approval to prune.")
	}
	return err
}

func (f *pruneFlags) appliedCommits(ctx context.Context, git *checkout.Repository) (fleet.Applied, error) {
	if f.applied != "" {
		commit, err := git.Resolve(f.applied)
		return func(string) ([]repo.Tree, bool) { return []repo.Tree{commit.Tree()}, true }, err
	}
	source, err := f.source()
	if err != nil {
		return nil, err
	}
	found, err := source.Read(ctx)
	commits, unknown := map[string][]repo.Tree{}, map[string]bool{}
	for _, report := range found {
		if commit, err := git.Resolve(fleet.HashOf(report.AppliedRevision)); err == nil {
			commits[report.Path] = append(commits[report.Path], commit.Tree())
		} else {
			unknown[report.Path] = true
		}
	}
	return func(cluster string) ([]repo.Tree, bool) {
		return commits[cluster], len(commits[cluster]) > 0 && !unknown[cluster]
	}, err
}
