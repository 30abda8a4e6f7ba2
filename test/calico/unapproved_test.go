//go:build linux

package calico_test

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// overlayFiles is all that a commit holds for the cluster.
type overlayFiles struct {
	config           settings
	objects, patches string
}

// stageFiles has the next commits hold the objects and the patches, and returns the settings.
func (g *gitOps) stageFiles(files overlayFiles) settings {
	resources := ""
	if g.policies = files.objects; files.objects != "" {
		resources = "policies.yaml"
	}
	g.kustomization = fmt.Sprintf("resources: [%s]\npatches: [%s]\n", resources, files.patches)
	return files.config
}

func jsonPatch(kind, name, operations string) string {
	return fmt.Sprintf("{target: {kind: %s, name: %s}, patch: %q}", kind, name, "["+operations+"]")
}

// hostEndpointOn has a node's interface take no UDP but the tunnel's.
func hostEndpointOn(name string) string {
	return `{apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicy, metadata: {name: edge}, spec: {selector: has(edge),
  ingress: [{action: Deny, protocol: UDP, destination: {notPorts: [4789]}}, {action: Allow}]}}
---
{apiVersion: projectcalico.org/v3, kind: HostEndpoint, metadata: {name: edge, labels: {edge: "true"}},
  spec: {node: node-3, interfaceName: ` + name + `, profiles: [projectcalico-default-allow]}}`
}

