package main

import (
	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/scaffold"
	"github.com/calico-gitops/calico-gitops/internal/cli/vendorcrds"
	"github.com/calico-gitops/calico-gitops/internal/lib/version"
)

func newInitCommand() *cobra.Command {
	repository := scaffold.Repository{Dir: ".", Tool: version.String()}
	var files scaffoldFlags
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a repository, or add a cluster or CI to one",
		Long: `Writes overlays/CLUSTER/networkconfig.yaml, a JSON Schema for editors and
Calico's CRDs into DIR (default: the working directory).

It is safe to run again: of the files that exist, it changes only the schema.`,
		Example: "  calico-gitops init --cluster prod-eu --pod-cidr 10.48.0.0/16 --ci github",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				repository.Dir = args[0]
			}
			return files.writer(cmd).Init(cmd.Context(), repository)
		},
	}
	cmd.Flags().StringVar(&repository.Cluster, "cluster", "",
		"name of the cluster to add (default: \""+scaffold.DefaultCluster+"\", if there is no cluster yet)")
	cmd.Flags().StringSliceVar(&repository.PodCIDRs, "pod-cidr", nil,
		"its pod range; one of each IP family for dual stack (default: "+scaffold.DefaultPodCIDR+")")
	cmd.Flags().StringVar(&repository.Version, "version", "", "its Calico release (default: the newest that is supported)")
	cmd.Flags().StringVar(&repository.CI, "ci", "", "also write jobs that validate and comment the plan: github or gitlab")
	files.register(cmd)
	return cmd
}

// scaffoldFlags are shared by the commands that write a new cluster.
type scaffoldFlags struct {
	offline  bool
	crdsFrom string
}

func (f *scaffoldFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.offline, "offline", false, "do not download Calico's CRDs")
	cmd.Flags().StringVar(&f.crdsFrom, "crds-from", "", crdSourceUsage)
	cmd.MarkFlagsMutuallyExclusive("offline", "crds-from")
}

func (f *scaffoldFlags) writer(cmd *cobra.Command) scaffold.Writer {
	return scaffold.Writer{
		CRDs:     vendorcrds.Source{From: f.crdsFrom},
		Offline:  f.offline,
		Out:      cmd.OutOrStdout(),
		Warnings: cmd.ErrOrStderr(),
	}
}
