package faults_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var (
	walkSeed  = flag.Uint64("walk.seed", 2, "seed of the random walk; 0 takes a new one")
	walkSteps = flag.Int("walk.steps", 50, "length of the random walk")
)

// restEvery is how often the walk lets the cluster come to rest, which is its one slow step.
const restEvery = 50

// walk takes random steps without waiting for rollouts, so that each step meets
// whatever the ones before left unfinished.
type walk struct {
	*world
	random *rand.Rand
	// draft is the last commit that was meant in earnest, and accepted the last that the controller took on.
	draft, accepted settings
	// refused means that the last commit must never be applied.
	refused   bool
	suspended bool
	// taken holds the accepted settings by the digest of their render.
	taken   map[string]settings
	renders map[string]manifest.Set
	// edits counts the hand edits of each object that this process of the controller has seen.
	edits map[harness.Ref]int
	// protected holds the UIDs of what is never deleted.
	protected map[manifest.ID]types.UID
	block     harness.Ref
	tally     map[string]int
}

var _ = Describe("A random walk", func() {
	It("keeps the invariants at every step, and ends at the last good commit", func() {
		seed := *walkSeed
		if seed == 0 {
			seed = uint64(GinkgoRandomSeed())
		}
		AddReportEntry("walk", fmt.Sprintf("-walk.seed %d -walk.steps %d", seed, *walkSteps))
		w := newWalk(seed)
		for n := 1; n <= *walkSteps; n++ {
			stored := w.stored()
			step := w.pick(stored)
			By(fmt.Sprintf("step %d: %s, %s", n, step.name, situation(stored)))
			w.tally[step.name]++
			w.tally[situation(stored)]++
			step.take(w)
			w.expectInvariants()
			if n%restEvery == 0 || n == *walkSteps {
				By("coming to rest")
				w.rest()
			}
		}
		AddReportEntry("steps", w.tally)
	})
})

func newWalk(seed uint64) *walk {
	GinkgoHelper()
	w := &walk{
		world: newWorld(), random: rand.New(rand.NewPCG(seed, 0)), block: harness.Calico("IPAMBlock", "10-244-1-0-26"),
		taken: map[string]settings{}, renders: map[string]manifest.Set{}, edits: map[harness.Ref]int{}, tally: map[string]int{},
		protected: map[manifest.ID]types.UID{},
	}
	for id, uid := range w.lasting {
		if id.Is(manifest.CRD) || id.Is(manifest.IPPool) || id.IsNodeAgent() {
			w.protected[id] = uid
		}
	}
	w.Create(w.block, `{"cidr":"10.244.1.0/26","affinity":"host:node-1","allocations":[0,null],"unallocated":[1],"attributes":[{"handle_id":"pod"}]}`)
	cluster.SetPodBehaviour(breakMissingImages)
	w.insist(settings{Encapsulation: "VXLAN", CPU: 100})
	w.rest()
	return w
}

func situation(s state.State) string {
	switch r := s.Rollout; {
	case r == nil:
		return "at rest"
	case s.Phase.IsRollback():
		return "in a rollback"
	case s.Phase.IsHalted():
		return "halted"
	case len(r.Stages) > 1:
		return "in a migration"
	}
	return "in a rollout"
}

func (w *walk) stored() state.State {
	GinkgoHelper()
	stored, err := storedState(w.Ctx)
	Expect(err).NotTo(HaveOccurred())
	return stored
}

// propose commits settings, and notes what the controller makes of them.
func (w *walk) propose(s settings) {
	GinkgoHelper()
	w.commit(s)
	w.Trigger()
	w.noteVerdict()
}

func (w *walk) commit(s settings) {
	GinkgoHelper()
	GinkgoWriter.Printf("committing %+v\n", s)
	w.draft, w.refused = s, false
	w.Commit(s.files())
	if key := s.key(); w.renders[key] == nil {
		w.renders[key] = w.render()
	}
}

// noteVerdict waits until the draft is taken on, or status says why it is not.
func (w *walk) noteVerdict() {
	GinkgoHelper()
	if w.refused || w.suspended {
		return
	}
	want := w.renders[w.draft.key()]
	Eventually(func(g Gomega) {
		stored := w.stored()
		if stored.Target.Objects.Equal(want) {
			w.accepted, w.taken[want.Digest()] = w.draft, w.draft
			return
		}
		// What was rolled back is not tried again.
		g.Expect(len(w.held()) > 0 || stored.Failed != nil).To(BeTrue(), "the commit is neither taken on nor held: %v", w.Condition(v1alpha1.ConditionReady)())
	}).WithPolling(fastPoll).Should(Succeed())
}

