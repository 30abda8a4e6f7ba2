package faults_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

// pauseAt holds the first write of a resource, and returns once it does.
func (w *world) pauseAt(resource string) (resume func()) {
	GinkgoHelper()
	reached, resumed := make(chan struct{}), make(chan struct{})
	var once sync.Once
	w.proxy.intercept(func(c *call) {
		if c.writes() && c.Resource == resource {
			once.Do(func() {
				close(reached)
				<-resumed
			})
		}
		c.pass()
	})
	w.Request()
	Eventually(reached).Should(BeClosed())
	return func() { close(resumed) }
}

func (w *world) delay(latency time.Duration) {
	w.proxy.intercept(func(c *call) {
		time.Sleep(latency)
		c.pass()
	})
}

var _ = Describe("An API server", Ordered, ContinueOnFailure, func() {
	var w *world

	BeforeAll(func() { w = newWorld() })
	BeforeEach(func() { w.proxy.intercept(nil) })

	It("that answers 500 to every write, and then takes it and loses the answer, is tried until the sync ends", func() {
		wire := newTripwire()
		w.proxy.intercept(func(c *call) {
			switch sprung, landed := wire.spring(c); {
			case landed:
				c.drop()
			case sprung:
				c.refuse(http.StatusInternalServerError)
			default:
				c.pass()
			}
		})
		w.commitStaged()
		w.Request()
		w.expectConverged()
		wire.expectSprung("patch")
		Expect(w.Status().Drift).To(BeEmpty(), "an unfinished write is not drift")
	})

	It("that answers 429 or 500 to some of all requests is synced by a controller that starts meanwhile", func() {
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		var mu sync.Mutex
		w.proxy.intercept(func(c *call) {
			mu.Lock()
			dice := random.IntN(20)
			mu.Unlock()
			switch dice {
			case 0:
				c.answer.Header().Set("Retry-After", "1")
				c.refuse(http.StatusTooManyRequests)
			case 1:
				c.refuse(http.StatusInternalServerError)
			default:
				c.pass()
			}
		})
		w.commitSafe()
		w.Restart()
		w.expectConverged()
		w.expectRepair()
	})

	It("that is failing when the controller starts is waited for", func() {
		var refused atomic.Int32
		w.proxy.intercept(func(c *call) {
			if refused.Add(1) <= 3 {
				c.refuse(http.StatusServiceUnavailable)
			} else {
				c.pass()
			}
		})
		w.commitSafe()
		w.Restart()
		Expect(w.awaitReadyOrEnd()).To(BeTrue())
		w.expectConverged()
	})

	It("that refuses a deletion has it tried again, through a restart and later commits", func() {
		w.proxy.intercept(func(c *call) {
			if c.Verb == "delete" {
				c.refuse(http.StatusInternalServerError)
			} else {
				c.pass()
			}
		})
		w.commitSafe()
		w.Trigger()
		w.Await(v1alpha1.ReasonPruneFailed)
		w.commitEdition(w.edition + 4)
		w.Restart()
		w.Trigger()
		w.Await(v1alpha1.ReasonPruneFailed)
		w.expectRepair()
		w.proxy.intercept(nil)
		w.expectConverged()
	})

	It("whose DaemonSet gets a new status before every dry run still has it repaired", func() {
		var moves atomic.Int32
		w.proxy.intercept(func(c *call) {
			if c.Resource == "daemonsets" && c.request.URL.Query().Has("dryRun") {
				status := fmt.Appendf(nil, `{"status":{"collisionCount":%d}}`, moves.Add(1))
				// The spec checks below that this landed.
				_ = cluster.Client.Status().Patch(w.Ctx, harness.CalicoNode.Object(), client.RawPatch(types.MergePatchType, status))
			}
			c.pass()
		})
		w.Patch(harness.CalicoNode, "kubectl-edit", `{"spec":{"updateStrategy":{"rollingUpdate":{"maxUnavailable":7}}}}`)
		Eventually(w.Field).WithArguments(harness.CalicoNode, ".spec.updateStrategy.rollingUpdate.maxUnavailable").Should(Equal("1"))
		Expect(w.Field(harness.CalicoNode, ".status.collisionCount")).NotTo(BeEmpty())
		Eventually(w.Status).Should(HaveField("Drift", ContainElement(And(HaveField("Object", HaveSuffix("calico-node")), HaveField("Manager", "kubectl-edit")))))
		w.expectConverged()
	})

	It("that is slow is waited for", func() {
		w.delay(200 * time.Millisecond)
		w.commitSafe()
		w.Request()
		w.expectConverged()
	})

	It("that is so slow that one pass takes minutes is waited for", func() {
		needsLong()
		w.delay(3 * time.Second)
		w.commitSafe()
		w.Restart()
		Eventually(w.ready).WithTimeout(10 * time.Minute).Should(BeTrue())
		w.expectConverged()
	})

	It("that never answers a write is asked again", func() {
		needsLong()
		w.commitSafe()
		defer w.pauseAt("ippools")()
		w.proxy.intercept(nil)
		Eventually(w.ready).Should(BeTrue())
		w.expectConverged()
	})

	It("whose watches have expired is listed again, so that what changed meanwhile is seen", func() {
		gap := make(chan struct{})
		var expired atomic.Int32
		w.proxy.intercept(func(c *call) {
			<-gap
			if query := c.request.URL.Query(); c.Verb == "watch" && !query.Has("sendInitialEvents") {
				// The server itself answers 410 to a version this old.
				query.Set("resourceVersion", "1")
				c.request.URL.RawQuery = query.Encode()
				expired.Add(1)
			}
			c.pass()
		})
		w.proxy.cutWatches()
		w.editPool()
		w.Delete(configMapRef(editionName(w.edition)))
		close(gap)
		w.expectConverged()
		Eventually(expired.Load).Should(BeNumerically(">=", 5))
		w.commitSafe()
		w.Request()
		w.expectConverged()
	})

	It("that restarts in mid-apply is synced, and watched again", func() {
		w.commitSafe()
		resume := w.pauseAt("ippools")
		Expect(cluster.RestartAPIServer(w.Ctx)).To(Succeed())
		resume()
		w.expectConverged()
		w.expectRepair()
	})
})
