package main

import (
	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/scaffold"
	"github.com/calico-gitops/calico-gitops/internal/cli/vendorcrds"
)

func newInitCommand() *cobra.Command {
	repository := scaffold.Repository{Dir: "."}
	var files scaffoldFlags
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a repository, or add a cluster or CI to one",
		Long: `Writes overlays/CLUSTER/networkconfig.yaml, a JSON Schema for editors, a directory
for approvals and Calico's CRDs into DIR (default: the working directory).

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
	cmd.Flags().StringVar(&repository.Version, "version", "", "its Calico release (default: that of its profile, or of most clusters, or the newest that is tested)")
	cmd.Flags().StringArrayVar(&repository.Extends, "extends", nil, "a profile that it extends; may be repeated")
	cmd.Flags().StringVar(&repository.CI, "ci", "", "also write jobs that validate and comment the plan: github or gitlab")
	cmd.Flags().StringVar(&repository.Build.Image, "ci-image", "", "the image of calico-gitops that those jobs run, as NAME@sha256:DIGEST")
	cmd.Flags().StringVar(&repository.Build.Archive, "ci-archive", "", "in its place, the URL of an archive for Linux from make dist")
	cmd.Flags().StringVar(&repository.Build.SHA256, "ci-sha256", "", "that archive's checksum")
	cmd.MarkFlagsMutuallyExclusive("ci-image", "ci-archive")
	cmd.MarkFlagsRequiredTogether("ci-archive", "ci-sha256")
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
