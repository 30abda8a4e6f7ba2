package netconfig_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

var _ = DescribeTable("damage to any one key or value gives settings, or problems with a place and a fix",
	func(file string) {
		roots, err := yamlfile.Parse(clusterFile, []byte(file))
		Expect(err).NotTo(HaveOccurred())
		damages := []yaml.Node{
			{Kind: yaml.ScalarNode, Value: "null"}, {Kind: yaml.ScalarNode, Value: "x"}, {Kind: yaml.ScalarNode, Tag: "!!str"},
			{Kind: yaml.MappingNode}, {Kind: yaml.SequenceNode},
		}
		for nodes := roots; len(nodes) > 0; nodes = append(nodes[1:len(nodes):len(nodes)], nodes[0].Content...) {
			intact := *nodes[0]
			for _, *nodes[0] = range damages {
				damaged, err := yaml.Marshal(roots[0])
				Expect(err).NotTo(HaveOccurred())
				_, err = alone(string(damaged)).load()
				for _, problem := range diag.From(err) {
					Expect(problem).To(And(HaveField("File", clusterFile), HaveField("Fix", Not(BeEmpty()))), "%s", damaged)
				}
			}
			*nodes[0] = intact
		}
	},
	Entry("in a native file", native(baseProfile, "cluster: {serviceCIDRs: [10.96.0.0/12], apiEndpoint: {host: a}}", "extends: []", "components: [a]",
		peer("peerIP: 10.0.0.1, asNumber: 1, password: {secretKeyRef: {name: a, key: b}}"), "node: {env: {A: b}}", extra("routeTableRanges: [{min: 1, max: 2}]"))),
	Entry("in a Network", network("overlay: {enabled: false}, backend: none, ipv4: {pool: ipip, mode: Never}, vxlan: {enabled: true}, typha: {enabled: true}")),
	Entry("in a Shoot", shoot{
		families: "IPv4, IPv6", networking: "nodes: 10.250.0.0/16", kubernetes: "kubeProxy: {enabled: true, mode: IPVS}",
		config: "backend: bird, ipv4: {mode: Always}, autoScaling: {mode: static, resources: {node: {cpu: 1}}}",
		status: "networking: {pods: ['fd00::/48'], nodes: [10.250.0.0/16], services: [10.1.0.0/16]}, constraints: [{type: DualStackNodesMigrationReady, status: 'True'}]",
	}.String()),
)