const (
	dnsService = `{apiVersion: v1, kind: Service, metadata: {name: kube-dns, namespace: kube-system}, spec: {clusterIP: 10.96.0.10, selector: {k8s-app: %s},
  ports: [{name: udp, protocol: UDP, port: 53, targetPort: 5353}, {name: tcp, protocol: TCP, port: 53, targetPort: 5353}]}}`
	onKubeletPort = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: relay, namespace: kube-system}, spec: {selector: {matchLabels: {app: relay}},
  template: {metadata: {labels: {app: relay}}, spec: {nodeName: node-3, terminationGracePeriodSeconds: 1,
    containers: [{name: main, image: ` + lab.WorkloadImage + `, imagePullPolicy: Never,
      ports: [{containerPort: 8080, hostPort: 10250}]}]}}}}`
	logsAndAllows = `{apiVersion: projectcalico.org/v3, kind: NetworkPolicy, metadata: {name: log, namespace: default},
  spec: {ingress: [{action: Log}, {action: Allow}]}}`
	// With this prefix, Felix takes its own tunnel for an unknown pod's interface.
	felixFile = `{apiVersion: v1, kind: ConfigMap, metadata: {name: felix, namespace: kube-system},
  data: {felix.cfg: "[global]\nMetadataAddr = None\nLogFilePath = None\nLogSeveritySys = None\nInterfacePrefix = cali,vxlan\n"}}`
	mountFelixFile = `{op: add, path: /spec/template/spec/volumes/-, value: {name: felix, configMap: {name: felix}}},
  {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: felix, mountPath: /etc/calico/felix.cfg, subPath: felix.cfg}}`
)

// trafficCheck says whether some traffic gets through now.
type trafficCheck func(g *gitOps, pods []lab.Endpoint) bool

// newStreamsFlow starts its own, since an older one keeps its verdict and its NAT.
func newStreamsFlow(sources, targets []lab.Endpoint) bool {
	all := streams(sources, targets)
	defer lab.Stop(all...)
	time.Sleep(2 * time.Second)
	return len(broken(all)) == 0
}

func (g *gitOps) connects(from, to lab.Endpoint) bool {
	ctx, cancel := context.WithTimeout(g.ctx, 2*time.Second)
	defer cancel()
	connection, err := lab.Connect(ctx, from, to)
	if err == nil {
		connection.Close()
	}
	return err == nil
}

func betweenPods(_ *gitOps, pods []lab.Endpoint) bool { return newStreamsFlow(pods, pods) }

func toLastNode(g *gitOps, pods []lab.Endpoint) bool {
	var agents corev1.PodList
	onNode := client.MatchingFields{"spec.nodeName": "node-3"}
	Expect(g.Client.List(g.ctx, &agents, client.MatchingLabels{"k8s-app": "calico-node"}, onNode)).To(Succeed())
	return newStreamsFlow(pods, must(g.Endpoints(&agents.Items[0])))
}

func toClusterDNS(g *gitOps, _ []lab.Endpoint) bool {
	_, err := g.inPod("old-node-1", "resolve", "kubernetes")
	return err == nil
}

func toLastKubelet(g *gitOps, _ []lab.Endpoint) bool {
	_, err := g.inPod("old-node-3", "resolve", "localhost")
	return err == nil
}

func toNewPods(g *gitOps, pods []lab.Endpoint) bool {
	defer g.kubectl("delete", "pods", "--selector=app=new", "--grace-period=1")
	return newStreamsFlow(pods, g.startWorkloads("new"))
}

// expectHeld shows that a commit waits for that subject's approval and costs no packet. It returns the approved settings.
func (g *gitOps) expectHeld(pods []lab.Endpoint, before, after overlayFiles, subject string, works trafficCheck) settings {
	GinkgoHelper()
	g.deploy(g.stageFiles(before))
	Eventually(g.ctx, works).WithArguments(g, pods).Should(BeTrue())
	g.expectTraffic(pods, pods)

	By("committing it without an approval")
	udp := streams(pods, pods)
	status := g.commit(g.stageFiles(after))
	Expect(ready(status)).To(HaveField("Reason", v1alpha1.ReasonApprovalRequired))
	Expect(status.Plan.Held).To(ConsistOf(HaveField("ID", HavePrefix(subject+":"))))
	Expect(works(g, pods)).To(BeTrue())
	Expect(g.stopStreams(udp).Lost).To(BeZero())
	config, _ := approved(after.config, status)
	return config
}

// expectHeldThenCut also shows why: nothing else notices what the commit cuts.
func (g *gitOps) expectHeldThenCut(pods []lab.Endpoint, before, after overlayFiles, subject string, works trafficCheck) {
	GinkgoHelper()
	config := g.expectHeld(pods, before, after, subject, works)

	By("approving it")
	Expect(ready(g.commit(config))).To(goesUnnoticed)
	Eventually(g.ctx, works).WithArguments(g, pods).WithTimeout(time.Minute).Should(BeFalse())
	Consistently(g.ctx, works).WithArguments(g, pods).WithTimeout(5 * time.Second).Should(BeFalse())
	Expect(ready(g.status())).To(goesUnnoticed)
}

var _ = Describe("a commit that looks harmless waits for an approval, and then cuts traffic", Label("unapproved"), func() {
	Describe("under VXLAN", Ordered, ContinueOnFailure, func() {
		// Nothing in Git says where the nodes are.
		config := vxlan.with("cluster", "{}")
		plain := overlayFiles{config: config}
		var g *gitOps
		var pods []lab.Endpoint
		BeforeAll(func() {
			g, pods = newSiteIn(sharedContext(), acrossRouter, config).startProbed(config, false)
			// As a cloud's source check does.
			Expect(g.Router.Filter("ip saddr 10.244.0.0/16 drop")).To(Succeed())
		})

		DescribeTable("with",
			func(before, after overlayFiles, subject string, works trafficCheck) {
				g.expectHeldThenCut(pods, before, after, subject, works)
			},
			Entry("an annotation of Felix's configuration", plain, overlayFiles{config: config, patches: jsonPatch("FelixConfiguration", "default",
				`{op: add, path: /metadata/annotations, value: {config.projectcalico.org/InterfacePrefix: "cali,vxlan"}}`)},
				"felixAnnotation/InterfacePrefix", betweenPods),
			Entry("Service ranges for a BGP that does not run", plain, overlayFiles{config: config, objects: `{apiVersion: projectcalico.org/v3,
  kind: BGPConfiguration, metadata: {name: default}, spec: {serviceExternalIPs: [{cidr: ` + lab.SecondNodeCIDR + `}]}}`},
				"bgp/serviceExternalIPs", toLastNode),
			Entry("a host endpoint on another interface", overlayFiles{config: config, objects: hostEndpointOn("eth1")},
				overlayFiles{config: config, objects: hostEndpointOn("eth0")}, "HostEndpoint/edge", toLastNode),
			Entry("a file mounted into calico-node", plain,
				overlayFiles{config: config, objects: felixFile, patches: jsonPatch("DaemonSet", "calico-node", mountFelixFile)},
				"pod/files/calico-node", betweenPods),
			Entry("a disabled pool", plain, overlayFiles{config: config.pools(
				"{name: first, cidr: 10.244.0.0/16}", "{name: outside, cidr: "+lab.SecondNodeCIDR+", disabled: true}")},
				"pool/outside", toLastNode),
			Entry("the Service of cluster DNS", overlayFiles{config: config, objects: fmt.Sprintf(dnsService, "kube-dns")},
				overlayFiles{config: config, objects: fmt.Sprintf(dnsService, "coredns")}, "Service/kube-system/kube-dns", toClusterDNS),
			Entry("a Deployment on the kubelet's port", plain, overlayFiles{config: config, objects: onKubeletPort}, "Deployment/kube-system/relay", toLastKubelet),
		)
	})

	It("with a pool over a machine outside the cluster", SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		declared := vxlan.with("cluster", clusterWith("podCIDRs: [10.244.0.0/16]"))
		g, pods := newSite(ctx, declared).startProbed(declared, false)
		// It has no route to the pods, and so answers only what is masqueraded.
		outside := must(g.AddOutside([]netip.Addr{netip.MustParseAddr("10.245.200.1")}, nil))
		toOutside := func(g *gitOps, pods []lab.Endpoint) bool { return g.connects(pods[0], outside[0]) }
		grown := declared.pools("{name: first, cidr: 10.244.0.0/16}", "{name: second, cidr: 10.245.0.0/16}")
		g.expectHeldThenCut(pods, overlayFiles{config: declared}, overlayFiles{config: grown}, "pool/second", toOutside)
	})

	It("with a next pool that BGP does not announce", SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		g, pods := newSite(ctx, bgp).startProbed(bgp, false)
		moved := bgp.pools("{name: first, cidr: 10.244.0.0/16, encapsulation: None, disabled: true}",
			"{name: second, cidr: 10.245.0.0/16, encapsulation: None, disableBGPExport: true}")
		g.expectHeldThenCut(pods, overlayFiles{config: bgp}, overlayFiles{config: moved}, "pool/second", toNewPods)
	})
})

var _ = It("a typha that turns ready and fails every Felix is held, and once approved is rolled back", Label("unapproved"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
	g, pods := newSite(ctx, vxlan).startProbed(vxlan, false)
	g.setSpec(`{"rollout": {"progressDeadline": "45s"}}`)
	usesPodCIDR := overlayFiles{config: vxlan, patches: jsonPatch("Deployment", "calico-typha",
		`{op: add, path: /spec/template/spec/containers/0/env/-, value: {name: USE_POD_CIDR, value: "true"}}`)}
	hash := g.push(g.expectHeld(pods, overlayFiles{config: vxlan}, usesPodCIDR, "env/calico-typha/USE_POD_CIDR", toNewPods))

	Eventually(ctx, g.field).WithArguments(".status.numberReady", "daemonset/calico-node").Should(Equal("0"))
	Expect(toNewPods(g, pods)).To(BeFalse())
	Expect(ready(g.awaitCommit(hash))).To(HaveField("Reason", v1alpha1.ReasonRolledBack))
	Eventually(ctx, toNewPods).WithArguments(g, pods).Should(BeTrue())
})

var _ = It("a log prefix that stops every Felix is held, and once approved is rolled back", Label("unapproved"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
	g, pods := newSite(ctx, vxlan).startProbed(vxlan, false)
	g.setSpec(`{"rollout": {"progressDeadline": "45s"}}`)
	quoted := overlayFiles{config: vxlan, objects: logsAndAllows,
		patches: jsonPatch("FelixConfiguration", "default", `{op: add, path: /spec/logPrefix, value: 'a "b c"'}`)}
	hash := g.push(g.expectHeld(pods, overlayFiles{config: vxlan, objects: logsAndAllows}, quoted, "felix/logPrefix", toNewPods))

	Expect(ready(g.awaitCommit(hash))).To(HaveField("Reason", v1alpha1.ReasonRolledBack))
	Eventually(ctx, toNewPods).WithArguments(g, pods).Should(BeTrue())
})

var _ = DescribeTable("a calico-node that does not start is rolled back before its BGP peers drop its routes", Label("unapproved"),
	func(ctx SpecContext, name, operations string) {
		g, pods := newSite(ctx, bgp).startProbed(bgp, false)
		broken := overlayFiles{config: bgp, patches: jsonPatch("DaemonSet", "calico-node", operations)}
		result := g.suffer(name+" under BGP", pods, func() string { return g.push(g.stageFiles(broken)) })
		Expect(result.ready).To(HaveField("Reason", v1alpha1.ReasonRolledBack))
		Expect(result.Lost).To(BeZero())
	},
	EntryDescription("with %[1]s"),
	Entry(nil, SpecTimeout(15*time.Minute), "a mistyped image",
		`{op: replace, path: /spec/template/spec/containers/0/image, value: "quay.io/calico/node:missing"}`),
	// Its pod is pending with no error, as during a long pull.
	Entry(nil, SpecTimeout(15*time.Minute), "a Secret that never comes",
		`{op: add, path: /spec/template/spec/volumes/-, value: {name: certs, secret: {secretName: absent}}},
  {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: certs, mountPath: /etc/ssl/certs}}`),
)
