package controllers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/internal/rollout/window"
)

// holdForRisk says why a plan must not run at any time, or returns nil.
func holdForRisk(p plan.Plan, input plan.Input, inForce manifest.Set) *verdict {
	var forbidden, unapproved []string
	for _, change := range p.Held() {
		switch {
		case change.Risk == plan.Forbidden:
			forbidden = append(forbidden, change.ID+": "+change.Summary)
		case change.Outdated:
			unapproved = append(unapproved, fmt.Sprintf("remove the outdated %s from spec.approvals", change.ID))
		default:
			unapproved = append(unapproved, fmt.Sprintf("add %s to spec.approvals: %s", change.ID, change.Summary))
		}
	}
	if len(forbidden) > 0 {
		return &verdict{reason: v1alpha1.ReasonForbiddenChange, message: strings.Join(forbidden, "\n")}
	}
	if problems := newProblems(input, inForce); len(problems) > 0 {
		return &verdict{reason: v1alpha1.ReasonPreflightFailed, message: problems.Error()}
	}
	if len(unapproved) > 0 {
		return &verdict{reason: v1alpha1.ReasonApprovalRequired, message: strings.Join(unapproved, "\n")}
	}
	return nil
}

// newProblems leaves out what is just as wrong with the objects in force. Status
// warns of that, and refusing it would shut out every commit, a fix or a revert too.
func newProblems(input plan.Input, inForce manifest.Set) diag.List {
	problems, _ := plan.Preflight(input.New, input.Facts)
	if len(problems) == 0 {
		return nil
	}
	known, _ := plan.Preflight(inForce, input.Facts)
	return slices.DeleteFunc(problems, func(p diag.Problem) bool { return slices.Contains(known, p) })
}

// holdForTime says why a plan must not start now, or returns nil.
func (r *reconciler) holdForTime(sync *v1alpha1.NetworkSync, s state.State, polled poll.Result, p plan.Plan, input plan.Input) *verdict {
	// Neither a cluster without a network nor the way back from an unproven change can wait.
	began := input.Old
	if s.Rollout != nil {
		began = s.Rollout.Origin
	}
	_, running := began.NodeAgent()
	if urgent := !running || input.Origin.Equal(input.New); !urgent {
		if hold := r.holdForDelay(sync, s, polled); hold != nil {
			return hold
		}
		if hold := r.holdForWindow(sync, p); hold != nil {
			return hold
		}
	}
	if unmet := p.Stages[0].Requires.Unmet(input.Facts); unmet != "" {
		return &verdict{reason: v1alpha1.ReasonWaitingForCondition, message: unmet}
	}
	return nil
}

func (r *reconciler) holdForDelay(sync *v1alpha1.NetworkSync, s state.State, polled poll.Result) *verdict {
	delay := sync.Spec.Source.Delay.Duration
	if delay <= 0 {
		return nil
	}
	end := s.Seen.At.Add(delay)
	switch wait := time.Until(end); {
	case wait > 0:
		r.wake(wait)
	case polled.At.After(end):
		return nil
	case polled.Err == nil:
		// Only a poll from after the delay shows that the commit was not reverted.
		r.poller.Trigger()
	}
	return &verdict{reason: v1alpha1.ReasonDelayed, notBefore: end, message: "waits out spec.source.delay until " + end.Format(time.RFC3339)}
}

func (r *reconciler) holdForWindow(sync *v1alpha1.NetworkSync, p plan.Plan) *verdict {
	if p.Risk() == plan.Safe {
		return nil
	}
	schedule, err := window.Parse(sync.Spec.Rollout.Windows)
	if err != nil {
		return &verdict{reason: v1alpha1.ReasonInvalidSpec, message: err.Error()}
	}
	now := time.Now()
	opens, ever := schedule.NextOpen(now)
	switch {
	case !ever:
		return &verdict{reason: v1alpha1.ReasonInvalidSpec, message: "spec.rollout.windows: no window will ever open; add an allow window, or shorten a deny window"}
	case opens.After(now):
		r.wake(opens.Sub(now))
		return &verdict{reason: v1alpha1.ReasonOutsideWindow, notBefore: opens,
			message: fmt.Sprintf("a %s change waits for the window that opens at %s", p.Risk(), opens.Format(time.RFC3339))}
	}
	return nil
}

func rolledBack(s state.State) *verdict {
	return &verdict{reason: v1alpha1.ReasonRolledBack, message: fmt.Sprintf(
		"%s failed and was rolled back to %s: %s; commit a fix, or run calico-gitops sync --retry",
		short(s.Failed.Revision), short(s.Target.Revision), s.Failed.Cause)}
}
