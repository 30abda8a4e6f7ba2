package faults_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

const autoscaler = "cpvpa"

type step struct {
	name   string
	weight int
	take   func(*walk)
}

var steps = []step{
	{"commit own objects", 10, commits(func(w *walk, s *settings) { s.Own, s.Value = w.random.IntN(16), w.random.IntN(3) })},
	{"commit resources", 5, commits(func(w *walk, s *settings) { s.CPU, s.Autoscaled = oneOf(w, 100, 150, 200), oneOf(w, false, true) })},
	{"commit a pool", 5, commits(func(w *walk, s *settings) { s.Spare = oneOf(w, "", spareEnabled, spareDisabled) })},
	{"commit typha", 6, commits(func(_ *walk, s *settings) { s.Typha = !s.Typha })},
	{"commit a backend", 3, commits(func(_ *walk, s *settings) { s.BIRD = !s.BIRD })},
	{"commit an MTU", 3, commits(func(w *walk, s *settings) { s.MTU = oneOf(w, 1380, 1400, 1420) })},
	{"commit an encapsulation", 4, commits(func(w *walk, s *settings) { s.Encapsulation = oneOf(w, "VXLAN", "VXLANCrossSubnet", "IPIP") })},
	{"commit a missing image", 6, commits(func(w *walk, s *settings) { s.Broken = oneOf(w, "node", "kube-controllers") })},
	{"commit a fix", 4, commits(func(_ *walk, s *settings) { s.Broken = "" })},
	{"commit an invalid file", 3, refuses("mtuu: 1", "")},
	{"commit a forbidden change", 3, refuses("", "blockSize: 24, ")},
	{"commit what is never approved", 3, refuses("", "natOutgoing: false, ")},
	{"approve", 12, (*walk).approve},
	{"revert", 6, (*walk).revert},
	{"edit by hand", 9, (*walk).editByHand},
	{"autoscale", 2, (*walk).autoscale},
	{"suspend or resume", 2, (*walk).toggleSuspend},
	{"kill", 5, (*walk).kill},
	{"kill at a write", 5, (*walk).killAtWrite},
	{"let the deadline pass", 0, (*walk).expireDeadline},
	{"let a stage pass", 2, (*walk).awaitStage},
}

