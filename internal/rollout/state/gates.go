package state

import (
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Stage is one whole set of objects on the way, and what must hold before the rollout leaves it.
type Stage struct {
	Name    string
	Objects manifest.Set
	// Gates are judged in order.
	Gates []Gate
	// Canary is set if the stage reaches only some nodes.
	Canary *plan.Canary
}

// GateKind says what a gate checks. Its values are stored, and a kind that this release does not know never passes.
type GateKind string

// The kinds of gate.
const (
	// GateWritten: the stage's objects are written, and those that it drops have been deleted or tried.
	GateWritten GateKind = "Written"
	// GateHandover: the stage's step of a handover from the Tigera operator is done.
	GateHandover GateKind = "Handover"
	// GateHealthy: every workload has all its pods updated and ready.
	GateHealthy GateKind = "Healthy"
	// GateRestarted takes GateHealthy's place in an undo, before its last stage. Of a
	// workload that was unhealthy when the undo began, it needs only that the pods are updated.
	GateRestarted GateKind = "Restarted"
	// GateSettled: the gates before it have passed for Duration.
	GateSettled GateKind = "Settled"
	// GateRequirement: the cluster meets a Requirement of the next stage.
	GateRequirement GateKind = "Requirement"
	// GateSessions: every node has the target's BGP sessions. Where they cannot be seen, Duration stands in.
	GateSessions GateKind = "Sessions"
	// GateConnected: every check that passed before the change has passed again, and so have the Paths of the next stage.
	GateConnected GateKind = "Connected"
)

// Gate is one condition for leaving a stage. Its JSON is stored.
type Gate struct {
	Kind        GateKind         `json:"kind"`
	Duration    time.Duration    `json:"nanoseconds,omitempty"`
	Requirement plan.Requirement `json:"requirement,omitempty"`
	// Workloads lists, for GateRestarted, those that the stage changes.
	Workloads []manifest.ID      `json:"workloads,omitempty"`
	Paths     []plan.Path        `json:"paths,omitempty"`
	Handover  *plan.HandoverStep `json:"handover,omitempty"`

	// stored is the JSON of a gate of unknown kind, if the fields above do not hold all of it.
	stored string
}

// healthCheck says how the stages of a rollout judge their workloads.
type healthCheck int

const (
	noHealthCheck healthCheck = iota
	checkEveryStage
	checkLastStage
)

// watchTime is the least time for which the probes watch a stage.
const watchTime = 10 * time.Second

// withGates turns a plan's stages, which follow the objects in before, into a rollout's.
func withGates(planned []plan.Stage, before manifest.Set, check healthCheck, verification Verification) []Stage {
	stages := make([]Stage, len(planned))
	for i, stage := range planned {
		last := i == len(planned)-1
		var next plan.Stage
		if !last {
			next = planned[i+1]
		}
		gates := []Gate{{Kind: GateWritten}}
		if stage.Handover != nil {
			gates = append(gates, Gate{Kind: GateHandover, Handover: stage.Handover})
		}
		switch {
		case check == checkLastStage && !last:
			gates = append(gates, Gate{Kind: GateRestarted, Workloads: changedWorkloads(before, stage.Objects)})
		case check != noHealthCheck:
			gates = append(gates, Gate{Kind: GateHealthy})
		}
		// What meets a requirement can restart Felix, so the stage settles only afterwards.
		for _, requirement := range next.Requirements() {
			gates = append(gates, Gate{Kind: GateRequirement, Requirement: requirement})
		}
		settle := stage.Settle
		if check == noHealthCheck {
			settle = 0
		}
		if stage.AwaitsSessions && verification == VerifyEveryStage {
			gates, settle = append(gates, Gate{Kind: GateSessions, Duration: settle}), 0
		}
		// Such a stage is only right together with the next, which must not wait.
		isMomentary := stage.Canary == nil && settle > 0 && settle < time.Second && len(next.Paths) == 0
		verifiedAsLast := verification != Unverified && last
		verified := verifiedAsLast || verification == VerifyEveryStage && !isMomentary
		if verified {
			settle = max(settle, watchTime, stage.TakesEffectWithin)
		}
		if settle > 0 {
			gates = append(gates, Gate{Kind: GateSettled, Duration: settle})
		}
		if verified {
			gates = append(gates, Gate{Kind: GateConnected, Paths: next.Paths})
		}
		stages[i], before = Stage{Name: stage.Name, Objects: stage.Objects, Gates: gates, Canary: stage.Canary}, stage.Objects
	}
	return stages
}

func changedWorkloads(before, after manifest.Set) []manifest.ID {
	var ids []manifest.ID
	for _, o := range after {
		if !o.ID.IsWorkload() {
			continue
		}
		if old, _ := before.Get(o.ID); old.Hash != o.Hash {
			ids = append(ids, o.ID)
		}
	}
	return ids
}
