package rollout_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/internal/rollout/window"
)

var (
	walkSeed  = flag.Uint64("walk.seed", 1, "seed of the random walk")
	walkSteps = flag.Int("walk.steps", 100_000, "length of the random walk")
)

const (
	// restEvery is how often the walk checks where the machine gets to by itself.
	restEvery = 500
	shortWalk = 5000
)

// walk takes random steps with Calico's real renders and planner. Each is one event and one step of the machine.
type walk struct {
	*controller
	random *rand.Rand
	draft  settings
	backup *state.State
	// ran holds the digests of the renders that the model has seen healthy, or that needed no health.
	ran map[string]bool
	// orphans are the objects that a restored inventory lacks.
	orphans map[manifest.ID]bool
	// wasConnected means that all pods reached each other before the change, and that the probes could have seen it.
	wasConnected bool
	tally        map[string]int
}

var _ = DescribeTable("A random walk keeps the invariants at every step, and never waits without a bound",
	func(probes bool, situations ...string) {
		w := &walk{
			controller: newController(newRememberingCalico()), random: rand.New(rand.NewPCG(*walkSeed, 0)),
			draft: settings{Encapsulation: "VXLAN"}, ran: map[string]bool{}, orphans: map[manifest.ID]bool{}, tally: map[string]int{},
		}
		possible, steps := events, *walkSteps
		if probes {
			// Its steps cost more.
			possible, steps = slices.Concat(events, probeEvents), steps/4
			w.withProbes()
		}
		if testing.Short() {
			steps = min(steps, shortWalk)
		}
		w.take(steps, possible)
		AddReportEntry("steps", w.tally)
		for _, situation := range append(situations, "in RollingOut", "in Halted", "in RollingBack", "in a migration", "in an undo of several stages") {
			Expect(w.tally[situation]).To(BeNumerically(">=", steps/1000), "too few steps %s", situation)
		}
		if !probes {
			Expect(w.tally["in RollbackHalted"]).To(BeNumerically(">=", steps/10_000))
		}
	},
	Entry("without probes", false, "in Outdated"),
	Entry("with probes, canaries and requests to roll back", true, "in canary-nodes", "in canary-felix", "with a loss", "in a requested rollback"),
)

func (w *walk) take(steps int, possible []event) {
	w.rest()
	var urn []event
	for _, e := range possible {
		urn = append(urn, slices.Repeat([]event{e}, e.weight)...)
	}
	for n := 1; n <= steps; n++ {
		e := oneOf(w, urn...)
		e.happen(w)
		before := w.state
		w.step()
		if why := w.violation(before); why != "" {
			Fail(fmt.Sprintf("-walk.seed %d, step %d (%s), from %q to %q: %s\n%s", *walkSeed, n, e.name, before.Phase, w.state.Phase, why, w.situation()))
		}
		w.count(before)
		w.serve(func() bool { return w.random.IntN(5) > 0 })
		if w.roll(); n%restEvery == 0 {
			w.rest()
		}
	}
}

// situation says what a failure needs to be understood.
func (w *walk) situation() string {
	text := fmt.Sprintf("%+v\nphases since the last rest: %v\ndraft: %+v", w.ready(), w.phases, w.draft)
	if r := w.state.Rollout; r != nil {
		text += fmt.Sprintf("\n%+v", r.RolloutProgress)
		before := r.Origin
		for _, stage := range r.Stages {
			text += fmt.Sprintf("\n%s changes %v", stage.Name, manifest.Changed(before, stage.Objects))
			before = stage.Objects
		}
	}
	return text
}

func (w *walk) count(before rollout.State) {
	w.tally["in "+string(w.state.Phase)]++
	if r := w.state.Rollout; r != nil && len(r.Stages) > 1 && r.Undo {
		w.tally["in an undo of several stages"]++
	} else if r != nil && len(r.Stages) > 1 {
		w.tally["in a migration"]++
	}
	if r := w.state.Rollout; r != nil && r.Stage().Canary != nil {
		w.tally["in "+r.Stage().Name]++
	}
	if found := w.state.Findings.Connectivity; found != nil && len(found.Lost) > 0 {
		w.tally["with a loss"]++
	}
	if w.state.Phase.IsRollback() && w.state.Failed != nil && w.state.Failed.Requested {
		w.tally["in a requested rollback"]++
	}
	if before.Phase != w.state.Phase {
		w.tally[fmt.Sprint(before.Phase, " to ", w.state.Phase)]++
	}
}

