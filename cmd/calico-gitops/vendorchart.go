package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/vendorchart"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

func newVendorChartCommand() *cobra.Command {
	var (
		source  vendorchart.Source
		dir     string
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "vendor-chart CHART --version VERSION",
		Short: "Put the Helm chart of another CNI into the repository",
		Long: `Fetches one version of a chart, checks its digest, and writes its archive.
CHART is a name in the chart repository that --repo gives, or an oci:// reference.`,
		Example: `  calico-gitops vendor-chart cilium --repo https://charts.example.com --version 1.20.0
  calico-gitops vendor-chart oci://registry.example.com/charts/cilium --version 1.20.0`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkTimeout(timeout); err != nil {
				return err
			}
			ctx, cancel := context.WithTimeoutCause(cmd.Context(), timeout, fmt.Errorf("not finished after %s", timeout))
			defer cancel()
			source.Chart = args[0]
			file, err := vendorchart.Vendor(ctx, source, dir)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "wrote %s; name it in spec.custom.chart\n", diag.OneLine(file))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&source.Repository, "repo", "", "the URL of a chart repository")
	flags.StringVar(&source.Version, "version", "", "the chart's exact version")
	flags.BoolVar(&source.PlainHTTP, "plain-http", false, "talk to an OCI registry without TLS")
	flags.StringVar(&dir, "dir", "charts", "the directory for the archive")
	flags.DurationVar(&timeout, "timeout", time.Minute, "time limit for the download")
	return cmd
}
