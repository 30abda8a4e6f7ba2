package handover

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// The operator deletes a pool with this label that its Installation does not list.
const managedBy, operatorName = "app.kubernetes.io/managed-by", "tigera-operator"

// removedKinds own the rest of the operator's install, which Kubernetes deletes after them.
var removedKinds = []string{"Whisker", "Goldmane", "APIServer", "Installation", "TigeraStatus"}

func isOperatorsKind(owner metav1.OwnerReference) bool {
	return strings.HasPrefix(owner.APIVersion, plan.OperatorGroup+"/")
}

// IsOperators reports whether one of the operator's objects owns this one.
func IsOperators(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), isOperatorsKind)
}

// removeInstallation first frees all that stays, or the garbage collector would take that too.
func removeInstallation(ctx context.Context, c client.Client, keep manifest.Set) error {
	for _, o := range keep {
		if o.Own && o.ID.IsPolicy() || o.ID.Is(manifest.APIService) {
			continue
		}
		if err := update(ctx, c, identityOf(o.GVK(), o.ID), release); err != nil {
			return err
		}
	}
	pools := manifest.CalicoGroupVersion(v1alpha1.DatastoreAPIV1).WithKind(manifest.IPPool.Kind)
	if err := forEach(ctx, c, pools, func(pool *unstructured.Unstructured) error { return update(ctx, c, pool, releasePool) }); err != nil {
		return err
	}
	// Each of these would keep the namespace from being deleted.
	if err := removeAPIService(ctx, c); err != nil {
		return err
	}
	for _, name := range []string{"calico-node", "calico-cni-plugin"} {
		if err := update(ctx, c, &corev1.ServiceAccount{ObjectMeta: inOperatorNamespace(name)}, release); err != nil {
			return err
		}
	}
	for _, kind := range removedKinds {
		err := forEach(ctx, c, schema.GroupVersionKind{Group: plan.OperatorGroup, Version: "v1", Kind: kind}, func(u *unstructured.Unstructured) error {
			if err := update(ctx, c, u, release); err != nil {
				return err
			}
			return remove(ctx, c, u)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func identityOf(kind schema.GroupVersionKind, id manifest.ID) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(kind)
	u.SetNamespace(id.Namespace)
	u.SetName(id.Name)
	return u
}

func forEach(ctx context.Context, c client.Client, kind schema.GroupVersionKind, do func(*unstructured.Unstructured) error) error {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := c.List(ctx, list); cluster.IgnoreAbsent(err) != nil {
		return fmt.Errorf("list %s: %w", kind.GroupKind(), err)
	}
	for i := range list.Items {
		if err := do(&list.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

// release takes the operator's owner references and finalizers off an object.
func release[T client.Object](object T) error {
	if IsOperators(object) {
		object.SetOwnerReferences(slices.DeleteFunc(object.GetOwnerReferences(), isOperatorsKind))
	}
	isOperatorsFinalizer := func(name string) bool { return strings.Contains(name, "tigera.io/") }
	if finalizers := object.GetFinalizers(); slices.ContainsFunc(finalizers, isOperatorsFinalizer) {
		object.SetFinalizers(slices.DeleteFunc(finalizers, isOperatorsFinalizer))
	}
	return nil
}

// releasePool also looks where Calico's API keeps a pool's labels.
func releasePool(pool *unstructured.Unstructured) error {
	if pool.GetLabels()[managedBy] == operatorName {
		unstructured.RemoveNestedField(pool.Object, "metadata", "labels", managedBy)
	}
	var kept metav1.ObjectMeta
	if readable := json.Unmarshal([]byte(pool.GetAnnotations()[policy.MetadataAnnotation]), &kept) == nil; readable && kept.Labels[managedBy] == operatorName {
		delete(kept.Labels, managedBy)
		text, _ := json.Marshal(kept) // it was read from JSON
		return unstructured.SetNestedField(pool.Object, string(text), "metadata", "annotations", policy.MetadataAnnotation)
	}
	return nil
}

func removeAPIService(ctx context.Context, c client.Client) error {
	service := identityOf(manifest.APIService.WithVersion("v1"), manifest.ID{Name: "v3." + manifest.NativeGroup})
	if err := c.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil || !IsOperators(service) {
		return cluster.IgnoreAbsent(err)
	}
	return remove(ctx, c, service)
}

func remove(ctx context.Context, c client.Client, u *unstructured.Unstructured) error {
	if err := c.Delete(ctx, u, client.PropagationPolicy(metav1.DeletePropagationBackground)); cluster.IgnoreAbsent(err) != nil {
		return fmt.Errorf("delete %s: %w", manifest.IDOf(u), err)
	}
	return nil
}
