//go:build linux

package calico_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// extraPlugin is a CNI plugin that gives a pod one more interface, which leads nowhere.
const extraPlugin = `#!/bin/sh
cat >/dev/null
[ "$CNI_COMMAND" != ADD ] || nsenter --net="$CNI_NETNS" ip link add "$CNI_IFNAME" type veth || exit
echo '{"cniVersion": "0.3.1", "supportedVersions": ["0.3.1"]}'
`

var _ = It("Multus gives a pod all its interfaces, also after a restart, and takes its own files with it", Label("multus"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
	multus := vxlan.with("multus", "{enabled: true}")
	g := newSite(ctx, multus).startController()
	g.deploy(multus)
	node := g.Nodes[0]
	Expect(node.Run("sh", "-c", `printf %s "$0" >/opt/cni/bin/extra; chmod +x /opt/cni/bin/extra`, extraPlugin)).To(BeEmpty())
	g.createAll(`{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition, metadata: {name: extra, namespace: default},
  spec: {config: '{"cniVersion": "0.3.1", "type": "extra"}'}}`)
	startPod := func(name string) {
		GinkgoHelper()
		g.createAll(`{apiVersion: v1, kind: Pod, metadata: {name: ` + name + `, namespace: default, annotations: {k8s.v1.cni.cncf.io/networks: extra}},
  spec: {nodeName: ` + node.Name + `, containers: [{name: main, image: pause, imagePullPolicy: Never}]}}`)
	}
	expectBothInterfaces := func(pod string) {
		GinkgoHelper()
		g.kubectl("wait", "--for=condition=Ready", "--timeout=3m", "pod/"+pod)
		Expect(g.kubectl("exec", pod, "--", "ip", "-brief", "link")).To(And(ContainSubstring("eth0"), ContainSubstring("net1")))
	}
	startPod("first")
	expectBothInterfaces("first")
	pods := g.startPods("web")

	By("starting a pod while Multus is away")
	g.kubectl("create", "quota", "no-pods", "--namespace=kube-system", "--hard=pods=0")
	Eventually(ctx, g.field).WithArguments(".status.hard.pods", "quota/no-pods").Should(Equal("0"))
	g.kubectl("delete", "pods", "--namespace=kube-system", "--selector=k8s-app=multus", "--field-selector=spec.nodeName="+node.Name)
	startPod("second")
	Eventually(ctx, g.kubectl).WithArguments("events", "--for=pod/second").Should(MatchRegexp("FailedCreatePodSandBox|Started"))
	g.kubectl("delete", "quota", "no-pods", "--namespace=kube-system")
	expectBothInterfaces("second")

	const usersFile = "/etc/cni/net.d/multus.d/own.conf"
	Expect(node.Run("sh", "-c", ": >"+usersFile)).To(BeEmpty())
	g.expectNoLoss("Multus off", pods, func() { g.deploy(vxlan) })
	for _, node := range g.Nodes {
		Expect(node.Run("ls", "-1", "/etc/cni/net.d", "/etc/cni/net.d/multus.d")).NotTo(MatchRegexp(`multus\.(conf|kubeconfig)`))
	}
	Expect(node.Run("ls", usersFile)).To(ContainSubstring(usersFile))
	g.expectTraffic(g.startPods("new"), pods)
	g.kubectl("delete", "pods", "first", "second", "--timeout=2m")
	g.expectUntroubled()
})
