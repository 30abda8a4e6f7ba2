package gardener

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/gardener/api"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

const (
	// accessSecret is kept filled with a token for the shoot, by its resource manager.
	accessSecret = "shoot-access-" + Name
	noCleanup    = "shoot.gardener.cloud/no-cleanup"
)

func (s shoot) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.network.Namespace, Name: name}
}

// deploy stores what the shoot is to run, and returns its IP families. It needs only the seed.
func (s shoot) deploy(ctx context.Context) ([]string, error) {
	wanted, err := s.wanted(ctx)
	if err != nil {
		return nil, err
	}
	released, err := s.releasePredecessor(ctx)
	if err != nil {
		return nil, err
	}
	// Without that approval the controller writes nothing, and can say what else needs one.
	isHeld := wanted.sync.Spec.Source.URL == "" && !s.approvesAdoption()
	if released || isHeld {
		wanted.sync.Annotations[v1alpha1.ReleasedByGardenerAnnotation] = "true"
	}
	objects, checksum, err := wanted.encode(s.Options.Image)
	if err != nil {
		return nil, err
	}
	access, content := &corev1.Secret{ObjectMeta: s.named(accessSecret)}, &corev1.Secret{ObjectMeta: s.named(Name)}
	resource := &api.ManagedResource{ObjectMeta: s.named(Name)}
	for _, step := range []struct {
		object client.Object
		change func()
	}{
		{access, func() { requestToken(access) }},
		{content, func() { content.Data = map[string][]byte{"objects.yaml": objects} }},
		{resource, func() {
			metav1.SetMetaDataLabel(&resource.ObjectMeta, "origin", Name)
			metav1.SetMetaDataAnnotation(&resource.ObjectMeta, checksumAnnotation, checksum)
			resource.Spec = api.ManagedResourceSpec{SecretRefs: []api.Reference{{Name: Name}}, InjectLabels: labels.Set{noCleanup: "true"}}
		}},
	} {
		if _, err := controllerutil.CreateOrPatch(ctx, s.seed, step.object, func() error { step.change(); return nil }); err != nil {
			return nil, err
		}
		if step.object.GetDeletionTimestamp() != nil {
			return nil, waiting("Waiting for an earlier " + step.object.GetName() + " to go")
		}
	}
	return wanted.families, nil
}

func requestToken(secret *corev1.Secret) {
	const account = "serviceaccount.resources.gardener.cloud/"
	secret.Labels = labels.Merge(secret.Labels, labels.Set{"resources.gardener.cloud/purpose": "token-requestor", "resources.gardener.cloud/class": "shoot"})
	secret.Annotations = labels.Merge(secret.Annotations, labels.Set{
		account + "name": Name, account + "namespace": metav1.NamespaceSystem, account + "inject-ca-bundle": "true",
	})
}

func (s shoot) approvesAdoption() bool { return slices.Contains(s.approvals(), plan.AdoptionID) }

// releasePredecessor has Gardener's own extension let go of Calico, once the Shoot approves the adoption. It reports whether none holds it.
func (s shoot) releasePredecessor(ctx context.Context) (bool, error) {
	theirs := &api.ManagedResource{ObjectMeta: s.named(v1alpha1.GardenerCalicoResource)}
	err := s.seed.Get(ctx, client.ObjectKeyFromObject(theirs), theirs)
	// A hibernated shoot has no resource manager to let go.
	if err != nil || !s.approvesAdoption() || s.Spec.Hibernation.Enabled {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	if err := s.deleteResource(ctx, theirs.Name, keepObjects); err != nil {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	return false, waiting("Waiting for the resource manager to let go of " + theirs.Name)
}

// fate is what becomes of a ManagedResource's objects in the shoot.
type fate bool

const keepObjects, deleteObjects fate = true, false

func (s shoot) deleteResource(ctx context.Context, name string, fate fate) error {
	resource := &api.ManagedResource{ObjectMeta: s.named(name)}
	if fate == keepObjects {
		if err := s.seed.Patch(ctx, resource, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"keepObjects":true}}`))); err != nil {
			return err
		}
	}
	return s.seed.Delete(ctx, resource)
}

// withdraw removes what deploy has made. It waits for the shoot only where objects are to go from it.
func (s shoot) withdraw(ctx context.Context, fate fate) error {
	// A shoot that was never taken over still has Gardener's own.
	theirs, ours := s.deleteResource(ctx, v1alpha1.GardenerCalicoResource, fate), s.deleteResource(ctx, Name, fate)
	if err := errors.Join(client.IgnoreNotFound(theirs), client.IgnoreNotFound(ours)); err != nil {
		return err
	}
	if stillExists := theirs == nil || ours == nil; stillExists && fate == deleteObjects {
		return waiting("Waiting for the resource manager to remove the controller from the shoot")
	}
	return errors.Join(
		client.IgnoreNotFound(s.seed.Delete(ctx, &corev1.Secret{ObjectMeta: s.named(Name)})),
		client.IgnoreNotFound(s.seed.Delete(ctx, &corev1.Secret{ObjectMeta: s.named(accessSecret)})))
}
