// Package plan decides what a change means for traffic, and in which order it
// is safe. It does no I/O: a pull request and the controller get the same plan.
package plan

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// Risk is how much a change can hurt.
type Risk string

// The risk classes, mildest first.
const (
	Safe       Risk = "safe"
	Rolling    Risk = "rolling"
	Disruptive Risk = "disruptive"
	Forbidden  Risk = "forbidden"
)

var risks = []Risk{Safe, Rolling, Disruptive, Forbidden}

// Compare orders risks, mildest first.
func (r Risk) Compare(other Risk) int { return slices.Index(risks, r) - slices.Index(risks, other) }

// Input is everything that the planner may know.
type Input struct {
	// Old is what runs: a render, a stage of a migration, or nothing. It has no
	// settings, because a stage has none; the planner reads them from the objects.
	Old manifest.Set
	// New is what should run.
	New manifest.Set
	// Approvals, ApprovalFiles and Cluster come from the new settings.
	Approvals     []string
	ApprovalFiles manifest.ApprovalFiles
	Cluster       v1alpha1.Cluster
	// Facts is nil without a cluster.
	Facts *Facts
	// Live says that objects in Old may have been read from the cluster, so they
	// carry defaults and others' fields, which are no change.
	Live bool
	// Adopting says that Old is an install that someone else made.
	Adopting bool
	// Handover is set if that someone is the Tigera operator.
	Handover *Handover
	// Origin is where an unfinished migration began. Going back there needs no approval.
	Origin manifest.Set
	// Unmanaged holds the cluster's policies, tiers, sets and host endpoints that neither Old nor New has. They stay as they are.
	Unmanaged manifest.Set
	// LiveHostEndpoints says that the cluster has automatic host endpoints.
	LiveHostEndpoints bool
	// Known lets flows name real workloads.
	Known endpoints.Known
	// HoldAllCuts makes a cut within one namespace disruptive too.
	HoldAllCuts bool
	// These are spec.version, where it is known. They count only if no image's tag names a release.
	OldDeclaredVersion, DeclaredVersion string
}

// Plan is the way from Old to New.
type Plan struct {
	// Changes come riskiest first. Of an install that is adopted, only those of meaning are listed.
	Changes []Change
	// Stages is empty if Old equals New or a change is forbidden. Otherwise the
	// last one holds exactly New.
	Stages []Stage
	// Undo says that the stages go back to where an unfinished migration began, or take back its switch
	// of traffic. Workloads that are unhealthy already may then stay so until the last stage.
	Undo bool
	// Restarts lists the workloads whose pods are replaced.
	Restarts []manifest.ID
	// Warnings stop nothing.
	Warnings diag.List
	// ApprovalsFrom is the directory into which approvals go, or empty for the cluster's own file.
	ApprovalsFrom string
	// Outdated lists the entries of spec.approvals whose to-value is no longer the effective value.
	Outdated []string
	// Flows are those that the change cuts or opens, essential ones first. OmittedFlows counts those past the bound.
	Flows        []traffic.Flow
	OmittedFlows int
	// StagedFlows are those that the changed staged policies would cut or open if they were enforced.
	StagedFlows []traffic.Flow
	// Sets says what becomes of each network set that changes.
	Sets []SetChange
}

// SetChange is an edit of a network set.
type SetChange = traffic.SetChange

// Risk is that of the riskiest change, or Safe if there is none.
func (p Plan) Risk() Risk {
	if len(p.Changes) == 0 {
		return Safe
	}
	return p.Changes[0].Risk
}

// Held returns the changes that keep the plan from running.
func (p Plan) Held() []Change {
	return slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool { return !c.Held() })
}

// Change is one thing that a reviewer approves or refuses.
type Change struct {
	// ID names exactly this change, as in encapsulation/default-ipv4-ippool:IPIP->VXLAN.
	ID   string `json:"id"`
	Risk Risk   `json:"risk"`
	// Summary says what happens to traffic and, if it is forbidden, the safe way.
	Summary  string `json:"summary"`
	Approved bool   `json:"approved"`
	// ApprovedBy names the approval file, where there is one.
	ApprovedBy string `json:"approvedBy,omitempty"`
	// Outdated marks an entry of spec.approvals that must be removed, not added. With ApprovedBy, it marks a step that must follow that file's.
	Outdated bool `json:"outdated,omitempty"`
	// Subject, From and To are the parts of the ID.
	Subject string `json:"subject,omitempty"`
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	// Prerequisites are for people to see to first.
	Prerequisites []string `json:"prerequisites,omitempty"`
	// Stages names the stages that carry the change, in order.
	Stages []string `json:"stages,omitempty"`
}

// Held reports whether the change is forbidden, or disruptive and not approved.
func (c Change) Held() bool { return c.Risk == Forbidden || c.Risk == Disruptive && !c.Approved }

// Stage is one whole state of the cluster on the way. The controller applies
// Objects, prunes what they lack, and waits for health before the next stage.
type Stage struct {
	Name string `json:"name"`
	// Summary says what the stage does.
	Summary string       `json:"summary,omitempty"`
	Objects manifest.Set `json:"-"`
	// Requires is the first of the stage's Requirements, and AlsoRequires holds the rest.
	Requires     Requirement   `json:"requires,omitempty"`
	AlsoRequires []Requirement `json:"-"`
	// Settle is the least time that the stage stays in force once it is healthy,
	// for effects that no readiness probe shows.
	Settle time.Duration `json:"-"`
	// TakesEffectWithin is how long its Felix settings may take to reach the packets, while every pod stays ready.
	TakesEffectWithin time.Duration `json:"-"`
	// AwaitsSessions says that the next stage needs New's BGP sessions. Where they can be seen, they take the place of Settle.
	AwaitsSessions bool `json:"-"`
	// Paths lists what the network must carry before the stage starts, and has not had to so far.
	Paths []Path `json:"paths,omitempty"`
	// CanaryStages are those that come before this one where there are canary nodes.
	CanaryStages     []CanaryKind `json:"canaryStages,omitempty"`
	NeedsTwoCanaries bool         `json:"-"`
	// AllNodes names what the stage can change only on all nodes together.
	AllNodes []string `json:"allNodes,omitempty"`
	// Handover is what the stage does to the Tigera operator's install, once its objects are written.
	Handover *HandoverStep `json:"-"`
	// Canary is set on a stage that the controller has added.
	Canary *Canary `json:"-"`
}

// Requirements lists all that must hold before the stage starts.
func (s Stage) Requirements() []Requirement {
	if s.Requires == "" {
		return slices.Clone(s.AlsoRequires)
	}
	return append([]Requirement{s.Requires}, s.AlsoRequires...)
}

// Requiring returns the stage with these requirements after those that it has.
func (s Stage) Requiring(requirements ...Requirement) Stage {
	for _, r := range requirements {
		switch {
		case r == "" || slices.Contains(s.Requirements(), r):
		case s.Requires == "":
			s.Requires = r
		default:
			s.AlsoRequires = append(slices.Clip(s.AlsoRequires), r)
		}
	}
	return s
}
