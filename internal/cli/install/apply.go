package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var deploymentKey = client.ObjectKey{Namespace: Namespace, Name: "calico-gitops"}

// Report says what Apply did, as far as it came.
type Report struct {
	// Objects has a line for each, such as "Namespace/calico-gitops created".
	Objects []string
	// Notes say what is left for the user to do.
	Notes []string
}

type installer struct {
	cluster *operate.Cluster
	Report
}

// Apply installs or upgrades the controller, and then points it at Git.
func Apply(ctx context.Context, cluster *operate.Cluster, o Options) (Report, error) {
	i := &installer{cluster: cluster}
	err := i.installController(ctx, o)
	if err == nil {
		err = i.configureSource(ctx, o)
	}
	return i.Report, err
}

func (i *installer) installController(ctx context.Context, o Options) error {
	m, err := loadManifests(o)
	if err != nil {
		return err
	}
	var live appsv1.Deployment
	if err := i.cluster.Get(ctx, deploymentKey, &live); err == nil {
		o = o.inherit(&live)
	} else if !apierrors.IsNotFound(err) {
		return fmt.Errorf("look for an earlier install: %w", err)
	}
	// A new port may clash with an inherited one.
	if err := o.Validate(); err != nil {
		return err
	}
	placeholder := controllerOf(m.deployment).Image
	o.customize(m.deployment)
	if controllerOf(m.deployment).Image == placeholder {
		i.note("the image is %s, which runs only where you have loaded it; build and push one, and run install again with --image", placeholder)
	}
	if o.Replicas == 0 {
		if err := i.fitToNodes(ctx, m.deployment); err != nil {
			return err
		}
	}
	objects, err := m.with(m.deployment)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := i.apply(ctx, object); err != nil {
			return fmt.Errorf("apply %s: %w", describe(object.GetKind(), object), err)
		}
	}
	return nil
}

// fitToNodes asks for no replica that would stay Pending, since `kubectl rollout status` waits for it.
func (i *installer) fitToNodes(ctx context.Context, deployment *appsv1.Deployment) error {
	var nodes corev1.NodeList
	if err := i.cluster.List(ctx, &nodes); err != nil {
		return fmt.Errorf("count the nodes: %w", err)
	}
	usable := 0
	for n := range nodes.Items {
		if fits(&deployment.Spec.Template.Spec, &nodes.Items[n]) {
			usable++
		}
	}
	switch {
	case usable == 1:
		deployment.Spec.Replicas = new(int32(1))
		i.note("only one node can run the controller, so it has no standby; run install again when there are more")
	case usable == 0 && len(nodes.Items) > 0:
		i.note("no node can run the controller; name the nodes' taints with --tolerate")
	}
	return nil
}

func (i *installer) apply(ctx context.Context, object *unstructured.Unstructured) error {
	before := &unstructured.Unstructured{}
	before.SetGroupVersionKind(object.GroupVersionKind())
	if err := i.cluster.Get(ctx, client.ObjectKeyFromObject(object), before); client.IgnoreNotFound(err) != nil {
		return err
	}
	if before.GetKind() == "Deployment" && before.GetUID() != "" {
		if err := dropStale(ctx, i.cluster, before, object); err != nil {
			return err
		}
	}
	if err := i.cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.ForceOwnership); err != nil {
		return err
	}
	i.record(describe(object.GetKind(), object), before.GetUID() != "", !reflect.DeepEqual(declared(before), declared(object)))
	return nil
}

// configureSource changes only what the flags name, and leaves the rest of a NetworkSync to its owner.
func (i *installer) configureSource(ctx context.Context, o Options) error {
	if err := i.awaitCRD(ctx); err != nil {
		return err
	}
	if o.URL == "" {
		_, err := i.cluster.Find(ctx)
		if errors.Is(err, operate.ErrNotFound) {
			i.note("the controller has nothing to follow; run install again with --url and --path")
			return nil
		}
		if err != nil || !o.Given("probes") {
			return err
		}
	}
	if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return i.writeNetworkSync(ctx, o) }); err != nil {
		return fmt.Errorf("write the NetworkSync: %w", err)
	}
	secretKey := client.ObjectKey{Namespace: Namespace, Name: o.Secret}
	if o.Secret != "" && apierrors.IsNotFound(i.cluster.Get(ctx, secretKey, &corev1.Secret{})) {
		i.note("the Secret %s does not exist; the sync starts once you create it in namespace %s", o.Secret, Namespace)
	}
	return nil
}

func (i *installer) writeNetworkSync(ctx context.Context, o Options) error {
	sync, err := i.cluster.Find(ctx)
	before := &v1alpha1.NetworkSync{}
	if errors.Is(err, operate.ErrNotFound) {
		sync = o.newNetworkSync()
		err = i.cluster.Create(ctx, sync)
	} else if err == nil {
		before = sync.DeepCopy()
		if o.URL != "" {
			o.setSource(&sync.Spec.Source)
		}
		if o.Given("probes") {
			o.setProbes(&sync.Spec)
		}
		err = i.cluster.Patch(ctx, sync, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	if err == nil {
		i.record(describe("NetworkSync", sync), before.UID != "", before.Generation != sync.Generation)
	}
	return err
}

func (i *installer) awaitCRD(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		err := i.cluster.List(ctx, &v1alpha1.NetworkSyncList{}, client.InNamespace(Namespace))
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return fmt.Errorf("wait for the API server to serve NetworkSync: %w", err)
	}
	return nil
}

func (i *installer) record(name string, existed, changed bool) {
	action := "unchanged"
	if !existed {
		action = "created"
	} else if changed {
		action = "configured"
	}
	i.Objects = append(i.Objects, name+" "+action)
}

// declared is an object without what the API server keeps about it.
func declared(object *unstructured.Unstructured) map[string]any {
	content := maps.Clone(object.Object)
	content["metadata"] = object.GetLabels()
	delete(content, "status")
	return content
}

func (i *installer) note(format string, args ...any) {
	i.Notes = append(i.Notes, fmt.Sprintf(format, args...))
}

func describe(kind string, object client.Object) string {
	return manifest.ID{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}.String()
}
