package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
)

// contextsAtOnce is far above the cores, since the time goes into waiting for the network.
const contextsAtOnce = 64

func showAllContexts(cmd *cobra.Command, flags operateFlags, view *viewFlags, timeout time.Duration) error {
	if err := checkTimeout(timeout); err != nil {
		return err
	}
	loader := flags.loader()
	kubeconfig, err := loader.RawConfig()
	if err != nil || len(kubeconfig.Contexts) == 0 {
		return flags.explainKubeconfigError(loader, err)
	}
	names := slices.Sorted(maps.Keys(kubeconfig.Contexts))
	return view.show(cmd, func(ctx context.Context) ([]fleet.Row, error) {
		rows := make([]fleet.Row, len(names))
		var group errgroup.Group
		group.SetLimit(contextsAtOnce)
		for i, name := range names {
			group.Go(func() error {
				var err error
				if rows[i], err = readContextWithin(ctx, timeout, kubeconfig, name, flags.namespace); err != nil {
					rows[i] = fleet.Row{Name: name, State: fleet.Unknown, Why: withClusterAdvice(cmd, err).Error()}
				}
				return ctx.Err()
			})
		}
		return rows, group.Wait()
	})
}

// readContextWithin does not wait for discovery or a credential plugin, which take no context.
func readContextWithin(ctx context.Context, timeout time.Duration, kubeconfig clientcmdapi.Config, name, namespace string) (fleet.Row, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var row fleet.Row
	done := make(chan error, 1)
	go func() {
		var err error
		row, err = readContext(ctx, kubeconfig, name, namespace)
		done <- err
	}()
	select {
	case err := <-done:
		return row, err
	case <-ctx.Done():
		return fleet.Row{}, fmt.Errorf("it has not answered within %s", timeout)
	}
}

func readContext(ctx context.Context, kubeconfig clientcmdapi.Config, name, namespace string) (fleet.Row, error) {
	config, err := clientcmd.NewNonInteractiveClientConfig(kubeconfig, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return fleet.Row{}, err
	}
	cluster, err := operate.Connect(config, namespace)
	if err != nil {
		return fleet.Row{}, err
	}
	sync, err := cluster.Find(ctx)
	if err != nil {
		return fleet.Row{}, err
	}
	row := fleet.RowOf(name, operate.ReportOf(sync, time.Now()))
	if warning := cluster.LeaderWarning(ctx); warning != "" {
		row.State, row.Why = fleet.Silent, warning
	}
	return row, nil
}
