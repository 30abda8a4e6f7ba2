//go:build linux

package calico_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy/policytest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// A marker is a tier, both kinds of policy and both kinds of set, written after all else. Each kind's watch keeps the order of
// writes, so a node that lets the marker's packets through has what came before. Those go from a pod to its own node, on a
// failsafe port, and the marker's tier is the first, so that no policy under test has a say.
const (
	markerNamespace = "default"
	markerSelector  = "has(marker-pod)"
	markerPort      = 68
)

// startMarkerPods starts one on each node, and denies all that they send unless a marker allows it.
func (s *policySite) startMarkerPods() {
	GinkgoHelper()
	for _, node := range s.Nodes {
		Expect(s.Client.Create(s.ctx, podOf(endpoints.Workload{
			Namespace: markerNamespace, Name: node.Name, Account: "default", Labels: map[string]string{"marker-pod": "yes"},
			Pods: []endpoints.Pod{{Node: node.Name}},
		}))).To(Succeed())
	}
	for _, node := range s.Nodes {
		s.markerPods = append(s.markerPods, s.awaitPod(markerNamespace, node.Name)...)
	}
	for _, object := range []manifest.Object{
		storedObject("Tier", "", "no-marker", nil, policy.TierSpec{Order: new(2.0)}),
		storedObject("GlobalNetworkPolicy", "", "no-marker.deny", nil, markerPolicy("no-marker", policy.Rule{Action: policy.Deny})),
	} {
		Expect(s.Client.Create(s.ctx, object.Unstructured())).To(Succeed())
	}
}

// expectMarkerClosed makes sure that it takes a marker to let the next marker's packets through.
func (s *policySite) expectMarkerClosed() {
	GinkgoHelper()
	Eventually(s.ctx, func() ([]bool, error) { return lab.Deliver(s.markerPackets(s.markers+1), retries...) }).Should(HaveEach(BeFalse()))
}

func (s *policySite) awaitFelix() {
	GinkgoHelper()
	s.markers++
	name := fmt.Sprint("marker-", s.markers)
	s.awaitKubernetesPolicies(name)
	labels := map[string]string{"marker": name}
	var set policy.SetSpec
	for _, pod := range s.markerPods {
		set.Nets = append(set.Nets, pod.IP.String())
	}
	allow := func(port uint16) policy.Spec {
		source := policy.Entity{Selector: "marker == '" + name + "'", Ports: []intstr.IntOrString{intstr.FromInt32(int32(port))}}
		return markerPolicy(name, policy.Rule{Action: policy.Allow, Protocol: new(intstr.FromString("UDP")), Source: source})
	}
	ports := markerSourcePorts(s.markers)
	global := allow(ports[0])
	global.Egress[0].Source.NamespaceSelector = "global()"
	s.create(storedObject("GlobalNetworkSet", "", name, labels, set))
	s.create(storedObject("NetworkSet", markerNamespace, name, labels, set))
	s.create(storedObject("GlobalNetworkPolicy", "", name+".allow", nil, global))
	s.create(storedObject("NetworkPolicy", markerNamespace, name+".allow", nil, allow(ports[1])))
	s.create(storedObject("Tier", "", name, nil, policy.TierSpec{Order: new(1.0)}))

	packets := s.markerPackets(s.markers)
	Eventually(s.ctx, func() ([]bool, error) { return lab.Deliver(packets, 10*time.Millisecond) }).
		WithPolling(100*time.Millisecond).Should(HaveEach(BeTrue()), "a node has not programmed %s", name)
}

// awaitKubernetesPolicies looks for markers in each node's rules, since these kinds cannot come before every tier.
// Their watch stalls for seconds on a policy that Calico cannot convert.
func (s *policySite) awaitKubernetesPolicies(marker string) {
	GinkgoHelper()
	const (
		pods  = "podSelector: {matchLabels: {marker-pod: 'yes'}}"
		admin = "priority: 1, subject: {pods: {namespaceSelector: {}, " + pods + "}}, egress: [{action: Deny, to: [{namespaces: {}}]}]"
	)
	kinds := map[string]string{"NetworkPolicy": "networking.k8s.io/v1"}
	names, version := s.adminKinds()
	for _, kind := range names {
		kinds[kind] = "policy.networking.k8s.io/" + version
	}
	var created []string
	for kind, apiVersion := range kinds {
		name, namespace, spec := marker+"-"+strings.ToLower(kind), "", "tier: Admin, "+admin
		if kind == "NetworkPolicy" {
			namespace, spec = markerNamespace, pods+", egress: [{}]"
		}
		s.create(objects(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: '%s'}, spec: {%s}}",
			apiVersion, kind, name, namespace, spec))[0])
		created = append(created, name)
	}
	for _, node := range s.Nodes {
		Eventually(s.ctx, func() ([]string, error) {
			// Felix picks the backend.
			rules, err := node.Run("sh", "-c", "iptables-legacy-save -t filter; iptables-nft-save -t filter")
			return slices.DeleteFunc(slices.Clone(created), func(name string) bool { return strings.Contains(rules, name) }), err
		}).WithPolling(200*time.Millisecond).Should(BeEmpty(), "%s has not programmed these", node.Name)
	}
}

func markerSourcePorts(marker int) [2]uint16 {
	return [2]uint16{uint16(21000 + 2*marker), uint16(21001 + 2*marker)}
}

func (s *policySite) markerPackets(marker int) (packets []lab.Packet) {
	for _, pod := range s.markerPods {
		own := slices.IndexFunc(s.nodes, func(node peer) bool { return node.Node == pod.Node && node.IP.Is4() == pod.IP.Is4() })
		for _, port := range markerSourcePorts(marker) {
			packets = append(packets, lab.Packet{From: pod, To: s.nodes[own].Endpoint, Protocol: policy.UDP, SourcePort: port, Port: markerPort})
		}
	}
	return packets
}

func markerPolicy(tier string, rule policy.Rule) policy.Spec {
	return policy.Spec{Tier: tier, Selector: markerSelector, Types: []policy.Direction{policy.Egress}, Egress: []policy.Rule{rule}}
}

func storedObject(kind, namespace, name string, labels map[string]string, spec any) manifest.Object {
	return policytest.Object(policytest.StoredAPI, kind, namespace, name, labels, spec)
}
