package rollout

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/connectivity"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// Effect is something that the controller is to do.
type Effect interface{ effect() }

// Store saves the state. It comes first, and if it fails no other effect of its step may be carried out.
type Store struct{ State state.State }

// DryRun asks the API server whether it would take each of Writes.
type DryRun struct {
	// Key identifies the question, and comes back with the answer.
	Key    string
	Writes []Write
	// Target is the render that they lead to.
	Target manifest.Set
}

// Write is one version of an object.
type Write struct {
	manifest.Object
	// Adopt takes over the fields of whoever wrote the object before us.
	Adopt bool
	// MayBeThere marks the version that an undo returns to, where the one after it is not known to have landed.
	MayBeThere bool
}

// Apply writes objects, in any order.
type Apply struct{ Writes []Write }

// CheckDrift keeps comparing written objects with the cluster.
type CheckDrift struct {
	Objects manifest.Set
	Repair  bool
	// Exempt lists those that are not repaired even so.
	Exempt []manifest.ID
	// Mutated holds, by object, the fields that admission is known to have changed.
	Mutated map[manifest.ID][]string
	// Tolerated holds, by policy, the additions that predate the controller's upgrade.
	Tolerated map[manifest.ID]Tolerated
}

// Repairs reports whether an object's drift is undone.
func (c CheckDrift) Repairs(id manifest.ID) bool { return c.Repair && !slices.Contains(c.Exempt, id) }

// Tolerated says which additions to a policy are reported, and not removed.
type Tolerated struct {
	// All is set until the policy's first comparison has shown which there are.
	All    bool
	Fields []string
}

// Any reports whether some addition may stay.
func (t Tolerated) Any() bool { return t.All || len(t.Fields) > 0 }

// Covers reports whether an addition stays. Its key holds the field, and a digest of the value.
func (t Tolerated) Covers(key string) bool { return t.All || slices.Contains(t.Fields, key) }

// Prune deletes objects, in any order, and looks whether those that must be kept are still there.
type Prune struct{ Delete, Keep []state.Item }

// ReplacePods deletes pods of our own workloads that Kubernetes would not replace.
type ReplacePods struct{ Pods []health.Pod }

// ClearNetworkUnavailable clears that condition of nodes.
type ClearNetworkUnavailable struct{ Nodes []string }

// LabelNodes gives nodes their value of plan.HandoverLabel. An empty one removes it.
type LabelNodes struct{ Values map[string]string }

// EditOperator makes a step's edit of the Tigera operator's objects, once for as long as it is asked for.
type EditOperator struct {
	Step plan.HandoverStep
	// Keep must outlive the operator's install.
	Keep manifest.Set
}

// RunProbes has the probes run. Unlike other effects it lasts until the next of its kind, or StopProbes.
type RunProbes struct {
	connectivity.Orders
	// RawSockets gives the probes on the hosts' network the right to check paths.
	RawSockets bool
	// PodSettings replaces the probes' pods when it changes.
	PodSettings            string
	KubernetesPoliciesOnly bool
	API                    v1alpha1.DatastoreAPI
	// SessionNodes are to report their BGP sessions.
	SessionNodes []string
}

// StopProbes removes all that RunProbes has made.
type StopProbes struct{}

// Poll asks Git now.
type Poll struct{}

// WakeAt asks for a step at that time, even if nothing is observed to change.
type WakeAt struct{ Time time.Time }

func (Store) effect()                   {}
func (DryRun) effect()                  {}
func (Apply) effect()                   {}
func (CheckDrift) effect()              {}
func (Prune) effect()                   {}
func (ReplacePods) effect()             {}
func (ClearNetworkUnavailable) effect() {}
func (LabelNodes) effect()              {}
func (EditOperator) effect()            {}
func (RunProbes) effect()               {}
func (StopProbes) effect()              {}
func (Poll) effect()                    {}
func (WakeAt) effect()                  {}

// effects lists what a state asks for. Whatever has become of the newest commit, what is in force is enforced.
func (t step) effects(s State, w work, moved bool) []Effect {
	var all []Effect
	repairing := s.confirmed && !t.spec.Suspend
	// While a Store is in doubt, another stage may be in force already.
	writing := repairing && t.canStore()
	if writing {
		// How far a stage is written can be found out again, so it is not stored after every object.
		// But a step that skipped a failing Store would hide the failure, and start its deadline again.
		if inMidWrite := t.obs.Busy || w.hasUntried(); moved || s.storeFailed || !inMidWrite {
			all = append(all, Store{s.State})
		}
	}
	if len(w.written) > 0 {
		all = append(all, CheckDrift{
			Objects: w.written, Repair: repairing && t.spec.RepairDrift, Exempt: s.Findings.Exempt,
			Mutated: mutatedFields(s.Inventory), Tolerated: toleratedAdditions(s.Inventory),
		})
	}
	if writing && len(w.writes) > 0 {
		all = append(all, Apply{w.writes})
	}
	if writing && len(w.prune.Delete)+len(w.prune.Keep) > 0 {
		all = append(all, w.prune)
	}
	if writing && !moved {
		all = append(all, t.nodeEffects(s, w)...)
	}
	if repairing {
		all = append(all, t.probeEffects(s)...)
	}
	if dryRun := s.Findings.Admission.dryRun; dryRun != nil {
		all = append(all, *dryRun)
	}
	if s.Findings.Admission.poll {
		all = append(all, Poll{})
	}
	if at := t.wakeAt(s, moved); !at.IsZero() {
		all = append(all, WakeAt{at})
	}
	return all
}