func (w *walk) held() []v1alpha1.HeldChange {
	if plan := w.Status().Plan; plan != nil {
		return plan.Held
	}
	return nil
}

// approve commits the draft with the approvals that status asks for, and without those that it calls outdated.
func (w *walk) approve() {
	GinkgoHelper()
	if w.refused {
		w.propose(w.draft)
	}
	s := w.draft
	s.Approvals = slices.Clone(s.Approvals)
	for _, change := range w.held() {
		switch {
		case change.Outdated:
			s.Approvals = slices.DeleteFunc(s.Approvals, func(id string) bool { return id == change.ID })
		case change.Risk == "disruptive":
			s.Approvals = append(s.Approvals, change.ID)
		default:
			Expect(change.ID).To(HavePrefix("pool/spare"), "only removing the spare pool too early is forbidden")
			s.Spare = spareDisabled
		}
	}
	w.propose(s)
}

// expectInvariants checks what holds at any moment. The guard has checked each write as it went by.
func (w *walk) expectInvariants() {
	GinkgoHelper()
	Expect(ended(w.Controller)).To(BeFalse(), "the controller has ended")
	Expect(w.guard.violations()).To(BeEmpty())
	owned := w.owned()
	stored := w.stored()
	for id, uid := range w.protected {
		Expect(owned[id]).To(Equal(uid), "%s was deleted", id)
	}
	Expect(w.Exists(w.block)).To(BeTrue())
	for id, uid := range owned {
		// It may have been pruned between the two reads.
		if !stored.Owns(id) {
			Expect(w.owned()[id]).NotTo(Equal(uid), "%s is ours, and not in the inventory", id)
		}
	}
	for _, object := range slices.Concat(stored.Target.Objects, stored.InForce()) {
		Expect(object.ID.Name).NotTo(Equal(refusedName), "a refused commit was taken on")
	}
	if writes := w.proxy.takeWrites(); w.suspended {
		Expect(writes).To(BeEmpty(), "it is suspended")
	}
	Expect(w.Status().Drift).NotTo(ContainElement(HaveField("Manager", autoscaler)))
}

// rest lets every rollout end, and checks that the cluster is the last good commit
// and that the controller then falls silent. A refused commit stays at the head meanwhile.
func (w *walk) rest() {
	GinkgoHelper()
	if w.suspended {
		w.toggleSuspend()
	}
	if w.accepted.Broken != "" || !w.stored().Target.Objects.Equal(w.renders[w.accepted.key()]) {
		fixed := w.accepted
		fixed.Broken = ""
		w.insist(fixed)
	}
	Eventually(func() string {
		return situation(w.stored()) + ": " + w.Condition(v1alpha1.ConditionReady)().Message
	}).Should(HavePrefix("at rest"))
	// A commit that was held against a stage may be free to go now.
	w.Trigger()
	if w.noteVerdict(); w.stored().Rollout != nil {
		w.rest()
		return
	}
	Eventually(w.differences).WithArguments(w.renders[w.accepted.key()]).Should(BeEmpty())
	Eventually(w.Condition(v1alpha1.ConditionHealthy)).Should(HaveField("Reason", v1alpha1.ReasonSucceeded))
	Eventually(w.Condition(v1alpha1.ConditionDrifted)).Should(HaveField("Reason", v1alpha1.ReasonNoDrift))
	w.AwaitIdle()
	w.expectInvariants()
	status, err := json.Marshal(w.Status())
	Expect(err).NotTo(HaveOccurred())
	Expect(strings.Contains(string(status)+string(w.Log.Contents())+strings.Join(w.Events(), "\n"), gitPassword)).To(BeFalse(), "the password has leaked")
}

// insist commits settings, and approves whatever holds them.
func (w *walk) insist(s settings) {
	GinkgoHelper()
	w.propose(s)
	if w.stored().Failed != nil {
		// A deadline of a second can fail a good commit too.
		w.Kubectl("annotate", "--overwrite", "nsync/calico", "-n", harness.Namespace, v1alpha1.RetryAtAnnotation+"="+w.Head)
		w.Trigger()
		w.noteVerdict()
	}
	for range 3 {
		if w.accepted.key() != w.draft.key() || len(w.held()) > 0 {
			w.approve()
		}
	}
	Expect(w.stored().Target.Objects.Equal(w.renders[w.draft.key()])).To(BeTrue(), "the commit is not taken on: %v", w.Condition(v1alpha1.ConditionReady)())
}
