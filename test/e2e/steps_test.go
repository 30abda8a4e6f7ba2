package e2e_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

// policyIn returns an application's policy, and its YAML.
func policyIn(namespace, name string) (harness.Ref, string) {
	ref := firstPolicy
	ref.Namespace, ref.Name = namespace, name
	return ref, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s}, spec: {selector: all()}}", ref.APIVersion, ref.Kind, name, namespace)
}

// backToDefaults commits the default settings and nothing else, and waits until they run.
func backToDefaults(e *harness.Env) {
	GinkgoHelper()
	e.Push(settings(), "overlays")
	e.AwaitReady()
}

// denyWindow is a spec that lets no rolling change start today.
func denyWindow() string {
	const layout = "2006-01-02T15:04"
	now := time.Now().UTC()
	return fmt.Sprintf(`{"rollout":{"windows":{"timeZone":"UTC","deny":[{"start":%q,"end":%q}]}}}`, now.AddDate(0, 0, -1).Format(layout), now.AddDate(0, 0, 1).Format(layout))
}

const noWindows = `{"rollout":{"windows":null}}`

// awaitNodeCPU waits until every calico-node pod is ready, and asks for that much.
func awaitNodeCPU(e *harness.Env, amount string) {
	GinkgoHelper()
	Eventually(cpuOfPods).WithArguments(e).Should(And(Not(BeEmpty()), HaveEach(amount)))
	e.Kubectl("-n", "kube-system", "rollout", "status", "daemonset/calico-node", "--timeout=90s")
}

// awaitStalledWait lets a wait pass its deadline, and then restores the deadline.
func awaitStalledWait(e *harness.Env) {
	GinkgoHelper()
	Expect(e.Condition(v1alpha1.ConditionStalled)()).To(BeZero())
	e.SetSpec(`{"rollout":{"progressDeadline":"2s"}}`)
	Eventually(e.Condition(v1alpha1.ConditionStalled)).Should(And(
		HaveField("Status", metav1.ConditionTrue), HaveField("Reason", v1alpha1.ReasonWaitingForCondition)))
	Expect(readyReason(e)).To(Equal(v1alpha1.ReasonWaitingForCondition))
	patience(e)
}

// hang keeps a webhook's calls waiting until it is released.
type hang struct {
	begun, timedOut atomic.Int32
	released        chan struct{}
	release         func()
}

// newHang returns a hang that the spec must release, also when it fails.
func newHang() *hang {
	h := &hang{released: make(chan struct{})}
	h.release = sync.OnceFunc(func() { close(h.released) })
	return h
}

func (h *hang) wait(write harness.Write) {
	h.begun.Add(1)
	start := time.Now()
	select {
	case <-h.released:
	case <-write.Ctx.Done():
		// A call that ends much sooner was given up by the controller.
		if time.Since(start) > harness.WebhookTimeout*2/3 {
			h.timedOut.Add(1)
		}
	}
}

// await waits for something that must happen while the calls still hang.
func (h *hang) await(what string, happened func() bool) {
	GinkgoHelper()
	Eventually(func() bool { return happened() || h.timedOut.Load() > 0 }).Should(BeTrue(), what)
	Expect(h.timedOut.Load()).To(BeZero(), "%s waited for a call that hangs", what)
}
