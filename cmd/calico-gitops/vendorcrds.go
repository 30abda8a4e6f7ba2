package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/vendorcrds"
)

const crdSourceUsage = "URL or file of Calico's CRDs, where {version} stands for the release and {file} for the file's name (default: Calico's repository on GitHub)"

func newVendorCRDsCommand() *cobra.Command {
	var vendor vendorcrds.Vendor
	cmd := &cobra.Command{
		Use:   "vendor-crds [PATH...]",
		Short: "Put Calico's own CRDs into the repository",
		Long: `For every cluster at or below PATH (default: the working directory), writes
the CRDs of its Calico release to crds/VERSION/, and sets spec.crds.
Run it again after changing spec.version.`,
		Example: "  calico-gitops vendor-crds\n  calico-gitops vendor-crds overlays/prod-eu --from ~/Downloads/crds.yaml",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := checkTimeout(vendor.Source.Timeout); err != nil {
				return err
			}
			vendor.Out, vendor.Warnings = cmd.OutOrStdout(), cmd.ErrOrStderr()
			err := vendor.Run(cmd.Context(), orWorkingDir(paths))
			if errors.Is(err, vendorcrds.ErrUnreachable) {
				return fmt.Errorf("%w; name a mirror or a copy of the file with --from", err)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&vendor.Source.From, "from", "", crdSourceUsage)
	cmd.Flags().StringVar(&vendor.Dir, "dir", "", "directory for the CRDs (default: each cluster's spec.crds, else crds beside overlays)")
	cmd.Flags().DurationVar(&vendor.Source.Timeout, "timeout", vendorcrds.DefaultTimeout, "time limit for each download")
	return cmd
}
