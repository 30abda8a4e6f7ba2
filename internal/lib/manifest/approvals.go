package manifest

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// ApprovalFiles is what the files in spec.approvalsFrom say of one cluster.
type ApprovalFiles struct {
	// Dir is empty without that setting.
	Dir      string
	Steps    []ApprovedStep
	Standing []StandingApproval
}

// ApprovedStep is one change that a file approves.
type ApprovedStep struct {
	At          diag.Position
	Sequence    int32
	ID, Summary string
	AlsoFrom    []string
}

// StandingApproval names an object by the subject of its IDs.
type StandingApproval struct {
	At     diag.Position
	Object string
}

// Approves reports whether the cluster's own file, or an approval file, has that very ID.
func (r *Render) Approves(id string) bool {
	return slices.Contains(r.Settings.Approvals, id) || slices.ContainsFunc(r.ApprovalFiles.Steps, func(s ApprovedStep) bool { return s.ID == id })
}
