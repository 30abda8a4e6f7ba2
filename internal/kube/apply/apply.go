// Package apply checks, writes and deletes single objects, server-side. It never
// deletes an object to get round an immutable field.
package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/ssa"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// FieldManager is the name under which we own fields.
const FieldManager = "calico-gitops"

var errMoved = errors.New("keeps changing while it is read")

// Applier talks to one cluster. It is safe for concurrent use.
type Applier struct {
	// Client must not be cached.
	Client    client.Client
	Discovery *discovery.DiscoveryClient
}

// Checked is what a dry run found.
type Checked struct {
	Object manifest.Object
	// Live is nil if the object does not exist.
	Live *unstructured.Unstructured
	// Fields lists what a write would change in Live, and Manager who set it.
	Fields  []v1alpha1.DriftField
	Manager string

	// merged is the dry run's answer, or nil if it needs transfer to go first.
	merged *unstructured.Unstructured
	// transfer is a JSON patch that moves fields between managers.
	transfer []byte
	// foreign marks Calico's own CRD where we render an open one.
	foreign bool
}

// Differs reports whether the cluster lacks something that we declare.
func (c *Checked) Differs() bool { return c.Live == nil || len(c.Fields) > 0 }

// Get reads an object, and returns nil if it does not exist.
func (a *Applier) Get(ctx context.Context, id manifest.ID, version string) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(id.GroupKind().WithVersion(version))
	if err := a.Client.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// Check finds, without writing, what applying an object would change. With
// adopt, the write also takes over the fields of the previous installer.
func (a *Applier) Check(ctx context.Context, object manifest.Object, adopt bool) (*Checked, error) {
	var checked *Checked
	err := retry.OnError(retry.DefaultRetry, func(err error) bool { return errors.Is(err, errMoved) }, func() (err error) {
		checked, err = a.check(ctx, object, adopt)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object.ID, err)
	}
	return checked, nil
}

func (a *Applier) check(ctx context.Context, object manifest.Object, adopt bool) (*Checked, error) {
	live, err := a.Get(ctx, object.ID, object.Version)
	if err != nil {
		return nil, err
	}
	c := &Checked{Object: object, Live: live}
	if live != nil && object.ID.Is(manifest.CRD) {
		if c.foreign, err = keepsSchema(object, live); c.foreign || err != nil {
			return c, err
		}
	}
	c.merged, err = a.dryRun(ctx, object)
	switch {
	case live == nil:
		return c, err
	case apierrors.IsInvalid(err) && object.ID.IsWorkload() && hasInstaller(live):
		return a.checkReplacing(ctx, object, live)
	case err != nil:
		return nil, err
	}
	if err := a.confirm(ctx, c); err != nil {
		return nil, err
	}
	return c, c.compare(claimFor(object.ID, adopt))
}

// dryRun returns the object as an apply would leave it.
func (a *Applier) dryRun(ctx context.Context, object manifest.Object) (*unstructured.Unstructured, error) {
	merged := object.Unstructured()
	return merged, a.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(merged), client.DryRunAll, client.ForceOwnership, client.FieldOwner(FieldManager))
}

// confirm returns errMoved if someone wrote between the read and the dry run, so that their
// change cannot pass for ours. A new status is no such change, and in a rollout it comes all the time.
func (a *Applier) confirm(ctx context.Context, c *Checked) error {
	stamp := cluster.StampOf(c.Live)
	if c.merged.GetResourceVersion() == c.Live.GetResourceVersion() || cluster.StampOf(c.merged) == stamp {
		return nil
	}
	again, err := a.Get(ctx, c.Object.ID, c.Object.Version)
	if err != nil {
		return err
	}
	if again == nil || cluster.StampOf(again) != stamp {
		return errMoved
	}
	c.Live = again
	return nil
}

// checkReplacing handles a merge that is invalid only because of an installer's
// leftovers, such as its value beside our valueFrom: it tries the object without them.
func (a *Applier) checkReplacing(ctx context.Context, object manifest.Object, live *unstructured.Unstructured) (*Checked, error) {
	c := &Checked{Object: object, Live: live}
	// A patch, since we have no right to update.
	patch, err := json.Marshal([]patchOperation{{Op: "replace", Path: "/spec", Value: c.Object.Unstructured().Object["spec"]}})
	if err != nil {
		return nil, err
	}
	replaced := c.Live.DeepCopy()
	if err := a.Client.Patch(ctx, replaced, client.RawPatch(types.JSONPatchType, patch), client.DryRunAll); err != nil {
		return nil, err
	}
	owners, err := ownersOf(c.Live)
	if err != nil {
		return nil, err
	}
	owners.handOver(yielded(c.Object))
	_, c.Manager = owners.takeOver(claimSpec, nil, spared(c.Object))
	c.Fields = diff(c.Object, c.Live, replaced)
	c.transfer, err = owners.patch(c.Live)
	return c, err
}

// compare fills in what differs between the live object and the dry run's answer.
func (c *Checked) compare(claim claim) error {
	owners, err := ownersOf(c.Live)
	if err != nil {
		return err
	}
	after, err := ownersOf(c.merged)
	if err != nil {
		return err
	}
	c.Fields, c.Manager = diff(c.Object, c.Live, c.merged), owners.loser(after)

	declared := after.ours()
	handedOver := owners.handOver(yielded(c.Object))
	taken, manager := owners.takeOver(claim, declared, spared(c.Object))
	if added := additions(c.Live, taken.Difference(declared)); len(added) > 0 {
		c.Fields, c.Manager = append(c.Fields, added...), manager
	}
	if handedOver || !taken.Empty() {
		// The dry run is void once fields have moved.
		c.merged = nil
		c.transfer, err = owners.patch(c.Live)
	}
	return err
}

// Write applies a checked object, and returns it as stored.
func (a *Applier) Write(ctx context.Context, c *Checked) (*unstructured.Unstructured, error) {
	if c.foreign {
		return c.Live, nil
	}
	session := &session{Client: a.Client, live: c.Live, merged: c.merged}
	if c.transfer != nil {
		session.live = c.Live.DeepCopy()
		if err := a.Client.Patch(ctx, session.live, client.RawPatch(types.JSONPatchType, c.transfer)); err != nil {
			return nil, fmt.Errorf("%s: move field ownership: %w", c.Object.ID, err)
		}
	}
	manager := ssa.NewResourceManager(session, nil, ssa.Owner{Field: FieldManager})
	if _, err := manager.Apply(ctx, c.Object.Unstructured(), ssa.DefaultApplyOptions()); err != nil {
		return nil, err
	}
	return session.live, nil
}
