package v1alpha1

// The types of a NetworkSync's conditions.
const (
	// ConditionReady: the attempted revision is applied and healthy.
	ConditionReady = "Ready"
	// ConditionReconciling: on its way. Present only while true.
	ConditionReconciling = "Reconciling"
	// ConditionStalled: a person must act. Present only while true.
	ConditionStalled = "Stalled"
	// ConditionSourceReady: Git answers.
	ConditionSourceReady = "SourceReady"
	// ConditionHealthy: what runs is healthy.
	ConditionHealthy = "Healthy"
	// ConditionDrifted: there is uncorrected drift.
	ConditionDrifted = "Drifted"
	// ConditionConnected: every check of the probes passes. Present only with probes.
	ConditionConnected = "Connected"
)

// The reasons of Ready, which Reconciling and Stalled repeat.
const (
	ReasonSucceeded           = "Succeeded"
	ReasonProgressing         = "Progressing"
	ReasonSuspended           = "Suspended"
	ReasonDuplicate           = "Duplicate"
	ReasonInvalidSpec         = "InvalidSpec"
	ReasonInvalidConfig       = "InvalidConfig"
	ReasonPreflightFailed     = "PreflightFailed"
	ReasonForbiddenChange     = "ForbiddenChange"
	ReasonApprovalRequired    = "ApprovalRequired"
	ReasonOutsideWindow       = "OutsideWindow"
	ReasonDelayed             = "Delayed"
	ReasonWaitingForClusters  = "WaitingForClusters"
	ReasonWaitingForCondition = "WaitingForCondition"
	ReasonApplyFailed         = "ApplyFailed"
	ReasonPruneFailed         = "PruneFailed"
	ReasonStateUnreadable     = "StateUnreadable"
	ReasonUnhealthy           = "Unhealthy"
	ReasonRollingBack         = "RollingBack"
	ReasonRolledBack          = "RolledBack"
	ReasonHalted              = "Halted"
	ReasonConnectionLost      = "ConnectionLost"
)

// The reasons of Connected, beside Succeeded, Progressing and ConnectionLost.
const (
	ReasonChecksFailing     = "ChecksFailing"
	ReasonProbesUnavailable = "ProbesUnavailable"
	ReasonNotProbing        = "NotProbing"
)

// The reasons of SourceReady when it is false, which Ready repeats.
const (
	ReasonAuthenticationFailed = "AuthenticationFailed"
	ReasonRefNotFound          = "RefNotFound"
	ReasonGitUnavailable       = "GitUnavailable"
	ReasonRepositoryTooLarge   = "RepositoryTooLarge"
	ReasonVerificationFailed   = "VerificationFailed"
)

// The reasons of Drifted.
const (
	ReasonNoDrift       = "NoDrift"
	ReasonDriftDetected = "DriftDetected"
	ReasonContested     = "Contested"
	ReasonNotCompared   = "NotCompared"
)
