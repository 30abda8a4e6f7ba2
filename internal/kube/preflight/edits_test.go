package preflight

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func TestPreflight(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Preflight")
}

func thing(metadata, spec string) manifest.Object {
	GinkgoHelper()
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: v1, kind: Thing, metadata: {name: a, %s}, spec: %s}", metadata, spec))
	Expect(err).NotTo(HaveOccurred())
	object, err := manifest.FromJSON(data)
	Expect(err).NotTo(HaveOccurred())
	return object
}

var _ = DescribeTable("An object as it was edited by hand",
	func(declared, live, want string) {
		const labels = "labels: {team: network}"
		got, err := asEdited(thing(labels, declared), manifest.Object{}, thing("uid: u", live))
		Expect(err).NotTo(HaveOccurred())
		Expect(got.JSON).To(MatchJSON(thing(labels, want).JSON))
	},
	Entry("has the live value", "{a: 1, b: 2}", "{a: 5, b: 2}", "{a: 5, b: 2}"),
	Entry("lacks a removed field", "{a: 1, b: 2}", "{b: 2}", "{b: 2}"),
	Entry("lacks the server's defaults", "{a: {b: 1}, c: [{d: 1}]}", "{a: {b: 1, x: 1}, c: [{d: 1, x: 1}], x: 1}", "{a: {b: 1}, c: [{d: 1}]}"),
	Entry("keeps the empty values that the server drops", "{a: '', b: false}", "{}", "{a: '', b: false}"),
	Entry("has an added item whole, and pairs the others by name",
		"{env: [{name: a, value: '1'}]}", "{env: [{name: b, x: 1}, {name: a, value: '2', x: 1}]}", "{env: [{name: b, x: 1}, {name: a, value: '2'}]}"),
	Entry("pairs items of one name by position",
		"{mounts: [{name: a, path: p}, {name: a, sub: s}]}", "{mounts: [{name: a, path: p}, {name: a, sub: t}]}", "{mounts: [{name: a, path: p}, {name: a, sub: t}]}"),
	Entry("has a longer list without names as it is", "{rules: [{a: 1}]}", "{rules: [{b: 1}, {a: 1}]}", "{rules: [{b: 1}, {a: 1}]}"),
)
