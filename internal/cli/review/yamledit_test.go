package review

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

var _ = DescribeTable("editing approvals changes nothing else, however the file is saved",
	func(before, add, after string) {
		utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
		for _, save := range []func(string) string{
			func(s string) string { return s },
			func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
			func(s string) string { encoded, _ := utf16.NewEncoder().String(s); return encoded },
		} {
			got := editApprovals([]byte(save(header+before)), strings.Fields(add), []string{"old:a->b"})
			Expect(string(got)).To(Equal(save(header + after)))
		}
	},
	Entry("a first list", "spec:\n  mtu: 1   # é\n\n  # More.\n\n# End.\n", "x:1->2 y:1->2",
		"spec:\n  mtu: 1   # é\n\n  # More.\n  approvals:\n    - x:1->2\n    - y:1->2\n\n# End.\n"),
	Entry("before another key, with wide indents", "spec:\n    ipPools:\n    - name: a\nmetadata: {}\n", "x:1->2",
		"spec:\n    ipPools:\n    - name: a\n    approvals:\n        - x:1->2\nmetadata: {}\n"),
	Entry("without a final newline", "spec:\n  mtu: 1", "x:1->2", "spec:\n  mtu: 1\n  approvals:\n    - x:1->2"),
	Entry("a block list, in its own style", "spec:\n  approvals:\n  - old:a->b\n  - 'kept:a->b' # Why.\n  mtu: 1\n", "x:1->2",
		"spec:\n  approvals:\n  - 'kept:a->b' # Why.\n  - 'x:1->2'\n  mtu: 1\n"),
	Entry("the last entry", "spec:\n  approvals:\n    - old:a->b\n  mtu: 1\n", "", "spec:\n  mtu: 1\n"),
	Entry("the last entry, under a comment", "spec:\n  approvals: # Why.\n    - old:a->b\n  mtu: 1\n", "", "spec:\n  approvals: # Why.\n  mtu: 1\n"),
	Entry("an empty flow list", "spec:\n  approvals: []  # Why.\n", "x:1->2 y:1->2", "spec:\n  approvals: [\"x:1->2\", \"y:1->2\"]  # Why.\n"),
	Entry("a flow list", "spec:\n  approvals: [old:a->b, kept:é->b]\n", "x:1->2", "spec:\n  approvals: [kept:é->b, x:1->2]\n"),
	Entry("the end of a flow list", "spec:\n  approvals: [kept:a->b, \"old:a->b\"]\n", "", "spec:\n  approvals: [kept:a->b]\n"),
	Entry("a key with no value", "spec:\n  approvals: # Why.\n  mtu: 1\n", "x:1->2", "spec:\n  approvals: # Why.\n    - x:1->2\n  mtu: 1\n"),
	Entry("null", "spec:\n  approvals: null\n", "x:1->2", "spec:\n  approvals: [\"x:1->2\"]\n"),
	Entry("a flow map", "spec: {mtu: 1}\n", "x:1->2", "spec: {\"approvals\": [\"x:1->2\"], mtu: 1}\n"),
)

func FuzzEditApprovals(f *testing.F) {
	f.Add("spec:\n  approvals: [old:a->b,\n    b]\n")
	f.Add("x: &a [old:a->b]\nspec:\n  approvals: *a\r  b: 1")
	f.Add("spec:\n  approvals:\n    - >-\n      old:a->b\n")
	f.Fuzz(func(t *testing.T, text string) {
		data := []byte(header + text)
		if got := editApprovals(data, nil, nil); string(got) != string(data) {
			t.Fatalf("no edit turned %q into %q", data, got)
		}
		// It must end, and not panic; Approve checks the meaning of the result.
		editApprovals(data, []string{"x:1->2"}, []string{"old:a->b"})
	})
}
