package preflight

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// query is one paged list.
type query struct {
	kind cluster.Kind
	// namespace and name narrow it, if they are set.
	namespace, name string
	onlyMetadata    bool
}

func kindOf(api schema.GroupVersion, name, plural string) cluster.Kind {
	return cluster.Kind{GroupVersionResource: api.WithResource(plural), Name: name}
}

var (
	calicoAPI  = schema.GroupVersion{Group: manifest.CalicoGroup, Version: "v1"}
	daemonSets = kindOf(appsv1.SchemeGroupVersion, "DaemonSet", "daemonsets")
	configMaps = kindOf(corev1.SchemeGroupVersion, "ConfigMap", "configmaps")

	// calicoQueries find the version, the pools and Felix's settings.
	calicoQueries = []query{
		{kind: kindOf(calicoAPI, "FelixConfiguration", "felixconfigurations"), name: "default"},
		{kind: kindOf(calicoAPI, "IPPool", "ippools")},
		{kind: daemonSets, namespace: metav1.NamespaceSystem, name: "calico-node"},
		{kind: daemonSets, namespace: metav1.NamespaceSystem, name: "canal"},
	}
	workloadQueries = []query{
		{kind: kindOf(corev1.SchemeGroupVersion, "Namespace", "namespaces")},
		{kind: kindOf(corev1.SchemeGroupVersion, "ServiceAccount", "serviceaccounts")},
		{kind: kindOf(corev1.SchemeGroupVersion, "Pod", "pods")},
		{kind: kindOf(corev1.SchemeGroupVersion, "Service", "services")},
		{kind: kindOf(corev1.SchemeGroupVersion, "Node", "nodes")},
		{kind: kindOf(discoveryv1.SchemeGroupVersion, "EndpointSlice", "endpointslices")},
		// These lead from a pod to its topmost owner.
		{kind: kindOf(appsv1.SchemeGroupVersion, "ReplicaSet", "replicasets"), onlyMetadata: true},
		{kind: kindOf(batchv1.SchemeGroupVersion, "Job", "jobs"), onlyMetadata: true},
	}
)

// ReadTraffic lists all that decides a verdict. policies holds what ReadPolicies returns, and the objects that
// give Calico's version and pools. workloads holds what policies select. It only reads.
func ReadTraffic(ctx context.Context, config *rest.Config) (policies, workloads manifest.Set, err error) {
	l, err := newLister(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	if policies, err = l.listAll(ctx, slices.Concat(l.policyQueries(), calicoQueries)); err != nil {
		return nil, nil, err
	}
	settings, err := l.listAll(ctx, agentConfigQueries(policies))
	if err != nil {
		return nil, nil, err
	}
	if workloads, err = l.listAll(ctx, workloadQueries); err != nil {
		return nil, nil, err
	}
	return policies.With(settings...), workloads, nil
}

// ReadPolicies lists every policy, tier, set and host endpoint as it is stored, with the labels that Calico sees.
func ReadPolicies(ctx context.Context, config *rest.Config) (manifest.Set, error) {
	l, err := newLister(ctx, config)
	if err != nil {
		return nil, err
	}
	return l.listAll(ctx, l.policyQueries())
}

func (l lister) policyQueries() []query {
	var queries []query
	for _, kind := range cluster.PolicyKinds(l.api) {
		queries = append(queries, query{kind: kind})
	}
	return queries
}

// agentConfigQueries ask for the ConfigMaps that the node agent reads.
func agentConfigQueries(objects manifest.Set) []query {
	agent, found := objects.NodeAgent()
	var daemonSet appsv1.DaemonSet
	if !found || agent.Decode(&daemonSet) != nil {
		return nil
	}
	var queries []query
	for _, ref := range manifest.ConfigRefs(&daemonSet.Spec.Template.Spec) {
		if q := (query{kind: configMaps, namespace: agent.ID.Namespace, name: ref.Name}); !slices.Contains(queries, q) {
			queries = append(queries, q)
		}
	}
	return queries
}

type lister struct {
	dynamic  dynamic.Interface
	metadata metadata.Interface
	api      v1alpha1.DatastoreAPI
}

func newLister(ctx context.Context, config *rest.Config) (l lister, err error) {
	if l.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return l, err
	}
	if l.metadata, err = metadata.NewForConfig(config); err != nil {
		return l, err
	}
	l.api, err = cluster.DetectAPI(ctx, l.dynamic)
	return l, err
}

// listAll reports the first query that fails, in their order.
func (l lister) listAll(ctx context.Context, queries []query) (manifest.Set, error) {
	found, errs := make([][]manifest.Object, len(queries)), make([]error, len(queries))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, q := range queries {
		q.kind = q.kind.In(l.api)
		group.Go(func() error {
			found[i], errs[i] = l.list(ctx, q)
			return nil
		})
	}
	_ = group.Wait()
	for i, err := range errs {
		switch resource := queries[i].kind.In(l.api).GroupResource(); {
		case err == nil, apierrors.IsNotFound(err):
			// A kind without its CRD has no objects.
		case apierrors.IsForbidden(err):
			return nil, fmt.Errorf("%w; use an account that may list %s, or the answer would be incomplete", err, resource)
		default:
			return nil, fmt.Errorf("list %s: %w", resource, err)
		}
	}
	return manifest.NewSet(slices.Concat(found...)...), nil
}

func (l lister) list(ctx context.Context, q query) ([]manifest.Object, error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if q.onlyMetadata {
			return l.metadata.Resource(q.kind.GroupVersionResource).Namespace(q.namespace).List(ctx, options)
		}
		return l.dynamic.Resource(q.kind.GroupVersionResource).Namespace(q.namespace).List(ctx, options)
	})
	var options metav1.ListOptions
	if q.name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, q.name).String()
	}
	var objects []manifest.Object
	err := pages.EachListItem(ctx, options, func(item runtime.Object) error {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(item)
		if err != nil {
			return err
		}
		u := &unstructured.Unstructured{Object: content}
		u.SetGroupVersionKind(q.kind.GVK())
		object, err := asCalicoSees(u)
		objects = append(objects, object)
		return err
	})
	return objects, err
}

// asCalicoSees returns a live object without its managedFields, and with the labels that Calico's API has moved away.
func asCalicoSees(u *unstructured.Unstructured) (manifest.Object, error) {
	u.SetManagedFields(nil)
	if id := manifest.StoredID(u); id.Group == manifest.CalicoGroup && id.IsPolicy() {
		u.SetLabels(stored.Labels(u))
	}
	return manifest.FromStored(u)
}
