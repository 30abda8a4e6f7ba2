package plan

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// birdRecovery is how long a BIRD that has started waits for a peer that never answers. It is ready
// long before, but passes no route to the kernel or to its other peers until then.
const birdRecovery = 4 * time.Minute

// backendConcern starts whatever routes the new traffic (BIRD, Felix or the cloud)
// before the switch, and stops whatever routed the old traffic after it.
type backendConcern struct{ *migration }

// backends are ordered so that each carries all the pools that those before it do.
var backends = []v1alpha1.Backend{v1alpha1.BackendNone, v1alpha1.BackendVXLAN, v1alpha1.BackendBIRD}

func carriesMore(a, b v1alpha1.Backend) bool {
	return slices.Index(backends, a) > slices.Index(backends, b)
}

func (b backendConcern) order(s *schedule) {
	if carriesMore(b.new.Backend, b.old.Backend) {
		s.switchNeedsRestart = true
	}
	if carriesMore(b.old.Backend, b.new.Backend) {
		s.untilSwitch = append(s.untilSwitch, b.withOldBackend)
	}
	if b.changesTunnels() && b.old.runsBIRD() {
		// It deletes BIRD's routes, which still carry traffic.
		s.firstRoll.edit(func(set manifest.Set) manifest.Set { return withoutContainer(set, "cleanup-routes") })
	}
	if b.startsBIRD() {
		b.startBIRD(s)
	}
	if b.stopsBIRD() {
		b.stopBIRD(s)
	}
	if b.new.Backend != v1alpha1.BackendNone {
		return
	}
	if b.changesTunnels() {
		s.switchTraffic.require(NodeRoutes)
	} else if b.old.Backend != v1alpha1.BackendNone {
		s.lastRoll.require(NodeRoutes)
	}
}

// startsBIRD reports whether New needs BIRD, and some node may lack it.
func (b backendConcern) startsBIRD() bool {
	switch {
	case !b.new.runsBIRD():
		return false
	case !b.old.runsBIRD():
		return true
	case !b.revertsSwitch:
		return !b.start.runsBIRD()
	case b.start.runsBIRD():
		return b.undoIsStartingBIRD()
	}
	return slices.ContainsFunc(b.new.Pools, func(p Pool) bool { return !p.usesVXLAN() })
}

// undoIsStartingBIRD reports whether the agent in force has one of startBIRD's edits.
func (b backendConcern) undoIsStartingBIRD() bool {
	running, began := b.old.agent, b.start.agent
	limit, _ := b.limitForTwo(b.start.set)
	isForTwo := running.maxUnavailable() == intstr.FromInt32(2) || running.maxUnavailable() == intstr.FromInt32(int32(limit))
	twoAtOnce := isForTwo && began.maxUnavailable() != running.maxUnavailable()
	return twoAtOnce || checksBIRDReadiness(began) && !checksBIRDReadiness(running)
}

// startBIRD lets the first node become ready: BIRD is so only once it has a session, and that node has no peer yet.
func (b backendConcern) startBIRD(s *schedule) {
	s.needsFirstRoll = true
	s.firstRollAlone = label{"start-bird", "Restarts calico-node with BIRD, in a way that lets the first node become ready."}
	if b.new.Mesh {
		s.firstRoll.edit(b.withTwoAtOnce)
	} else {
		s.firstRoll.edit(withoutBIRDReadiness)
	}
	needsRoutes := b.new.NeedsBIRD()
	switch {
	case needsRoutes && slices.ContainsFunc(b.agentNodes(b.New), func(n Node) bool { return n.Dead }):
		s.firstRoll.waitFor(birdRecovery)
	case needsRoutes:
		s.firstRoll.awaitsSessions = true
	}
}

// agentNodes returns none without a cluster's facts.
func (b backendConcern) agentNodes(set manifest.Set) []Node {
	if b.Facts == nil {
		return nil
	}
	nodes, _ := splitNodes(set, b.Facts.Nodes)
	return nodes
}

