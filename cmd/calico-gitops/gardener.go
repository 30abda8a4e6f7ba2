package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/calico-gitops/calico-gitops/internal/gardener"
	"github.com/calico-gitops/calico-gitops/internal/lib/version"
)

type gardenerFlags struct {
	kube                                   kubeFlags
	options                                gardener.Options
	leaderElect, export                    bool
	metricsAddress, probeAddress, logLevel string
}

func newGardenerCommand() *cobra.Command {
	var f gardenerFlags
	cmd := &cobra.Command{
		Use:     "gardener-extension",
		Short:   "Serve Gardener's Network resources in a seed",
		Example: "  calico-gitops gardener-extension --export --image registry.example.com/calico-gitops:v0.1.0",
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch f.options.Image = cmp.Or(f.options.Image, version.Image()); {
			case f.options.Image == "":
				return errors.New("--image: missing; give the image that you have built, which the shoots must be able to pull")
			case f.options.MaxConcurrentReconciles < 1 || f.options.HealthInterval <= 0:
				return errors.New("--max-concurrent-reconciles and --health-interval must be above zero")
			case f.export:
				return gardener.WriteRegistration(cmd.OutOrStdout(), f.options)
			case f.options.Namespace == "":
				return errors.New("--namespace: missing; give the extension's own, in which gardenlet looks for its heartbeat")
			}
			return f.run(cmd.Context())
		},
	}
	f.kube.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.export, "export", false, "print the ControllerRegistration and the ControllerDeployment, and contact no cluster")
	flags.StringVar(&f.options.Image, "image", "", "the image of calico-gitops, for the seed and the shoots")
	flags.StringVar(&f.options.Type, "type", "calico", "the type of the Networks to serve")
	flags.StringVarP(&f.options.Namespace, "namespace", "n", "", "the extension's own namespace")
	flags.IntVar(&f.options.MaxConcurrentReconciles, "max-concurrent-reconciles", 5, "how many Networks are worked on at once")
	flags.DurationVar(&f.options.HealthInterval, "health-interval", 30*time.Second, "the time between two looks at a shoot")
	flags.StringVar(&f.options.ShootServer, "shoot-server", "https://kube-apiserver.{namespace}.svc", "the URL of a shoot's API server")
	flags.BoolVar(&f.leaderElect, "leader-elect", false, "work only while holding the lease, so that several replicas can run")
	flags.StringVar(&f.metricsAddress, "metrics-bind-address", off, "address of /metrics, over plain HTTP; 0 turns it off")
	flags.StringVar(&f.probeAddress, "health-probe-bind-address", off, "address of /healthz; 0 turns it off")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug, info or error")
	return cmd
}

func (f gardenerFlags) run(ctx context.Context) error {
	_, logErr := newLogger(f.logLevel)
	config, configErr := f.kube.config()
	scheme, schemeErr := gardener.Scheme()
	if err := cmp.Or(logErr, configErr, schemeErr); err != nil {
		return err
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme: scheme, Cache: cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics: metricsserver.Options{BindAddress: f.metricsAddress}, HealthProbeBindAddress: f.probeAddress,
		LeaderElection: f.leaderElect, LeaderElectionID: gardener.Name, LeaderElectionNamespace: f.options.Namespace, LeaderElectionReleaseOnCancel: true,
	})
	if err == nil {
		err = cmp.Or(mgr.AddHealthzCheck("ping", healthz.Ping), gardener.Setup(mgr, f.options))
	}
	if err != nil {
		return fmt.Errorf("start the extension: %w", err)
	}
	return mgr.Start(ctx)
}
