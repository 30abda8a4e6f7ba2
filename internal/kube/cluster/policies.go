package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Stamped is an object as a watch shows it.
type Stamped struct {
	ID      manifest.ID
	Version string
	Stamp   Stamp
}

// Policies lists, in apply order, the objects of PolicyKinds that keep accepts. Beside
// an error it returns those of the other kinds. It leaves out the probes' own, and the kinds that Denied names.
func (v *View) Policies(ctx context.Context, keep func(manifest.ID) bool) ([]Stamped, error) {
	return v.policies(ctx, PolicyKinds(v.api), keep)
}

func (v *View) policies(ctx context.Context, kinds []Kind, keep func(manifest.ID) bool) ([]Stamped, error) {
	tables, err := v.openPolicies(ctx, kinds)
	if err != nil {
		return nil, err
	}
	var found []Stamped
	var failure error
	for _, kind := range kinds {
		table, ok := tables[kind]
		if !ok {
			continue
		}
		switch err := IgnoreAbsent(v.fill(ctx, kind.GroupResource().String(), table)); {
		case errors.Is(err, ErrFilling):
			return nil, err
		case apierrors.IsForbidden(err) && kind.needsNewRights():
			// Left open, the watch would retry for ever.
			v.denied[kind] = true
		case err != nil && failure == nil:
			failure = err
		}
		for name, stamp := range table.All {
			if id := kind.ID(name.Namespace, name.Name); keep(id) && !stored.IsForProbes(id) {
				found = append(found, Stamped{ID: id, Version: kind.Version, Stamp: stamp})
			}
		}
	}
	slices.SortFunc(found, func(a, b Stamped) int { return manifest.Compare(a.ID, b.ID) })
	return found, failure
}

// UnmanagedPolicies lists, as Policies does, the policies, tiers and sets that are neither owned nor Calico's own.
func (v *View) UnmanagedPolicies(ctx context.Context, owns func(manifest.ID) bool) ([]Stamped, error) {
	return v.policies(ctx, reportedKinds(v.api), func(id manifest.ID) bool { return !owns(id) && !stored.IsBuiltInTier(id) })
}

// openPolicies starts the watches on those of the kinds that the cluster has, so that they fill side by side.
func (v *View) openPolicies(ctx context.Context, kinds []Kind) (map[Kind]*watch.Table[Stamp], error) {
	tables := map[Kind]*watch.Table[Stamp]{}
	for _, kind := range kinds {
		installed, err := v.HasCRD(ctx, kind.GroupResource().String())
		if err != nil {
			return nil, err
		}
		if (installed || kind == kubernetesPolicies) && !v.denied[kind] {
			tables[kind] = v.watchStamps(kind.GroupVersionResource, metav1.NamespaceAll)
		}
	}
	return tables, nil
}

// Denied warns of the kinds that Policies has had to leave out since the last Refresh.
func (v *View) Denied() diag.List {
	var warnings diag.List
	for _, kind := range policyKinds {
		if v.denied[kind] {
			warnings = append(warnings, diag.Problem{
				Message: fmt.Sprintf("listing %s is forbidden, so plans and status leave out any that exist", kind.GroupResource()),
				Fix:     "grant that right, which this release's manifests give the controller",
			})
		}
	}
	return warnings
}
