package e2e_test

import (
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = Describe("A policy that Calico's API would refuse", func() {
	const (
		spec   = `{"selector": "app = 'web'", "types": ["Ingress"]}`
		broken = "{apiVersion: crd.projectcalico.org/v1, kind: NetworkPolicy, metadata: {name: p0, namespace: default}, spec: " + spec + "}"
	)
	warned := HaveField("Warnings", ContainElement(ContainSubstring("NetworkPolicy/default/p0: spec.selector")))

	It("never reaches the datastore, but blocks no other commit once it is there", func() {
		e := newEnv(1)
		e.Install()
		e.Push(with(broken))
		Expect(e.Await(v1alpha1.ReasonInvalidConfig)).To(ContainSubstring("objects.yaml:1: NetworkPolicy/default/p0: spec.selector"))
		Expect(e.Exists(firstPolicy)).To(BeFalse())

		By("adopting the same policy from the cluster, beside a v3 set")
		e.Create(firstPolicy, spec)
		set := "\n---\n{apiVersion: projectcalico.org/v3, kind: NetworkSet, metadata: {name: a, namespace: default}, spec: {nets: [192.0.2.0/24]}}"
		e.Push(with(broken + set))
		e.AwaitReady()
		Expect(e.Exists(harness.Ref{APIVersion: firstPolicy.APIVersion, Kind: "NetworkSet", Namespace: "default", Name: "a"})).To(BeTrue())
		Expect(e.Status()).To(warned)

		By("taking another commit, and refusing an edit that leaves it broken")
		e.Push(with(broken+set, cpu("300m")))
		e.AwaitReady()
		e.Push(with(strings.Replace(broken, "web", "db", 1)+set, cpu("300m")))
		e.Await(v1alpha1.ReasonInvalidConfig)
		Expect(e.Field(firstPolicy, ".spec.selector")).To(Equal("app = 'web'"))
	})

	It("is only a warning after an upgrade from the first release, which wrote it", func() {
		released := os.Getenv("CALICO_GITOPS_RELEASED_BIN")
		if released == "" {
			Skip("CALICO_GITOPS_RELEASED_BIN does not name a build of that release")
		}
		current, err := testbed.Binary()
		Expect(err).NotTo(HaveOccurred())
		GinkgoT().Setenv("CALICO_GITOPS_BIN", released)
		e := newEnv(1)
		e.Install()
		e.Push(with(broken))
		e.AwaitReady()
		e.Controller.Stop()

		GinkgoT().Setenv("CALICO_GITOPS_BIN", current)
		start := time.Now()
		e.Start()
		e.AwaitIdle()
		Eventually(e.Status).Should(warned)
		Expect(e.WritesSince(start)).To(BeEmpty())
		e.Push(with(broken, cpu("300m")))
		e.AwaitReady()
		Expect(cpuOfPods(e)).To(ConsistOf("300m"))
	})
})
