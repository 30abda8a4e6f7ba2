package rollout

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Provider is all that the machine knows of a particular CNI. Its methods are pure.
type Provider interface {
	// Plan finds the risk and the stages of a change.
	Plan(plan.Input) plan.Plan
	// Problems says why the cluster cannot take a set of objects.
	Problems(objects manifest.Set, facts *plan.Facts) diag.List
	// Rollback returns the stages from current to healthy, or why there are none.
	Rollback(current, healthy manifest.Set, facts *plan.Facts) (stages []plan.Stage, blocked string)
	// Unmet says what a requirement still waits for, or returns "".
	Unmet(requirement plan.Requirement, facts *plan.Facts, inForce manifest.Set) string
	// NodeAgent finds the DaemonSet that gives nodes their network.
	NodeAgent(objects manifest.Set) (manifest.Object, bool)
	// MTU is that of new pods.
	MTU(objects manifest.Set) int
	// RoutesOutliveAgent is how long other nodes keep their routes to one whose agent has stopped, or 0 for ever.
	RoutesOutliveAgent(objects manifest.Set) time.Duration
	// CarriesTraffic reports whether packets between nodes may depend on an object, other than by policy.
	CarriesTraffic(o manifest.Object) bool
	// KeepReason says why an object that has left the render must not be deleted, or returns "". facts may be nil.
	KeepReason(id manifest.ID, inForce manifest.Set, facts *plan.Facts) string
	// Site says where probes and canaries can be, and what they must allow for.
	Site(objects manifest.Set, nodes []plan.Node) plan.Site
	// MissingSessions says which of the objects' sessions the nodes have yet to establish, or returns "".
	MissingSessions(objects manifest.Set, nodes []plan.Node, established map[string][]netip.Addr) string
}

// Calico is the Provider for Calico and Canal. It also serves other CNIs, whose objects the planner tells apart.
type Calico struct{}

// Plan implements Provider.
func (Calico) Plan(input plan.Input) plan.Plan { return plan.Make(input) }

// Problems implements Provider.
func (Calico) Problems(objects manifest.Set, facts *plan.Facts) diag.List {
	problems, _ := plan.Preflight(objects, facts)
	return problems
}

// Rollback implements Provider.
func (Calico) Rollback(current, healthy manifest.Set, facts *plan.Facts) ([]plan.Stage, string) {
	if why := plan.Irreversible(healthy, current); why != "" {
		return nil, why
	}
	return plan.Back(current, healthy, facts), ""
}

// Unmet implements Provider.
func (Calico) Unmet(requirement plan.Requirement, facts *plan.Facts, inForce manifest.Set) string {
	return requirement.Check(facts, inForce)
}

// NodeAgent implements Provider.
func (Calico) NodeAgent(objects manifest.Set) (manifest.Object, bool) { return objects.NodeAgent() }

// MTU implements Provider.
func (Calico) MTU(objects manifest.Set) int { return plan.Observe(objects).MTU }

// RoutesOutliveAgent implements Provider.
func (Calico) RoutesOutliveAgent(objects manifest.Set) time.Duration {
	return plan.RoutesOutliveBIRD(objects)
}

// Site implements Provider.
func (Calico) Site(objects manifest.Set, nodes []plan.Node) plan.Site {
	return plan.SiteOf(objects, nodes)
}

// MissingSessions implements Provider.
func (Calico) MissingSessions(objects manifest.Set, nodes []plan.Node, established map[string][]netip.Addr) string {
	return plan.MissingSessions(objects, nodes, established)
}

// CarriesTraffic implements Provider.
func (Calico) CarriesTraffic(o manifest.Object) bool {
	switch id := o.ID; {
	case id.IsPolicy():
		return false
	case id.Group == manifest.CalicoGroup:
		return id.Kind != "KubeControllersConfiguration"
	case id.Is(manifest.ConfigMap):
		// A patch can have calico-node read one of the user's.
		return true
	case id.Is(manifest.Deployment):
		return strings.Contains(id.Name, "typha") && !strings.Contains(id.Name, "autoscaler")
	}
	return !o.Own && !slices.Contains([]string{"PodDisruptionBudget", "VerticalPodAutoscaler", "APIService"}, o.ID.Kind)
}

var ipamState = []string{"IPAMBlock", "IPAMHandle", "BlockAffinity", "ClusterInformation"}

var builtInTiers = []string{"default", "adminnetworkpolicy", "baselineadminnetworkpolicy", "kube-admin", "kube-baseline"}

// KeepReason implements Provider.
func (Calico) KeepReason(id manifest.ID, inForce manifest.Set, facts *plan.Facts) string {
	switch {
	case id.Group == manifest.CalicoGroup && slices.Contains(ipamState, id.Kind):
		return "it is Calico's own state"
	case id.Group == manifest.CalicoGroup && id.Kind == "Tier" && slices.Contains(builtInTiers, id.Name):
		// Calico creates it only when it starts. Until then its policies would come last, and end in Deny.
		return "it is one of Calico's own tiers"
	case id.Is(manifest.IPPool) && !poolIsEmpty(id.Name, inForce, facts):
		return "the pool is in use; it goes once it is empty"
	}
	return ""
}

// poolIsEmpty is false in doubt.
func poolIsEmpty(name string, inForce manifest.Set, facts *plan.Facts) bool {
	if facts == nil {
		return false
	}
	hostLocal := plan.Observe(inForce).IPAM == v1alpha1.IPAMHostLocal
	return slices.ContainsFunc(facts.Pools, func(pool plan.Pool) bool {
		return pool.Name == name && pool.CIDR.IsValid() && !pool.InUse(facts.Nodes, hostLocal)
	})
}
