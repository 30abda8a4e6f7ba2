package plan

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// TrafficOf describes a set of objects to the analyser.
func TrafficOf(set manifest.Set, known endpoints.Known) traffic.Cluster {
	return observe(set).traffic(known)
}

func (v *view) traffic(known endpoints.Known) traffic.Cluster {
	return traffic.Cluster{
		Objects: v.set, Version: v.Version, PodRanges: podRangesOf(v.Pools), Known: known,
		AutoHostEndpoints: v.hasAutoHostEndpoints(),
	}
}

func podRangesOf(pools []Pool) []netip.Prefix {
	var ranges []netip.Prefix
	for _, pool := range pools {
		if pool.CIDR.IsValid() && pool.mayHoldPods() && !pool.ExemptsFromNAT() {
			ranges = append(ranges, pool.CIDR)
		}
	}
	return ranges
}

// trafficChange is what a change does to traffic.
type trafficChange struct {
	traffic.Difference
	staged []traffic.Flow
	// known keeps alive what the key of the cache points to.
	known endpoints.Known
}

// analyses spares the controller another analysis of a held commit whenever a node comes or goes.
var analyses = memo.New(32<<20, func(t *trafficChange) int {
	return 1024*(len(t.Flows)+len(t.staged)+len(t.Sets)+len(t.known.Workloads)) + 256*len(t.Impacts)
})

// isPolicyOrSelected holds for policies, and for what their selectors read.
func isPolicyOrSelected(id manifest.ID) bool {
	return id.IsPolicy() || id.Group == "" && slices.Contains([]string{"Namespace", "ServiceAccount", "Service"}, id.Kind)
}

// NeedsUnmanaged reports whether the risk of going from one set to the other can depend on Input.Unmanaged.
func NeedsUnmanaged(old, next manifest.Set) bool {
	if _, isCustom := next.CustomAgent(); isCustom {
		return false
	}
	isOwnDeployment := func(id manifest.ID) bool {
		o, _ := next.Get(id)
		return o.Own && id.Is(manifest.Deployment)
	}
	if changed := manifest.Changed(old, next); slices.ContainsFunc(changed, isPolicyOrSelected) || slices.ContainsFunc(changed, isOwnDeployment) {
		return true
	}
	before, after := observe(old), observe(next)
	opensPool := slices.ContainsFunc(after.Pools, func(pool Pool) bool {
		was, existed := before.pool(pool.Name)
		return len(old) > 0 && pool.ServesPods() && (!existed || was.Disabled)
	})
	return opensPool || before.Version != after.Version || before.hasAutoHostEndpoints() != after.hasAutoHostEndpoints()
}

func (v *view) hasAutoHostEndpoints() bool { return v.setting("autoHostEndpoints") == onOff(true) }

// traffic analyses the change on first use.
func (c *comparison) traffic() *trafficChange {
	if c.trafficChange != nil {
		return c.trafficChange
	}
	if c.involvesCustom() {
		return &trafficChange{}
	}
	before, after := c.trafficOf(c.old), c.trafficOf(c.new)
	// Pods that do not run have no flows to lose or to gain.
	before.Objects = before.Objects.With(policiesOfAbsentWorkloads(c.new.set, c.old.set)...)
	after.Objects = after.Objects.With(policiesOfAbsentWorkloads(c.old.set, c.new.set)...)
	changed := manifest.Changed(before.Objects, after.Objects)
	togglesHosts := before.AutoHostEndpoints != after.AutoHostEndpoints
	hasPolicies := len(c.Unmanaged) > 0 || slices.ContainsFunc(slices.Concat(before.Objects, after.Objects), func(o manifest.Object) bool { return o.ID.IsPolicy() })
	mayChange := len(changed) > 0 || togglesHosts || before.Version != after.Version
	if c.installs() || !hasPolicies || !mayChange {
		c.trafficChange = &trafficChange{}
		return c.trafficChange
	}
	key := fmt.Sprintln(keyOf(before), keyOf(after), c.Unmanaged.Digest(), c.LiveHostEndpoints, identityOf(c.Known))
	c.trafficChange, _ = analyses.Do(key, func() (*trafficChange, error) {
		t := &trafficChange{Difference: traffic.Compare(before, after), known: c.Known}
		// Somebody may have turned them on outside Git.
		hasUndeclaredHosts := c.LiveHostEndpoints && !before.AutoHostEndpoints && !after.AutoHostEndpoints
		if hasUndeclaredHosts {
			before.AutoHostEndpoints, after.AutoHostEndpoints = true, true
		}
		if len(c.Unmanaged) > 0 || hasUndeclaredHosts {
			before.Objects, after.Objects = c.Unmanaged.With(before.Objects...), c.Unmanaged.With(after.Objects...)
			t.Difference = withCutsOf(traffic.Compare(before, after), t.Difference)
		}
		if slices.ContainsFunc(changed, traffic.IsStaged) {
			t.staged = traffic.Preview(after)
		}
		return t, nil
	})
	return c.trafficChange
}

