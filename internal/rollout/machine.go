// Package rollout decides everything that the controller does with a cluster. Step is a
// pure function: it reads no clock and sends no request, but returns effects as data.
package rollout

import (
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/internal/rollout/window"
)

// Machine steps any number of clusters. It keeps nothing of them.
type Machine struct {
	Provider Provider
}

// Spec is what the NetworkSync asks for.
type Spec struct {
	Suspend bool
	// RepairDrift is false in Report mode.
	RepairDrift bool
	// HaltOnFailure leaves a failed rollout where it is.
	HaltOnFailure bool
	Delay         time.Duration
	// Deadline bounds every wait.
	Deadline time.Duration
	// Windows is valid unless WindowsErr says why not.
	Windows    window.Schedule
	WindowsErr error
	// Request changes with every request to sync or to retry, and Retry is the newest of the latter.
	Request, Retry string
	// Rollback is the newest request for one, or nil.
	Rollback *v1alpha1.RollbackRequest
	Exempt   []v1alpha1.Exemption
	Probes   ProbeSpec
	Canary   CanarySpec
	// After is nil unless other clusters go first, and Cluster is this one's name among them.
	After   *v1alpha1.After
	Cluster string
}

// State is one cluster's. The zero value has accepted no commit.
type State struct {
	state.State
	// Findings is what the last step concluded, for status.
	Findings Findings

	// confirmed means that the cluster has been compared with the stored state since that was read.
	confirmed bool
	// storeFailed means that the Store of the last step has failed.
	storeFailed bool
	clocks      clocks
	probing     probing
	// planned is the last plan of a commit that has yet to start, since one for many objects takes seconds.
	planned *planned
}

// Loaded returns the state of a controller that has just read its stored state.
func Loaded(stored state.State) State { return State{State: stored} }

// Confirmed reports whether the state may be acted on.
func (s State) Confirmed() bool { return s.confirmed }

// clocks are not stored: losing them only starts a wait again.
type clocks struct {
	// stage is the one that the clocks below run for.
	stage    stageKey
	progress health.Progress
	// rejectedSince is when the API server began to reject the stage's writes, with none getting through.
	rejectedSince time.Time
	// settlingSince is when the gates before the stage's GateSettled first passed.
	settlingSince time.Time
	// inquiry is the question of the stage's GateConnected.
	inquiry  inquiry
	handover handoverClock
	// waitingSince is when Ready got the reason waitingFor.
	waitingFor   string
	waitingSince time.Time
}

// handoverClock is the least that was left of the stage's step of a handover, and since when.
type handoverClock struct {
	remaining int
	since     time.Time
}

// stageKey changes whenever other objects come into force, or the same for another purpose.
type stageKey struct {
	target, inForce string
	index           int
	rollback        bool
	canaries        string
}

func stageOf(s state.State) stageKey {
	key := stageKey{target: s.Target.Objects.Digest(), index: -1, rollback: s.Phase.IsRollback()}
	if s.Rollout != nil {
		key.inForce, key.index = s.InForce().Digest(), s.Rollout.Current
		if canary := s.Rollout.Stage().Canary; canary != nil {
			key.canaries = strings.Join(canary.Nodes, ",")
		}
	}
	return key
}

// step holds what does not change during one step.
type step struct {
	provider Provider
	spec     Spec
	obs      Observation
	now      time.Time
}

// Step takes a cluster one step towards the newest commit that it may have. Effects are to be
// carried out in order, and replace those of the step before: work that is not asked for again must stop.
func (m Machine) Step(before State, spec Spec, obs Observation, now time.Time) (State, []Effect) {
	t := step{provider: m.Provider, spec: spec, obs: obs, now: now}
	s := before
	s.Findings = Findings{}
	if obs.LoadErr != nil {
		// What could not be looked after meanwhile does not count against the rollout.
		s.Findings.Ready, s.clocks = t.unreadable(), clocks{}
		return s, nil
	}

	s = t.confirm(s)
	s, wrote := t.recordWork(s)
	s = t.resetClocks(s)
	work := t.workOf(s)
	s = t.assessHealth(s, work, wrote)
	s = t.observeProbes(s)
	// The observations are of the state before, so a step makes at most one move.
	switch {
	case !t.mayMove(s) || s.Phase != before.Phase:
		s.Findings.Admission.Undecided = obs.StoreErr == nil
	case t.wantsRollback(s):
		// No commit may start while the request waits for the cluster to be read.
		if s.Findings.Admission.Undecided = true; obs.Cluster != nil {
			s = t.rollBackOnRequest(s)
		}
	case t.withdrawsHandover(s):
		s = t.undoHandover(s, nil)
	default:
		if s = t.admit(s); !s.Findings.Admission.Started {
			s = t.advance(s, work, wrote)
		}
	}
	moved := s.Phase != before.Phase || stageOf(s.State) != s.clocks.stage || s.Rollback != before.Rollback
	if moved {
		s = t.resetClocks(s)
		work = t.workOf(s)
	}
	s = t.askProbes(s)
	s = t.summarize(s, work)
	effects := t.effects(s, work, moved)
	s.storeFailed = obs.StoreErr != nil
	return s, effects
}

// mayMove reports whether the phase or the stage may change. A move is stored before it is acted on.
func (t step) mayMove(s State) bool { return s.confirmed && t.canStore() }

func (t step) canStore() bool { return t.obs.StoreErr == nil && !t.obs.Storing }

// resetClocks gives a new stage, commit or rollback its whole deadline.
func (t step) resetClocks(s State) State {
	if key := stageOf(s.State); key != s.clocks.stage {
		s.clocks = clocks{stage: key}
	}
	return s
}
