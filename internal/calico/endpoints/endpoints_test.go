package endpoints_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	. "github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func TestEndpoints(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Endpoints")
}

func setOf(documents ...string) manifest.Set {
	GinkgoHelper()
	var objects []manifest.Object
	for _, document := range documents {
		data, err := yaml.YAMLToJSON([]byte(document))
		Expect(err).NotTo(HaveOccurred())
		object, err := manifest.FromJSON(data)
		Expect(err).NotTo(HaveOccurred())
		objects = append(objects, object)
	}
	return manifest.NewSet(objects...)
}

// object takes kind and owner as apps/v1/Deployment/web. The owner may be empty.
func object(id, owner, labels, rest string) string {
	identify := func(id string) string {
		parts := strings.Split(id, "/")
		n := len(parts)
		return fmt.Sprintf("apiVersion: %s, kind: %s, metadata: {name: %s", strings.Join(parts[:n-2], "/"), parts[n-2], parts[n-1])
	}
	if owner != "" {
		owner = "{controller: true, " + strings.Replace(identify(owner), "metadata: {", "", 1) + "}"
	}
	return fmt.Sprintf("{%s, namespace: shop, labels: {%s}, ownerReferences: [%s]}, %s}", identify(id), labels, owner, rest)
}

const template = "template: {metadata: {labels: {app: web}}, spec: {}}"

func names(known Known) (all []string) {
	for _, w := range known.Workloads {
		all = append(all, fmt.Sprintf("%s %d", w, len(w.Pods)))
	}
	return all
}

var _ = DescribeTable("workloads, each with its number of pods",
	func(documents []string, want ...string) { Expect(names(Read(setOf(documents...)))).To(Equal(want)) },
	Entry("join the pods of a Deployment's old and new ReplicaSets", []string{
		object("v1/Pod/a", "apps/v1/ReplicaSet/web-1", "app: web, pod-template-hash: '1'", ""),
		object("v1/Pod/b", "apps/v1/ReplicaSet/web-2", "app: web, pod-template-hash: '2'", ""),
		object("apps/v1/ReplicaSet/web-1", "apps/v1/Deployment/web", "", "spec: {"+template+"}"),
		object("apps/v1/Deployment/web", "", "", "spec: {"+template+"}"),
	}, "Deployment/shop/web 2"),
	Entry("keep pods apart that differ in a label or an account", []string{
		object("v1/Pod/db-0", "apps/v1/StatefulSet/db", "role: primary", ""),
		object("v1/Pod/db-1", "apps/v1/StatefulSet/db", "role: replica", ""),
		object("v1/Pod/db-2", "apps/v1/StatefulSet/db", "role: replica", "spec: {serviceAccountName: other}"),
	}, "StatefulSet/shop/db 1", "StatefulSet/shop/db 1", "StatefulSet/shop/db 1"),
	Entry("follow owners of which only the metadata was read", []string{
		object("v1/Pod/a", "batch/v1/Job/report-1", "", ""), object("batch/v1/Job/report-1", "batch/v1/CronJob/report", "", ""),
	}, "CronJob/shop/report 1"),
	Entry("leave out what has finished, and do not take a node for an owner", []string{
		object("v1/Pod/done", "", "", "status: {phase: Succeeded}"), object("v1/Pod/static", "v1/Node/one", "", ""),
		object("batch/v1/Job/done", "", "", "spec: {"+template+"}, status: {conditions: [{type: Complete, status: 'True'}]}"),
	}, "Pod/shop/static 1"),
	Entry("come from every kind of template", []string{
		object("batch/v1/CronJob/a", "", "", "spec: {jobTemplate: {spec: {"+template+"}}}"),
		object("apps/v1/DaemonSet/a", "", "", "spec: {"+template+"}"), object("v1/ReplicationController/a", "", "", "spec: {"+template+"}"),
		object("example.com/v1/Job/a", "", "", "spec: {"+template+"}"),
	}, "CronJob/shop/a 0", "DaemonSet/shop/a 0", "ReplicationController/shop/a 0"),
	Entry("survive a circle of owners", []string{
		object("v1/Pod/a", "batch/v1/Job/a", "", ""), object("batch/v1/Job/a", "batch/v1/Job/a", "", ""),
	}, "Job/shop/a 1"),
)