func (t step) probeEffects(s State) []Effect {
	switch {
	case s.probing.orders != nil:
		return []Effect{*s.probing.orders}
	case t.obs.Probes != nil && t.obs.Cluster != nil:
		return []Effect{StopProbes{}}
	}
	return nil
}

func mutatedFields(inventory []state.Item) map[manifest.ID][]string {
	fields := map[manifest.ID][]string{}
	for _, item := range inventory {
		if len(item.Mutated) > 0 {
			fields[item.ID] = item.Mutated
		}
	}
	return fields
}

func toleratedAdditions(inventory []state.Item) map[manifest.ID]Tolerated {
	tolerated := map[manifest.ID]Tolerated{}
	for _, item := range inventory {
		if item.State == state.Written && item.MayHaveAdditions() {
			tolerated[item.ID] = Tolerated{All: !item.Whole, Fields: item.Additions}
		}
	}
	return tolerated
}

// nodeEffects acts on pods and nodes, once the workloads that they belong to are written.
func (t step) nodeEffects(s State, w work) []Effect {
	assessed := s.Findings.Health
	if assessed == nil || len(w.awaited) > 0 {
		return nil
	}
	all := t.handoverEffects(s, w)
	if s.Rollout != nil {
		pods := assessed.Replace
		if s.Rollout.Undo {
			pods = slices.Concat(pods, assessed.BrokenOnDelete)
		}
		if len(pods) > 0 && !inDoubt(s) {
			all = append(all, ReplacePods{pods})
		}
	}
	if nodes := t.wronglyUnavailable(s.InForce()); len(nodes) > 0 {
		all = append(all, ClearNetworkUnavailable{nodes})
	}
	return all
}

// inDoubt reports whether the rollout may be losing packets, so that it must reach no further node.
func inDoubt(s State) bool {
	return failsOnLoss(s) && (s.Phase.IsHalted() && s.Findings.gate.byProbes || len(brokenSince(s, s.suspected())) > 0)
}

// wronglyUnavailable lists the nodes that have NetworkUnavailable although their agent is ready, if the agent asks for that.
func (t step) wronglyUnavailable(inForce manifest.Set) []string {
	unavailable := map[string]bool{}
	for _, node := range t.obs.Cluster.Facts.Nodes {
		if node.NetworkUnavailable && !node.Dead {
			unavailable[node.Name] = true
		}
	}
	if len(unavailable) == 0 {
		return nil
	}
	agent, ok := t.provider.NodeAgent(inForce)
	if !ok || agent.Unstructured().GetAnnotations()[manifest.ClearNetworkUnavailableAnnotation] != "true" {
		return nil
	}
	var nodes []string
	for _, workload := range t.obs.Cluster.Workloads {
		for _, pod := range workload.Pods {
			if workload.ID == agent.ID && pod.Ready && unavailable[pod.Node] {
				nodes = append(nodes, pod.Node)
			}
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// wakeAt returns the first time at which something ends by the clock alone, or zero.
func (t step) wakeAt(s State, moved bool) time.Time {
	if moved {
		return t.now
	}
	times := []time.Time{s.Findings.gate.until}
	if hold := s.Findings.Admission.Hold; hold != nil {
		times = append(times, hold.NotBefore)
	}
	if assessed := s.Findings.Health; assessed != nil && !assessed.Healthy() {
		times = append(times, assessed.Since.Add(t.spec.Deadline))
	}
	if s.clocks.waitingFor != "" {
		times = append(times, s.clocks.waitingSince.Add(t.spec.Deadline))
	}
	for _, exemption := range t.spec.Exempt {
		times = append(times, exemption.Until.Time)
	}
	if orders := s.probing.orders; orders != nil && !t.spec.Suspend {
		asked := s.probing.admission
		times = append(times, orders.WakeAt, s.probing.startedAt.Add(startTime), s.probing.neededAt.Add(lingerTime),
			asked.since.Add(revertPatience), asked.since.Add(startTime), asked.askedAt.Add(warmUpTime))
	}
	times = slices.DeleteFunc(times, func(at time.Time) bool { return !at.After(t.now) })
	if len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}
