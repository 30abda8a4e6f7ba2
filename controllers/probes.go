package controllers

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/kube/probes"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// probeHeartbeat is how often each node must show that it still checks.
const probeHeartbeat = time.Minute

func probeSpecOf(sync *v1alpha1.NetworkSync) rollout.ProbeSpec {
	written := sync.Spec.Probes
	if written == nil || !written.Enabled {
		return rollout.ProbeSpec{}
	}
	spec := rollout.ProbeSpec{
		Enabled: true, Always: written.Always, NodeSelector: written.NodeSelector, Skip: written.Skip,
		Namespace: sync.Namespace, Heartbeat: probeHeartbeat,
	}
	for i, text := range written.Addresses {
		address, err := netip.ParseAddrPort(text)
		if err != nil || address.Port() == 0 {
			spec.Err = errors.Join(spec.Err, diag.Problem{
				Field: fmt.Sprintf("spec.probes.addresses[%d]", i), Message: diag.Quote(text) + " is not an address with a port", Fix: "write it like 192.0.2.1:443",
			})
		} else if address = netip.AddrPortFrom(address.Addr().Unmap(), address.Port()); !slices.Contains(spec.Addresses, address) {
			spec.Addresses = append(spec.Addresses, address)
		}
	}
	return spec
}

func canarySpecOf(sync *v1alpha1.NetworkSync) rollout.CanarySpec {
	canary, probed := sync.Spec.Rollout.Canary, sync.Spec.Probes != nil && sync.Spec.Probes.Enabled
	switch {
	case canary == nil && probed:
		return rollout.CanarySpec{Nodes: 1}
	case canary == nil:
		return rollout.CanarySpec{}
	}
	spec := rollout.CanarySpec{Nodes: 1, NodeSelector: canary.NodeSelector, Soak: canary.Soak.Duration}
	if canary.Nodes != nil {
		spec.Nodes = int(*canary.Nodes)
	} else if len(canary.NodeSelector) > 0 {
		spec.Nodes = math.MaxInt
	}
	return spec
}

// observeProbes keeps probes that cannot be read from closing any gate but their own.
func (r *reconciler) observeProbes(ctx context.Context, sync *v1alpha1.NetworkSync, o *observed) {
	if !r.knowsProbes && (sync.Spec.Probes != nil || sync.Status.Probes != nil) {
		r.probes.SuspectLeftovers()
	}
	r.knowsProbes = true
	seen, err := r.probes.Observe(ctx, r.view, sync.Namespace)
	if errors.Is(err, cluster.ErrFilling) {
		seen.Service = nil
	}
	if err = o.unlessFilling(err); err != nil && seen.Err == nil {
		seen.Err = err
	}
	o.Probes = seen
}

func (r *reconciler) runProbes(sync *v1alpha1.NetworkSync, spec rollout.Spec, effect rollout.RunProbes) {
	r.probes.Run(probes.Request{
		RunProbes: effect, OwnerName: sync.Name, OwnerUID: sync.UID,
		Image: sync.Spec.Probes.Image, Addresses: spec.Probes.Addresses, NodeSelector: spec.Probes.NodeSelector,
	})
}
