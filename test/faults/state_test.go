package faults_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

func (w *world) deleteState() { w.Delete(harness.StateSecret) }

// corruptState cuts the state short, as a bad restore might.
func (w *world) corruptState() {
	GinkgoHelper()
	data, err := base64.StdEncoding.DecodeString(w.Field(harness.StateSecret, `.data.state\.json\.gz`))
	Expect(err).NotTo(HaveOccurred())
	w.setState("state.json.gz", string(data[:len(data)/2]))
}

func (w *world) setState(key, value string) {
	GinkgoHelper()
	w.Patch(harness.StateSecret, "kubectl-edit", fmt.Sprintf(`{"data":{%q:%q}}`, key, base64.StdEncoding.EncodeToString([]byte(value))))
}

func (w *world) inventory() []state.Item {
	GinkgoHelper()
	stored, err := storedState(w.Ctx)
	Expect(err).NotTo(HaveOccurred())
	return stored.Inventory
}

func (w *world) calicoPods() [][]string {
	return [][]string{w.PodNames("calico-node"), w.PodNames("calico-typha"), w.PodNames("calico-kube-controllers")}
}

var _ = Describe("The stored state", Ordered, ContinueOnFailure, func() {
	var w *world

	BeforeAll(func() {
		w = newWorld()
		w.commitStaged()
		w.Request()
		w.expectConverged()
	})
	BeforeEach(func() { w.proxy.intercept(nil) })

	for _, loss := range []struct {
		name  string
		cause func(*world)
	}{{"deleted", (*world).deleteState}, {"corrupted", (*world).corruptState}} {
		It("that is "+loss.name+" while the controller runs is written again from memory, even if the first try fails", func() {
			inventory := w.inventory()
			var failed atomic.Bool
			w.proxy.intercept(func(c *call) {
				if c.writesState() && !failed.Swap(true) {
					c.refuse(http.StatusInternalServerError)
				} else {
					c.pass()
				}
			})
			w.proxy.takeWrites()
			loss.cause(w)
			Eventually(w.inventory).Should(Equal(inventory))
			Expect(w.proxy.takeWrites()).To(HaveEach(ContainSubstring("/secrets")))
			Eventually(w.Events).Should(ContainElement(HavePrefix("StateDamaged: ")))
			w.commitSafe()
			w.Restart()
			w.expectConverged()
		})

		It("that is "+loss.name+" while the controller is stopped prunes nothing and restarts nothing", func() {
			pods, forgotten := w.calicoPods(), configMapRef(editionName(w.edition))
			w.Controller.Kill()
			loss.cause(w)
			w.commitSafe()
			w.proxy.takeWrites()
			w.Start()
			w.AwaitReady()
			Expect(w.proxy.takeWrites()).NotTo(ContainElement(Or(HavePrefix("delete"), ContainSubstring("/apis/apps/"))))
			Expect(w.calicoPods()).To(Equal(pods))
			w.Delete(forgotten)
			w.expectConverged()

			By("pruning again from the next commit on")
			w.commitSafe()
			w.Request()
			w.expectConverged()
		})
	}

	It("that was corrupted is kept aside", func() {
		damaged := harness.StateSecret
		damaged.Name = store.DamagedSecretName
		Expect(w.Field(damaged, `.data.state\.json\.gz`)).NotTo(BeEmpty())
	})

	It("that is deleted in mid-apply is written again, with the rollout", func() {
		w.commitSafe()
		resume := w.pauseAt("secrets")
		w.deleteState()
		resume()
		w.expectConverged()
	})

	It("that is lost lets no forbidden commit through", func() {
		w.Controller.Kill()
		w.deleteState()
		w.Commit(map[string]string{harness.File: harness.Config("autoScaling: {mode: static}", "ipPools: [{name: pods, cidr: 10.244.0.0/16, blockSize: 24}]")})
		w.proxy.takeWrites()
		w.Start()
		w.Await(v1alpha1.ReasonForbiddenChange)
		Expect(w.proxy.takeWrites()).To(BeEmpty())
		w.commitEdition(w.edition)
		w.Request()
		w.expectConverged()
	})

	It("in a newer format is left alone, as is the cluster, until a release can read it", func() {
		w.proxy.takeWrites()
		w.setState("format", "3")
		Expect(w.Await(v1alpha1.ReasonStateUnreadable)).To(ContainSubstring("newer release"))
		w.commitSafe()
		w.Restart()
		w.Trigger()
		w.Await(v1alpha1.ReasonStateUnreadable)
		Expect(w.proxy.takeWrites()).To(BeEmpty())
		w.setState("format", "2")
		w.expectConverged()
	})
})
