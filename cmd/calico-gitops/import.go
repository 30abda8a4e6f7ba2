package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/kubespray"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/live"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/operator"
	"github.com/calico-gitops/calico-gitops/internal/cli/scaffold"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Convert from Gardener, Kubespray, the Tigera operator or a running cluster",
		Long: `Writes a networkconfig.yaml with only what differs from the defaults. What cannot
be carried over is listed on standard error, and at the top of the file.`,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name a source: import gardener, import kubespray, import operator or import cluster")
		},
	}
	cmd.AddCommand(newImportGardenerCommand(), newImportKubesprayCommand(), newImportOperatorCommand(), newImportClusterCommand())
	return cmd
}

func newImportGardenerCommand() *cobra.Command {
	var podCIDRs []string
	cmd := withImportOutput(&cobra.Command{
		Use:     "gardener FILE",
		Short:   "Convert a Gardener Shoot or Network",
		Example: "  calico-gitops import gardener shoot.yaml --out overlays/prod-eu",
		Args:    cobra.ExactArgs(1),
	}, func(_ *cobra.Command, args []string) (*importer.Result, error) {
		return importer.Gardener(args[0], podCIDRs...)
	})
	cmd.Flags().StringSliceVar(&podCIDRs, "pod-cidr", nil, "the pods' range, one for each IP family, in place of the file's")
	return cmd
}

func newImportKubesprayCommand() *cobra.Command {
	var extraVars []string
	cmd := withImportOutput(&cobra.Command{
		Use:     "kubespray INVENTORY",
		Short:   "Convert a Kubespray inventory, with its group_vars and host_vars",
		Example: "  calico-gitops import kubespray inventory/prod/inventory.ini --out overlays/prod",
		Args:    cobra.ExactArgs(1),
	}, func(_ *cobra.Command, args []string) (*importer.Result, error) {
		return kubespray.Import(args[0], extraVars)
	})
	cmd.Flags().StringArrayVarP(&extraVars, "extra-vars", "e", nil,
		"variables that win over the inventory's, as for ansible-playbook: name=value, JSON or @file")
	return cmd
}

func newImportOperatorCommand() *cobra.Command {
	var version string
	cmd := withImportOutput(&cobra.Command{
		Use:     "operator FILE...",
		Short:   "Convert the Tigera operator's Installation, or its chart's values",
		Example: "  calico-gitops import operator custom-resources.yaml --version v3.32.1 --out overlays/prod",
		Args:    cobra.MinimumNArgs(1),
	}, func(_ *cobra.Command, args []string) (*importer.Result, error) {
		return operator.Import(args, version)
	})
	cmd.Flags().StringVar(&version, "version", "", "the Calico release that runs (default: what the files say)")
	return cmd
}

func newImportClusterCommand() *cobra.Command {
	var kube kubeFlags
	var policies bool
	cmd := withImportOutput(&cobra.Command{
		Use:     "cluster",
		Short:   "Convert the Calico that runs in a cluster, which is only read",
		Example: "  calico-gitops import cluster --context prod --out overlays/prod",
	}, func(cmd *cobra.Command, _ []string) (*importer.Result, error) {
		if policies && cmd.Flag("out").Value.String() == "" {
			return nil, errors.New("--policies needs --out")
		}
		config, err := kube.config()
		if err != nil {
			return nil, err
		}
		objects, err := live.Read(cmd.Context(), config)
		if err != nil {
			return nil, err
		}
		result, err := live.Import(objects)
		if err != nil {
			return nil, err
		}
		return result, importPolicies(cmd.Context(), config, result, policies)
	})
	cmd.Flags().BoolVar(&policies, "policies", false, "also write the policies, tiers and network sets, into "+scaffold.PoliciesDir+"/ below --out")
	kube.register(cmd)
	return cmd
}
