package rollout

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/connectivity"
)

// startTime is how long probes may take to start and to answer before status says that something is wrong.
const startTime = 30 * time.Second

// inquiry is one question to many nodes, for which a commit or a gate waits.
type inquiry struct {
	since time.Time
	// round is 0 until every probe runs, since only then does each node have all its tasks.
	round   connectivity.Round
	askedAt time.Time
	paths   []plan.Path

	// These are a commit's. A gate goes by the baseline.
	nodes                 map[string]bool
	canaries, newPodNodes []string
}

func (q inquiry) active() bool { return !q.since.IsZero() }

// inquire moves a question on, and says what it waits for until the nodes that accept takes have answered.
func (t step) inquire(s State, q inquiry, accept func(node string) bool) (inquiry, *Condition) {
	if !q.active() {
		q.since = t.now
	}
	wait := func(problems ...string) (inquiry, *Condition) { return q, t.waitForProbes(q.since, problems) }
	monitor := s.probing.monitor
	switch observed := t.obs.Probes; {
	case observed != nil && observed.Err != nil:
		q.round = 0
		return q, &Condition{Reason: v1alpha1.ReasonWaitingForCondition, Message: probesCannotRun(observed.Err)}
	case observed == nil || len(observed.Service) == 0:
		q.round = 0
		return wait()
	}
	if problems := monitor.NotRunning(accept); len(problems) > 0 {
		q.round = 0
		return wait(problems...)
	}
	if q.round == 0 {
		q.round, q.askedAt = monitor.NextRound(), t.now
		return wait()
	}
	if problems := monitor.Unanswered(accept, q.round); len(problems) > 0 {
		return wait(problems...)
	}
	return q, nil
}

// waitForProbes names the problems only once the probes have had time to start.
func (t step) waitForProbes(since time.Time, problems []string) *Condition {
	if since.IsZero() || t.now.Sub(since) < startTime {
		return &Condition{Reason: v1alpha1.ReasonProgressing, Message: waitingForProbes(nil)}
	}
	return &Condition{Reason: v1alpha1.ReasonWaitingForCondition, Message: waitingForProbes(problems)}
}

func waitingForProbes(problems []string) string {
	if len(problems) == 0 {
		return "waiting for the probes"
	}
	return "waiting for the probes of " + diag.Enumerate(problems, 3) + "; fix that, or leave those nodes out with spec.probes.nodeSelector"
}

func probesCannotRun(err error) string {
	return "the probes cannot run: " + oneLine(err) + "; fix that, or turn spec.probes off"
}

// pathFailures returns those of the paths between the nodes that accept takes, confirmed or not.
func pathFailures(s State, paths []plan.Path, accept func(node string) bool) []connectivity.Failure {
	return s.probing.monitor.Failures(func(f connectivity.Failure) bool {
		return slices.ContainsFunc(paths, func(path plan.Path) bool { return connectivity.IsOf(path, f) }) && accept(f.Node) && accept(f.Peer)
	})
}

func describeBlocked(paths []plan.Path, failures []connectivity.Failure) string {
	return diag.Enumerate(connectivity.DescribePaths(paths, failures), 3)
}
