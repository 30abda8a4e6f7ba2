//go:build linux

package calico_test

import (
	"errors"
	"fmt"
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
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const handoverTimeout = 12 * time.Minute

// handover is a cluster whose Calico the real operator has installed, and whose import waits for its approval.
type handover struct {
	*gitOps
	files map[string]string
}

// startOperator has it install Calico. spec holds the fields of the Installation, and kinds are those of its other components.
func startOperator(ctx SpecContext, spec string, kinds ...string) *site {
	GinkgoHelper()
	skipWithoutImage(lab.OperatorImage)
	manifesttest.UpstreamFile(Skip, v332, "crds.yaml")
	s := newSite(ctx, vxlan.with("version", v332))
	Expect(errors.Join(s.StartDNS(ctx), s.StartOperator(ctx))).To(Succeed())
	create := func(kind, spec string) {
		Eventually(ctx, func() error {
			_, err := s.Kubectl(ctx, "wait", "--for=condition=Established", "crd/"+strings.ToLower(kind)+"s."+plan.OperatorGroup)
			return err
		}).Should(Succeed())
		s.createAll("{apiVersion: operator.tigera.io/v1, kind: " + kind + ", metadata: {name: default}, spec: {" + spec + "}}")
	}
	create("Installation", spec)
	for _, kind := range kinds {
		create(kind, "")
	}
	return s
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
	skipWithoutImage("quay.io/calico/apiserver:" + v332)
	s := startOperator(ctx, "flexVolumePath: None, kubeletVolumePluginPath: None, controlPlaneReplicas: 1, calicoNetwork: {"+network+"}", "APIServer")
	s.awaitOperator()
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
	Eventually(h.ctx, h.status).Should(HaveField("Unmanaged", ContainElements("Tier/calico-system", HaveSuffix("kube-system/calico-system.cluster-dns"))))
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

// quickStages would be over before status shows them, so pausePolicy refuses a write in the middle of each.
var quickStages = map[string]string{
	"label-nodes":      "{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [daemonsets]}",
	"stop-controllers": "{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments], resourceNames: [calico-kube-controllers]}",
	"remove-operator":  "{apiGroups: [operator.tigera.io], apiVersions: [v1], operations: [DELETE], resources: [installations]}",
}

const pausePolicy = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s},
  spec: {matchConstraints: {resourceRules: [%[2]s]}, validations: [{expression: "request.userInfo.username != '%[3]s'"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Deny]}}`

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
		for stage, rule := range quickStages {
			h.createAll(fmt.Sprintf(pausePolicy, stage, rule, testbed.ControllerUser))
		}
		var killedAt []string
		h.expectUnnoticed("handover under VXLAN, killed at each stage", func() {
			hash := h.begin()
			Eventually(ctx, func() metav1.Condition {
				if stage := h.stage(); stage != "" && !slices.Contains(killedAt, stage) {
					killedAt = append(killedAt, stage)
					h.killController()
					h.kubectl("delete", "--ignore-not-found", "validatingadmissionpolicybinding", stage)
				}
				return ready(h.status())
			}).WithTimeout(handoverTimeout).WithPolling(20 * time.Millisecond).Should(HaveField("Status", metav1.ConditionTrue))
			h.expectDone(hash)
		})
		AddReportEntry("killed at", strings.Join(killedAt, ", "))
		Expect(killedAt).To(HaveExactElements(
			"prepare", "start-typha", "label-nodes", "move-first-node", "move-nodes", "stop-controllers", "start-controllers", "remove-operator", "finish"))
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

// The lab lacks the images of these installs, so their pods never start.
var _ = DescribeTable("the import of what the real operator renders needs no approval but the handover's", Label("handover"),
	func(ctx SpecContext, spec, sign string) {
		s := startOperator(ctx, spec, "Goldmane", "Whisker")
		Eventually(ctx, func() (string, error) {
			return s.Kubectl(ctx, "get", "--namespace", plan.OperatorNamespace, "--output=yaml", "daemonsets,ippools.crd.projectcalico.org")
		}).Should(And(ContainSubstring("flexvol-driver"), ContainSubstring("FELIX_FLOWLOGSGOLDMANESERVER"), ContainSubstring("kind: IPPool"), ContainSubstring(sign)))
		files, _ := s.importCluster(v332)
		files["lab/networkconfig.yaml"] += "  approvals: ['" + plan.HandoverID + "']\n"
		GinkgoWriter.Print(files["lab/networkconfig.yaml"])
		g := s.startGit()
		must(g.repo.Commit("Adopt Calico", files))
		Expect(g.cli("plan", "--live", filepath.Join(g.repo.Dir, "lab"))).To(ContainSubstring("every such change is approved"))
	},
	Entry("with its defaults", SpecTimeout(5*time.Minute), "calicoNetwork: {ipPools: [{cidr: 10.244.0.0/16}]}", "ipipMode: Always"),
	Entry("with nftables, dual stack and a mirror", SpecTimeout(5*time.Minute), `registry: mirror.example.com/, nodeMetricsPort: 9091, typhaMetricsPort: 9093,
  calicoNetwork: {linuxDataplane: Nftables, mtu: 1400, containerIPForwarding: Enabled, nodeAddressAutodetectionV4: {kubernetes: NodeInternalIP}, nodeAddressAutodetectionV6: {firstFound: true},
  ipPools: [{cidr: 10.244.0.0/16, encapsulation: VXLANCrossSubnet}, {cidr: "fd00:244::/56", encapsulation: VXLAN}]}`, "fd00:244::/56"),
	Entry("with eBPF and host-local addresses", SpecTimeout(5*time.Minute), `cni: {type: Calico, ipam: {type: HostLocal}},
  calicoNetwork: {linuxDataplane: BPF, bgp: Enabled, ipPools: [{cidr: 10.244.0.0/16, encapsulation: None}]}`, "USE_POD_CIDR"),
)
