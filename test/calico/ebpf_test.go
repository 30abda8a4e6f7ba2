//go:build linux

package calico_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

var _ = It("eBPF serves Services beside kube-proxy, and then without it", Label("ebpf"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
	g := newSite(ctx, ebpf).startController()
	g.deploy(ebpf)
	pods := g.startPods("web")
	g.expectServiceAnswers("beside")
	Expect(g.Nodes[0].Run("ls", "/sys/fs/bpf/tc/globals")).To(ContainSubstring("cali_v4_nat_fe"))

	g.expectNoLoss("kube-proxy goes", pods, func() {
		g.kubeProxy = v1alpha1.KubeProxyNone
		g.installController("--wait")
		Expect(g.SetKubeProxy(ctx, g.kubeProxy)).To(Succeed())
		g.deploy(ebpfAlone)
	})
	Eventually(ctx, g.Nodes[0].Run).WithArguments("sh", "-c", "iptables-legacy-save; iptables-nft-save").ShouldNot(ContainSubstring("KUBE-SERVICES"))
	g.expectServiceAnswers("alone")
	g.expectPolicyEnforced(pods)
	g.expectUntroubled()
})
