package preflight

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// Rehearse makes the checks and the dry runs that the controller would before a plan's first write, as the user.
// It stores nothing. The warnings name what the user has no right to try.
func (l *LiveCluster) Rehearse(ctx context.Context, p plan.Plan) (refusals []string, warnings diag.List, err error) {
	if err := state.CheckSize(l.Input.New); err != nil {
		return []string{err.Error()}, nil, nil //nolint:nilerr // It is the answer, not a failure.
	}
	if p.Risk() == plan.Forbidden {
		return nil, nil, nil
	}
	stages := p.Stages
	if len(stages) == 0 {
		// What runs may be right, and still have to become ours.
		stages = []plan.Stage{{Objects: l.Input.New}}
	}
	dryRun := rollout.Machine{Provider: rollout.Calico{}}.DryRunFor(l.stored, stages)
	checked, errs := checkAll(ctx, l.applier, dryRun, nil)
	var untried []string
	for n, err := range errs {
		if lacksRight(err) || escalates(err) {
			untried, errs[n] = append(untried, dryRun.Writes[n].ID.String()), nil
		}
	}
	if len(untried) > 0 {
		warnings = diag.List{{
			Message: fmt.Sprintf("you may not dry-run %s, so the controller may still refuse this change", diag.Enumerate(untried, 3)),
			Fix:     "to find out, plan with an account that may patch what changes",
		}}
	}
	err = answerOf(dryRun, checked, errs).Err
	if refusal, ok := errors.AsType[rollout.Refusal](err); ok {
		refusals = strings.Split(refusal.Error(), "\n")
	} else if err != nil {
		return nil, nil, err
	}
	denied, err := l.deniedToController(ctx, dryRun.Writes)
	if apierrors.IsForbidden(err) {
		warnings, err = append(warnings, diag.Problem{Message: "you may not review the controller's rights, so it may lack one that this change needs"}), nil
	}
	return append(refusals, denied...), warnings, err
}

// escalates recognises a role or a binding that grants more than the user has.
func escalates(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "attempting to grant RBAC permissions")
}
