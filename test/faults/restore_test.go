package faults_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = Describe("A controller that runs through a restore of etcd", Ordered, ContinueOnFailure, func() {
	var e *harness.Env
	policy := harness.Calico("GlobalNetworkPolicy", "newer")

	BeforeAll(func() {
		e = harness.New(cluster, 1, gitserver.Options{})
		e.Install()
		e.AwaitIdle()
		backup := GinkgoT().TempDir()
		Expect(cluster.BackUpEtcd(e.Ctx, backup)).To(Succeed())

		By("moving on so far that the restored cluster does not soon reach the same resource version")
		for i := range 300 {
			e.Patch(harness.Ref{APIVersion: "v1", Kind: "Namespace", Name: "default"}, "busy", fmt.Sprintf(`{"metadata":{"labels":{"turn":"%d"}}}`, i))
		}
		e.Push(map[string]string{
			kustomization: "resources: [own.yaml]\n",
			ownFile:       "{apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkPolicy, metadata: {name: newer}, spec: {selector: app == 'a', types: [Ingress], ingress: [{action: Allow}]}}",
		})
		e.AwaitReady()
		e.AwaitIdle()
		Expect(e.Exists(policy)).To(BeTrue())
		Expect(cluster.RestoreEtcd(e.Ctx, backup)).To(Succeed())
	})

	It("puts back a policy that Git holds and the backup lacks", func() {
		Eventually(e.Exists).WithArguments(policy).Should(BeTrue())
		e.AwaitReady()
	})

	It("sees later changes of its spec, and later drift", func() {
		e.SetSpec(`{"suspend":true}`)
		e.Await(v1alpha1.ReasonSuspended)
		e.Patch(harness.Pool, "kubectl-edit", `{"spec":{"natOutgoing":false}}`)
		Eventually(e.Condition(v1alpha1.ConditionDrifted)).Should(HaveField("Message", ContainSubstring("IPPool/pods")))
	})
})
