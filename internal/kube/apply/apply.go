// Package apply checks, writes and deletes single objects, server-side. It never
// deletes an object to get round an immutable field.
package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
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
	Live *cluster.ObservedVersion
	// Fields lists how the object has drifted, and Manager who changed it.
	Fields  []v1alpha1.DriftField
	Manager string
	// OtherVersion means that nobody has edited those fields: our own field manager wrote them.
	OtherVersion bool
	Admission    Admission
	// Tolerated lists the additions to a policy that Options lets stay, and ToleratedKeys names them as Options does.
	Tolerated     []v1alpha1.DriftField
	ToleratedKeys []string

	// changes means that a write would change the object.
	changes bool
	// transfer is a JSON patch that moves fields between managers.
	transfer []patchOperation
	// replacement is a JSON patch that removes what has been added to a policy.
	replacement []patchOperation
}

// Options says how to check an object.
type Options struct {
	// Adopt has the write take over the fields of the previous installer.
	Adopt bool
	// SeemsNew saves the read of an object that the dry run shows not to exist.
	SeemsNew bool
	// Mutated names the fields that admission is known to have changed.
	Mutated []string
	// Tolerated says which additions to a policy stay.
	Tolerated rollout.Tolerated
}

// Changes reports whether a write would change anything.
func (c *Checked) Changes() bool { return c.Live == nil || c.changes || c.MovesOwnership() }

// Differs reports whether the cluster lacks something that we declare.
func (c *Checked) Differs() bool { return c.Live == nil || len(c.Fields) > 0 }

// Get reads an object, and returns nil if it does not exist.
func (a *Applier) Get(ctx context.Context, id manifest.ID, version string) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(id.GVK(version))
	if err := a.Client.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// Check finds, without writing, what applying an object would change. If only the dry
// run fails, it returns beside the error the drift that reading the object has shown.
func (a *Applier) Check(ctx context.Context, object manifest.Object, options Options) (*Checked, error) {
	var checked *Checked
	err := retry.OnError(retry.DefaultRetry, func(err error) bool { return errors.Is(err, errMoved) }, func() (err error) {
		checked, err = a.check(ctx, object, options)
		return err
	})
	if err != nil {
		return checked, fmt.Errorf("%s: %w", object.ID, err)
	}
	return checked, nil
}

func (a *Applier) check(ctx context.Context, object manifest.Object, options Options) (*Checked, error) {
	dryRun := func() (*unstructured.Unstructured, error) { return a.dryRun(ctx, object) }
	if options.SeemsNew {
		switch merged, err := dryRun(); {
		case err != nil:
			// Asking again could double the wait for a webhook that hangs.
			dryRun = func() (*unstructured.Unstructured, error) { return merged, err }
		case merged.GetResourceVersion() == "":
			return &Checked{Object: object}, nil
		}
	}
	live, err := a.Get(ctx, object.ID, object.Version)
	if err != nil {
		return nil, err
	}
	if live != nil && object.ID.Is(manifest.CRD) {
		if foreign, err := keepsSchema(object, live); foreign || err != nil {
			return newChecked(object, live), err
		}
	}
	merged, err := dryRun()
	switch {
	case live == nil:
		return &Checked{Object: object}, err
	case apierrors.IsInvalid(err) && object.ID.IsWorkload() && hasInstaller(live):
		return a.checkReplacing(ctx, object, live)
	case apierrors.IsInvalid(err) && object.ID.IsPolicy() && !options.Tolerated.Any():
		if c, valid := a.checkInvalidMerge(ctx, object, live); valid {
			return c, nil
		}
		fallthrough
	case err != nil:
		return compareDeclared(object, live, options), err
	}
	if live, err = a.confirm(ctx, object, live, merged); err != nil {
		return nil, err
	}
	c, err := compare(object, live, merged, options)
	if err == nil && object.ID.IsPolicy() {
		err = a.checkWhole(ctx, c, live, merged, options)
	}
	return c, err
}

