//go:build linux

package calico_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

const handoverTimeout = 12 * time.Minute

// handover is a cluster whose Calico the real operator has installed, and whose import waits for its approval.
type handover struct {
	*gitOps
	files map[string]string
}

// installByOperator has the operator install Calico with its API server. network holds fields of calicoNetwork.
func (s *site) installByOperator(network string) {
	GinkgoHelper()
	Expect(s.StartOperator(s.ctx)).To(Succeed())
	Eventually(s.ctx, func() error {
		_, err := s.Kubectl(s.ctx, "wait", "--for=condition=Established", "crd/apiservers."+plan.OperatorGroup, "crd/installations."+plan.OperatorGroup)
		return err
	}).Should(Succeed())
	s.createAll(`{apiVersion: operator.tigera.io/v1, kind: Installation, metadata: {name: default},
  spec: {flexVolumePath: None, kubeletVolumePluginPath: None, controlPlaneReplicas: 1, calicoNetwork: {` + network + `}}}
---
{apiVersion: operator.tigera.io/v1, kind: APIServer, metadata: {name: default}}`)
	s.awaitOperator()
}

func (s *site) awaitOperator() {
	GinkgoHelper()
	available := func() (string, error) {
		return s.Kubectl(s.ctx, "get", "tigerastatus", "calico", "apiserver", "ippools", "tiers", `--output=jsonpath={..conditions[?(@.type=="Available")].status}`)
	}
	Eventually(s.ctx, available).WithTimeout(installTimeout).Should(Equal("True True True True"))
	s.kubectl("rollout", "status", "--timeout=5m", "--namespace", plan.OperatorNamespace, "daemonsets,deployments")
}

func (s *site) scaleOperator(replicas string) {
	GinkgoHelper()
	s.kubectl("scale", "--namespace=tigera-operator", "deployment/tigera-operator", "--replicas="+replicas)
}

func startHandover(ctx SpecContext, network string, installFlags ...string) *handover {
	GinkgoHelper()
	skipWithoutImage(lab.OperatorImage)
	skipWithoutImage("quay.io/calico/apiserver:" + v332)
	manifesttest.UpstreamFile(Skip, v332, "crds.yaml")
	s := newSite(ctx, vxlan.with("version", v332))
	Expect(s.StartDNS(ctx)).To(Succeed())
	s.installByOperator(network)
	h := &handover{gitOps: s.startGit()}
	h.installController(append(installFlags, "--handover")...)
	h.files, _ = h.importCluster(v332)
	// An autoscaler would restart typha at a time of its own.
	h.files["lab/networkconfig.yaml"] += "  typha: {replicas: 2}\n"
	Expect(h.awaitCommit(h.pushFiles(h.files)).Plan).To(HaveField("Held", ConsistOf(HaveField("ID", plan.HandoverID))))
	return h
}

// importCluster returns the files that the import has written, and what it printed.
func (s *site) importCluster(version string) (files map[string]string, output string) {
	GinkgoHelper()
	top := GinkgoT().TempDir()
	Expect(os.Mkdir(filepath.Join(top, ".git"), 0o750)).To(Succeed())
	crds := filepath.Join(os.Getenv(manifesttest.UpstreamVariable), "calico-{version}", "crds.yaml")
	output = s.cli("import", "cluster", "--out", filepath.Join(top, "lab"), "--crds-from", crds)
	files = map[string]string{}
	for _, name := range []string{"lab/networkconfig.yaml", "crds/" + version + "/crds.yaml"} {
		files[name] = string(must(os.ReadFile(filepath.Join(top, name))))
	}
	s.Log.Print("imported:\n", files["lab/networkconfig.yaml"])
	return files, output
}

func (g *gitOps) pushFiles(files map[string]string) (hash string) {
	GinkgoHelper()
	hash = must(g.repo.Commit("Adopt Calico", files))
	g.requestSync(hash)
	return hash
}

// begin approves the handover, sees it wait for the operator, and stops that.
func (h *handover) begin() (hash string) {
	GinkgoHelper()
	h.files["lab/networkconfig.yaml"] += "  approvals: ['" + plan.HandoverID + "']\n"
	hash = h.pushFiles(h.files)
	Eventually(h.ctx, h.status).Should(WithTransform(ready, HaveField("Message", ContainSubstring("waiting for the Tigera operator to stop"))))
	h.scaleOperator("0")
	return hash
}

