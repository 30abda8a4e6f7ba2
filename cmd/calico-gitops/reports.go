package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
)

const reportsVariable = "CALICO_GITOPS_REPORTS"

// reportFlags say where the clusters' reports are.
type reportFlags struct{ url, credentials, keys string }

func (f *reportFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "reports", "", "the repository in the clusters' spec.reports.url (default: $"+reportsVariable+")")
	cmd.Flags().StringVar(&f.credentials, "credentials", "", "a directory with a file for each key of a Git Secret (default: Git's own, for HTTP)")
	cmd.Flags().StringVar(&f.keys, "keys", "", "a directory with each cluster's public key, as NAME.pub; no unsigned report counts then")
}

func (f *reportFlags) address() string { return cmp.Or(f.url, os.Getenv(reportsVariable)) }

func (f *reportFlags) source() (*fleet.ReportSource, error) {
	if f.address() == "" {
		return nil, errors.New("--reports: is missing; give the repository in the clusters' spec.reports.url, or set " + reportsVariable)
	}
	return fleet.NewReportSource(f.address(), f.credentials, f.keys)
}
