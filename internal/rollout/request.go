package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// minHashDigits is the shortest start of a hash that Git takes too.
const minHashDigits = 4

func (t step) wantsRollback(s State) bool {
	request := t.spec.Rollback
	return request != nil && !t.spec.Suspend && (s.Rollback == nil || s.Rollback.At != request.At)
}

// answerOf records a request, with its text cut to what status can hold.
func answerOf(request *v1alpha1.RollbackRequest) *v1alpha1.RollbackStatus {
	brief := func(text string) string { return diag.Truncate(diag.OneLine(text), 200) }
	return &v1alpha1.RollbackStatus{At: request.At, By: brief(request.By), Reason: brief(request.Reason)}
}

// rollBackOnRequest answers a request once, by a rollback or a refusal. It needs neither Git nor the probes.
func (t step) rollBackOnRequest(s State) State {
	answer := answerOf(t.spec.Rollback)
	answer.From = s.Target.Revision
	to, stages, err := t.requestedRollback(s)
	if err != nil {
		answer.Refused, s.Rollback = err.Error(), answer
		return s
	}
	answer.To = to.Revision

	held := []string{s.Target.Objects.Digest(), s.Target.Inputs}
	if commit := t.obs.Source.Commit; commit != nil && commit.Err == nil {
		held = append(held, commit.Render.Objects.Digest(), commit.Inputs)
	} else if s.Failed != nil {
		held = append(slices.Concat(held, s.Failed.Held), s.Failed.Inputs)
	}
	held = slices.DeleteFunc(held, func(digest string) bool { return digest == "" || digest == to.Objects.Digest() || digest == to.Inputs })

	cause := "a request by " + cmp.Or(answer.By, "an unknown user")
	if answer.Reason != "" {
		cause += " (" + answer.Reason + ")"
	}
	if s.Rollout.IsHandover() {
		s, answer.To = t.undoHandover(s, nil), operatorsInstall
	} else {
		landed := s.Landed()
		landed.Healthy = to
		s.State = landed.RollBack(stages, cause, nil, t.conditions(s))
	}
	s.Failed = &state.Failure{Revision: answer.From, Cause: cause, Requested: true, Held: held}
	// A request to retry from before this one is not meant to undo it.
	s.Rollback, s.HandledRetry = answer, t.spec.Retry
	return s
}

// requestedRollback returns the render that the request asks for, and the stages to it. A handover has neither.
func (t step) requestedRollback(s State) (state.Render, []plan.Stage, error) {
	if s.Rollout.IsHandover() && t.spec.Rollback.To == "" {
		return state.Render{}, nil, whyHandoverStays(s)
	}
	if s.Rollout.IsHandover() {
		return state.Render{}, nil, errors.New("a handover can only go back to the Tigera operator; leave out --to")
	}
	candidates, err := rollbackCandidates(s.State, t.spec.Rollback.To)
	if err != nil {
		return state.Render{}, nil, err
	}
	for _, to := range candidates {
		stages, blocked := t.stagesBackTo(s, to)
		if blocked != "" {
			return state.Render{}, nil, fmt.Errorf("the rollback from %s to %s is not possible: %s", Short(s.Target.Revision), Short(to.Revision), blocked)
		}
		if !stages[len(stages)-1].Objects.Equal(s.Target.Objects) {
			return to, stages, nil
		}
	}
	if t.spec.Rollback.To != "" {
		return state.Render{}, nil, errors.New("that render is in force already")
	}
	return state.Render{}, nil, errors.New("no earlier render is stored; revert the commit in Git")
}

// rollbackCandidates lists the renders that a request may mean, the likeliest first.
func rollbackCandidates(s state.State, to string) ([]state.Render, error) {
	switch {
	case s.Phase == state.Empty:
		return nil, errors.New("nothing has been applied yet")
	case s.Phase == state.Outdated:
		return nil, errors.New("the stored state is outdated, so none of its renders can be trusted; revert the commit in Git")
	case to != "":
		return findRevision(s, to)
	case s.Phase.IsRollback():
		return nil, fmt.Errorf("a rollback to %s is under way; to go further back, name a revision with --to", Short(s.Target.Revision))
	case s.Rollout != nil && len(s.Healthy.Objects) > 0:
		return slices.Concat([]state.Render{s.Healthy}, s.History), nil
	case len(s.History) == 0:
		return nil, nil
	}
	// After a rollback the history has its target twice, around what it has taken back.
	oldest := 0
	for i, render := range s.History {
		if render.Revision == s.History[0].Revision {
			oldest = i
		}
	}
	return s.History[oldest+1:], nil
}

func findRevision(s state.State, to string) ([]state.Render, error) {
	name, hash, named := strings.Cut(to, "sha1:")
	if !named {
		name, hash = "", to
	}
	matches := slices.DeleteFunc(slices.Concat(s.History, []state.Render{s.Healthy}), func(render state.Render) bool {
		ownName, ownHash, _ := strings.Cut(render.Revision, "sha1:")
		isHash := len(hash) >= minHashDigits && strings.HasPrefix(ownHash, strings.ToLower(hash)) && (name == "" || name == ownName)
		return !isHash && render.Revision != to
	})
	switch {
	case len(matches) == 0:
		var stored []string
		for _, revision := range StoredRevisions(s) {
			stored = append(stored, Short(revision))
		}
		return nil, fmt.Errorf("no render of %s is stored; choose one of %s", diag.Quote(to), cmp.Or(strings.Join(stored, ", "), "none"))
	case slices.ContainsFunc(matches, func(render state.Render) bool { return render.Revision != matches[0].Revision }):
		return nil, fmt.Errorf("%s is the start of several revisions; give more digits", diag.Quote(to))
	}
	return matches[:1], nil
}

// StoredRevisions lists, newest first, those that a rollback can be asked for.
func StoredRevisions(s state.State) []string {
	var revisions []string
	for _, render := range s.History {
		if render.Revision != "" && !slices.Contains(revisions, render.Revision) {
			revisions = append(revisions, render.Revision)
		}
	}
	return revisions
}
