package rollout

import (
	"net/netip"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/connectivity"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

const (
	// lingerTime is how long probes run on after they were last needed.
	lingerTime = 2 * time.Minute
	// switchTolerance is how much longer a failure must last while all nodes move their traffic together.
	switchTolerance = 4 * time.Second
	// baselineInterval spaces the saves of a baseline that grows node by node.
	baselineInterval = 10 * time.Second
)

// ProbeSpec is spec.probes.
type ProbeSpec struct {
	Enabled, Always bool
	// Addresses is valid unless Err says why not.
	Addresses    []netip.AddrPort
	Err          error
	NodeSelector labels.Set
	Skip         []probe.Kind
	// Namespace is where they run.
	Namespace string
	// Heartbeat is how often each node must show that it still checks.
	Heartbeat time.Duration
}

// Probes is what is observed of the probes, once they have been asked for.
type Probes struct {
	// Nodes lacks those that have no probe pod.
	Nodes map[string]connectivity.Probes
	// Service holds the addresses of the probes' own, once it exists.
	Service []netip.Addr
	// Sessions holds each node's established BGP peers, if they were asked for.
	Sessions map[string][]netip.Addr
	// Err is why the probes cannot be started, or read.
	Err error
}

// probing is what is known of the probes. It is not stored: losing it only has them asked again.
type probing struct {
	monitor connectivity.Monitor
	site    plan.Site
	// admission is what the newest commit waits for.
	admission inquiry
	// neededAt is when something last needed them, and baselineAt when a steady cluster's baseline was taken.
	neededAt, baselineAt time.Time
	// startedAt is when this controller first asked them.
	startedAt time.Time
	// rawSockets stays set while they run, since changing it restarts them.
	rawSockets bool
	// orders is nil while they do not run.
	orders *RunProbes
}

func baselineOf(s state.State) connectivity.Baseline {
	if s.Probing == nil {
		return nil
	}
	return s.Probing.Baseline
}

// suspected returns the failing checks that passed before the change, and lost those of them that are confirmed.
func (s State) suspected() []connectivity.Failure {
	baseline := baselineOf(s.State)
	return s.probing.monitor.Failures(func(f connectivity.Failure) bool { return baseline.Passed(f.Subject) })
}

func (s State) lost() []connectivity.Failure { return onlyConfirmed(s.suspected()) }

func onlyConfirmed(failures []connectivity.Failure) []connectivity.Failure {
	return slices.DeleteFunc(slices.Clone(failures), func(f connectivity.Failure) bool { return !f.Confirmed() })
}

// probedObjects returns what runs, which before an adoption is not in force.
func probedObjects(s State) manifest.Set {
	if s.Rollout.IsHandover() {
		// What is in force has calico-node on some nodes only.
		return s.Target.Objects
	}
	if inForce := s.InForce(); len(inForce) > 0 || s.planned == nil {
		return inForce
	}
	return s.planned.input.Old
}

// observeProbes takes in their reports.
func (t step) observeProbes(s State) State {
	if !t.spec.Probes.Enabled || t.obs.Cluster == nil {
		return s
	}
	s.probing.site = t.provider.Site(probedObjects(s), t.obs.Cluster.Facts.Nodes)
	obs := connectivity.Observation{Baseline: baselineOf(s.State)}
	canaries := s.probing.admission.canaries
	if s.Rollout != nil && s.Rollout.Stage().Canary != nil {
		canaries = s.Rollout.Stage().Canary.Nodes
	}
	selector := t.spec.Probes.NodeSelector.AsSelectorPreValidated()
	for _, node := range s.probing.site.Nodes {
		if !node.Dead && selector.Matches(labels.Set(node.Labels)) {
			obs.Nodes = append(obs.Nodes, connectivity.Node{
				Name: node.Name, Zone: node.Labels[corev1.LabelTopologyZone], Networks: node.Networks,
				Canary: slices.Contains(canaries, node.Name), Probes: t.probesOn(node.Name),
			})
		}
	}
	reportsFailures := slices.ContainsFunc(obs.Nodes, func(n connectivity.Node) bool { return len(n.Report.Failures) > 0 })
	if reportsFailures && t.switchesAllNodes(s) {
		obs.Tolerance = switchTolerance
	}
	s.probing.monitor = s.probing.monitor.Observe(obs, t.now)
	return s
}

func (t step) probesOn(node string) connectivity.Probes {
	if t.obs.Probes == nil {
		return connectivity.Probes{Problem: "its probes are being started"}
	}
	if observed, ok := t.obs.Probes.Nodes[node]; ok {
		return observed
	}
	return connectivity.Probes{Problem: "it has no probe pod"}
}

// switchesAllNodes reports whether the stage in force has changed how traffic flows, other than node by node.
func (t step) switchesAllNodes(s State) bool {
	r := s.Rollout
	if r == nil || r.Stage().Canary != nil && r.Stage().Canary.Kind == plan.CanaryFelix {
		return false
	}
	before := r.Origin
	if r.Current > 0 {
		before = r.Stages[r.Current-1].Objects
	}
	return slices.ContainsFunc(manifest.Changed(before, s.InForce()), func(id manifest.ID) bool {
		o, stays := s.InForce().Get(id)
		if !stays {
			o, _ = before.Get(id)
		}
		return id.Namespace == "" && t.provider.CarriesTraffic(o)
	})
}

// needsProbes reports whether something waits for them, or has yet to be cleared by them.
func (t step) needsProbes(s State) bool {
	if s.probing.admission.active() {
		return true
	}
	if s.Probing == nil {
		return false
	}
	unheard := s.probing.monitor.Unheard(s.Probing.Baseline.Has)
	return s.probing.neededAt.IsZero() || s.Rollout.IsVerified() || len(s.suspected())+len(unheard) > 0
}

// askProbes starts and stops the probes, and says what they are to check in the state that the step has come to.
func (t step) askProbes(s State) State {
	if !t.spec.Probes.Enabled {
		return t.withoutProbes(s)
	}
	// After a first install they wait for the network to be there.
	isUnverified := s.Rollout != nil && !s.Rollout.IsVerified()
	hasNeverProbed := s.Probing != nil && s.Probing.Baseline == nil && s.probing.neededAt.IsZero()
	awaitsInstall := isUnverified && hasNeverProbed
	if t.obs.Cluster == nil || !s.confirmed || t.spec.Suspend || awaitsInstall {
		return s
	}
	if t.needsProbes(s) {
		s.probing.neededAt = t.now
	}
	isNeeded := t.now.Before(s.probing.neededAt.Add(lingerTime))
	if runsAlways := t.spec.Probes.Always && (s.Phase == state.Steady || s.Probing != nil); !isNeeded && !runsAlways {
		return t.withoutProbes(s)
	}
	if s.Phase == state.Steady && t.mayMove(s) {
		s = t.refreshBaseline(s)
	}
	demand := t.demandOf(s)
	demand.Relaxed = !isNeeded
	s.probing.rawSockets = len(demand.Paths) > 0 || isNeeded && (s.probing.rawSockets || needsPathsLater(s.Rollout))
	run := RunProbes{RawSockets: s.probing.rawSockets, PodSettings: podSettingsOf(s), KubernetesPoliciesOnly: s.probing.site.KubernetesPoliciesOnly, API: s.probing.site.API}
	s.probing.monitor, run.Orders = s.probing.monitor.Ask(demand)
	if s.Rollout != nil && s.Rollout.Stage().Has(state.GateSessions) && t.seesSessions(s) {
		for _, node := range s.probing.site.Nodes {
			run.SessionNodes = append(run.SessionNodes, node.Name)
		}
	}
	if s.probing.orders == nil {
		s.probing.startedAt = t.now
	}
	s.probing.orders = &run
	return s
}

func (t step) withoutProbes(s State) State {
	if s.probing = (probing{}); t.mayMove(s) && !t.spec.Suspend {
		s.Probing = nil
	}
	return s
}

func podSettingsOf(s State) string {
	if s.Probing != nil && s.Probing.PodSettings != "" {
		return s.Probing.PodSettings
	}
	return s.probing.site.PodSettings
}

// refreshBaseline has a steady cluster's follow its nodes, for as long as nothing of it is in doubt.
func (t step) refreshBaseline(s State) State {
	var next state.Probing
	if s.Probing != nil {
		next = *s.Probing
	}
	monitor := s.probing.monitor
	if len(s.suspected()) == 0 {
		// The probes' pods then show what new pods get, and free a pool that is being emptied.
		next.PodSettings, next.LostAtStart = s.probing.site.PodSettings, nil
		isDue := t.now.Sub(s.probing.baselineAt) >= baselineInterval || len(monitor.Silent(everyNode)) == 0
		if isDue && monitor.Covers(next.Baseline) {
			next.Baseline, s.probing.baselineAt = monitor.Baseline(), t.now
			next.DNSHasAnswered = next.DNSHasAnswered || next.Baseline.HasKind(probe.DNS)
		}
	}
	if s.Probing == nil || !reflect.DeepEqual(next, *s.Probing) {
		s.Probing = &next
	}
	return s
}

func everyNode(string) bool { return true }

func (t step) demandOf(s State) connectivity.Demand {
	spec, admission := t.spec.Probes, s.probing.admission
	demand := connectivity.Demand{
		Baseline: baselineOf(s.State), Round: max(admission.round, s.clocks.inquiry.round),
		NewPodNodes: admission.newPodNodes, FiltersVXLAN: s.probing.site.FiltersVXLAN,
		Addresses: spec.Addresses, Skip: spec.Skip, Heartbeat: spec.Heartbeat,
		Paths: slices.Concat(admission.paths, watchedPaths(s.Rollout), s.clocks.inquiry.paths),
	}
	if t.obs.Probes != nil {
		demand.Service = t.obs.Probes.Service
	}
	if s.Probing != nil && s.Probing.CutsDNS {
		demand.Skip = append(slices.Clip(demand.Skip), probe.DNS)
	}
	for node := range demand.Baseline {
		if demand.Baseline.Passed(connectivity.Subject{Node: node, Check: probe.Check{Kind: probe.NewPod}}) {
			demand.NewPodNodes = append(slices.Clip(demand.NewPodNodes), node)
		}
	}
	return demand
}

// laterPaths lists those of the stages that have yet to start.
func laterPaths(r *state.Rollout) []plan.Path {
	if r == nil {
		return nil
	}
	var paths []plan.Path
	for _, stage := range r.Stages[r.Current:] {
		for _, gate := range stage.Gates {
			paths = append(paths, gate.Paths...)
		}
	}
	return paths
}

func needsPathsLater(r *state.Rollout) bool { return len(laterPaths(r)) > 0 }

// watchedPaths were open when the rollout began, and must stay so. Routes may come only with an earlier stage.
func watchedPaths(r *state.Rollout) []plan.Path { return slices.DeleteFunc(laterPaths(r), isRoute) }

func isRoute(path plan.Path) bool { return path.Kind == probe.PodRoutes }
