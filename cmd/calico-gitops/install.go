package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/install"
	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
)

func newInstallCommand() *cobra.Command {
	var (
		kube    kubeFlags
		options install.Options
		export  bool
		wait    waitFlags
	)
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade the controller, and point it at a directory in Git",
		Long: `Install or upgrade the controller, and point it at a directory in Git.

It is safe to run again: a flag that you leave out keeps its value in the cluster.
Without --url, only the controller is installed.`,
		Example: `  calico-gitops install --image registry.example.com/calico-gitops:v0.1.0 \
    --url https://git.example.com/fleet.git --branch main --path overlays/prod-eu`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Given = cmd.Flags().Changed
			if export {
				return install.Export(cmd.OutOrStdout(), options)
			}
			if err := options.Validate(); err != nil {
				return err
			}
			cluster, err := (&operateFlags{kube, install.Namespace}).connect()
			if err != nil {
				return err
			}
			report, err := install.Apply(cmd.Context(), cluster, options)
			printInstallReport(cmd, report)
			if err != nil || !wait.wait {
				return err
			}
			return awaitController(cmd, cluster, wait)
		},
	}
	kube.register(cmd)
	registerInstallOptions(cmd, &options)
	cmd.Flags().BoolVar(&export, "export", false, "print the objects as YAML, and contact no cluster")
	wait.register(cmd, "wait until the new controller runs", 5*time.Minute)
	cmd.MarkFlagsMutuallyExclusive("export", "wait")
	return cmd
}

func registerInstallOptions(cmd *cobra.Command, o *install.Options) {
	flags := cmd.Flags()
	flags.StringVar(&o.URL, "url", "", "the Git repository: https://, http:// or ssh://")
	flags.StringVar(&o.Path, "path", "", "this cluster's directory in the repository")
	flags.StringVar(&o.Ref.Branch, "branch", "", "follow this branch (default: the repository's default branch)")
	flags.StringVar(&o.Ref.Tag, "tag", "", "follow this tag")
	flags.StringVar(&o.Ref.SemVer, "semver", "", "follow the highest tag in this range")
	flags.StringVar(&o.Ref.Commit, "commit", "", "stay at this commit, by its full hash")
	flags.StringVar(&o.Secret, "secret", "", "the Secret, in namespace "+install.Namespace+", that holds Git's credentials")
	flags.BoolVar(&o.Probes, "probes", true, "verify rollouts with packets; a NetworkSync that exists keeps its setting unless this is given")
	flags.BoolVar(&o.Handover, "handover", false, "also grant the rights for taking Calico over from the Tigera operator, until that is done")
	flags.BoolVar(&o.CustomCNI, "custom-cni", false, "also make the controller cluster-admin, which it needs for a CNI other than Calico")
	flags.StringVar(&o.Image, "image", "", "the controller's image")
	flags.StringVar(&o.APIServer, "api-server", "", "HOST:PORT of the API server, for a cluster without kube-proxy")
	flags.Int32Var(&o.Replicas, "replicas", 0, "the number of controller pods (default: 2, or 1 where only one node can run them)")
	flags.Int32Var(&o.HealthPort, "health-port", 9440, "the host port for /healthz, on loopback")
	flags.Int32Var(&o.MetricsPort, "metrics-port", 9441, "the host port for metrics; 0 turns them off")
	flags.Int32Var(&o.WebhookPort, "webhook-port", 0, "the host port for push events (default: off)")
	flags.StringSliceVar(&o.Tolerate, "tolerate", nil, "also run on nodes with a taint of this key; may be repeated")
}

func printInstallReport(cmd *cobra.Command, report install.Report) {
	for _, line := range report.Objects {
		fmt.Fprintln(cmd.OutOrStdout(), line)
	}
	for _, note := range report.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", note)
	}
}

func awaitController(cmd *cobra.Command, cluster *operate.Cluster, wait waitFlags) error {
	ctx, cancel := wait.limit(cmd.Context(), errors.New("the controller is not running after "+wait.timeout.String()))
	defer cancel()
	if err := install.Wait(ctx, cluster, dedupPrinter(cmd.OutOrStdout())); err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), "The controller is running. Follow it with `calico-gitops status --watch`.")
	return nil
}
