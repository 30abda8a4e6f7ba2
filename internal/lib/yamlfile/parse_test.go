package yamlfile_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

func parseOne(text string) *yaml.Node {
	GinkgoHelper()
	roots, err := yamlfile.Parse("f.yaml", []byte(text))
	Expect(err).NotTo(HaveOccurred())
	Expect(roots).To(HaveLen(1))
	return roots[0]
}

func decoded(node *yaml.Node) (out any) {
	GinkgoHelper()
	Expect(node.Decode(&out)).To(Succeed())
	return out
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func aliasBomb(levels int) string {
	text := "l0: &l0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9))
	}
	return text
}

var _ = Describe("parsing", func() {
	const clean = "a: ü😀\nb: |\n  x\n  y\n"

	DescribeTable("reads a file the same, on the same lines,",
		func(text string) {
			root := parseOne(text)
			Expect(decoded(root)).To(Equal(map[string]any{"a": "ü😀", "b": "x\ny\n"}))
			key, _ := yamlfile.Lookup(root, "b")
			Expect(key.Line).To(Equal(2))
		},
		Entry("when it is clean", clean),
		Entry("with CRLF", strings.ReplaceAll(clean, "\n", "\r\n")),
		Entry("with CR", strings.ReplaceAll(clean, "\n", "\r")),
		Entry("with a byte order mark", "\ufeff"+clean),
		Entry("in little-endian UTF-16", inUTF16(clean, binary.LittleEndian)),
		Entry("in big-endian UTF-16", inUTF16(clean, binary.BigEndian)),
		Entry("with empty documents after it", clean+"---\n# nothing\n---\n"),
	)

	It("expands aliases into copies, and lets a map's own keys and earlier merges win", func() {
		root := parseOne("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\nd: *a\n")
		_, c := yamlfile.Lookup(root, "c")
		Expect(c.Content).To(HaveLen(6))
		Expect(decoded(c)).To(Equal(map[string]any{"x": 3, "y": 1, "z": 2}))
		_, a := yamlfile.Lookup(root, "a")
		_, d := yamlfile.Lookup(root, "d")
		d.Content[1].Value = "9"
		Expect(a.Content[1].Value).To(Equal("1"))
	})

	It("lets the last duplicate win, and keeps tags, in another tool's file", func() {
		roots, err := yamlfile.ParseLenient("f.yaml", []byte("a: 1\nb: 2\na: !vault x\n"))
		Expect(err).NotTo(HaveOccurred())
		key, value := yamlfile.Lookup(roots[0], "a")
		Expect([]any{key.Line, value.Tag, value.Value, len(roots[0].Content)}).To(Equal([]any{3, "!vault", "x", 4}))
	})

	DescribeTable("refuses",
		func(text, want string) {
			Expect(yamlfile.Parse("f.yaml", []byte(text))).Error().To(And(BeAssignableToTypeOf(diag.List{}), MatchError(ContainSubstring(want))))
		},
		Entry("bad syntax", "a: 1\nb: c: d\n", "f.yaml:2: invalid YAML"),
		Entry("bad syntax in a later document", "a: 1\n---\nb: c: d\n", "f.yaml:3: invalid YAML"),
		Entry("a key that is out of line, on its own line", "a: 1\nb:\n  c: 1\n  d:\n    - e: 1\n   f: 1\n  g: 1\n", "f.yaml:6: invalid YAML"),
		Entry("a key among a list's entries", "x: 1\n---\na:\n  - b\n  - c\n  d: 1\ne: 1", "f.yaml:6: invalid YAML"),
		Entry("text after a quotation, on the last line", "a:\n  b: 1\n  c: 1\n  d: 'x' y", "f.yaml:4: invalid YAML"),
		Entry("a tab", "a:\n  b: 1\n\tc: 2\n", "f.yaml:3: invalid YAML: a tab in the indentation"),
		Entry("a merge conflict", "a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n", "f.yaml:2: invalid YAML: an unresolved merge conflict"),
		Entry("every duplicate key", "a: 1\n'a': 2\nb: {c: 1, c: 2}\n", "f.yaml:2: a: duplicate key, first set on line 1; keep one of them\nf.yaml:3: c: duplicate"),
		Entry("a pasted code fence", "```yaml\na: 1\n```\n", "f.yaml:1: invalid YAML: a Markdown code fence"),
		Entry("a pasted no-break space", "a:\u00a01\nb: 2\n", "f.yaml:1: invalid YAML: a no-break space"),
		Entry("a template", "a: {{ b }}\n", "template"),
		Entry("a merge of a text", "<<: a\n", "not a map"),
		Entry("Latin-1", "a: 1\n# caf\xe9\n", "f.yaml:2: is not UTF-8"),
		Entry("Latin-1 after a byte order mark", "\ufeffa: 1\r\n# caf\xe9\r\n", "f.yaml:2: is not UTF-8"),
		Entry("UTF-16 that is cut short", inUTF16("a: 1\nb: x", binary.LittleEndian)+"y", "f.yaml:2: is not UTF-8"),
		Entry("UTF-16 with half a surrogate pair", inUTF16("a: 1\n# ", binary.LittleEndian)+"\x3d\xd8\n\x00", "f.yaml:2: is not UTF-8"),
		Entry("UTF-32", "\xff\xfe\x00\x00a\x00\x00\x00", "f.yaml:1: is not UTF-8"),
		Entry("a binary file", "a\x00:\x00", "is not UTF-8"),
		Entry("an alias of itself", "a: &a [*a]\n", "refers to itself"),
		Entry("a merge of itself", "a: &a {<<: *a}\n", "refers to itself"),
		Entry("aliases that multiply", aliasBomb(9), "aliases expand to more than"),
		Entry("aliases of a long text", "a: &a "+strings.Repeat("x", 1<<20)+"\nb: ["+strings.Repeat("*a, ", 9)+"]", "aliases expand to more than"),
		Entry("deep nesting", strings.Repeat("[", 101)+strings.Repeat("]", 101), "nests more than 100 levels"),
		Entry("deep nesting through an alias", "- &a "+strings.Repeat("[", 60)+strings.Repeat("]", 60)+"\n- "+strings.Repeat("[", 60)+"*a"+strings.Repeat("]", 60), "nests more than"),
		Entry("too many entries", "["+strings.Repeat("a,", yamlfile.MaxEntries)+"]", "more than 250000"),
		Entry("too many entries nested within lines", strings.Repeat(strings.Repeat("-  ", 90)+"a\n", 3000), "more than 250000"),
	)
})

var _ = DescribeTable("an edit sees the text without a byte order mark, and keeps the file's encoding",
	func(save func(string) string) {
		const before, added = "a: ü😀 # <meta charset=latin1>\r\n", "b: é\r\n"
		edited := yamlfile.Edit([]byte(save(before)), func(text string) string {
			Expect(text).To(Equal(before))
			return text + added
		})
		Expect(string(edited)).To(Equal(save(before + added)))
	},
	Entry("UTF-8", func(s string) string { return s }),
	Entry("UTF-8 with a byte order mark", func(s string) string { return "\ufeff" + s }),
	Entry("little-endian UTF-16", func(s string) string { return inUTF16(s, binary.LittleEndian) }),
	Entry("big-endian UTF-16", func(s string) string { return inUTF16(s, binary.BigEndian) }),
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &a {b: [1, 2]}\nc: {<<: *a}\n---\n- x", "&a [*a]", "? [a]\n: b", "\xff\xfea\x00", aliasBomb(2)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		nodes, _ := yamlfile.Parse("f.yaml", data)
		for ; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
			if nodes[0].Kind == yaml.AliasNode {
				t.Fatalf("an alias is left on line %d", nodes[0].Line)
			}
		}
	})
}