// violation judges the last step by the model, not by what the machine says of itself.
func (w *walk) violation(before rollout.State) string {
	after := w.state
	if before.Phase != after.Phase && !isTransition(before.Phase, after.Phase) {
		return "there is no such transition"
	}
	if after.Phase == state.Outdated && before.Phase != state.Outdated && after.OutdatedBecause != fromBackup {
		return "it takes its own writes for those of a later state"
	}
	if why := w.admissionViolation(before); why != "" {
		return why
	}
	if why := w.stageViolation(before); why != "" {
		return why
	}
	w.noteFoundObjects(before)
	w.noteConnections(before)
	beganRollback := after.Phase.IsRollback() && !before.Phase.IsRollback()
	if beganRollback && before.Healthy.Revision != "" && !w.ran[withoutPolicies(before.Healthy.Objects).Digest()] {
		return "it rolls back to a render that has never been healthy"
	}
	if w.reason() == v1alpha1.ReasonSucceeded {
		switch {
		case !after.Target.Objects.Equal(w.source.Commit.Render.Objects):
			return "it is Ready at another render than Git's"
		case !w.healthy(after.Target.Objects):
			return "it is Ready with pods that are not"
		case w.wasConnected && w.isCut():
			return "it is Ready while a check fails that passed before the change"
		}
	}
	return ""
}

// noteConnections keeps wasConnected. A person who rolls back, or a state from a backup, starts from nothing.
func (w *walk) noteConnections(before rollout.State) {
	switch after := w.state; {
	case !w.spec.Probes.Enabled, after.Phase == state.Outdated, after.Rollback != before.Rollback, w.restored != "":
		w.wasConnected = false
	case after.Findings.Admission.Started && before.Rollout == nil:
		allCanReport := len(w.dead)+len(w.frozen)+len(w.full) == 0 && w.healthy(before.InForce())
		w.wasConnected = before.Phase == state.Steady && allCanReport && !w.isCut()
	}
}

// noteFoundObjects lets a rollback also return to the orphans that ran beside a healthy render when a commit took them over.
func (w *walk) noteFoundObjects(before rollout.State) {
	healthy := withoutPolicies(before.Healthy.Objects)
	if !w.state.Findings.Admission.Started || !w.ran[healthy.Digest()] {
		return
	}
	found := withoutPolicies(w.set()).Filter(func(o manifest.Object) bool {
		return w.orphans[o.ID] && !healthy.Has(o.ID) && w.state.Target.Objects.Has(o.ID)
	})
	w.ran[healthy.With(found...).Digest()] = true
}

func (w *walk) admissionViolation(before rollout.State) string {
	admission := w.state.Findings.Admission
	if !admission.Started {
		return ""
	}
	target := w.state.Target.Objects
	isRevert := before.Previous == target.Digest() || w.state.Rollout.Undo
	mustWait := admission.Plan.Risk() != plan.Safe && !isRevert
	opens, _ := w.spec.Windows.NextOpen(w.now)
	switch {
	case !target.Equal(w.source.Commit.Render.Objects):
		return "it begins on a render that Git does not ask for"
	case len(admission.Plan.Held()) > 0:
		return "it begins on a change that is held"
	case opens.After(w.now) && mustWait:
		return "it begins in a freeze"
	}
	return ""
}

