package diag_test

import (
	"errors"
	"fmt"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

func at(file string, line int, message string) diag.Problem {
	return diag.Problem{Position: diag.Position{File: file, Line: line}, Message: message}
}

var _ = DescribeTable("a problem is one line",
	func(problem diag.Problem, want string) { Expect(problem.Error()).To(Equal(want)) },
	Entry("with every part", diag.Problem{Position: diag.Position{File: "a.yaml", Line: 3}, Field: "spec.mtu", Message: "is wrong", Fix: "fix it"},
		"a.yaml:3: spec.mtu: is wrong; fix it"),
	Entry("without a line", at("a.yaml", 0, "is empty"), "a.yaml: is empty"),
	Entry("without a position", at("", 0, "failed"), "failed"),
	Entry("whatever the user wrote", at("a\nb", 1, "\x1b[2J\u202e\u2028ü"), `a\nb:1: \x1b[2J\u202e\u2028ü`),
)

var _ = Describe("a list", func() {
	It("is no error when it is empty", func() { Expect(diag.List{}.Err()).To(Succeed()) })

	It("is sorted by file and line number, without repeats", func() {
		fixed := at("a", 9, "x")
		fixed.Fix = "y"
		list := diag.List{at("b", 1, "x"), at("a", 10, "x"), at("a", 9, "x"), fixed, at("a", 9, "x")}
		Expect(list.Err()).To(MatchError("a:9: x\na:9: x; y\na:10: x\nb:1: x"))
	})

	DescribeTable("is found in",
		func(err error, want diag.List) { Expect(diag.From(err)).To(Equal(want)) },
		Entry("no error", nil, nil),
		Entry("a wrapped list", fmt.Errorf("load: %w", diag.List{at("a", 1, "x")}), diag.List{at("a", 1, "x")}),
		Entry("a problem", at("a", 1, "x"), diag.List{at("a", 1, "x")}),
		Entry("any other error", fmt.Errorf("%w or %w", errors.New("x"), errors.New("y")), diag.List{at("", 0, "x or y")}),
		Entry("every part of a join", errors.Join(at("a", 1, "x"), errors.New("y"), diag.List{at("b", 1, "z")}),
			diag.List{at("a", 1, "x"), at("", 0, "y"), at("b", 1, "z")}),
	)
})

var _ = Describe("shortening", func() {
	It("keeps within the limit, and never splits a character", func() {
		const text = "aü€😀aü€😀"
		for limit := range len(text) {
			cut := diag.Truncate(text, limit)
			Expect(len(cut) <= limit && utf8.ValidString(cut)).To(BeTrue(), "%q for %d", cut, limit)
		}
		Expect(diag.Truncate(text, 8)).To(Equal("aü…"))
		Expect(diag.Truncate(text, len(text))).To(Equal(text))
	})

	It("counts the names that it leaves out", func() {
		Expect(diag.Enumerate([]string{"a", "b"}, 2)).To(Equal("a, b"))
		Expect(diag.Enumerate([]string{"a", "b", "c", "d"}, 2)).To(Equal("a, b and 2 more"))
	})
})

var _ = DescribeTable("the nearest name",
	func(name, want string) {
		Expect(diag.Nearest(name, []string{"mtu", "ipam", "ipamConfig", "ipPools", "encapsulation"})).To(Equal(want))
	},
	EntryDescription("to %q is %q"),
	Entry(nil, "MTU", "mtu"), Entry(nil, "mut", "mtu"), Entry(nil, "ip_pools", "ipPools"), Entry(nil, "ipPool", "ipPools"),
	Entry(nil, "encap", "encapsulation"), Entry(nil, "ipamConf", "ipamConfig"), Entry(nil, "bgp", ""), Entry(nil, "", ""),
)
