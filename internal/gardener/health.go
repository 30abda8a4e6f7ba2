package gardener

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/install"
	"github.com/calico-gitops/calico-gitops/internal/gardener/api"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const (
	// healthCondition is the one that gardenlet takes into the Shoot's own.
	healthCondition = "SystemComponentsHealthy"
	progressing     = metav1.ConditionStatus("Progressing")
	shootTimeout    = 5 * time.Second
	maxMessage      = 4000
)

// healthCheck copies the state of each shoot's NetworkSync to its Network.
type healthCheck struct {
	Options
	seed  client.Client
	cache client.Reader
}

// Reconcile implements reconcile.Reconciler.
func (h healthCheck) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	network, cluster, resource := &api.Network{}, &api.Cluster{}, &api.ManagedResource{}
	if err := h.cache.Get(ctx, request.NamespacedName, network); err != nil || !h.serves(network) || !isServed(network) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	next := reconcile.Result{RequeueAfter: h.HealthInterval}
	if network.Status.LastOperation.State == api.Processing {
		return next, nil
	}
	if err := h.cache.Get(ctx, client.ObjectKey{Name: network.Namespace}, cluster); err != nil {
		return next, client.IgnoreNotFound(err)
	}
	before := network.DeepCopy()
	shoot := cluster.Spec.Shoot
	switch err := h.seed.Get(ctx, client.ObjectKey{Namespace: network.Namespace, Name: Name}, resource); {
	case shoot.Spec.Hibernation.Enabled || shoot.Status.IsHibernated:
		setCondition(network, metav1.ConditionUnknown, "Hibernated", "The shoot is hibernated.")
	case err != nil:
		setCondition(network, metav1.ConditionUnknown, "NotDeployed", err.Error())
	default:
		h.check(ctx, network, resource.Annotations[checksumAnnotation])
	}
	if equality.Semantic.DeepEqual(before, network) {
		return next, nil
	}
	// A result for the settings of before must not land after an operation has stored new ones.
	err := h.seed.Status().Patch(ctx, network, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: waitInterval}, nil
	}
	return next, err
}

func (h healthCheck) check(ctx context.Context, network *api.Network, checksum string) {
	sync, err := h.readSync(ctx, network.Namespace)
	if err != nil {
		setCondition(network, metav1.ConditionUnknown, "ShootUnreadable", "The shoot's NetworkSync cannot be read: "+err.Error())
		return
	}
	ready := meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady)
	hasNewestSettings := sync.Annotations[checksumAnnotation] == checksum && sync.Status.ObservedGeneration == sync.Generation
	switch {
	case ready == nil || !hasNewestSettings:
		setCondition(network, progressing, v1alpha1.ReasonProgressing, "The shoot's controller has not yet seen the newest settings.")
	case ready.Status == metav1.ConditionTrue:
		setCondition(network, metav1.ConditionTrue, ready.Reason, ready.Message)
		network.Status.IPFamilies = strings.Split(sync.Annotations[familiesAnnotation], ",")
	case ready.Reason == v1alpha1.ReasonProgressing:
		setCondition(network, progressing, ready.Reason, ready.Message)
	case ready.Reason == v1alpha1.ReasonApprovalRequired && sync.Spec.Source.URL == "" && sync.Status.Plan != nil:
		setCondition(network, metav1.ConditionFalse, ready.Reason, howToApprove(sync.Status.Plan.Held))
	case ready.Reason == v1alpha1.ReasonForbiddenChange && sync.Spec.Source.URL == "":
		setCondition(network, metav1.ConditionFalse, ready.Reason, ready.Message+" (Calico's version is set in the Shoot's annotation "+versionAnnotation+".)")
	default:
		setCondition(network, metav1.ConditionFalse, ready.Reason, ready.Message)
	}
}

// howToApprove puts the IDs first, since a long message is cut.
func howToApprove(held []v1alpha1.HeldChange) string {
	var add, remove, summaries []string
	for _, change := range held {
		if change.Outdated {
			remove = append(remove, change.ID)
		} else {
			add, summaries = append(add, change.ID), append(summaries, change.Summary)
		}
	}
	message := "The change is held. In the Shoot's annotation " + approvalsAnnotation + ","
	if len(add) > 0 {
		message += " add " + strings.Join(add, ",") + " ;"
	}
	if len(remove) > 0 {
		message += " remove " + strings.Join(remove, ",") + " ;"
	}
	return fmt.Sprintf("%s then set %s=reconcile. %s", message, operationAnnotation, strings.Join(summaries, " "))
}

func (h healthCheck) readSync(ctx context.Context, namespace string) (*v1alpha1.NetworkSync, error) {
	var access corev1.Secret
	if err := h.seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: accessSecret}, &access); err != nil {
		return nil, err
	}
	if len(access.Data["token"]) == 0 {
		return nil, errors.New("the resource manager has issued no token yet")
	}
	shoot, err := discovery.NewDiscoveryClientForConfig(&rest.Config{
		Host: strings.ReplaceAll(h.ShootServer, "{namespace}", namespace), Timeout: shootTimeout,
		BearerToken: string(access.Data["token"]), TLSClientConfig: rest.TLSClientConfig{CAData: access.Data["bundle.crt"]},
	})
	if err != nil {
		return nil, err
	}
	data, err := shoot.RESTClient().Get().AbsPath("apis", v1alpha1.GroupVersion.String(), "namespaces", install.Namespace, "networksyncs", syncName).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var sync v1alpha1.NetworkSync
	return &sync, json.Unmarshal(data, &sync)
}

// setCondition moves its times only when it changes. The heartbeat says that it is current.
func setCondition(network *api.Network, status metav1.ConditionStatus, reason, message string) {
	conditions, now := &network.Status.Conditions, metav1.Now()
	i := slices.IndexFunc(*conditions, func(c api.Condition) bool { return c.Type == healthCondition })
	if i < 0 {
		i, *conditions = len(*conditions), append(*conditions, api.Condition{Type: healthCondition})
	}
	condition := &(*conditions)[i]
	message = diag.Truncate(diag.OneLine(message), maxMessage)
	if condition.Status != status {
		condition.LastTransitionTime = now
	}
	if condition.Status != status || condition.Reason != reason || condition.Message != message {
		condition.Status, condition.Reason, condition.Message, condition.LastUpdateTime = status, reason, message, now
	}
}
