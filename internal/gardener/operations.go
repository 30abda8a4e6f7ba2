package gardener

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/calico-gitops/calico-gitops/internal/gardener/api"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// The names in Gardener's contract.
const (
	finalizer               = "extensions.gardener.cloud/network"
	operationAnnotation     = "gardener.cloud/operation"
	forceDeletionAnnotation = "confirmation.gardener.cloud/force-deletion"
	configurationProblem    = "ERR_CONFIGURATION_PROBLEM"
)

// waiting says what the resource manager has yet to do. The operation stays Processing.
type waiting string

func (w waiting) Error() string { return string(w) }

const waitInterval = time.Second

// operations carries out what gardenlet asks of a Network.
type operations struct {
	Options
	seed client.Client
}

// dueOperation returns "" if there is nothing to do. An operation that has not succeeded keeps its type.
func dueOperation(network *api.Network) api.OperationType {
	asked, last := network.Annotations[operationAnnotation], network.Status.LastOperation
	isUnfinished := last.State != api.Succeeded
	switch {
	case asked == "migrate", last.Type == api.Migrate && isUnfinished:
		return api.Migrate
	case last.Type == api.Migrate && asked != "restore":
		return ""
	case network.DeletionTimestamp != nil && controllerutil.ContainsFinalizer(network, finalizer):
		return api.Delete
	case network.DeletionTimestamp != nil, asked == "wait-for-state":
		return ""
	case asked == "restore":
		return api.Restore
	case isUnfinished:
		return cmp.Or(last.Type, api.Create)
	case asked == "reconcile":
		return api.Reconcile
	}
	return ""
}

// Reconcile implements reconcile.Reconciler.
func (o operations) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	network, cluster := &api.Network{}, &api.Cluster{}
	if err := o.seed.Get(ctx, request.NamespacedName, network); err != nil || !o.serves(network) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := o.seed.Get(ctx, client.ObjectKey{Name: network.Namespace}, cluster); err != nil {
		return reconcile.Result{}, err
	}
	s := shoot{Options: o.Options, seed: o.seed, network: network, Shoot: cluster.Spec.Shoot}
	var err error
	switch due := dueOperation(network); {
	case s.Status.LastOperation.State == api.Failed:
	case due != "":
		err = s.run(ctx, due)
	case s.DeletionTimestamp != nil && isServed(network):
		// This suspends the controller, which would put back what Gardener cleans up.
		_, err = s.deploy(ctx)
	}
	if _, isWaiting := errors.AsType[waiting](err); isWaiting {
		return reconcile.Result{RequeueAfter: waitInterval}, nil
	}
	return reconcile.Result{}, err
}

// isServed reports whether the shoot's network is ours, and is to stay so.
func isServed(network *api.Network) bool {
	return controllerutil.ContainsFinalizer(network, finalizer) && network.DeletionTimestamp == nil && network.Status.LastOperation.Type != api.Migrate
}

// shoot is one pass over one Network.
type shoot struct {
	api.Shoot
	Options Options
	seed    client.Client
	network *api.Network
}

func (s shoot) run(ctx context.Context, operation api.OperationType) error {
	if err := s.begin(ctx, operation); err != nil {
		return err
	}
	var families []string
	var err error
	switch operation {
	case api.Migrate:
		err = s.withdraw(ctx, keepObjects)
	case api.Delete:
		err = s.delete(ctx)
	default:
		families, err = s.deploy(ctx)
	}
	if err := errors.Join(err, s.report(ctx, operation, families, err)); err != nil {
		return err
	}
	return s.finish(ctx, operation)
}

// begin reports Processing before it takes the request, so that a crash between the two loses nothing.
func (s shoot) begin(ctx context.Context, operation api.OperationType) error {
	if last := s.network.Status.LastOperation; last.Type != operation || last.State == api.Succeeded {
		if err := s.patchStatus(ctx, func(status *api.NetworkStatus) {
			status.LastOperation = api.Operation{Type: operation, State: api.Processing, Progress: 1, Description: "Working on it", LastUpdateTime: metav1.Now()}
		}); err != nil {
			return err
		}
	}
	if operation == api.Migrate || operation == api.Delete {
		return nil
	}
	return s.patch(ctx, func() {
		controllerutil.AddFinalizer(s.network, finalizer)
		s.takeRequest("reconcile")
	})
}

func (s shoot) takeRequest(request string) {
	if s.network.Annotations[operationAnnotation] == request {
		delete(s.network.Annotations, operationAnnotation)
	}
}

func (s shoot) delete(ctx context.Context) error {
	if isForced, _ := strconv.ParseBool(s.Annotations[forceDeletionAnnotation]); isForced {
		return s.withdraw(ctx, keepObjects)
	}
	return s.withdraw(ctx, deleteObjects)
}

func (s shoot) report(ctx context.Context, operation api.OperationType, families []string, outcome error) error {
	// A status patch brings in the newest spec, which this pass has not served.
	generation, now := s.network.Generation, metav1.Now()
	return s.patchStatus(ctx, func(status *api.NetworkStatus) {
		if wait, isWaiting := errors.AsType[waiting](outcome); isWaiting {
			status.LastOperation.Description = string(wait)
			return
		}
		status.ObservedGeneration = generation
		if outcome != nil {
			description := diag.Truncate(diag.OneLine(outcome.Error()), maxMessage)
			status.LastOperation = api.Operation{Type: operation, State: api.Errored, Progress: 50, Description: description, LastUpdateTime: now}
			status.LastError = &api.Error{Description: description, LastUpdateTime: now}
			if _, isUsers := errors.AsType[diag.List](outcome); isUsers {
				status.LastError.Codes = []string{configurationProblem}
			}
			return
		}
		status.LastError = nil
		status.LastOperation = api.Operation{Type: operation, State: api.Succeeded, Progress: 100, Description: "Done", LastUpdateTime: now}
		if len(families) == 0 {
			return
		}
		status.LastOperation.Description = "The settings are stored; the condition " + healthCondition + " follows their rollout"
		status.ProviderStatus = &metav1.TypeMeta{APIVersion: "calico.networking.extensions.gardener.cloud/v1alpha1", Kind: "NetworkStatus"}
		// A later change of families is reported only once it has rolled out.
		if len(status.IPFamilies) == 0 {
			status.IPFamilies = families
		}
	})
}

func (s shoot) finish(ctx context.Context, operation api.OperationType) error {
	return client.IgnoreNotFound(s.patch(ctx, func() {
		switch operation {
		case api.Migrate:
			s.network.Finalizers = nil
			s.takeRequest("migrate")
		case api.Restore:
			s.takeRequest("restore")
		case api.Delete:
			controllerutil.RemoveFinalizer(s.network, finalizer)
		default:
		}
	}))
}

// patch changes the Network's metadata, unless gardenlet has written to it meanwhile.
func (s shoot) patch(ctx context.Context, change func()) error {
	before := s.network.DeepCopy()
	if change(); equality.Semantic.DeepEqual(before, s.network) {
		return nil
	}
	return s.seed.Patch(ctx, s.network, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (s shoot) patchStatus(ctx context.Context, change func(*api.NetworkStatus)) error {
	before := s.network.DeepCopy()
	change(&s.network.Status)
	return s.seed.Status().Patch(ctx, s.network, client.MergeFrom(before))
}
