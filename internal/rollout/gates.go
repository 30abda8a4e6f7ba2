package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// maxReadinessWait bounds how long a stage of an undo waits for pods that only a later stage may be able to make ready.
const maxReadinessWait = time.Minute

type gateStatus int

const (
	gatePasses gateStatus = iota
	// gateWaits for something that ends by itself, or fails at the deadline.
	gateWaits
	// gateWaitsForCondition waits for something that the controller cannot bring about.
	gateWaitsForCondition
	// gateUnreadable is closed because the cluster cannot be read.
	gateUnreadable
	gateFails
)

// gateResult is what one gate says now.
type gateResult struct {
	kind   state.GateKind
	status gateStatus
	// message says what the gate waits for, or why it has failed.
	message string
	// culprits are the objects that made it fail.
	culprits []manifest.ID
	// deadlineCause says which deadline it has failed at, if that may not be the spec's.
	deadlineCause string
	// until is when its answer changes by the clock alone.
	until time.Time
	// settles marks a wait that counts from settlingSince.
	settles bool
	// inquiry is what it has asked the probes.
	inquiry inquiry
	// handover is how far a step of one has got.
	handover handoverClock
	// byProbes marks a failure that they have found, and onlyDNS one of nothing but cluster DNS.
	byProbes, onlyDNS bool
}

// firstClosedGate judges the gates of the stage in force, in order. Its result passes only if they all do.
func (t step) firstClosedGate(s State, w work) gateResult {
	if loss := t.loss(s); loss.status == gateFails {
		return loss
	}
	for _, gate := range s.Rollout.Stage().Gates {
		if result := t.judge(s, w, gate); result.status != gatePasses {
			result.kind = gate.Kind
			return result
		}
	}
	return gateResult{}
}

func (t step) judge(s State, w work, gate state.Gate) gateResult {
	if gate.Kind == state.GateWritten {
		return t.writtenGate(s, w)
	}
	if s.Findings.Health == nil {
		return gateResult{status: gateUnreadable}
	}
	switch gate.Kind {
	case state.GateHandover:
		return t.handoverGate(s, gate)
	case state.GateHealthy:
		return t.healthyGate(s, s.Findings.Health.Unhealthy)
	case state.GateRestarted:
		return t.restartedGate(s, gate)
	case state.GateSettled:
		return t.settledGate(s, gate)
	case state.GateSessions:
		return t.sessionsGate(s, gate)
	case state.GateConnected:
		return t.connectedGate(s, gate)
	case state.GateRequirement:
		if !gate.Requirement.Known() {
			return unknownGate(string(gate.Requirement))
		}
		if unmet := t.provider.Unmet(gate.Requirement, t.obs.Cluster.Facts, s.InForce()); unmet != "" {
			return gateResult{status: gateWaitsForCondition, message: unmet}
		}
		return gateResult{}
	}
	return unknownGate(string(gate.Kind))
}

func unknownGate(name string) gateResult {
	return gateResult{status: gateWaitsForCondition, message: fmt.Sprintf(
		"the stage waits for %s, which this release cannot check; run the release that began the rollout, or revert the commit", diag.Quote(name))}
}

func (t step) writtenGate(s State, w work) gateResult {
	rejected := withOutcome(w.awaited, Rejected)
	if len(rejected) == 0 {
		if len(w.awaited) > 0 || w.pruning {
			return gateResult{status: gateWaits}
		}
		return gateResult{}
	}
	if deadline := s.clocks.rejectedSince.Add(t.spec.Deadline); !s.Phase.IsHalted() && t.now.Before(deadline) {
		return gateResult{status: gateWaits, until: deadline}
	}
	return gateResult{status: gateFails, culprits: rejected, message: "the API server rejects a write: " + oneLine(writeErrors(w.awaited))}
}

// healthyGate waits for those of the workloads that are listed.
func (t step) healthyGate(s State, unhealthy []manifest.ID) gateResult {
	assessed := s.Findings.Health
	switch {
	case len(unhealthy) == 0:
		return gateResult{}
	case assessed.AwaitsDeletion():
		return gateResult{status: gateWaitsForCondition, message: assessed.DeletionAdvice()}
	case assessed.Stalled || s.Phase.IsHalted():
		return gateResult{status: gateFails, culprits: unhealthy, message: assessed.Diagnosis(), deadlineCause: assessed.Deadline.Cause}
	}
	return gateResult{status: gateWaits, until: assessed.Deadline.At}
}

// restartedGate never waits long for the health that an undo is meant to restore.
func (t step) restartedGate(s State, gate state.Gate) gateResult {
	assessed := s.Findings.Health
	var awaited []manifest.ID
	starting := false
	for _, id := range assessed.Unhealthy {
		wasHealthy := !slices.Contains(s.Rollout.UnhealthyAtStart, id)
		changed, rolling := slices.Contains(gate.Workloads, id), slices.Contains(assessed.Rolling, id)
		switch {
		case changed && (wasHealthy || rolling):
			awaited = append(awaited, id)
		case changed || rolling || wasHealthy:
			starting = true
		}
	}
	if len(awaited) > 0 {
		return t.healthyGate(s, awaited)
	}
	// Pods that are on their way to being ready get the chance, so that an ordinary undo loses no packet.
	if until := assessed.Since.Add(min(t.spec.Deadline, maxReadinessWait)); starting && t.now.Before(until) {
		return gateResult{status: gateWaits, until: until}
	}
	return gateResult{}
}

// settledGate starts again when a pod was unready. Nodes that keep coming may never allow
// it to end, so the deadline after the gates before it first passed is enough too.
func (t step) settledGate(s State, gate state.Gate) gateResult {
	first := s.clocks.settlingSince
	until := first.Add(gate.Duration)
	if quiet := s.Findings.Health.Since.Add(gate.Duration); quiet.After(until) {
		until = quiet
	}
	if latest := first.Add(max(gate.Duration, t.spec.Deadline)); latest.Before(until) {
		until = latest
	}
	if first.IsZero() {
		until = t.now.Add(gate.Duration)
	}
	if t.now.Before(until) {
		return gateResult{status: gateWaits, until: until, settles: true}
	}
	return gateResult{}
}
