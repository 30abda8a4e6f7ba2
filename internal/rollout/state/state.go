// Package state is what the controller must remember across restarts: what it owns,
// what is in force, and what to go back to. Its transitions return new values.
package state

import (
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Phase says what the controller is doing with the cluster. Its values are stored.
type Phase string

// The phases. Rollout is set in RollingOut, Halted, RollingBack and RollbackHalted, and in no other.
const (
	// Empty: no commit has been accepted.
	Empty Phase = ""
	// Steady: Target is in force.
	Steady Phase = "Steady"
	// RollingOut: a stage on the way to a commit is in force.
	RollingOut Phase = "RollingOut"
	// Halted: that stage has failed, and cannot or must not be undone.
	Halted Phase = "Halted"
	// RollingBack: a stage on the way to the last healthy render is in force.
	RollingBack Phase = "RollingBack"
	// RollbackHalted: that stage has failed too.
	RollbackHalted Phase = "RollbackHalted"
	// Outdated: the cluster is not where this state left it, so nothing is in force
	// until a commit has been planned against the live objects.
	Outdated Phase = "Outdated"
)

// Phases lists every phase.
var Phases = []Phase{Empty, Steady, RollingOut, Halted, RollingBack, RollbackHalted, Outdated}

// IsRollback reports whether the controller is undoing a failed commit.
func (p Phase) IsRollback() bool { return p == RollingBack || p == RollbackHalted }

// IsHalted reports whether the stage in force has failed and stays.
func (p Phase) IsHalted() bool { return p == Halted || p == RollbackHalted }

// HasRollout reports whether a stage is in force.
func (p Phase) HasRollout() bool { return p == RollingOut || p == Halted || p.IsRollback() }

// State is stored atomically, so its parts always agree.
type State struct {
	Phase Phase
	// Target is the render that runs, or that Rollout leads to.
	Target Render
	// Healthy is the last render that was seen healthy.
	Healthy Render
	// History holds the renders whose rollouts have finished, newest first.
	History []Render
	Rollout *Rollout
	// Inventory lists, in apply order, every object that we may have written.
	Inventory []Item
	Notes
}

// Notes is the part of State that holds no objects. Its JSON is stored.
type Notes struct {
	// Failed is the change that was last rolled back.
	Failed *Failure `json:"failed,omitempty"`
	// Seen is the change that is waiting out spec.source.delay.
	Seen *Seen `json:"seen,omitempty"`
	// Previous is the digest of the target before the newest change. It is empty if that change was itself an undo.
	Previous string `json:"previous,omitempty"`
	// HandledRetry is the last retry request that was acted on.
	HandledRetry string `json:"handledRetry,omitempty"`
	// Rollback is the last request to roll back that was acted on, or refused.
	Rollback *v1alpha1.RollbackStatus `json:"rollback,omitempty"`
	Probing  *Probing                 `json:"probing,omitempty"`
	// MTUChangedAt is set while pods from before an MTU change remain.
	MTUChangedAt time.Time `json:"mtuChangedAt,omitzero"`
	// OutdatedBecause says how the phase Outdated was recognised.
	OutdatedBecause string `json:"outdatedBecause,omitempty"`
}

// Render is a set of objects and where it came from.
type Render struct {
	Revision string
	// Inputs is the digest of the files that it was rendered from.
	Inputs  string
	Objects manifest.Set
}

// Rollout is a plan that is being carried out.
type Rollout struct {
	Stages []Stage
	// Origin is what ran before this rollout, and any that it replaced, began.
	Origin manifest.Set
	// Before is what the cluster held when this rollout replaced another, and otherwise empty.
	Before manifest.Set
	RolloutProgress
}

// RolloutProgress is the part of Rollout that holds no objects. Its JSON is stored.
type RolloutProgress struct {
	// Current is the index of the stage in force.
	Current  int           `json:"current"`
	Risk     plan.Risk     `json:"risk"`
	Restarts []manifest.ID `json:"restarts,omitempty"`
	// Undo marks a rollback, or a commit that returns to a render which has run, or takes back a switch of traffic.
	Undo bool `json:"undo,omitempty"`
	// Handover marks a handover from the Tigera operator until its last stage, or the undo of one. Origin then holds the operator's node agent.
	Handover bool `json:"handover,omitempty"`
	// UnhealthyAtStart lists the workloads whose health an undo is meant to restore.
	UnhealthyAtStart []manifest.ID `json:"unhealthyAtStart,omitempty"`
	// SkipsApplications means that no stage waits for objects in applications' namespaces.
	SkipsApplications bool `json:"skipsApplications,omitempty"`
	// Excused lists the nodes that were dead before it began. One that dies later
	// is not excused: the change may be what cut it off.
	Excused []string `json:"excused,omitempty"`
	// HaltReason says, in the halted phases, why the stage stays.
	HaltReason string `json:"halted,omitempty"`
}

// Seen says when the controller first saw a render.
type Seen struct {
	Digest string    `json:"digest"`
	At     time.Time `json:"at"`
	// SkipDelay means that somebody has asked for this render now.
	SkipDelay bool `json:"skipDelay,omitempty"`
}

// InForce returns the objects that the cluster must hold now.
func (s State) InForce() manifest.Set {
	if s.Rollout != nil {
		return s.Rollout.Stage().Objects
	}
	return s.Target.Objects
}

// Stage returns the stage in force.
func (r *Rollout) Stage() Stage { return r.Stages[r.Current] }

// Last reports whether the stage in force is the last.
func (r *Rollout) Last() bool { return r.Current == len(r.Stages)-1 }

// ChecksHealth reports whether the rollout ends only once its workloads are healthy.
func (r *Rollout) ChecksHealth() bool { return r.Stages[len(r.Stages)-1].Has(GateHealthy) }