func newChecked(object manifest.Object, live *unstructured.Unstructured) *Checked {
	return &Checked{Object: object, Live: new(cluster.Observed(live))}
}

// dryRun returns the object as an apply would leave it.
func (a *Applier) dryRun(ctx context.Context, object manifest.Object) (*unstructured.Unstructured, error) {
	merged := object.Unstructured()
	return merged, a.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(merged), client.DryRunAll, client.ForceOwnership, client.FieldOwner(FieldManager))
}

// confirm returns the live object, or errMoved if someone wrote between the read and the dry run, so that
// their change cannot pass for ours. A new status is no such change, and in a rollout it comes all the time.
func (a *Applier) confirm(ctx context.Context, object manifest.Object, live, merged *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	stamp := cluster.StampOf(live)
	if merged.GetResourceVersion() == live.GetResourceVersion() || cluster.StampOf(merged) == stamp {
		return live, nil
	}
	again, err := a.Get(ctx, object.ID, object.Version)
	if err != nil {
		return nil, err
	}
	if again == nil || cluster.StampOf(again) != stamp {
		return nil, errMoved
	}
	return again, nil
}

// checkReplacing handles a merge that is invalid only because of an installer's
// leftovers, such as its value beside our valueFrom: it tries the object without them.
func (a *Applier) checkReplacing(ctx context.Context, object manifest.Object, live *unstructured.Unstructured) (*Checked, error) {
	declared := object.Unstructured()
	// A patch, since we have no right to update.
	patch := []patchOperation{{Op: "replace", Path: "/spec", Value: declared.Object["spec"]}}
	replaced := live.DeepCopy()
	if err := a.patch(ctx, replaced, patch, client.DryRunAll); err != nil {
		return nil, err
	}
	owners, err := ownersOf(live)
	if err != nil {
		return nil, err
	}
	c := newChecked(object, live)
	owners.handOver(yielded(object))
	_, c.Manager = owners.takeOver(claimSpec, nil, spared(object))
	c.Fields = diff(object.ID, declared, live, replaced)
	c.transfer, err = owners.patch(live)
	return c, err
}

// compareDeclared does without a dry run.
func compareDeclared(object manifest.Object, live *unstructured.Unstructured, options Options) *Checked {
	c, d := newChecked(object, live), differ{id: object.ID}
	c.Fields = slices.DeleteFunc(withoutStrippedMetadata(d.lacks("", content(object.Unstructured()), content(live)), live),
		func(f v1alpha1.DriftField) bool { return slices.Contains(options.Mutated, f.Path) })
	return c
}

// compare says what differs between a live object and the answer of its dry run, and why.
func compare(object manifest.Object, live, merged *unstructured.Unstructured, options Options) (*Checked, error) {
	owners, err := ownersOf(live)
	if err != nil {
		return nil, err
	}
	after, err := ownersOf(merged)
	if err != nil {
		return nil, err
	}
	v := versions{id: object.ID, declared: object.Unstructured(), live: live, merged: merged, ownedLive: owners.ours(), ownedMerged: after.ours()}
	causes := v.causes(options.Mutated)
	c := newChecked(object, live)
	c.Admission, c.changes = causes.Admission, !reflect.DeepEqual(content(live), content(merged))
	if onlyAdmission := causes.admitted && !causes.edited && !causes.otherVersion; !onlyAdmission {
		c.Fields, c.Manager = diff(object.ID, v.declared, live, merged), owners.loser(after)
		c.OtherVersion = causes.otherVersion && len(c.Fields) > 0
	}

	handedOver := owners.handOver(yielded(object))
	taken, manager := owners.takeOver(claimFor(object.ID, options.Adopt), v.ownedMerged, spared(object))
	if added := additions(live, taken.Difference(v.ownedMerged)); len(added) > 0 {
		c.Fields, c.Manager = append(c.Fields, added...), manager
	}
	if handedOver || !taken.Empty() {
		c.transfer, err = owners.patch(live)
	}
	return c, err
}