var _ = Describe("per-pod labels", func() {
	const podName = "statefulset.kubernetes.io/pod-name"
	byName := object("networking.k8s.io/v1/NetworkPolicy/first", "", "", "spec: {podSelector: {matchLabels: {"+podName+": db-0}}}")

	It("split a workload only where something names them", func() {
		known := Read(setOf(
			object("v1/Pod/db-0", "apps/v1/StatefulSet/db", "controller-revision-hash: x, "+podName+": db-0", "status: {podIP: 10.0.0.1}"),
			object("v1/Pod/db-1", "apps/v1/StatefulSet/db", "controller-revision-hash: x, "+podName+": db-1", "")))
		Expect(known.Workloads[0].Labels).To(Equal(map[string]string{"controller-revision-hash": "x"}))
		Expect(names(known.TellingApart([]string{"app"}))).To(Equal([]string{"StatefulSet/shop/db 2"}))
		split := known.TellingApart(nil, setOf(byName))
		Expect(names(split)).To(Equal([]string{"Pod/shop/db-0 1", "Pod/shop/db-1 1"}))
		Expect(split.Workloads[0].Labels).To(HaveKeyWithValue(podName, "db-0"))
		Expect(split.Workloads[0].Pods[0].Addresses).To(ConsistOf(netip.MustParseAddr("10.0.0.1")))
	})

	It("follow from a StatefulSet's replicas", func() {
		known := Read(setOf(object("apps/v1/StatefulSet/db", "", "", "spec: {replicas: 2, ordinals: {start: 5}, "+template+"}")))
		Expect(names(known.TellingApart([]string{podName}))).To(Equal([]string{"Pod/shop/db-5 1", "Pod/shop/db-6 1"}))
	})
})

var _ = It("reads Services by their selector or else their slices, and namespaces and nodes", func() {
	known := Read(setOf(
		object("v1/Service/db", "", "", "spec: {selector: {app: db}, ports: [{port: 1, targetPort: sql}, {port: 53, protocol: UDP}]}"),
		object("v1/Service/api", "", "", "spec: {ports: [{port: 443}]}"),
		object("discovery.k8s.io/v1/EndpointSlice/x", "", "kubernetes.io/service-name: api", "endpoints: [{addresses: [192.0.2.1]}], ports: [{port: 6443}]"),
		"{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
		"{apiVersion: v1, kind: Node, metadata: {name: one}, status: {addresses: [{address: one}, {address: 192.0.2.1}]}}"))
	addresses := []netip.Addr{netip.MustParseAddr("192.0.2.1")}
	Expect(known.Services).To(Equal(map[Name]Service{
		{Namespace: "shop", Name: "db"}: {
			Selector: map[string]string{"app": "db"}, Targets: []NamedPort{{Name: "sql", Protocol: policy.TCP}, {Protocol: policy.UDP, Port: 53}},
			Family: PrimaryFamily,
		},
		{Namespace: "shop", Name: "api"}: {Addresses: addresses, Targets: []NamedPort{{Protocol: policy.TCP, Port: 6443}}},
	}))
	Expect(known.Namespaces["shop"]).To(HaveKeyWithValue("kubernetes.io/metadata.name", "shop"))
	Expect(known.Nodes).To(Equal([]Node{{Name: "one", Addresses: addresses}}))
})

var _ = Describe("syntax", func() {
	DescribeTable("of an endpoint", func(text string, want Ref) { Expect(ParseRef(text)).To(Equal(want)) },
		EntryDescription("%s"),
		Entry(nil, "192.0.2.1", Ref{Range: netip.MustParsePrefix("192.0.2.1/32")}),
		Entry(nil, "2001:DB8::/32", Ref{Range: netip.MustParsePrefix("2001:db8::/32")}),
		Entry(nil, "*/*", Ref{}),
		Entry(nil, "shop/app.kubernetes.io/name=web, a=", Ref{Namespace: "shop", Labels: map[string]string{"app.kubernetes.io/name": "web", "a": ""}}),
		Entry(nil, "shop/db-0", Ref{Namespace: "shop", Pod: "db-0"}),
	)
	DescribeTable("of a port", func(text, want string) { Expect(ParsePorts(text)).To(WithTransform(PortRange.String, Equal(want))) },
		EntryDescription("%s is %s"),
		Entry(nil, "5432", "5432/TCP"), Entry(nil, "8000-8080/udp", "8000-8080/UDP"), Entry(nil, "icmp", "ICMP"), Entry(nil, "sctp", "SCTP"),
	)
	DescribeTable("of a wrong endpoint", func(text, want string) { Expect(ParseRef(text)).Error().To(MatchError(ContainSubstring(want))) },
		EntryDescription("%s: %s"),
		Entry(nil, "10.0.0.1/8", "10.0.0.0/8"), Entry(nil, "10.0.0.0/33", "0 to 32"), Entry(nil, "10.0.0.256/8", "neither an address"),
		Entry(nil, "app=web", "NAMESPACE/LABELS"), Entry(nil, "*/web", "NAMESPACE/LABELS"), Entry(nil, "shop/app==web", "not a label"),
		Entry(nil, "shop/a=1,a=2", "only once"),
	)
	DescribeTable("of a wrong port", func(text, want string) { Expect(ParsePorts(text)).Error().To(MatchError(ContainSubstring(want))) },
		EntryDescription("%s: %s"),
		Entry(nil, "0", "1 to 65535"), Entry(nil, "65536", "1 to 65535"), Entry(nil, "90-80", "80-90"),
		Entry(nil, "8/ICMP", "ICMP alone"), Entry(nil, "http", "5432/TCP"), Entry(nil, "80/6", "5432/TCP"),
	)
})
