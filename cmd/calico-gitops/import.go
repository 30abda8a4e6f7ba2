package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/kubespray"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/live"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/operator"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/cli/scaffold"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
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

// withImportOutput makes cmd print or write what convert returns.
func withImportOutput(cmd *cobra.Command, convert func(*cobra.Command, []string) (*importer.Result, error)) *cobra.Command {
	var files scaffoldFlags
	var out string
	var force bool
	cmd.Flags().StringVar(&out, "out", "", "the cluster's directory, such as overlays/prod (default: print the file)")
	cmd.Flags().BoolVar(&force, "force", false, "replace the file that is in that directory")
	files.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ext := strings.ToLower(filepath.Ext(out))
		looksLikeFile := ext == ".yaml" || ext == ".yml"
		if looksLikeFile && !localfile.Exists(out+string(filepath.Separator)) {
			return fmt.Errorf("--out: %s names a file; give the cluster's directory, or omit the flag and redirect the output", diag.Quote(out))
		}
		if file, exists := scaffold.ClusterFile(out); out != "" && exists && !force {
			return diag.Problem{
				Position: diag.Position{File: file},
				Message:  "exists",
				Fix:      "pass --force to replace it, or choose another --out",
			}
		}
		if dir := filepath.Join(out, scaffold.PoliciesDir); cmd.Flags().Changed("policies") && localfile.Exists(dir) && !force {
			return diag.Problem{Position: diag.Position{File: dir}, Message: "exists", Fix: "pass --force to replace its files"}
		}
		if out == "" && files.crdsFrom != "" {
			return errors.New("--crds-from needs --out")
		}
		result, err := convert(cmd, args)
		if err != nil {
			return err
		}
		printProblems(cmd.ErrOrStderr(), result.Warnings, nil)
		for _, problem := range result.Notes {
			fmt.Fprintln(cmd.ErrOrStderr(), "not carried over:", problem.Error())
		}
		if out == "" {
			_, err := cmd.OutOrStdout().Write(result.File)
			return err
		}
		top, err := localfile.Top(out)
		if err != nil {
			return err
		}
		writer := files.writer(cmd)
		if err := writer.WriteCluster(cmd.Context(), top, out, scaffold.Cluster{Content: result.File, Spec: result.Spec}); err != nil {
			return err
		}
		return writer.WritePolicies(top, out, result.Policies)
	}
	return cmd
}
