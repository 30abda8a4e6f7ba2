//go:build linux

package calico_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Canal", Label("canal"), func() {
	It("masquerades only while natOutgoing is on", SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		g := newSite(ctx, canal).startController()
		g.deploy(canal)
		pods := g.startPods("web")
		g.createAll(`{apiVersion: v1, kind: Pod, metadata: {name: host, namespace: default},
  spec: {nodeName: node-3, hostNetwork: true, containers: [{name: main, image: pause, imagePullPolicy: Never, args: [serve, "8080"]}]}}`)
		expectSource := func(address string) {
			GinkgoHelper()
			Eventually(ctx, g.inPod).WithArguments("web-node-1", "get", "http://"+g.Nodes[2].IP+":8080").Should(Equal("node-3 answers " + address))
		}
		expectSource(g.Nodes[0].IP)

		g.expectNoLoss("natOutgoing off under Canal", pods, func() {
			g.deploy(canal.pools("{name: first, cidr: 10.244.0.0/16, encapsulation: None, natOutgoing: false}"))
		})
		expectSource(pods[0].IP.String())
		g.deploy(canal)
		expectSource(g.Nodes[0].IP)
		g.expectUntroubled()
	})

	It("leaves v3.32's kube-controllers free to work", SpecTimeout(10*time.Minute), func(ctx SpecContext) {
		config := canal.with("version", v332).with("kubeControllers", "{autoHostEndpoints: true}")
		g := newSite(ctx, config).startController()
		g.deploy(config)
		Eventually(ctx, g.kubectl).WithArguments("get", "hostendpoints", "--output=name").Should(ContainSubstring("node-1-auto-hep"))
		pods := g.startPods("web")
		g.expectTraffic(pods, pods)
		g.expectUntroubled()
	})
})
