package calico

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("a Felix field belongs to a span of minor versions, future ones included",
	func(name string, want ...int) {
		var having []int
		for _, minor := range []int{31, 32, 33} {
			for _, field := range felixFieldsOf(minor) {
				if field.Name == name {
					having = append(having, minor)
				}
			}
		}
		Expect(having).To(Equal(want))
	},
	Entry("one that v3.32 added", "istioAmbientMode", 32, 33),
	Entry("one that v3.32 dropped", "iptablesLockTimeout", 31),
	Entry("one whose type changed, once in each", "bpfRedirectToPeer", 31, 32, 33),
	Entry("one that all have", "xdpEnabled", 31, 32, 33),
)
