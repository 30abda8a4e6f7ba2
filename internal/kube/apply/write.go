package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/ssa"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Write applies a checked object. It returns the object as stored.
func (a *Applier) Write(ctx context.Context, c *Checked) (*unstructured.Unstructured, error) {
	if c.Live == nil && c.Object.ID.Is(manifest.CRD) {
		if err := a.checkNewCRD(ctx, c.Object); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Object.ID, err)
		}
	}
	write := a.applyChecked
	switch {
	case c.replacement != nil:
		write = a.replaceAndApply
	case c.transfer != nil:
		write = a.transferAndApply
	}
	stored, err := write(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Object.ID, err)
	}
	return stored, nil
}

// MovesOwnership reports whether a write first moves fields between managers. What it then
// returns is read afterwards, and so may hold somebody else's change.
func (c *Checked) MovesOwnership() bool { return c.transfer != nil || c.replacement != nil }

// applyChecked needs one request, since the dry run's answer still holds.
func (a *Applier) applyChecked(ctx context.Context, c *Checked) (*unstructured.Unstructured, error) {
	stored := c.Object.Unstructured()
	return stored, a.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(stored), client.ForceOwnership, client.FieldOwner(FieldManager))
}

// replaceAndApply makes a policy whole in one request. The apply then records its fields as ours.
func (a *Applier) replaceAndApply(ctx context.Context, c *Checked) (*unstructured.Unstructured, error) {
	if err := a.patch(ctx, c.Object.Unstructured(), slices.Concat(c.transfer, c.replacement)); err != nil {
		return nil, fmt.Errorf("remove what has been added: %w", err)
	}
	return a.applyChecked(ctx, c)
}

// transferAndApply moves fields between managers. That voids the dry run, so ssa
// makes another, and writes only if the object would change.
func (a *Applier) transferAndApply(ctx context.Context, c *Checked) (*unstructured.Unstructured, error) {
	if err := a.patch(ctx, c.Object.Unstructured(), c.transfer); err != nil {
		return nil, fmt.Errorf("move field ownership: %w", err)
	}
	manager := ssa.NewResourceManager(a.Client, nil, ssa.Owner{Field: FieldManager})
	if _, err := manager.Apply(ctx, c.Object.Unstructured(), ssa.DefaultApplyOptions()); err != nil {
		return nil, err
	}
	stored, err := a.Get(ctx, c.Object.ID, c.Object.Version)
	if stored == nil && err == nil {
		err = errMoved
	}
	return stored, err
}
