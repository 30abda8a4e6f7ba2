package netconfig_test

import (
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

var suggestion = regexp.MustCompile(`from (-?\d+) to (\d+)|use (\d+) to (\d+)|(0) to detect|(?:such as|write it as) "?([^\s,"]+)(?: or (\S+))?`)

// suggested returns the values that a fix names: examples, and the ends of ranges.
func suggested(fix string) (values []string) {
	for _, match := range suggestion.FindAllStringSubmatch(fix, -1) {
		values = append(values, strings.Fields(strings.Join(match[1:], " "))...)
	}
	return values
}

// eachScalar visits the single values below node, with their paths.
func eachScalar(node *yaml.Node, path string, visit func(string, *yaml.Node)) {
	if node.Kind == yaml.ScalarNode {
		visit(path, node)
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			eachScalar(child, path, visit)
		} else if i%2 == 1 {
			eachScalar(child, path+"."+node.Content[i-1].Value, visit)
		}
	}
}

var _ = Describe("the fix of a bad value", func() {
	const ipv6 = "ipPools: [{name: b, cidr: 'fd00::/48'}]\n"

	DescribeTable("names only values that this cluster accepts",
		func(spec string, bad []string, want ...string) {
			for _, value := range bad {
				_, err := with(strings.Replace(spec, "?", value, 1)).load()
				Expect(diag.From(err)).To(HaveExactElements(HaveField("Fix", WithTransform(suggested, Equal(want)))), value)
			}
			for _, value := range want {
				with(strings.Replace(spec, "?", value, 1)).mustLoad()
			}
		},
		func(spec string, _ []string, _ ...string) string { return spec },
		Entry(nil, "mtu: ?", []string{"big", "-1", "70000", "500"}, "576", "9216", "0"),
		Entry(nil, ipv6+"mtu: ?", []string{"big", "500", "1000"}, "1280", "9216", "0"),
		Entry(nil, "cluster: {nodeMTU: 1500}\nmtu: ?", []string{"big", "500", "9000"}, "576", "1500", "0"),
		Entry(nil, "ipPools: [{name: pods, blockSize: ?}]", []string{"/26", "0", "8", "64"}, "20", "32"),
		Entry(nil, "ipPools: [{name: b, cidr: 10.1.0.0/24, blockSize: ?}]", []string{"big", "8"}, "24", "32"),
		Entry(nil, "ipPools: [{name: b, cidr: 'fd00::/48', blockSize: ?}]", []string{"big", "26", "129"}, "116", "128"),
		Entry(nil, "autoScaling: {resources: {node: {cpu: ?}}}", []string{"big"}, "250m"),
		Entry(nil, "autoScaling: {resources: {node: {memory: ?}}}", []string{"big"}, "200Mi"),
	)

	It("names no range where the other settings are not known", func() {
		for _, file := range []string{network("vethMTU: big"), native("extends: [missing.yaml]", "mtu: big")} {
			_, err := files{clusterFile: file}.load()
			Expect(diag.From(err)).To(ContainElement(HaveField("Fix", "write a whole number of bytes, or 0 to detect it")))
		}
	})

	It("names, for any field, no value that is refused for its own sake", func() {
		// A clash with another field has a message of its own, which names both.
		clash := HaveField("Message", MatchRegexp("cannot work with|cannot carry|overlaps|is taken by|is smaller than one block"))
		tried := map[string]bool{}
		for seed := range uint64(300) {
			var root yaml.Node
			Expect(yaml.Unmarshal([]byte(random(seed)), &root)).To(Succeed())
			eachScalar(&root, "", func(path string, node *yaml.Node) {
				if tried[path] {
					return
				}
				tried[path] = true
				defer func(old yaml.Node) { *node = old }(*node)
				problems := func(value string) diag.List {
					node.SetString(value)
					file, err := yaml.Marshal(&root)
					Expect(err).NotTo(HaveOccurred())
					_, err = alone(string(file)).load()
					return diag.From(err)
				}
				for _, first := range problems("(?") {
					for _, value := range suggested(first.Fix) {
						for _, p := range problems(value) {
							Expect(p).To(Or(Not(HaveField("Field", first.Field)), clash), first.Error())
						}
					}
				}
			})
		}
		Expect(tried).To(And(HaveKey(".spec.mtu"), HaveKey(".spec.ipPools.blockSize"), HaveKey(".spec.autoScaling.limits.node.memory")))
	})
})
