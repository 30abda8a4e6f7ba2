package e2e_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = Describe("The controller's watches", Ordered, ContinueOnFailure, func() {
	var e *harness.Env

	BeforeAll(func() {
		e = newEnv(1)
		began := time.Now()
		e.Install()
		// The first watch on a new CRD is put off, and must not pass for one that has been opened again.
		for _, resource := range []string{
			"clusterinformations", "felixconfigurations", "bgppeers", "ippools", "ipamblocks", "tiers", "globalnetworkpolicies", "networkpolicies",
			"globalnetworksets", "networksets", "stagedglobalnetworkpolicies", "stagedkubernetesnetworkpolicies", "stagednetworkpolicies",
		} {
			Eventually(e.WatchesSince).WithArguments(began).Should(ContainElement(And(
				HaveField("URI", ContainSubstring("projectcalico.org/v1/"+resource+"?")), HaveField("Code", http.StatusOK))))
		}
	})

	It("stay open while the stored state cannot be read", func() {
		setFormat := func(encoded string) {
			e.Patch(harness.StateSecret, "kubectl-edit", fmt.Sprintf(`{"data":{"format":%q}}`, encoded))
		}
		start, format := e.AwaitIdle(), e.Field(harness.StateSecret, ".data.format")
		setFormat(base64.StdEncoding.EncodeToString([]byte("99")))
		e.Await(v1alpha1.ReasonStateUnreadable)
		e.Trigger()
		setFormat(format)
		e.AwaitReady()

		e.Delete(harness.Pool)
		Eventually(e.Exists).WithArguments(harness.Pool).Should(BeTrue())
		e.AwaitIdle()
		Expect(e.WatchesSince(start)).To(BeEmpty())
	})

	It("do not cover all pods for the sake of a second node range", func() {
		const exempt = "underlay: {noSNATToNodes: true}"
		start := e.AwaitIdle()
		for _, ranges := range []string{"10.250.0.0/16", "10.250.0.0/16, 10.251.0.0/16"} {
			approve(e, exempt, "cluster: {nodeCIDRs: ["+ranges+"]}")
			e.AwaitReady()
		}
		Eventually(e.Status).Should(HaveField("Pools", HaveLen(3)))
		e.AwaitIdle()
		Expect(e.WatchesSince(start)).NotTo(ContainElement(And(HaveField("Resource", "pods"), HaveField("Namespace", ""))))
	})
})
