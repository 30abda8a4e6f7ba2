//go:build linux

package calico_test

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const ipv6Pool = "{name: six, cidr: 'fd00:244::/56'}"

var _ = DescribeTable("a fresh install carries packets and enforces policy", Label("mode"),
	func(ctx SpecContext, config settings, device string) {
		g := newSite(ctx, config).startController()
		Expect(g.deploy(config)).To(BeEmpty(), "an install needs no approval")
		pods := g.startPods("web")
		Expect(pods).To(HaveEach(HaveField("IP", Satisfy(func(ip netip.Addr) bool {
			return netip.MustParsePrefix("10.244.0.0/16").Contains(ip) || netip.MustParsePrefix("fd00:244::/56").Contains(ip)
		}))))
		g.expectTraffic(pods, pods)
		Expect(g.Nodes[0].Run("ip", "route", "get", pods[len(pods)-1].IP.String())).To(ContainSubstring(" dev " + device + " "))
		if pods[0].IP.Is4() {
			g.expectServiceAnswers("shop")
		}
		g.expectPolicyEnforced(pods)
		g.expectUntroubled()
	},
	mode("VXLAN with typha", vxlan, "vxlan.calico"),
	mode("VXLAN without typha", vxlan.with("typha", "{enabled: false}"), "vxlan.calico"),
	mode("VXLAN on v3.32", vxlan.with("version", v332), "vxlan.calico"),
	mode("VXLAN across subnets only", vxlan.encapsulation("VXLANCrossSubnet"), "eth0"),
	mode("VXLAN beside BIRD", vxlan.with("backend", "bird"), "vxlan.calico"),
	mode("VXLAN in dual stack", vxlan.pools(firstPool, ipv6Pool), "vxlan-v6.calico"),
	mode("nftables", vxlan.with("dataplane", "nftables"), "vxlan.calico"),
	mode("a BGP mesh", bgp, "eth0"),
	mode("a BGP mesh on v3.32", bgp.with("version", v332), "eth0"),
	mode("BGP route reflectors", reflected, "eth0"),
	mode("BGP with host-local addresses", hostLocal, "eth0"),
	mode("the network's own routes", cloud, "eth0"),
	mode("the network's own routes, with Gardener's helpers", cloud.with("underlay", "{snatToUpstreamDNS: true, noSNATToNodes: true, cleanupRoutes: true}"), "eth0"),
	// The API server has no IPv6 address for a pod to reach.
	mode("IPv6 alone", vxlan.pools(ipv6Pool).with("kubeControllers", "{hostNetwork: true}"), "vxlan-v6.calico"),
	mode("typha with mutual TLS", vxlan.with("typha", "{replicas: 1, tls: {serverSecretName: typha-server, clientSecretName: typha-client}}"), "vxlan.calico"),
	mode("the etcd datastore", vxlan.with("datastore", "{type: etcd, endpoints: ['"+etcdURL+"']}"), "vxlan.calico"),
	mode("the etcd datastore over TLS", vxlan.with("datastore", "{type: etcd, endpoints: ['https://"+etcdTLSAddress+"'], secretName: etcd}"), "vxlan.calico"),
	mode("eBPF in dual stack", ebpf.pools(firstPool, ipv6Pool), "vxlan.calico"),
	Entry("WireGuard in dual stack", Label("guest"), SpecTimeout(10*time.Minute), lean.pools(firstPool, ipv6Pool).with("wireguard", "{enabled: true}"), "wg-v6.cali"),
	mode("eBPF without kube-proxy", ebpfAlone, "vxlan.calico"),
	mode("eBPF without kube-proxy on v3.32", ebpfAlone.with("version", v332), "vxlan.calico"),
	mode("VXLAN on v3.33, with CNI version 1.0.0", vxlan.with("version", v333).with("cni", "{version: 1.0.0}"), "vxlan.calico"),
	mode("a BGP mesh on v3.33", bgp.with("version", v333), "eth0"),
	mode("the network's own routes on v3.33", cloud.with("version", v333), "eth0"),
	mode("the etcd datastore on v3.33", vxlan.with("version", v333).with("datastore", "{type: etcd, endpoints: ['"+etcdURL+"']}"), "vxlan.calico"),
	mode("native CRDs on v3.32", native.with("version", v332), "vxlan.calico"),
	mode("native CRDs on v3.33, under BGP", native.with("version", v333).encapsulation("None"), "eth0"),
	mode("Canal", canal, "flannel.1"),
	mode("calico-node without privilege", vxlan.with("node", "{privileged: false}"), "vxlan.calico"),
	mode("calico-node without privilege, under BGP on v3.32", bgp.with("version", v332).with("node", "{privileged: false}"), "eth0"),
)

