package preflight

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// Draining reports whether a pool is on its way out. One that exempts the nodes' range from NAT is disabled for good, and has no pods.
func Draining(pool plan.Pool) bool { return pool.Disabled && !calico.IsNoSNATPoolName(pool.Name) }

// Facts gathers the cluster's facts, with the pods of each pool that is draining,
// or is ours and missing from what is in force or from next, which may be nil.
func Facts(ctx context.Context, view *cluster.View, s state.State, next *manifest.Render) (*plan.Facts, error) {
	if len(s.InForce()) > 0 {
		view.UseAPI(s.InForce().CalicoAPI())
	} else if next != nil {
		view.UseAPI(next.Objects.CalicoAPI())
	}
	facts, err := view.Facts(ctx, func(pool plan.Pool) bool {
		id := manifest.PoolID(pool.Name)
		hasLeft := s.Phase != state.Outdated && !s.InForce().Has(id)
		willLeave := next != nil && !next.Objects.Has(id)
		isPruned := s.Owns(id) && (hasLeft || willLeave)
		return Draining(pool) || isPruned
	})
	if mayHandOver := len(s.InForce()) == 0 || s.Rollout.IsHandover(); mayHandOver && err == nil {
		facts.Operator, err = view.Operator(ctx, s.Rollout.IsHandover())
	}
	return facts, err
}

// LiveCluster is a cluster as its controller would find it for one render.
type LiveCluster struct {
	Input plan.Input
	// Drift is what the controller has not corrected.
	Drift []v1alpha1.DriftRecord
	// Warnings say what could not be read.
	Warnings diag.List

	applier   *apply.Applier
	stored    state.State
	namespace string
}

// Live reads what the controller in namespace would plan with. Without the right to read
// the stored state, it compares with the live objects.
func Live(ctx context.Context, config *rest.Config, namespace string, render *manifest.Render) (*LiveCluster, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	scheme, err := Scheme()
	if err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{HTTPClient: httpClient, Scheme: scheme})
	if err != nil {
		return nil, err
	}
	view, err := cluster.NewView(ctx, config, httpClient, c.RESTMapper(), nil)
	if err != nil {
		return nil, err
	}
	loaded, err := store.New(c, c, namespace).Load(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	stored := loaded.State
	if stored.Rollout.IsHandover() {
		return nil, refuse("a handover from the Tigera operator is under way, and no commit is planned until it ends; see calico-gitops status")
	}
	facts, err := Facts(ctx, view, stored, render)
	if err != nil {
		return nil, err
	}
	sync, err := runningSync(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	policy := sync.Spec.Drift
	drift := slices.DeleteFunc(sync.Status.Drift, func(r v1alpha1.DriftRecord) bool { return r.CorrectedAt != nil })
	applier := &apply.Applier{Client: c}
	inspector := NewInspector(applier, view)
	inspector.ReleasedByGardener = sync.Annotations[v1alpha1.ReleasedByGardenerAnnotation] == "true"
	baseline := inspector.Baseline(ctx, stored, render.Objects, facts, func(id manifest.ID) bool {
		stays := policy.Mode == v1alpha1.DriftReport || rollout.Spec{Exempt: policy.Exempt}.Exempts(id, time.Now())
		return stays && slices.ContainsFunc(drift, func(r v1alpha1.DriftRecord) bool { return r.Object == id.String() })
	})
	return &LiveCluster{
		Input: rollout.PlanInput(stored, render, facts, baseline), Drift: drift, Warnings: view.Denied(),
		applier: applier, stored: stored, namespace: namespace,
	}, baseline.Err
}

// Scheme holds the built-in kinds and NetworkSync.
func Scheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, v1alpha1.AddToScheme)
	return scheme, builder.AddToScheme(scheme)
}

// runningSync returns the NetworkSync that runs the cluster, or an empty one.
func runningSync(ctx context.Context, c client.Reader, namespace string) (v1alpha1.NetworkSync, error) {
	var syncs v1alpha1.NetworkSyncList
	if err := c.List(ctx, &syncs, client.InNamespace(namespace)); err != nil && !meta.IsNoMatchError(err) {
		return v1alpha1.NetworkSync{}, err
	}
	if len(syncs.Items) == 0 {
		return v1alpha1.NetworkSync{}, nil
	}
	return slices.MinFunc(syncs.Items, operate.Precedence), nil
}