func (c *comparison) trafficOf(v *view) traffic.Cluster {
	cluster := v.traffic(c.Known)
	cluster.Objects = pick(v.set, func(o manifest.Object) bool { return isPolicyOrSelected(o.ID) || o.ID == felixID })
	untagged := c.DeclaredVersion
	if v == c.old {
		untagged = cmp.Or(c.OldDeclaredVersion, untagged)
	}
	if c.Facts != nil {
		cluster.PodRanges = append(cluster.PodRanges, podRangesOf(c.Facts.Pools)...)
		if v == c.old {
			untagged = cmp.Or(c.Facts.CalicoVersion, untagged)
		}
	}
	cluster.Version = cmp.Or(v.Version, untagged, c.new.Version)
	return cluster
}

// policiesOfAbsentWorkloads returns the base's policies in set that select just the pods of one workload, where other has neither.
func policiesOfAbsentWorkloads(set, other manifest.Set) manifest.Set {
	return pick(set, func(o manifest.Object) bool {
		if o.Own || o.ID.Group != networkingv1.GroupName || !o.ID.IsPolicy() || other.Has(o.ID) {
			return false
		}
		var policy networkingv1.NetworkPolicy
		decode(o, &policy)
		hasThosePods := func(w manifest.Object) bool {
			return w.ID.IsWorkload() && w.ID.Namespace == o.ID.Namespace && reflect.DeepEqual(workloadOf(w).Spec.Selector, policy.Spec.PodSelector)
		}
		return slices.ContainsFunc(set, hasThosePods) && !slices.ContainsFunc(other, hasThosePods)
	})
}

func keyOf(c traffic.Cluster) string {
	return fmt.Sprint(c.Objects.Digest(), c.Version, c.PodRanges, c.AutoHostEndpoints)
}

// identityOf is equal only for the same value, which is never changed.
func identityOf(k endpoints.Known) string {
	return fmt.Sprintf("%p/%d %p %p %p", k.Workloads, len(k.Workloads), k.Namespaces, k.Accounts, k.Services)
}

// withCutsOf adds what Git's policies alone would do, since the others can go at any time. The
// controller's class is then never milder than the pull request's.
func withCutsOf(inCluster, inGit traffic.Difference) traffic.Difference {
	impacts := map[manifest.ID]traffic.Impact{}
	maps.Copy(impacts, inCluster.Impacts)
	hiddenCuts := false
	for id, alone := range inGit.Impacts {
		impact := impacts[id]
		hiddenCuts = hiddenCuts || alone.Cuts && !impact.Cuts
		impact.Cuts, impact.CutsElsewhere = impact.Cuts || alone.Cuts, impact.CutsElsewhere || alone.CutsElsewhere
		impact.OpensEverything, impact.Unknown = impact.OpensEverything || alone.OpensEverything, cmp.Or(impact.Unknown, alone.Unknown)
		impacts[id] = impact
	}
	if inCluster.Impacts = impacts; hiddenCuts && !slices.ContainsFunc(inCluster.Flows, isCut) {
		inCluster.Flows = slices.Concat(slices.DeleteFunc(inGit.Flows, func(f traffic.Flow) bool { return !isCut(f) }), inCluster.Flows)
	}
	return inCluster
}

func isCut(f traffic.Flow) bool { return f.Effect == traffic.Cut }
