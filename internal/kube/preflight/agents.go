package preflight

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// usualAgents are the names that well-known CNIs give their DaemonSets.
var usualAgents = []string{"antrea-agent", "calico-node", "canal", "cilium", "kube-flannel", "kube-flannel-ds", "kube-router"}

// checkOtherAgents refuses to install another CNI beside one that runs, as a wrong namespace would.
func (i *Inspector) checkOtherAgents(ctx context.Context, s state.State, render manifest.Set) error {
	agent, isCustom := render.CustomAgent()
	if !isCustom || len(s.InForce()) > 0 {
		return nil
	}
	running, err := i.view.DaemonSets(ctx)
	if apierrors.IsForbidden(err) {
		return refuse("another CNI needs more rights than Calico; grant them with calico-gitops install --custom-cni")
	}
	for _, other := range running {
		isAgent := other.ID.Name == agent.ID.Name || slices.Contains(usualAgents, other.ID.Name)
		if isAgent && !render.Has(other.ID) {
			return refuse("%s already runs a network, and would fight with %s; to adopt it, give spec.custom its namespace and release name", other.ID, agent.ID)
		}
	}
	return err
}
