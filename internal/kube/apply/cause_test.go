package apply

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A field that differs from its dry run",
	func(live, merged string, stillOurs, wasMutated bool, want causes) {
		v := versions{
			id: agentID, declared: parse("image: git"), live: parse("image: " + live), merged: parse("image: " + merged),
			ownedLive: paths(), ownedMerged: paths("image"),
		}
		if stillOurs {
			v.ownedLive = paths("image")
		}
		var mutated []string
		if wasMutated {
			mutated = []string{"image"}
		}
		found := v.causes(mutated)
		found.Admission = Admission{}
		Expect(found).To(Equal(want))
	},
	Entry("was edited if it has another manager", "hand", "git", false, false, causes{edited: true}),
	Entry("was edited, also beside a webhook", "hand", "mirror", false, true, causes{edited: true}),
	Entry("is another version of ours if it has not", "newer", "git", true, false, causes{otherVersion: true}),
	Entry("is admission's if a webhook has come", "git", "mirror", true, false, causes{admitted: true}),
	Entry("is admission's if a webhook has changed", "mirror", "other-mirror", true, false, causes{admitted: true}),
	Entry("is admission's if a webhook has gone", "mirror", "git", true, true, causes{admitted: true}),
)

var _ = DescribeTable("A stored object lacks",
	func(declared, stored string, fields ...string) {
		d := differ{id: agentID}
		Expect(lines(d.lacks("", parse(declared).Object, parse(stored).Object))).To(HaveExactElements(fields))
	},
	Entry("a value that was replaced", "a: {b: c}", "a: {b: d}", "a.b|c|d"),
	Entry("an item that was removed", "env: [{name: A}, {name: B}]", "env: [{name: B}]", "env[name=A].name|A|"),
	Entry("an item without a name", "nets: [a, b]", "nets: [a]", `nets|["a","b"]|["a"]`),
	Entry("nothing that the server has only respelled", "cpu: 0.5, memory: 1024Mi", "cpu: 500m, memory: 1Gi"),
	Entry("nothing that it has dropped for being empty", "a: false, b: '', c: {}, d: []", ""),
	Entry("nothing for a default, or for another's item", "ports: [{port: 1}]", "ports: [{port: 2}, {port: 1, protocol: TCP}]"),
)

var _ = It("A diff leaves out what admission adds", func() {
	declared := "containers: [{name: a}]"
	Expect(diff(agentID, parse(declared), parse(declared+", stamp: 1"), parse("containers: [{name: a}, {name: sidecar}], stamp: 2"))).To(BeEmpty())
})
