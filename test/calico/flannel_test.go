package calico_test

import (
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

func flannelWith(values string) settings {
	const image = "image: {repository: " + lab.FlannelImage + ", tag: lab}"
	return settings{
		"provider": "custom", "cluster": "{kubernetesVersion: '1.34'}",
		"custom": "{chart: ../chart, namespace: kube-flannel, values: {flannel: {" + image + ", flannel_cni: {" + image + "}, " + values + "}}}",
	}
}

var _ = It("flannel from its chart carries packets, is repaired, and is rolled back when a change breaks traffic", Label("custom"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
	skipWithoutImage(lab.FlannelImage + ":lab")
	skipWithoutImage(lab.DNSImage)
	files := filepath.Join(os.Getenv("CALICO_BIN_DIR"), "flannel-chart")
	s := newSite(ctx)
	Expect(s.SetKubeProxy(ctx, v1alpha1.KubeProxyIptables)).To(Succeed())
	Expect(s.StartDNS(ctx)).To(Succeed())
	for _, node := range s.Nodes {
		Expect(node.InstallPlugins(filepath.Join(files, "plugins"))).To(Succeed())
	}
	g := s.startGit()
	Expect(os.CopyFS(filepath.Join(g.repo.Dir, "chart"), os.DirFS(filepath.Join(files, "chart")))).To(Succeed())
	g.installController("--probes", "--custom-cni")
	const port = "backendPort: 8472, "
	g.deploy(flannelWith(port))
	g.awaitRollouts()
	pods := g.startWorkloads("old")
	g.expectTraffic(pods, pods)

	By("editing its ConfigMap by hand")
	netConf := func() string {
		return g.kubectl("get", "--namespace=kube-flannel", "configmap/kube-flannel-cfg", `--output=jsonpath={.data.net-conf\.json}`)
	}
	wanted := netConf()
	g.kubectl("patch", "--namespace=kube-flannel", "configmap/kube-flannel-cfg", `--patch={"data":{"net-conf.json":"{}"}}`)
	Eventually(ctx, netConf).Should(Equal(wanted))

	By("restarting it, which needs no approval")
	g.setSpec(`{"rollout":{"canary":{"soak":"5s"}}}`)
	const resources = "resources: {requests: {cpu: 110m}}"
	all := streams(pods, pods)
	Expect(g.deploy(flannelWith(port + resources))).To(BeEmpty())
	Expect(g.stopStreams(all).Lost).To(BeZero())

	By("moving it to a port that the other nodes do not listen on")
	others := streams(pods[1:], pods[1:])
	result := g.suffer("flannel on another port", pods, func() string { return g.pushApproved(flannelWith(resources + ", backendPort: 8473")) })
	Expect(result.ready).To(And(HaveField("Reason", v1alpha1.ReasonRolledBack), HaveField("Message", ContainSubstring("node-1"))))
	Expect(result.cutStreams).To(BeEmpty())
	Expect(g.stopStreams(others).Lost).To(BeZero())
	Expect(g.connected()).To(HaveField("Status", metav1.ConditionTrue))
	Expect(netConf()).To(Equal(wanted))
})
