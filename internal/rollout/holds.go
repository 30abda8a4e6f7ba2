package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/internal/rollout/wave"
)

// hold says why a plan must not start now. Of several reasons it gives the one that needs a person most.
func (t step) hold(s state.State, input plan.Input, p plan.Plan, direction direction) Admission {
	// Neither a revert nor a cluster without a network can wait.
	urgent := direction != forward || t.installs(s, input) || onlyConfirms(s, input)
	holds := []func() *Condition{
		func() *Condition { return holdForbidden(p) },
		func() *Condition { return t.holdForProblems(s, input) },
		func() *Condition { return holdForApproval(p) },
	}
	if !urgent {
		holds = append(holds, func() *Condition { return t.holdForDelay(s) }, func() *Condition { return t.holdForWindow(p) }, t.holdForClusters)
	}
	holds = append(holds, func() *Condition { return t.holdForRequirement(input, p) })
	for _, check := range holds {
		if hold := check(); hold != nil {
			// Only a poll from after the delay shows that the commit was not reverted.
			delayIsOver := hold.Reason == v1alpha1.ReasonDelayed && !hold.NotBefore.After(t.now)
			return Admission{Plan: &p, Hold: hold, poll: delayIsOver && t.obs.Source.Failure == nil}
		}
	}
	return Admission{Plan: &p}
}

// installs reports whether no node agent ran before this change, or before the rollout that it replaces.
func (t step) installs(s state.State, input plan.Input) bool {
	began := input.Old
	if s.Rollout != nil {
		began = s.Rollout.Origin
	}
	_, running := t.provider.NodeAgent(began)
	return !running
}

// onlyConfirms reports whether the cluster of an outdated state holds the commit already. No drift is repaired until that is recorded.
func onlyConfirms(s state.State, input plan.Input) bool {
	// CRDs are not read from the cluster.
	isRead := func(id manifest.ID) bool { return !id.Is(manifest.CRD) }
	return s.Phase == state.Outdated && !slices.ContainsFunc(manifest.Changed(input.Comparable(), input.New), isRead)
}

func holdForbidden(p plan.Plan) *Condition {
	var lines []string
	for _, change := range p.Changes {
		if change.Risk == plan.Forbidden {
			lines = append(lines, change.ID+": "+change.Summary)
		}
	}
	return holdFor(v1alpha1.ReasonForbiddenChange, lines)
}

func holdForApproval(p plan.Plan) *Condition {
	var lines []string
	for _, change := range p.Held() {
		switch {
		case change.Outdated && change.ApprovedBy != "":
			lines = append(lines, change.Summary)
		case change.Outdated:
			lines = append(lines, fmt.Sprintf("remove the outdated %s from spec.approvals", change.ID))
		case p.ApprovalsFrom != "":
			lines = append(lines, fmt.Sprintf("approve %s with a file in %s: %s", change.ID, p.ApprovalsFrom, change.Summary))
		default:
			lines = append(lines, fmt.Sprintf("add %s to spec.approvals: %s", change.ID, change.Summary))
		}
	}
	return holdFor(v1alpha1.ReasonApprovalRequired, lines)
}

func holdFor(reason string, lines []string) *Condition {
	if len(lines) == 0 {
		return nil
	}
	return &Condition{Reason: reason, Message: strings.Join(lines, "\n")}
}

// holdForProblems leaves out what is just as wrong with the objects in force. Status
// warns of that, and refusing it would shut out every commit, a fix or a revert too.
func (t step) holdForProblems(s state.State, input plan.Input) *Condition {
	problems := t.provider.Problems(input.New, input.Facts)
	if len(problems) == 0 {
		return nil
	}
	known := t.provider.Problems(s.InForce(), input.Facts)
	if problems = slices.DeleteFunc(slices.Clone(problems), func(p diag.Problem) bool { return slices.Contains(known, p) }); len(problems) == 0 {
		return nil
	}
	return &Condition{Reason: v1alpha1.ReasonPreflightFailed, Message: problems.Error()}
}

func (t step) holdForDelay(s state.State) *Condition {
	if t.spec.Delay <= 0 || s.Seen.SkipDelay {
		return nil
	}
	end := s.Seen.At.Add(t.spec.Delay)
	if !t.now.Before(end) && t.obs.Source.PolledAt.After(end) {
		return nil
	}
	return &Condition{Reason: v1alpha1.ReasonDelayed, NotBefore: end, Message: "waits out spec.source.delay until " + end.Format(time.RFC3339)}
}

func (t step) holdForWindow(p plan.Plan) *Condition {
	if p.Risk() == plan.Safe {
		return nil
	}
	if t.spec.WindowsErr != nil {
		return &Condition{Reason: v1alpha1.ReasonInvalidSpec, Message: t.spec.WindowsErr.Error()}
	}
	switch opens, ever := t.spec.Windows.NextOpen(t.now); {
	case !ever:
		return &Condition{
			Reason:  v1alpha1.ReasonInvalidSpec,
			Message: "spec.rollout.windows: no window will ever open; add an allow window, or shorten a deny window",
		}
	case opens.After(t.now):
		return &Condition{
			Reason: v1alpha1.ReasonOutsideWindow, NotBefore: opens,
			Message: fmt.Sprintf("a %s change waits for the window that opens at %s", p.Risk(), opens.Format(time.RFC3339)),
		}
	}
	return nil
}

func (t step) holdForClusters() *Condition {
	var waiting []string
	switch reports := t.obs.Reports; {
	case t.spec.After == nil:
	case reports.Failure != "":
		waiting = []string{"their reports cannot be read: " + reports.Failure}
	case reports.Found == nil:
		waiting = []string{"reading their reports"}
	default:
		waiting = wave.Waiting(*t.spec.After, wave.Change{Cluster: t.spec.Cluster, Commits: t.obs.Source.Commit.SameRender}, reports.Found, t.now)
	}
	if len(waiting) == 0 {
		return nil
	}
	return &Condition{Reason: v1alpha1.ReasonWaitingForClusters, Message: "waits for " + diag.Enumerate(t.spec.After.Clusters, 3) + ": " + strings.Join(waiting, "\n")}
}

func (t step) holdForRequirement(input plan.Input, p plan.Plan) *Condition {
	if unmet := t.unmetToStart(p.Stages[0], input.Old); unmet != "" {
		return &Condition{Reason: v1alpha1.ReasonWaitingForCondition, Message: unmet}
	}
	return nil
}