func oneOf[T any](w *walk, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// pick favours the way out of a suspend, in which little happens, and the way into a rollback.
func (w *walk) pick(stored state.State) step {
	var urn []step
	for _, s := range steps {
		if w.suspended && s.name == "suspend or resume" || doomed(stored) && s.name == "let the deadline pass" {
			s.weight = 40
		}
		urn = append(urn, slices.Repeat([]step{s}, s.weight)...)
	}
	return oneOf(w, urn...)
}

// commits changes the draft. Half of the time it then approves what is held, or most commits would be.
func commits(change func(*walk, *settings)) func(*walk) {
	return func(w *walk) {
		s := w.draft
		change(w, &s)
		w.propose(s)
		if oneOf(w, false, true) && len(w.held()) > 0 {
			w.approve()
		}
	}
}

// refuses commits the draft with a flaw, and with an object by which it would be known.
func refuses(line, poolField string) func(*walk) {
	return func(w *walk) {
		files := w.draft.filesWith(line, poolField)
		files[ownFile] += configMap(refusedName, 0)
		w.refused = true
		w.Push(files)
	}
}

// revert goes back to the settings that last ran healthy.
func (w *walk) revert() {
	healthy := w.stored().Healthy.Objects.Digest()
	s, known := w.taken[healthy]
	if !known {
		// A rollback that kept a pool has made a render of its own.
		s = w.accepted
	}
	s.Approvals = nil
	w.propose(s)
}

var handEdits = []struct {
	ref harness.Ref
	// patch is empty to delete the object.
	patch, path string
}{
	{harness.Pool, `{"spec":{"nodeSelector":"edited"}}`, ".spec.nodeSelector"},
	{harness.CalicoConfig, `{"data":{"calico_backend":"edited"}}`, ".data.calico_backend"},
	{harness.CalicoNode, `{"spec":{"template":{"spec":{"containers":[{"name":"calico-node","image":"edited"}]}}}}`, ".spec.template.spec.containers[0].image"},
	{ref: harness.Felix},
	{ref: harness.KubeControllers},
	{ref: configMapRef("shared")},
}

// editByHand expects a repair whatever else is going on, unless the sync is suspended.
func (w *walk) editByHand() {
	edit := oneOf(w, handEdits...)
	// More edits would count as a fight, and repairs would back off for minutes.
	if w.edits[edit.ref]++; w.edits[edit.ref] > 4 {
		w.kill()
	}
	repaired := func() bool {
		return w.Exists(edit.ref) && (edit.patch == "" || w.Field(edit.ref, edit.path) != "edited")
	}
	if edit.patch != "" {
		w.Patch(edit.ref, "kubectl-edit", edit.patch)
	} else if w.Exists(edit.ref) {
		w.Delete(edit.ref)
	}
	if !w.suspended {
		Eventually(repaired).WithPolling(fastPoll).Should(BeTrue(), "%s is not repaired", edit.ref.Name)
	}
}

// autoscale writes what the autoscaler would, where every render in play leaves that to it.
func (w *walk) autoscale() {
	stored := w.stored()
	agent, _ := stored.InForce().NodeAgent()
	if stored.Rollout == nil && slices.Contains(agent.Yields, manifest.Yield{Container: "calico-node", Field: "cpu"}) {
		w.Patch(harness.CalicoNode, autoscaler, fmt.Sprintf(
			`{"spec":{"template":{"spec":{"containers":[{"name":"calico-node","resources":{"requests":{"cpu":"%dm"}}}]}}}}`, 300+w.tally["autoscale"]))
	}
}

func (w *walk) toggleSuspend() {
	w.suspended = !w.suspended
	w.SetSpec(fmt.Sprintf(`{"suspend":%t}`, w.suspended))
	w.proxy.takeWrites()
	w.Trigger()
	w.noteVerdict()
}

func (w *walk) kill() {
	w.Restart()
	clear(w.edits)
	w.Trigger()
	w.noteVerdict()
}

// killAtWrite commits a change, and kills the controller at one of the writes that follow, if there are as many.
func (w *walk) killAtWrite() {
	s := w.draft
	s.Typha, s.Own = !s.Typha, w.random.IntN(16)
	w.killAfter(1 + w.random.IntN(8))
	w.commit(s)
	token := w.Request()
	Eventually(func() bool { return ended(w.Controller) || w.Status().LastHandledReconcileAt == token }).WithPolling(fastPoll).Should(BeTrue())
	w.Controller.Kill()
	w.proxy.intercept(nil)
	w.kill()
}

// doomed reports whether the rollout under way cannot end.
func doomed(s state.State) bool { return s.Rollout != nil && broken(s.InForce()) }

// expireDeadline shortens the deadline of a doomed rollout, until it is given up.
func (w *walk) expireDeadline() {
	before := w.stored()
	if w.suspended || !doomed(before) {
		return
	}
	w.SetSpec(`{"rollout":{"progressDeadline":"1s"}}`)
	Eventually(func() bool { return w.stored().Target.Objects.Equal(before.Target.Objects) }).Should(BeFalse(), "there is no rollback")
	w.SetSpec(`{"rollout":{"progressDeadline":"10m"}}`)
	// A commit that was held may have taken the rollback's place.
	if after := w.stored(); after.Failed != nil {
		Expect(broken(after.Target.Objects)).To(BeFalse(), "the rollback leads to a render that never was healthy")
	}
	w.noteVerdict()
}

// awaitStage waits until a migration that can go on has reached another stage.
func (w *walk) awaitStage() {
	GinkgoHelper()
	stored := w.stored()
	if stored.Rollout == nil || w.suspended || broken(stored.Target.Objects) {
		return
	}
	Eventually(func() bool {
		now := w.stored()
		return now.Rollout == nil || now.Rollout.Current != stored.Rollout.Current || !now.Target.Objects.Equal(stored.Target.Objects)
	}).Should(BeTrue(), "the stage does not end")
}
