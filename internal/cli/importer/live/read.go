package live

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/operator"
	kubecluster "github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const readTimeout = time.Minute

// query names a resource's group and version outright: discovery fails while an aggregated API is down.
type query struct {
	group, resource, namespace string
	// name narrows the list to one object.
	name string
	// optional marks a fact that the import can do without, if it may not be read.
	optional bool
}

func (q query) resourceIn(api v1alpha1.DatastoreAPI) schema.GroupVersionResource {
	if q.group == manifest.CalicoGroup {
		return crds.Variant{API: api}.Resource(q.resource)
	}
	return schema.GroupVersionResource{Group: q.group, Version: "v1", Resource: q.resource}
}

var queries = []query{
	{group: "apps", resource: "daemonsets", namespace: operatorNamespace, name: "calico-node"},
	{group: "apps", resource: "daemonsets", namespace: namespace},
	{group: "apps", resource: "deployments", namespace: namespace},
	{group: "apps", resource: "deployments", namespace: "calico-apiserver"},
	{resource: "configmaps", namespace: namespace},
	{group: manifest.CRD.Group, resource: "customresourcedefinitions", name: manifest.NativePoolCRD.Name, optional: true},
	{group: "apiregistration.k8s.io", resource: "apiservices", name: apiServiceName},
	{group: "autoscaling.k8s.io", resource: "verticalpodautoscalers", namespace: namespace},
	{group: manifest.CalicoGroup, resource: "ippools"},
	{group: manifest.CalicoGroup, resource: "ipamconfigs"},
	{group: manifest.CalicoGroup, resource: "felixconfigurations"},
	{group: manifest.CalicoGroup, resource: "bgpconfigurations"},
	{group: manifest.CalicoGroup, resource: "bgpfilters", optional: true},
	{group: manifest.CalicoGroup, resource: "bgppeers"},
	{group: manifest.CalicoGroup, resource: "kubecontrollersconfigurations"},
	{group: manifest.CalicoGroup, resource: "clusterinformations"},
	{group: operator.Group, resource: "installations", optional: true},
	{group: operator.Group, resource: "apiservers", optional: true},
	{group: operator.Group, resource: "goldmanes", optional: true},
	{group: operator.Group, resource: "imagesets", optional: true},
	{group: operator.Group, resource: "whiskers", optional: true},
	{group: "networking.k8s.io", resource: "servicecidrs", optional: true},
}

// Read lists the objects that Import looks at. It writes nothing, and reads no Secret.
func Read(ctx context.Context, config *rest.Config) (manifest.Set, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	api, err := kubecluster.DetectAPI(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("%w; check --kubeconfig and --context", err)
	}
	var objects []manifest.Object
	for _, q := range queries {
		var options metav1.ListOptions
		if q.name != "" {
			options.FieldSelector = "metadata.name=" + q.name
		}
		list, err := client.Resource(q.resourceIn(api)).Namespace(q.namespace).List(ctx, options)
		switch {
		case apierrors.IsNotFound(err), q.optional && apierrors.IsForbidden(err):
			continue
		case apierrors.IsForbidden(err):
			return nil, fmt.Errorf("%w; use an account that may list it, or the import would be incomplete", err)
		case err != nil:
			return nil, fmt.Errorf("list %s: %w; check --kubeconfig and --context", q.resource, err)
		}
		for i := range list.Items {
			object, err := manifest.FromStored(&list.Items[i])
			if err != nil {
				return nil, err
			}
			objects = append(objects, object)
		}
	}
	return manifest.NewSet(objects...), nil
}
