package faults_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// tripwire fails each write twice: once before it lands, and once after.
type tripwire struct {
	mu sync.Mutex
	// states counts the state's writes. A write between two others counts as another write.
	states int
	trips  map[string]int
}

func newTripwire() *tripwire { return &tripwire{trips: map[string]int{}} }

// spring reports whether the call is to fail. It lands it first, if that is its turn.
func (t *tripwire) spring(c *call) (sprung, landed bool) {
	if !c.writes() {
		return false, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	key := fmt.Sprint(t.states, " ", c)
	t.trips[key]++
	if t.trips[key] == 2 {
		if answer := c.land(); c.writesState() && answer.Code < 300 {
			t.states++
		}
	}
	return t.trips[key] <= 2, t.trips[key] == 2
}

// expectSprung checks that creations, changes, deletions, state and status all had their turn.
// typha is the verb that the sync had for it.
func (t *tripwire) expectSprung(typha string) {
	GinkgoHelper()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, write := range []string{typha + " .*/calico-typha", "patch .*/daemonsets/calico-node", "patch .*/ippools/pods", "delete .*/edition-", "^2 update .*/secrets/", "/status"} {
		Expect(t.trips).To(HaveKeyWithValue(MatchRegexp(write), BeNumerically(">=", 2)))
	}
}

// killAtEveryWrite runs a sync to its end through one controller after another.
func (w *world) killAtEveryWrite(typha string) {
	GinkgoHelper()
	wire, kills := newTripwire(), 0
	var victim atomic.Pointer[testbed.Process]
	var turn sync.Mutex
	victim.Store(w.Controller)
	w.proxy.intercept(func(c *call) {
		if !c.writes() {
			c.pass()
			return
		}
		// One write at a time, and none from a controller that is already dead.
		process := victim.Load()
		turn.Lock()
		defer turn.Unlock()
		if ended(process) {
			c.drop()
		}
		if sprung, _ := wire.spring(c); sprung {
			process.Kill()
			c.drop()
		}
		c.pass()
	})
	w.Request()
	for !w.awaitReadyOrEnd() {
		kills++
		victim.Store(w.Start())
	}
	w.proxy.intercept(nil)
	// Status may have landed just before a kill.
	w.Restart()
	AddReportEntry("kills", kills)
	wire.expectSprung(typha)
}

// awaitReadyOrEnd reports whether the last commit became ready before the controller ended.
func (w *world) awaitReadyOrEnd() (ready bool) {
	GinkgoHelper()
	Eventually(func() bool {
		ready = w.ready()
		return ready || ended(w.Controller)
	}).WithPolling(fastPoll).Should(BeTrue())
	return ready
}

func ended(process *testbed.Process) bool {
	select {
	case <-process.Done():
		return true
	default:
		return false
	}
}

// killAfter kills the controller once its nth write, status aside, has landed.
func (w *world) killAfter(n int) {
	var writes atomic.Int32
	process := w.Controller
	w.proxy.intercept(func(c *call) {
		if c.writes() && !c.writesStatus() && int(writes.Add(1)) == n {
			c.land()
			process.Kill()
			c.drop()
		}
		c.pass()
	})
}

// restartOnRevert fails some calls until the new controller has read the last
// commit. It would otherwise finish the stored rollout while it fetches.
func (w *world) restartOnRevert(fails func(*call) bool) {
	GinkgoHelper()
	w.proxy.intercept(func(c *call) {
		if fails(c) {
			c.refuse(http.StatusInternalServerError)
		} else {
			c.pass()
		}
	})
	w.Restart()
	Eventually(w.Status).Should(HaveField("LastAttemptedRevision", HaveSuffix(w.Head)))
	w.proxy.intercept(nil)
}

var _ = Describe("A controller that is killed", Ordered, ContinueOnFailure, func() {
	var w *world

	BeforeAll(func() { w = newWorld() })

	It("before and after every write of a staged sync finishes it", func() {
		w.commitStaged()
		w.killAtEveryWrite("patch")
		w.expectConverged()
		Expect(w.Status().Drift).To(BeEmpty(), "an unfinished write is not drift")
	})

	It("before and after every write of a sync that prunes a workload finishes it", func() {
		needsLong()
		w.commitStaged()
		w.killAtEveryWrite("delete")
		w.expectConverged()
	})

	It("after it created an object that has no field to own prunes it when the commit is reverted, but not one that it found", func() {
		const account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, namespace: kube-system}}\n"
		found := harness.Ref{APIVersion: "v1", Kind: "ServiceAccount", Namespace: "kube-system", Name: "found"}
		Expect(cluster.Client.Create(w.Ctx, found.Object())).To(Succeed())
		w.killAfter(2)
		w.Commit(map[string]string{ownFile: configMap("shared", w.edition) + fmt.Sprintf(account+account, "created", found.Name)})
		w.Request()
		Expect(w.awaitReadyOrEnd()).To(BeFalse())
		Expect(w.owned()).To(HaveKey(HaveField("Name", "created")))
		w.commitEdition(w.edition)
		w.restartOnRevert(func(c *call) bool { return c.Name == "created" || c.Name == found.Name })
		w.expectConverged()
		Expect(w.Exists(found)).To(BeTrue())
	})

	It("in mid-apply leaves nothing behind when the commit is then reverted", func() {
		w.commitEdition(0)
		w.Trigger()
		w.expectConverged()
		stride := 4
		if *long {
			stride = 1
		}
		for n, finished := 1, false; !finished; n += stride {
			By(fmt.Sprintf("killing it after write %d", n))
			w.killAfter(n)
			w.commitStaged()
			w.Request()
			finished = w.awaitReadyOrEnd()
			w.commitStaged()
			w.restartOnRevert((*call).writesObject)
			w.expectConverged()
			Expect(finished && n < 10).To(BeFalse(), "the sync has more writes than that")
		}
	})
})
