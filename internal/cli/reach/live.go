package reach

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Live returns the running cluster in place of c, whose objects become what Git says. If c has none, those are
// what the controller in namespace has in force, provided that its state may be read. It only reads.
func (c Cluster) Live(ctx context.Context, config *rest.Config, namespace string) (Cluster, error) {
	live := Cluster{Finder: c.Finder, InGit: c.Objects}
	var err error
	if live.Objects, live.Workloads, err = preflight.ReadTraffic(ctx, config); err != nil || live.InGit != nil {
		return live, err
	}
	reader, err := client.New(config, client.Options{})
	if err != nil {
		return live, err
	}
	loaded, err := store.New(reader, reader, namespace).Load(ctx)
	if live.InGit = loaded.State.InForce(); apierrors.IsForbidden(err) {
		err = nil
	}
	return live, err
}

// gitState says how a policy compares with Git.
type gitState int

const (
	same gitState = iota
	edited
	absent
)

func (c Cluster) compareWithGit(id manifest.ID) gitState {
	live, isPolicy := c.Objects.Get(id)
	if c.InGit == nil || !isPolicy {
		return same
	}
	committed, ok := c.InGit.Get(id)
	switch {
	case !ok:
		return absent
	case !covers(live.Unstructured().Object["spec"], committed.Unstructured().Object["spec"]):
		return edited
	}
	return same
}

// covers reports whether live has all that want says. It may have further keys, as the API server adds defaults.
func covers(live, want any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range want {
			if !covers(fields[key], value) {
				return false
			}
		}
		// No default adds a list of rules.
		hasGained := func(key string) bool { return fields[key] != nil && want[key] == nil }
		return !hasGained("ingress") && !hasGained("egress")
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, want, covers)
	}
	return live == want
}
