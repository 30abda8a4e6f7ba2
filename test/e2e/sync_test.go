package e2e_test

import (
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = Describe("Syncing", Ordered, ContinueOnFailure, func() {
	var e *harness.Env

	BeforeAll(func() {
		e = newEnv(0)
		e.AddNode(testbed.Node{Name: "node-1", NotReady: true})
		e.AddNode(testbed.Node{Name: "node-2", NotReady: true})
		e.Install()
	})

	It("installs Calico on nodes that have no CNI, in the order of dependency", func() {
		Expect(e.Pods("calico-node")).To(HaveLen(2))
		Expect(e.Field(harness.Pool, ".spec.vxlanMode")).To(Equal("Always"))
		writes := e.WritesSince(time.Time{})
		Expect(writes).To(inOrder("patch customresourcedefinitions/ippools.crd.projectcalico.org", "patch clusterroles/calico-node",
			"patch configmaps/calico-config", "patch ippools/pods", "patch daemonsets/calico-node"))
		Expect(e.Field(harness.CalicoNode, ".metadata.annotations")).NotTo(ContainSubstring("last-applied"))
	})

	It("records its intent before the first write", func() {
		var order []string
		for _, r := range e.RequestsSince(time.Time{}) {
			if r.Verb == "create" && r.Resource == "secrets" || r.Code == http.StatusCreated && r.Verb == "patch" && !dryRun(r) {
				order = append(order, r.Resource)
			}
		}
		Expect(order[0]).To(Equal("secrets"))
	})

	It("shows conditions and columns that a person can read", func() {
		for name, want := range map[string]metav1.ConditionStatus{
			"Ready": "True", "SourceReady": "True", "Healthy": "True", "Drifted": "False", "Stalled": "", "Reconciling": "",
		} {
			Expect(e.Condition(name)().Status).To(Equal(want), name)
		}
		Expect(e.Kubectl("get", "nsync", "-n", harness.Namespace)).To(MatchRegexp(`calico +True +Succeeded +False +\S+ +main@sha1:%s is applied and healthy`, e.Head[:8]))
		Expect(e.Status().History).To(HaveExactElements(And(HaveField("Outcome", "Succeeded"), HaveField("Author", Not(BeEmpty())))))
		Eventually(e.Events).Should(ContainElement(HavePrefix("Succeeded: ")))
	})

	It("writes only the object that a commit changes, in a few requests", func() {
		pods, start := e.PodNames("calico-node"), e.AwaitIdle()
		e.Configure(pool("disableBGPExport: true"))
		e.AwaitReady()
		Expect(e.Field(harness.Pool, ".spec.disableBGPExport")).To(Equal("true"))
		e.Trigger()
		Expect(e.WritesSince(start)).To(ConsistOf("patch ippools/pods"))
		Expect(len(e.RequestsSince(start))).To(BeNumerically("<=", 13))
		Expect(e.PodNames("calico-node")).To(Equal(pods))
	})

	It("adds a policy with a dry run and a write", func() {
		start := e.AwaitIdle()
		e.Push(map[string]string{
			harness.Path + "/kustomization.yaml": "resources: [set.yaml]",
			harness.Path + "/set.yaml":           "{apiVersion: projectcalico.org/v3, kind: GlobalNetworkSet, metadata: {name: new}, spec: {nets: [192.0.2.0/24]}}",
		})
		e.AwaitReady()
		e.AwaitIdle()
		its := slices.DeleteFunc(e.RequestsSince(start), func(r testbed.Request) bool { return r.Name != "new" })
		Expect(its).To(HaveExactElements(Satisfy(dryRun), And(HaveField("Verb", "patch"), Not(Satisfy(dryRun)))))
		e.Push(nil, harness.Path+"/kustomization.yaml", harness.Path+"/set.yaml")
		e.AwaitReady()
	})

	It("writes only status for commits that concern another cluster", func() {
		start := e.AwaitIdle()
		for _, note := range []string{"one", "two"} {
			e.Commit(map[string]string{"overlays/other/networkconfig.yaml": note})
		}
		e.Push(map[string]string{"README.md": "three"})
		e.AwaitReady()
		e.Trigger()
		status := HaveField("Subresource", "status")
		Eventually(e.RequestsSince).WithArguments(start).Should(HaveExactElements(status, status), "one for each request to sync")
		Expect(e.Status().History[0].Revision).NotTo(ContainSubstring(e.Head))
	})

	It("sends no request while it polls and there is nothing to do", func() {
		e.SetSpec(`{"source":{"interval":"1s"}}`)
		start, polls := e.AwaitIdle(), e.Git.Requests()
		e.Kubectl("-n", "kube-system", "patch", "daemonset", "calico-node", "--subresource=status", "--type=merge", "-p", `{"status":{"collisionCount":0}}`)
		Eventually(e.Git.Requests).Should(BeNumerically(">=", polls+3))
		Expect(e.RequestsSince(start)).To(BeEmpty())
	})

	It("finds a commit by polling", func() {
		e.Commit(map[string]string{harness.File: harness.Config()})
		e.AwaitReady()
		e.SetSpec(`{"source":{"interval":"1h"}}`)
	})

	It("rolls calico-node when the config that it reads changes", func() {
		pods := e.PodNames("calico-node")
		e.Configure("cni: {logLevel: error}")
		e.AwaitReady()
		Expect(e.PodNames("calico-node")).NotTo(ContainElement(BeElementOf(pods)))
	})

	It("writes nothing when it restarts", func() {
		start := e.AwaitIdle()
		e.Restart()
		e.AwaitDryRun(harness.CalicoNode, start)
		e.AwaitIdle()
		e.AwaitReady()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Status().Drift).To(BeEmpty())
	})

	It("stalls a second NetworkSync, and names the first", func() {
		e.CreateSync("second", nil)
		second := harness.Ref{APIVersion: "calico-gitops.io/v1alpha1", Kind: "NetworkSync", Namespace: harness.Namespace, Name: "second"}
		Eventually(e.Field).WithArguments(second, `.status.conditions[?(@.type=="Stalled")].message`).Should(ContainSubstring("NetworkSync calico already"))
		e.Delete(second)
		e.AwaitReady()
	})

	It("leaves Calico running when the NetworkSync and the controller go, and picks it up again without a write", func() {
		pods, start := e.PodNames("calico-node"), time.Now()
		e.Kubectl("delete", "nsync", "calico", "-n", harness.Namespace)
		e.Controller.Stop()
		e.Kubectl("delete", "deployment", "calico-gitops", "-n", harness.Namespace)
		for _, ref := range []harness.Ref{harness.CalicoNode, harness.Pool, harness.StateSecret} {
			Expect(e.Get(ref).GetOwnerReferences()).To(BeEmpty())
		}
		e.Start()
		e.CreateSync("renamed", nil)
		e.AwaitReady()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.PodNames("calico-node")).To(Equal(pods))
		Expect(e.Condition(v1alpha1.ConditionDrifted)().Reason).To(Equal(v1alpha1.ReasonNoDrift))
	})
})