func (h *handover) expectDone(hash string) {
	GinkgoHelper()
	Expect(ready(h.awaitCommitFor(hash, handoverTimeout))).To(HaveField("Status", metav1.ConditionTrue))
	Eventually(h.ctx, h.kubectl).WithArguments("get", "namespaces,apiservices,clusterrolebindings,validatingadmissionpolicies", "--output=name").
		ShouldNot(MatchRegexp(plan.OperatorNamespace + "\n|v3.projectcalico.org|" + plan.HandoverName))
	Expect(h.kubectl("get", "nodes", "--show-labels")).NotTo(ContainSubstring(plan.HandoverLabel))
}

func (h *handover) stage() string {
	if p := h.status().Plan; p != nil && p.Stage > 0 {
		return p.StageName
	}
	return ""
}

// killController gives its pods no time to end, and has them replaced.
func (g *gitOps) killController() {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(g.Client.List(g.ctx, &pods, client.InNamespace(syncKey.Namespace), client.MatchingLabels{"app.kubernetes.io/name": "calico-gitops"})).To(Succeed())
	Expect(pods.Items).NotTo(BeEmpty())
	for _, pod := range pods.Items {
		Expect(g.KillPod(g.ctx, &pod)).To(Succeed())
	}
}

const (
	operatorVXLAN = "bgp: Disabled, ipPools: [{cidr: 10.244.0.0/16, encapsulation: VXLAN}]"
	operatorBGP   = "ipPools: [{cidr: 10.244.0.0/16, encapsulation: None}]"
)

var _ = Describe("a handover from the real operator goes unnoticed", Label("handover"), func() {
	It("under BGP, with probes", SpecTimeout(25*time.Minute), func(ctx SpecContext) {
		h := startHandover(ctx, operatorBGP, "--probes=true")
		h.expectUnnoticed("handover under BGP", func() { h.expectDone(h.begin()) })
	})

	It("with the controller killed at each stage", SpecTimeout(25*time.Minute), func(ctx SpecContext) {
		h := startHandover(ctx, operatorVXLAN)
		var killedAt []string
		h.expectUnnoticed("handover under VXLAN, killed at each stage", func() {
			hash := h.begin()
			Eventually(ctx, func() metav1.Condition {
				if stage := h.stage(); stage != "" && !slices.Contains(killedAt, stage) {
					killedAt = append(killedAt, stage)
					h.killController()
				}
				return ready(h.status())
			}).WithTimeout(handoverTimeout).WithPolling(20 * time.Millisecond).Should(HaveField("Status", metav1.ConditionTrue))
			h.expectDone(hash)
		})
		AddReportEntry("killed at", strings.Join(killedAt, ", "))
		Expect(killedAt).To(ContainElements("prepare", "start-typha", "move-first-node", "move-nodes", "start-controllers", "remove-operator", "finish"))
	})

	It("when it is undone half way, and the operator carries on", SpecTimeout(25*time.Minute), func(ctx SpecContext) {
		h := startHandover(ctx, operatorVXLAN)
		h.expectUnnoticed("handover undone", func() {
			h.begin()
			Eventually(ctx, h.stage).WithTimeout(handoverTimeout).Should(Equal("move-nodes"))
			Expect(h.cli("rollback", "--wait")).To(ContainSubstring("to the Tigera operator"))
			Expect(ready(h.status())).To(HaveField("Reason", v1alpha1.ReasonRolledBack))
			Expect(h.field(".items[*].metadata.name", "daemonsets,deployments")).NotTo(ContainSubstring("calico"))
			Expect(h.kubectl("get", "nodes", "--show-labels")).NotTo(ContainSubstring(plan.HandoverLabel))
			h.scaleOperator("1")
			h.kubectl("rollout", "status", "--timeout=2m", "--namespace=tigera-operator", "deployment/tigera-operator")
			Eventually(ctx, h.kubectl).WithTimeout(installTimeout).
				WithArguments("get", "--namespace", plan.OperatorNamespace, "daemonset/calico-node", "--output=jsonpath={.status.updatedNumberScheduled}").Should(Equal("3"))
			h.awaitOperator()
		})
	})
})
