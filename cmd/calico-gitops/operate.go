package main

import (
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/calico-gitops/calico-gitops/internal/cli/install"
	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
)

// operateFlags picks the NetworkSync that a command acts on.
type operateFlags struct {
	kubeFlags
	namespace string
}

func (f *operateFlags) register(cmd *cobra.Command) {
	f.kubeFlags.register(cmd)
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", install.Namespace, "the controller's namespace")
}

func (f *operateFlags) connect() (*operate.Cluster, error) {
	config, err := f.config()
	if err != nil {
		return nil, err
	}
	config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	return operate.Connect(config, f.namespace)
}