func (b backendConcern) stopsBIRD() bool {
	ranBIRD := b.old.runsBIRD() || b.start.runsBIRD()
	return ranBIRD && !b.new.runsBIRD()
}

func (b backendConcern) stopBIRD(s *schedule) {
	s.lastRoll.gate = true
	leavesRoutesToFelix := b.new.Backend == v1alpha1.BackendVXLAN && b.new.tunnels(v1alpha1.EncapsulationVXLAN)
	// In an undo, a node may get its address only from this very restart.
	if leavesRoutesToFelix && b.New.Has(felixID) && !b.undoes() {
		s.lastRoll.require(VXLANTunnels)
	}
}

// withOldBackend keeps the backend, with the probes that suit it.
func (b backendConcern) withOldBackend(set manifest.Set) manifest.Set {
	was := b.old.agent.container(nodeContainer)
	set = withVariable(set, nodeContainer, "CALICO_NETWORKING_BACKEND", string(b.old.Backend))
	return editContainer(set, nodeContainer, func(c *unstructured.Unstructured) {
		for name, probe := range map[string]*corev1.Probe{"livenessProbe": was.LivenessProbe, "readinessProbe": was.ReadinessProbe} {
			if changesMinor(b.old.Version, b.new.Version) {
				// The new image may lack the old command.
				copyBIRDChecks(c, name, probe)
			} else {
				setField(c, probe, name)
			}
		}
	})
}

// copyBIRDChecks has a container's probe check BIRD as another probe does.
func copyBIRDChecks(container *unstructured.Unstructured, name string, from *corev1.Probe) {
	path := []string{name, "exec", "command"}
	command, found, _ := unstructured.NestedStringSlice(container.Object, path...)
	if !found {
		return
	}
	command = slices.DeleteFunc(command, isBIRDFlag)
	if from != nil && from.Exec != nil {
		for _, word := range from.Exec.Command {
			if isBIRDFlag(word) {
				command = append(command, calico.HealthFlag(command, strings.TrimLeft(word, "-")))
			}
		}
	}
	setField(container, command, path...)
}

// limitForTwo returns the maxUnavailable under which two live nodes restart together, unless the agent's own allows that.
func (b backendConcern) limitForTwo(set manifest.Set) (limit int, isRaised bool) {
	o, _ := set.NodeAgent()
	nodes, own := b.agentNodes(set), workloadOf(o).maxUnavailable()
	atOnce, _ := intstr.GetScaledValueFromIntOrPercent(&own, len(nodes), true)
	dead := len(slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return !n.Dead }))
	// Kubernetes counts dead nodes against it. Where they fill it, the rollout replaces that many live pods itself.
	if limit = max(atOnce, 2); limit-dead == 1 {
		limit++
	}
	return limit, limit > atOnce
}

// withTwoAtOnce lets two nodes restart together, so that the first has a BGP peer.
func (b backendConcern) withTwoAtOnce(set manifest.Set) manifest.Set {
	o, _ := set.NodeAgent()
	limit, isRaised := b.limitForTwo(set)
	if !isRaised || workloadOf(o).Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		return set
	}
	return editAgent(set, func(u *unstructured.Unstructured) {
		setField(u, limit, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
	})
}

func isBIRDFlag(flag string) bool {
	return strings.HasPrefix(flag, "-bird") || strings.HasPrefix(flag, "--bird")
}

func checksBIRDReadiness(agent *workload) bool {
	probe := agent.container(nodeContainer).ReadinessProbe
	return probe != nil && probe.Exec != nil && slices.ContainsFunc(probe.Exec.Command, isBIRDFlag)
}

// withoutBIRDReadiness lets a node be ready before it has a BGP session.
func withoutBIRDReadiness(set manifest.Set) manifest.Set {
	return editContainer(set, nodeContainer, func(c *unstructured.Unstructured) { copyBIRDChecks(c, "readinessProbe", nil) })
}
