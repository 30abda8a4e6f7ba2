package enforce

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

var ipamState = []string{"IPAMBlock", "IPAMHandle", "BlockAffinity", "ClusterInformation"}

// Pruned is what one prune did.
type Pruned struct {
	// Gone holds the entries that may leave the inventory.
	Gone    map[manifest.ID]bool
	Deleted []string
	Kept    []v1alpha1.KeptObject
	Err     error
}

// Prune deletes what we own and is no longer in force, in the reverse of the
// order of applying. A pool goes only if emptyPools vouches for it.
func (e *Enforcer) Prune(ctx context.Context, s state.State, emptyPools map[string]bool) Pruned {
	result := Pruned{Gone: map[manifest.ID]bool{}}
	leftovers := map[manifest.ID]cluster.Sighting{}
	for _, entry := range slices.Backward(s.Stale()) {
		reason := protection(entry.ID, emptyPools)
		sighting, seen := e.leftovers[entry.ID]
		if moved, err := e.view.Moved(entry.ID, entry.Version, sighting); reason == "" || !seen || moved && err == nil {
			var err error
			if sighting, err = e.remove(ctx, entry, reason == "", &result); err != nil {
				result.Err = errors.Join(result.Err, fmt.Errorf("delete %s: %w", entry.ID, err))
				continue
			}
		}
		if sighting == (cluster.Sighting{}) {
			result.Gone[entry.ID] = true
			continue
		}
		if reason == "" {
			reason = "its deletion waits for a finalizer"
		}
		leftovers[entry.ID] = sighting
		result.Kept = append(result.Kept, v1alpha1.KeptObject{Object: entry.String(), Reason: reason})
	}
	e.leftovers = leftovers
	return result
}

// protection says why an object is never deleted, or not yet.
func protection(id manifest.ID, emptyPools map[string]bool) string {
	switch {
	case id.Is(manifest.CRD), id.Is(manifest.Namespace):
		return "deleting it would delete everything in it; do that by hand if you mean it"
	case id.Group == manifest.CalicoGroup && slices.Contains(ipamState, id.Kind):
		return "it is Calico's own state"
	case id.Is(manifest.IPPool) && !emptyPools[id.Name]:
		return "the pool is in use; it goes once it is empty"
	}
	return ""
}

// remove looks at an object and deletes it if allowed. The sighting is zero once
// nothing of ours is there.
func (e *Enforcer) remove(ctx context.Context, entry state.Item, allowed bool, result *Pruned) (cluster.Sighting, error) {
	live, err := e.applier.Find(ctx, entry.ID, entry.Version)
	if live == nil || !ours(entry, live) {
		return cluster.Sighting{}, err
	}
	if !allowed || live.GetDeletionTimestamp() != nil {
		return cluster.Sight(live), nil
	}
	if err := e.applier.Delete(ctx, live); err != nil {
		return cluster.Sighting{}, err
	}
	result.Deleted = append(result.Deleted, entry.String())
	after, err := e.applier.Find(ctx, entry.ID, entry.Version)
	if after == nil || after.GetUID() != live.GetUID() {
		return cluster.Sighting{}, err
	}
	return cluster.Sight(after), nil
}

// ours tells whether an object that we only intended to write is somebody else's.
// One with nothing but a name, such as a ServiceAccount, has no manager to tell by.
func ours(entry state.Item, live metav1.Object) bool {
	return entry.Phase != state.Intended || apply.Ours(live) || !entry.Found && len(live.GetManagedFields()) == 0
}
