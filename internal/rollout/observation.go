package rollout

import (
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

// Observation is all that a step knows of the world.
type Observation struct {
	// LoadErr means that the stored state cannot be read. Nothing else is then observed.
	LoadErr error
	// Restored says how it is known that the stored state has come back from a backup.
	Restored string
	// StoreErr means that the Store effect of the step from this very state has failed, and Storing that it has yet to end.
	StoreErr error
	Storing  bool

	Source Source
	// Cluster is nil if it cannot be read. ClusterErr says why, unless a watch is only starting.
	Cluster    *Cluster
	ClusterErr error
	// Baseline is gathered when NeedsBaseline asks for it.
	Baseline *Baseline
	// Reports are gathered with it, if the spec has After.
	Reports Reports
	// Probes is nil unless RunProbes has been carried out, and its pods can be read or Err says why not.
	Probes *Probes
	// NoPodHasOldMTU means that no pod is older than the state's MTUChangedAt.
	NoPodHasOldMTU bool

	Work
}

// Reports holds those of the earlier waves. The zero value means that they have yet to be read.
type Reports struct {
	Found map[string]v1alpha1.FoundReport
	// Failure says why they cannot be read.
	Failure string
}

// Source is what is known of Git.
type Source struct {
	// Commit is nil until a poll has worked, and outlives one that fails.
	Commit *Commit
	// Failure is why the last poll failed.
	Failure *Condition
	// PolledAt is when the last poll began.
	PolledAt time.Time
	// Request is what Spec.Request was when the last poll began.
	Request string
}

// Commit is what a commit means for the cluster.
type Commit struct {
	Revision string
	// SameRender holds its hash, and those of the commits just before it that render the same.
	SameRender []string
	// Inputs is the digest of the files that were read.
	Inputs string
	// Render is nil if Err says what is wrong with the files.
	Render *manifest.Render
	Err    error
}

// Cluster is what the watches show.
type Cluster struct {
	Facts *plan.Facts
	Nodes []health.Node
	// Workloads are those in force, with their pods.
	Workloads []health.Workload
}

// Baseline is where what runs differs from what is in force, as far as the newest commit is concerned.
type Baseline struct {
	// Edited holds objects of ours that are not as the stored state has them, in the form of a render.
	Edited manifest.Set
	// Live holds objects that are not in force, as they were read from the cluster.
	Live manifest.Set
	// Unmanaged holds the policies, tiers, sets and host endpoints that are not ours, if the commit can change what they do.
	Unmanaged manifest.Set
	// LiveHostEndpoints means that automatic host endpoints were found beside those.
	LiveHostEndpoints bool
	// Adopting means that somebody else installed the node agent.
	Adopting bool
	// Handover is set if that was the Tigera operator.
	Handover *plan.Handover
	// Err is a Refusal, or a request that failed.
	Err error
}

// Refusal is a finding that a person must act on, as against a failed request.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Work is what has become of the effects of earlier steps.
type Work struct {
	// Busy means that requests are under way, other than ones that hang.
	Busy bool
	// DryRun is the answer to the last DryRun effect, once there is one.
	DryRun *DryRunResult
	// Writes and Deletions hold the last result for each object that is still asked for.
	Writes    map[manifest.ID]Result
	Deletions map[manifest.ID]Result
	Drift     Drift
	// Generations holds each workload's generation as our last request found it.
	Generations map[manifest.ID]int64
	// OperatorEdited is the action of the EditOperator effect, once that is carried out.
	OperatorEdited plan.HandoverAction
	// NodeErr is why an effect on pods, on nodes or on the operator's objects has failed.
	NodeErr error
}

// DryRunResult is the API server's answer to a DryRun effect.
type DryRunResult struct {
	Key string
	// Err is nil, a Refusal, or a request that failed.
	Err error
}

// Outcome says how a write or a deletion has ended.
type Outcome int

// The outcomes.
const (
	// NotTried: no request has ended yet.
	NotTried Outcome = iota
	// Done: written, or gone.
	Done
	// Hanging: the first request has yet to end, and has taken too long.
	Hanging
	// Rejected: the API server or its admission will not take the request.
	Rejected
	// Failed: the API server gave no answer, so the request may have landed.
	Failed
	// NoNamespace: the object's namespace does not exist, or is being deleted.
	NoNamespace
	// Kept: the object exists, and was not to be deleted.
	Kept
	// Finalizing: the object's deletion waits for a finalizer.
	Finalizing
)

// Result is the last that became of one object's write or deletion.
type Result struct {
	// Hash is that of the version that was to be written.
	Hash    string
	Outcome Outcome
	Err     error
}

// Drift is what comparing the written objects with the cluster has found.
type Drift struct {
	// Compared means that each object that is not the user's own has been compared
	// since the stored state was read, or that its comparison has failed or hangs.
	Compared bool
	// OtherVersion lists the objects that our field manager has written with other content than is in force.
	OtherVersion []manifest.ID
	// Mutated holds, by object, the fields to which admission gives another value than ours.
	Mutated map[manifest.ID][]string
	// Additions holds, for each compared policy that CheckDrift tolerates some in, the added fields that it still has.
	Additions map[manifest.ID][]string
	// NoNamespace lists the objects that are missing because their namespace is.
	NoNamespace []manifest.ID
	// Err is why some object cannot be compared or repaired.
	Err error
}
