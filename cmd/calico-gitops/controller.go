package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/calico-gitops/calico-gitops/controllers"
	"github.com/calico-gitops/calico-gitops/internal/cli/install"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/lease"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/lib/version"
	"github.com/calico-gitops/calico-gitops/internal/report/metrics/access"
)

// off turns a listener off.
const off = "0"

const leaseName = "calico-gitops"

type controllerFlags struct {
	kube           kubeFlags
	options        controllers.Options
	leaderElect    bool
	metricsAddress string
	metricsSecure  bool
	probeAddress   string
	webhookAddress string
	maxRepository  resource.QuantityValue
	logLevel       string
}

func newControllerCommand() *cobra.Command {
	f := controllerFlags{maxRepository: resource.QuantityValue{Quantity: *resource.NewQuantity(source.DefaultMaxBytes, resource.BinarySI)}}
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the controller",
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context()) },
	}
	f.kube.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.options.Namespace, "namespace", "n", install.Namespace, "namespace of the NetworkSync, its Secrets and the stored state")
	flags.BoolVar(&f.leaderElect, "leader-elect", false, "work only while holding the lease, so that several replicas can run")
	flags.StringVar(&f.metricsAddress, "metrics-bind-address", off, "address of /metrics; 0 turns it off")
	flags.BoolVar(&f.metricsSecure, "metrics-secure", true, "serve metrics over HTTPS, to those whom RBAC allows")
	flags.StringVar(&f.probeAddress, "health-probe-bind-address", "127.0.0.1:9440", "address of /healthz and /readyz; 0 turns it off")
	flags.StringVar(&f.webhookAddress, "webhook-bind-address", off, "address that receives push events; 0 turns it off")
	flags.StringVar(&f.options.WorkDir, "work-dir", "", "directory for fetched commits (default: the temporary directory)")
	flags.Var(&f.maxRepository, "max-repository-size", "most that is fetched for one commit, uncompressed")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug, info or error")
	return cmd
}

func (f controllerFlags) run(ctx context.Context) error {
	logger, err := newLogger(f.logLevel)
	if err != nil {
		return err
	}
	if f.options.MaxRepositoryBytes = f.maxRepository.Value(); f.options.MaxRepositoryBytes <= 0 {
		return fmt.Errorf("--max-repository-size: %s is not above zero; give a size such as 512Mi", &f.maxRepository)
	}
	if f.webhookAddress != off {
		f.options.WebhookBindAddress = f.webhookAddress
	}
	config, err := f.kube.config()
	if err != nil {
		return err
	}
	// Writes that name no field manager get the user agent's.
	config.UserAgent = apply.FieldManager + "/" + version.String()
	lock, err := lease.New(config, f.options.Namespace, leaseName)
	if err != nil {
		return fmt.Errorf("start the controller: %w", err)
	}
	if f.leaderElect {
		f.options.Fence = lock.Fence
	}
	mgr, err := f.newManager(config, lock)
	if err != nil {
		return fmt.Errorf("start the controller: %w", err)
	}
	if err := controllers.Setup(log.IntoContext(ctx, logger), mgr, f.options); err != nil {
		return fmt.Errorf("start the controller: %w", err)
	}
	logger.Info("Starting", "version", version.String(), "namespace", f.options.Namespace)
	return mgr.Start(ctx)
}

func (f controllerFlags) newManager(config *rest.Config, lock *lease.Lock) (manager.Manager, error) {
	scheme, err := preflight.Scheme()
	if err != nil {
		return nil, err
	}
	metrics := metricsserver.Options{BindAddress: f.metricsAddress, SecureServing: f.metricsSecure}
	if f.metricsSecure {
		metrics.FilterProvider = access.NewFilter
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme: scheme,
		Cache: cache.Options{
			DefaultNamespaces: map[string]cache.Config{f.options.Namespace: {}},
			DefaultTransform:  store.Transform,
			NewInformer:       watch.NewInformer,
		},
		Metrics:                             metrics,
		HealthProbeBindAddress:              f.probeAddress,
		LeaderElection:                      f.leaderElect,
		LeaderElectionID:                    leaseName,
		LeaderElectionResourceLockInterface: lock,
		LeaseDuration:                       new(lease.Duration),
		RenewDeadline:                       new(lease.RenewDeadline),
		LeaderElectionReleaseOnCancel:       true,
	})
	if err != nil {
		return nil, err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return nil, err
	}
	return mgr, mgr.AddReadyzCheck("ping", healthz.Ping)
}