// mode names the device through which packets for another node's pod must leave.
func mode(name string, config settings, device string) TableEntry {
	return Entry(name, SpecTimeout(10*time.Minute), config, device)
}

// expectServiceAnswers starts new pods and a Service for the last, and asks that from the first pod and from the first node.
func (s *site) expectServiceAnswers(name string) {
	GinkgoHelper()
	s.startPods(name, "serve", "8080")
	first, server := s.Nodes[0], name+"-"+s.Nodes[len(s.Nodes)-1].Name
	s.kubectl("expose", "pod", server, "--name="+name, "--port=80", "--target-port=8080")
	url := "http://" + s.kubectl("get", "service", name, "--output=jsonpath={.spec.clusterIP}")
	Eventually(s.ctx, s.inPod).WithArguments(name+"-"+first.Name, "get", url).Should(HavePrefix(server + " answers"))
	Eventually(s.ctx, first.Run).WithArguments(lab.WorkloadProgram, "get", url).Should(HavePrefix(server + " answers"))
}

// expectPolicyEnforced shuts the pod on the first node off, and then lets the second node's pod in.
func (s *site) expectPolicyEnforced(pods []lab.Endpoint) {
	GinkgoHelper()
	on := func(node int) []lab.Endpoint {
		return slices.DeleteFunc(slices.Clone(pods), func(e lab.Endpoint) bool { return e.Node != s.Nodes[node].Name })
	}
	selector := func(node int) metav1.LabelSelector {
		return metav1.LabelSelector{MatchLabels: map[string]string{"node": s.Nodes[node].Name}}
	}
	// Each packet begins a flow, since eBPF lets an earlier one go on even if nothing has answered it.
	sourcePort := uint16(20000)
	reaches := func(from, to int) ([]bool, error) {
		var packets []lab.Packet
		for source, target := range lab.Pairs(on(from), on(to)) {
			sourcePort++
			packets = append(packets, lab.Packet{From: source, To: target, Protocol: policy.UDP, SourcePort: sourcePort, Port: 7000})
		}
		return lab.Deliver(packets, retries...)
	}
	const guarded, friend, stranger = 0, 1, 2
	expect := func(from, to int, want bool) {
		GinkgoHelper()
		Eventually(s.ctx, reaches).WithArguments(from, to).MustPassRepeatedly(3).Should(HaveEach(want))
	}
	expect(friend, guarded, true)
	expect(stranger, guarded, true)

	guard := &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "guard"},
		Spec:       networkingv1.NetworkPolicySpec{PodSelector: selector(guarded)},
	}
	Expect(s.Client.Create(s.ctx, guard)).To(Succeed())
	expect(friend, guarded, false)
	expect(stranger, guarded, false)
	expect(friend, stranger, true)

	guard.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: new(selector(friend))}}}}
	Expect(s.Client.Update(s.ctx, guard)).To(Succeed())
	expect(friend, guarded, true)
	expect(stranger, guarded, false)
}

var _ = DescribeTable("Calico's own writes are not drift", Label("drift"),
	func(ctx SpecContext, version string) {
		// These settings render every object that Calico is known to rewrite.
		config := vxlan.with("version", version).with("bgp", "{asNumber: 64513}").
			with("kubeControllers", "{autoHostEndpoints: true}").with("ipamConfig", "{strictAffinity: true}")
		g := newSite(ctx, config).startController()
		g.deploy(config)
		installed := time.Now()
		pods := g.startPods("web")

		// Most of those writes happen at start-up.
		g.kubectl("delete", "pods", "--namespace=kube-system", "--selector=k8s-app in (calico-node, calico-typha, calico-kube-controllers)")
		Consistently(ctx, g.status).WithTimeout(3 * time.Minute).WithPolling(5 * time.Second).Should(HaveField("Drift", BeEmpty()))

		Expect(ready(g.status()).Status).To(Equal(metav1.ConditionTrue))
		Expect(g.kubectl("get", "hostendpoints", "--output=name")).To(ContainSubstring("node-1-auto-hep"))
		g.expectTraffic(pods, pods)
		requests, err := g.Requests(testbed.ControllerUser)
		Expect(err).NotTo(HaveOccurred())
		Expect(slices.DeleteFunc(requests, func(r testbed.Request) bool {
			return r.Time.Before(installed) || !strings.Contains(r.URI, "projectcalico.org") || strings.Contains(r.URI, "dryRun") ||
				slices.Contains([]string{"get", "list", "watch"}, r.Verb)
		})).To(BeEmpty(), "the controller wrote Calico's objects again")
		g.expectUntroubled()
	},
	Entry(v331, SpecTimeout(15*time.Minute), v331),
	Entry(v332, SpecTimeout(15*time.Minute), v332),
	Entry(v333, SpecTimeout(15*time.Minute), v333),
)
