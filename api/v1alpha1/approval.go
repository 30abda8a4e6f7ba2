package v1alpha1

// ApprovalKind is the kind of the files in spec.approvalsFrom.
const ApprovalKind = "Approval"

// Approval is one such file. It holds either changes or standing approvals, and names
// each cluster by its path from the directory that holds the approvals' own.
type Approval struct {
	APIVersion string `json:"apiVersion" enum:"calico-gitops.io/v1alpha1" required:"true"`
	Kind       string `json:"kind" enum:"Approval" required:"true"`
	// Why, for the reviewers.
	Reason string `json:"reason,omitempty"`
	// Orders the changes of one subject: it is higher than that of every approval before it.
	Sequence int32              `json:"sequence,omitempty" range:"1..2000000000"`
	Changes  []ApprovedChange   `json:"changes,omitempty"`
	Standing []StandingApproval `json:"standing,omitempty"`
}

// ApprovedChange is one step of a setting or an object, in some clusters.
type ApprovedChange struct {
	// What plan prints, as subject:from->to.
	ID string `json:"id"`
	// What the change does, for the reviewers.
	Summary string `json:"summary,omitempty"`
	// Earlier values, which led to its from-value without anything being held.
	AlsoFrom []string `json:"alsoFrom,omitempty"`
	Clusters []string `json:"clusters"`
}

// StandingApproval covers every change of one policy, tier or network set that cuts no essential flow.
type StandingApproval struct {
	// The subject of its IDs, such as GlobalNetworkSet/threats.
	Object string `json:"object"`
	// Default: every cluster that reads the file.
	Clusters []string `json:"clusters,omitempty"`
}