// stageViolation checks that a stage of a change is left only once the cluster holds it, and is healthy.
func (w *walk) stageViolation(before rollout.State) string {
	r, after := before.Rollout, w.state
	if r == nil || after.Findings.Admission.Started || after.Phase == state.Outdated {
		return ""
	}
	sameRollout := after.Rollout != nil && after.Phase.IsRollback() == before.Phase.IsRollback()
	if left := after.Phase == state.Steady || sameRollout && after.Rollout.Current > r.Current; !left {
		return ""
	}
	lasting := r.Stage().Objects.Filter(func(o manifest.Object) bool { return before.Target.Objects.Has(o.ID) })
	needsHealth := r.ChecksHealth() && (!r.Undo || r.Last()) && r.Stage().Name != state.PausedStage
	if after.Rollback != before.Rollback || after.Rollout != nil && after.Rollout.Stage().Name == state.PausedStage {
		return ""
	}
	if canary := r.Stage().Canary; canary != nil && canary.Kind == plan.CanaryNodes {
		agent, _ := lasting.NodeAgent()
		lasting = lasting.Filter(func(o manifest.Object) bool { return o.ID != agent.ID })
		for _, node := range canary.Nodes {
			isProven := slices.Contains(w.nodesWith(agent), node) && w.podReady(agent.ID, slices.Index(nodeNames, node))
			if needsHealth && !isProven && !w.dead[node] {
				return "it leaves a canary stage whose node has no new, ready pod"
			}
		}
	}
	if needsHealth && !w.healthy(lasting) {
		return "it leaves a stage that is not healthy"
	}
	if after.Phase == state.Steady {
		w.ran[withoutPolicies(after.Target.Objects).Digest()] = true
	}
	return ""
}

func withoutPolicies(objects manifest.Set) manifest.Set {
	return objects.Filter(func(o manifest.Object) bool { return !o.Own })
}

// rest first leaves the machine to itself, faults and all: it must end up done, or ask for a person.
// Then it ends every fault, and the cluster must come to hold a good commit and nothing else.
func (w *walk) rest() {
	GinkgoHelper()
	w.spec.Suspend, w.source.Failure = false, nil
	maps.DeleteFunc(w.refuses, func(_ manifest.ID, outcome rollout.Outcome) bool { return outcome == rollout.Hanging })
	if w.source.Commit != nil {
		w.runChecked(48 * time.Hour)
		Expect(w.ready().Reconciling()).To(BeFalse(), w.situation)
	}

	w.endFaults()
	w.thaw()
	// The last answers of the API server may yet fail a rollout.
	w.runChecked(0)
	w.draft.Broken = ""
	// An outdated state does not know that a failed rollout left the agent broken, so that fix needs a commit of its own.
	live := w.set()
	agent, _ := live.NodeAgent()
	if isBroken := !w.healthy(live) || bytes.Contains(agent.JSON, []byte(deaf)); isBroken && slices.Contains(w.phases, state.Outdated) {
		runs := plan.Observe(live)
		w.insist(settings{Typha: runs.Typha, Encapsulation: string(runs.Pools[0].Encapsulation)})
	}
	w.insist(w.draft)
	Expect(w.reason()).To(Equal(v1alpha1.ReasonSucceeded), w.situation)
	unexpected := slices.DeleteFunc(manifest.Changed(w.set(), w.source.Commit.Render.Objects), func(id manifest.ID) bool {
		isReportedDrift := !w.spec.RepairDrift && w.source.Commit.Render.Objects.Has(id)
		return w.orphans[id] || isReportedDrift
	})
	Expect(unexpected).To(BeEmpty())
	w.log, w.phases = nil, nil
}

// insist commits settings, approves whatever holds them, and lets the machine do what it can.
func (w *walk) insist(s settings) {
	GinkgoHelper()
	w.commitSet(s.render())
	w.spec.Retry = fmt.Sprint(w.now)
	for range 4 {
		w.runChecked(48 * time.Hour)
		w.approve()
	}
	w.runChecked(48 * time.Hour)
}

func (w *walk) runChecked(duration time.Duration) {
	GinkgoHelper()
	before := w.state
	w.runUntil(duration, func() bool {
		if why := w.violation(before); why != "" {
			Fail(fmt.Sprintf("at rest, from %q to %q: %s\n%s", before.Phase, w.state.Phase, why, w.situation()))
		}
		before = w.state
		return false
	})
}

func (w *walk) endFaults() {
	clear(w.refuses)
	clear(w.noNamespace)
	clear(w.dead)
	clear(w.blocked)
	clear(w.frozen)
	clear(w.full)
	w.cutsPods = manifest.Object{}
	w.storeErr, w.clusterErr, w.source.Failure, w.breaksAgent = nil, nil, nil, manifest.Object{}
}

func (w *walk) thaw() { w.spec.Windows = window.Schedule{} }

const fromBackup = "status has seen a later one"

var errPlanted = errors.New("a planted fault")
