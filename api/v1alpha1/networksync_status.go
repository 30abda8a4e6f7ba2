package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NetworkSyncStatus is what the controller last saw. Every list is bounded.
type NetworkSyncStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The last value of reconcile.fluxcd.io/requestedAt that was acted on.
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The newest revision that was read from Git.
	LastAttemptedRevision string `json:"lastAttemptedRevision,omitempty"`
	// The revision whose objects are all written. Health is separate.
	LastAppliedRevision string `json:"lastAppliedRevision,omitempty"`
	// The change that is under way or held.
	Plan *PlanStatus `json:"plan,omitempty"`
	// How far Calico's pods are.
	Rollout *RolloutStatus `json:"rollout,omitempty"`
	// What the probes find, while they run.
	Probes *ProbeStatus `json:"probes,omitempty"`
	// The last request to roll back.
	Rollback *RollbackStatus `json:"rollback,omitempty"`
	// The revisions whose renders are stored, newest first.
	StoredRevisions []string `json:"storedRevisions,omitempty"`
	// The objects that spec.drift.exempt releases from repair now.
	Exempt []string `json:"exempt,omitempty"`
	// How full each pool is.
	Pools []PoolStatus `json:"pools,omitempty"`
	// Changes made by hand, newest first.
	Drift []DriftRecord `json:"drift,omitempty"`
	// Objects that left Git but were not deleted.
	Kept []KeptObject `json:"kept,omitempty"`
	// IPPools, BGP peers, policies, tiers and network sets that are in the cluster but not in Git. They are never deleted.
	Unmanaged []string `json:"unmanaged,omitempty"`
	// How many such objects there are, listed or not.
	UnmanagedCount int32 `json:"unmanagedCount,omitempty"`
	// Things worth knowing that stop nothing.
	Warnings []string `json:"warnings,omitempty"`
	// What became of recent commits, newest first.
	History []HistoryEntry `json:"history,omitempty"`
	// With spec.reports: how long recent revisions have run healthy, newest first.
	HealthyRuns []HealthyRun `json:"healthyRuns,omitempty"`
	// How often the state Secret has been written. One with a lower count has come back from a backup.
	StateSerial int64 `json:"stateSerial,omitempty"`
}

// PlanStatus describes a change that is under way or held.
type PlanStatus struct {
	Revision string `json:"revision,omitempty"`
	// safe, rolling, disruptive or forbidden.
	Risk string `json:"risk,omitempty"`
	// The stage in force, counted from 1; absent while the change is held.
	Stage     int32  `json:"stage,omitempty"`
	Stages    int32  `json:"stages,omitempty"`
	StageName string `json:"stageName,omitempty"`
	// The nodes to which the stage is limited.
	CanaryNodes []string `json:"canaryNodes,omitempty"`
	// The changes that keep the revision from being applied.
	Held []HeldChange `json:"held,omitempty"`
	// The directory into which approvals go, if that is not the cluster's own file.
	ApprovalsFrom string `json:"approvalsFrom,omitempty"`
	// The workloads that the change restarts.
	Restarts []string `json:"restarts,omitempty"`
	// When a change window opens, or a delay ends.
	NotBefore *metav1.Time `json:"notBefore,omitempty"`
}

// HeldChange is a change that is forbidden or lacks its approval.
type HeldChange struct {
	// What to add to spec.approvals, for a disruptive change.
	ID      string `json:"id"`
	Risk    string `json:"risk"`
	Summary string `json:"summary"`
	// The ID is an outdated approval, and must be removed from spec.approvals.
	Outdated bool `json:"outdated,omitempty"`
}

// RolloutStatus describes Calico's pods.
type RolloutStatus struct {
	Workloads []WorkloadStatus `json:"workloads,omitempty"`
	// When a rollout that is under way last advanced.
	LastProgressAt *metav1.Time `json:"lastProgressAt,omitempty"`
	// Pods and nodes that are not ready, and why.
	Problems []PodProblem `json:"problems,omitempty"`
	// Nodes that are down, and so neither fail nor block a rollout.
	DeadNodes []string `json:"deadNodes,omitempty"`
	// Pods that started before the last MTU change, and still have the old MTU.
	PodsWithOldMTU int32 `json:"podsWithOldMTU,omitempty"`
}

// WorkloadStatus counts one DaemonSet's or Deployment's pods.
type WorkloadStatus struct {
	Object  string `json:"object"`
	Desired int32  `json:"desired"`
	// Pods on the current template.
	Updated int32 `json:"updated"`
	// Pods on the current template that are ready.
	Ready int32 `json:"ready"`
}

// PodProblem says why a pod is not ready, or is missing.
type PodProblem struct {
	Object string `json:"object"`
	Node   string `json:"node,omitempty"`
	Pod    string `json:"pod,omitempty"`
	Cause  string `json:"cause"`
}

// PoolStatus says how full a pool is.
type PoolStatus struct {
	Name     string `json:"name"`
	CIDR     string `json:"cidr"`
	Disabled bool   `json:"disabled,omitempty"`
	// Blocks that nodes have claimed, under calico-ipam.
	BlocksUsed int64 `json:"blocksUsed"`
	BlocksFree int64 `json:"blocksFree"`
	// Addresses handed out, under calico-ipam.
	Addresses int64 `json:"addresses"`
	// What still uses a disabled pool, largest first.
	Users []PoolUser `json:"users,omitempty"`
}

// PoolUser is a workload, or a node, with addresses in a pool.
type PoolUser struct {
	Namespace string `json:"namespace,omitempty"`
	// Such as Deployment/web or Node/worker-1.
	Workload  string `json:"workload"`
	Addresses int32  `json:"addresses"`
}

// DriftRecord is one change made by hand.
type DriftRecord struct {
	Object string `json:"object"`
	// The field manager that made the change, where the API server recorded one.
	Manager string `json:"manager,omitempty"`
	// The object was deleted.
	Deleted     bool         `json:"deleted,omitempty"`
	Fields      []DriftField `json:"fields,omitempty"`
	DetectedAt  metav1.Time  `json:"detectedAt"`
	CorrectedAt *metav1.Time `json:"correctedAt,omitempty"`
}

// DriftField is one field that differs. An empty value means that it is absent.
type DriftField struct {
	Path  string `json:"path"`
	Want  string `json:"want,omitempty"`
	Found string `json:"found,omitempty"`
}

// KeptObject is an object that left Git but was not deleted.
type KeptObject struct {
	Object string `json:"object"`
	Reason string `json:"reason"`
}

// HistoryEntry says what became of a commit that changed this cluster's render.
type HistoryEntry struct {
	Revision string `json:"revision"`
	Author   string `json:"author,omitempty"`
	Subject  string `json:"subject,omitempty"`
	// The reason of the Ready condition when the commit was last the newest, or Superseded.
	Outcome string      `json:"outcome"`
	At      metav1.Time `json:"at"`
	// Objects that the commit deleted.
	Deleted []string `json:"deleted,omitempty"`
}
