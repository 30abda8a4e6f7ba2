package state

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/rollout/connectivity"
)

// Probing is what the probes' results are judged by. Its JSON is stored, and probes run for as long as it is.
type Probing struct {
	Baseline connectivity.Baseline `json:"baseline,omitempty"`
	// LostAtStart lists what an earlier commit had broken when this one replaced its rollout. Only the last stage must restore it.
	LostAtStart []connectivity.Subject `json:"lostAtStart,omitempty"`
	// CutsDNS means that the target has an expectation which denies cluster DNS.
	CutsDNS bool `json:"cutsDNS,omitempty"`
	// DNSHasAnswered tells a DNS that is down from one that policy has always kept the probes from.
	DNSHasAnswered bool `json:"dnsHasAnswered,omitempty"`
	// PodSettings are those with which the probe pods were started. Another value replaces them.
	PodSettings string `json:"podSettings,omitempty"`
}

// Verification says after which stages of a rollout the probes are asked.
type Verification int

// The verifications.
const (
	Unverified Verification = iota
	// VerifyLastStage is for an undo, which silent probes must not hold up.
	VerifyLastStage
	VerifyEveryStage
)

// IsVerified reports whether the rollout ends only once the probes have answered.
func (r *Rollout) IsVerified() bool {
	return r != nil && r.Stages[len(r.Stages)-1].Has(GateConnected)
}

// Has reports whether the stage has a gate of that kind.
func (s Stage) Has(kind GateKind) bool {
	return slices.ContainsFunc(s.Gates, func(g Gate) bool { return g.Kind == kind })
}
