package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// custom is a kind that may not be installed, and what is kept of its objects.
type custom[Row any] struct {
	resource schema.GroupVersionResource
	delay    time.Duration
	project  func(*unstructured.Unstructured) Row
}

var (
	calicoAPI = manifest.CalicoGroupVersion(v1alpha1.DatastoreAPIV1)
	policyAPI = schema.GroupVersion{Group: "policy.networking.k8s.io", Version: "v1alpha1"}

	calicoVersions   = custom[string]{calicoAPI.WithResource("clusterinformations"), healthDelay, projectVersion}
	ipPools          = custom[plan.Pool]{calicoAPI.WithResource("ippools"), healthDelay, projectPool}
	ipamBlocks       = custom[block]{calicoAPI.WithResource("ipamblocks"), usageDelay, projectBlock}
	bgpPeers         = custom[manifest.ID]{calicoAPI.WithResource("bgppeers"), healthDelay, manifest.StoredID}
	felixConfigs     = custom[felixConfiguration]{calicoAPI.WithResource("felixconfigurations"), healthDelay, projectFelix}
	adminPolicyNames = []custom[string]{
		{policyAPI.WithResource("adminnetworkpolicies"), healthDelay, (*unstructured.Unstructured).GetName},
		{policyAPI.WithResource("baselineadminnetworkpolicies"), healthDelay, (*unstructured.Unstructured).GetName},
	}
)

func projectVersion(u *unstructured.Unstructured) string {
	version, _, _ := unstructured.NestedString(u.Object, "spec", "calicoVersion")
	return version
}

type felixConfiguration struct {
	name       string
	tunnelsOff []string
}

func projectFelix(u *unstructured.Unstructured) felixConfiguration {
	return felixConfiguration{u.GetName(), slices.DeleteFunc(slices.Sorted(maps.Values(plan.TunnelSwitches)), func(field string) bool {
		on, set, _ := unstructured.NestedBool(u.Object, "spec", field)
		return on || !set
	})}
}

// open returns nil without the kind's CRD, since a watch would fail and retry for ever.
func (c custom[Row]) open(ctx context.Context, v *View) (*watch.Table[Row], error) {
	resource := ResourceIn(v.api, c.resource)
	name := resource.GroupResource().String()
	if installed, err := v.HasCRD(ctx, name); !installed {
		return nil, err
	}
	return watch.Open(v.group, v.dynamic.Resource(resource),
		watch.Query[*unstructured.Unstructured, Row]{Name: name, Project: c.project, Changed: v.after(c.delay)}), nil
}

func (c custom[Row]) rows(ctx context.Context, v *View) ([]Row, error) {
	table, err := c.open(ctx, v)
	if table == nil {
		return nil, err
	}
	found, err := rows(ctx, v, ResourceIn(v.api, c.resource).GroupResource().String(), table)
	return found, IgnoreAbsent(err)
}

// startWatches starts those on Calico's kinds, and does not wait for them. An API
// server puts off the first watch on a new kind by a second, and read in turn
// those seconds would add up. Whoever reads a kind learns of an error.
func (v *View) startWatches(ctx context.Context) {
	_, _ = calicoVersions.open(ctx, v)
	_, _ = ipPools.open(ctx, v)
	_, _ = ipamBlocks.open(ctx, v)
	_, _ = bgpPeers.open(ctx, v)
	_, _ = felixConfigs.open(ctx, v)
	if followsCluster := v.wake != nil; followsCluster {
		_, _ = v.openPolicies(ctx, reportedKinds(v.api))
	}
}
