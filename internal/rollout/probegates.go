package rollout

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/rollout/connectivity"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// recoveryTime is how long the last stage waits for what was lost before it to come back.
const recoveryTime = 30 * time.Second

// failsOnLoss is false for an undo of a change that never finished: there is nothing further back to go to.
func failsOnLoss(s State) bool {
	isTakingBack := s.Phase.IsRollback() || s.Rollout.Undo && len(s.Rollout.Before) > 0
	return s.Rollout.IsVerified() && s.Probing != nil && !isTakingBack
}

// brokenSince leaves out what was lost already when the rollout began.
func brokenSince(s State, failures []connectivity.Failure) []connectivity.Failure {
	return slices.DeleteFunc(slices.Clone(failures), func(f connectivity.Failure) bool { return slices.Contains(s.Probing.LostAtStart, f.Subject) })
}

func lossOf(lost []connectivity.Failure) gateResult {
	return gateResult{
		kind: state.GateConnected, status: gateFails, byProbes: true, onlyDNS: onlyDNS(lost),
		message: "lost connections: " + connectivity.Describe(lost),
	}
}

// loss fails a stage whichever of its gates it is at. It passes if the probes have found none.
func (t step) loss(s State) gateResult {
	if !t.spec.Probes.Enabled || !failsOnLoss(s) {
		return gateResult{}
	}
	// One that is confirmed is enough, and those that fail beside it complete the picture.
	if failing := brokenSince(s, s.suspected()); len(onlyConfirmed(failing)) > 0 {
		return lossOf(failing)
	}
	paths := watchedPaths(s.Rollout)
	if blocked := onlyConfirmed(pathFailures(s, paths, s.Probing.Baseline.Has)); len(blocked) > 0 {
		return gateResult{kind: state.GateConnected, status: gateFails, byProbes: true, message: describeBlocked(paths, blocked)}
	}
	return gateResult{}
}

// connectedGate passes once probes are turned off, which is the way past probes that cannot run.
func (t step) connectedGate(s State, gate state.Gate) gateResult {
	if !t.spec.Probes.Enabled || s.Probing == nil {
		return gateResult{}
	}
	q := s.clocks.inquiry
	q.paths = gate.Paths
	q, wait := t.inquire(s, q, s.Probing.Baseline.Has)
	result := gateResult{status: gateWaits, inquiry: q, until: q.since.Add(startTime)}
	if wait != nil {
		if wait.Reason == v1alpha1.ReasonWaitingForCondition {
			result.status, result.message = gateWaitsForCondition, wait.Message
		}
		return result
	}
	if failures := pathFailures(s, gate.Paths, s.Probing.Baseline.Has); len(failures) > 0 {
		if blocked := onlyConfirmed(failures); len(blocked) > 0 {
			result.status, result.message = gateWaitsForCondition, describeBlocked(gate.Paths, blocked)+"; the next stage starts once it does"
		}
		return result
	}
	suspected := s.suspected()
	if !s.Rollout.Last() {
		suspected = brokenSince(s, suspected)
	}
	lost := onlyConfirmed(suspected)
	result.until = q.askedAt.Add(recoveryTime)
	switch hadTime := !t.now.Before(result.until); {
	case len(suspected) == 0:
		return gateResult{}
	case !hadTime && !s.Phase.IsHalted() || len(lost) < len(suspected):
		return result
	case !failsOnLoss(s):
		// Ready goes on saying what is lost.
		return gateResult{}
	}
	failure := lossOf(lost)
	failure.inquiry = q
	return failure
}

func (t step) seesSessions(s State) bool {
	return t.spec.Probes.Enabled && s.Probing != nil && !slices.Contains(t.spec.Probes.Skip, probe.BGPSessions)
}

func (t step) sessionsGate(s State, gate state.Gate) gateResult {
	if !t.seesSessions(s) {
		return t.settledGate(s, gate)
	}
	if t.obs.Probes == nil {
		return gateResult{status: gateWaits}
	}
	if err := t.obs.Probes.Err; err != nil {
		return gateResult{status: gateWaitsForCondition, message: probesCannotRun(err)}
	}
	if missing := t.provider.MissingSessions(s.Target.Objects, s.probing.site.Nodes, t.obs.Probes.Sessions); missing != "" {
		return gateResult{status: gateWaitsForCondition, message: missing}
	}
	return gateResult{}
}
