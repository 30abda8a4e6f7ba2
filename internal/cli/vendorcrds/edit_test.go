package vendorcrds

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

func TestVendorCRDs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Vendoring CRDs")
}

var _ = DescribeTable("setting spec.crds changes nothing else", func(before, after string) {
	for _, save := range []func(string) string{
		func(s string) string { return s },
		func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		},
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
	Entry("Gardener's providerConfig, which has our kind", "apiVersion: calico.networking.extensions.gardener.cloud/v1alpha1\nkind: NetworkConfig", "extend it from a native one"),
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
