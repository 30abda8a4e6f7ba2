package vendorcrds

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/yamlfile"
)

func TestVendorCRDs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Vendoring CRDs")
}

var _ = DescribeTable("setting spec.crds changes nothing else", func(before, after string) {
	for _, save := range []func(string) string{
		func(s string) string { return s },
		func(s string) string { return bom + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		Expect(SetCRDs("f", []byte(save(before)), "../../crds")).To(BeEquivalentTo(save(after)))
	}
},
	Entry("after the version, with the file's indentation",
		"---\n# top\nspec:\n    version: 'v3.31.7'  # why\n\n    # pools\n    ipPools: [ ]\n",
		"---\n# top\nspec:\n    version: 'v3.31.7'  # why\n    crds: ../../crds\n\n    # pools\n    ipPools: [ ]\n"),
	Entry("without a final line break", "spec:\n  version: v3.31.7", "spec:\n  version: v3.31.7\n  crds: ../../crds"),
	Entry("first, where the version is inherited", "spec: # s\n  # e\n  extends:\n  - a\n", "spec: # s\n  crds: ../../crds\n  # e\n  extends:\n  - a\n"),
	Entry("over another directory", "spec:\n  crds:  'a b' # c\n", "spec:\n  crds: ../../crds # c\n"),
	Entry("over a null", "spec:\n  crds: # c\n  mtu: 1\n", "spec:\n  crds: ../../crds # c\n  mtu: 1\n"),
	Entry("in flow style", "spec: {a: é, crds: x, b: 1}\n", `spec: {a: é, "crds": "../../crds", b: 1}`+"\n"),
	Entry("in JSON", `{"spec": {"mtu": 1}}`, `{"spec": {"crds": "../../crds", "mtu": 1}}`),
)

var _ = DescribeTable("a file that cannot be edited safely is refused, with the way out", func(content, want string) {
	Expect(SetCRDs("f", []byte(content), "crds")).Error().To(MatchError(ContainSubstring(want)))
},
	Entry("a Gardener file", "kind: Shoot\nspec: {a: 1}", "extend it from a native one"),
	Entry("a value over several lines", "spec:\n  crds: >\n    x\n", "set it to crds by hand"),
	Entry("UTF-16", "\xff\xfes\x00p\x00e\x00c\x00:\x00\n\x00 \x00a\x00:\x00 \x001\x00", "set it to crds by hand"),
)

func FuzzSetCRDs(f *testing.F) {
	f.Add("spec:\r\n  version: a\r\n", "../crds")
	f.Add("x: &a {crds: 1}\nspec: *a", "no")
	f.Fuzz(func(t *testing.T, content, dir string) {
		edited, err := SetCRDs("f", []byte(content), dir)
		if err != nil {
			return
		}
		docs, err := yamlfile.Parse("f", edited)
		if err != nil {
			t.Fatal(err)
		}
		_, spec := yamlfile.Lookup(docs[0], "spec")
		if _, crds := yamlfile.Lookup(spec, "crds"); crds == nil || crds.Value != dir {
			t.Fatalf("spec.crds is not %q in %q", dir, edited)
		}
	})
}
