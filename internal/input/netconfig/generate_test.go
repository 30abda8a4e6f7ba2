package netconfig

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico"
)

var update = flag.Bool("update", false, "write the generated files")

// TestGenerated is the generator too, which keeps that code out of the binary.
func TestGenerated(t *testing.T) {
	g := gomega.NewWithT(t)
	comments := readComments(g)
	schema, err := json.MarshalIndent(comments.document(), "", "  ")
	g.Expect(err).NotTo(gomega.HaveOccurred())

	const manual, marker = "../../../docs/configuration.md", "<!-- The rest is generated from api/v1alpha1 by go generate. -->\n"
	text, err := os.ReadFile(manual)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	prose, _, found := strings.Cut(string(text), marker)
	g.Expect(found).To(gomega.BeTrue())

	for file, want := range map[string]string{
		"../../../schema/networkconfig.json": string(schema) + "\n",
		manual:                               prose + marker + comments.reference(),
	} {
		if *update {
			g.Expect(os.WriteFile(file, []byte(want), 0o600)).To(gomega.Succeed())
		}
		g.Expect(os.ReadFile(file)).To(gomega.WithTransform(func(b []byte) string { return string(b) }, gomega.Equal(want)), "run go generate ./internal/input/netconfig")
	}
}

// comments holds the comment of each field, by its type's name and then its index.
type comments map[string][]string

func readComments(g *gomega.WithT) comments {
	files, err := filepath.Glob("../../../api/v1alpha1/networkconfig*.go")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	all := comments{}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name != nativeKind {
				if fields, ok := spec.Type.(*ast.StructType); ok {
					for _, field := range fields.Fields.List {
						g.Expect(field.Doc).NotTo(gomega.BeNil(), "%s.%s needs a comment", spec.Name, field.Names[0])
						all[spec.Name.Name] = append(all[spec.Name.Name], strings.Join(strings.Fields(field.Doc.Text()), " "))
					}
				}
			}
		}
	}
	return all
}

func (c comments) of(parent, field *shape) string {
	if texts := c[parent.typeName]; texts != nil {
		return texts[field.index]
	}
	return ""
}

type jsonSchema struct {
	Schema      string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Default     any                    `json:"default,omitempty"`
	Enum        []any                  `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Minimum     *int64                 `json:"minimum,omitempty"`
	Maximum     *int64                 `json:"maximum,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	Additional  any                    `json:"additionalProperties,omitempty"`
}

func (c comments) document() *jsonSchema {
	root := c.schema(nativeShape)
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", nativeKind
	root.Type, root.Required = []string{"object"}, []string{"apiVersion", "kind"}
	extra := root.Properties["spec"].Properties["felix"].Properties["extra"]
	extra.Properties, extra.Additional = map[string]*jsonSchema{}, false
	for _, version := range calico.Versions() {
		for _, field := range calico.FelixFields(version) {
			if _, taken := SettingForFelixField(field.Name); !taken {
				extra.Properties[field.Name] = &jsonSchema{Description: "A field of FelixConfiguration; " + field.Env + " in Felix's environment."}
			}
		}
	}
	return root
}

// schema accepts the spellings that the reader does: null, quoted numbers, any letter case.
func (c comments) schema(s *shape) *jsonSchema {
	out := &jsonSchema{}
	switch s.kind {
	case kindStruct:
		out.Type, out.Properties, out.Additional = []string{"object", "null"}, map[string]*jsonSchema{}, false
		for _, field := range s.fields {
			out.Properties[field.name] = c.schema(field)
			out.Properties[field.name].Description = c.of(s, field)
		}
	case kindMap:
		out.Type, out.Additional = []string{"object", "null"}, c.schema(s.element)
	case kindList:
		out.Type, out.Items = []string{"array", "null"}, c.schema(s.element)
	case kindNamedList:
		out.Type, out.Items = []string{"array", "null"}, c.schema(s.element)
		out.Items.Type, out.Items.Required = []string{"object"}, []string{"name"}
		out.Items.Properties["remove"] = c.schema(&shape{kind: kindBool})
		out.Items.Properties["remove"].Description = "Drops the entry of this name that an extended file has."
	case kindBool:
		out.Type, out.Pattern = []string{"boolean", "string", "null"}, anyCase("true", "false", "yes", "no", "on", "off")
	case kindNumber:
		out.Type, out.Pattern, out.Minimum, out.Maximum = []string{"integer", "string", "null"}, `^[0-9]+$`, &s.min, &s.max
	case kindText:
		describeText(s, out)
	case kindJSON:
	}
	if s.fallback != "" && s.kind == kindText {
		out.Default = s.fallback
	} else if s.fallback != "" {
		out.Default = json.RawMessage(s.fallback)
	}
	return out
}

func describeText(s *shape, out *jsonSchema) {
	values, pattern := s.enum, anyCase(append(slices.Clone(s.enum), "")...)
	if s.format == "version" {
		values, pattern = calico.Versions(), `^([Vv]?3\.[0-9]+\.[0-9]+)?$`
	}
	if values == nil {
		out.Type = []string{"string", "number", "boolean", "null"}
		return
	}
	// The first choice is what editors offer.
	out.AnyOf = []*jsonSchema{{}, {Type: []string{"string", "null"}, Pattern: pattern}}
	for _, value := range values {
		out.AnyOf[0].Enum = append(out.AnyOf[0].Enum, value)
	}
}

// anyCase spells the letters out, since JSON Schema's patterns have no flags.
func anyCase(words ...string) string {
	var pattern strings.Builder
	for i, word := range words {
		if i > 0 {
			pattern.WriteByte('|')
		}
		for _, r := range regexp.QuoteMeta(word) {
			if unicode.IsLetter(r) {
				fmt.Fprintf(&pattern, "[%c%c]", unicode.ToUpper(r), unicode.ToLower(r))
			} else {
				pattern.WriteRune(r)
			}
		}
	}
	return "^(" + pattern.String() + ")$"
}

// reference has a table of the plain fields of spec, and then one for each block.
func (c comments) reference() string {
	const head = "\n| Field | Type | Meaning |\n|---|---|---|\n"
	plain, blocks := "\n### spec\n"+head, ""
	for _, field := range specShape.fields {
		if rows := c.rows(field, field.name); rows == "" {
			plain += c.row(specShape, field, field.name)
		} else {
			blocks += "\n### " + field.name + "\n\n" + c.of(specShape, field) + "\n" + head + rows
		}
	}
	return plain + blocks
}

func (c comments) rows(s *shape, path string) string {
	if s.kind == kindNamedList {
		s, path = s.element, path+"[]"
	}
	var rows string
	for _, field := range s.fields {
		rows += c.row(s, field, path+"."+field.name) + c.rows(field, path+"."+field.name)
	}
	return rows
}

func (c comments) row(parent, field *shape, path string) string {
	return fmt.Sprintf("| `%s` | %s | %s |\n", path, typeInWords(field), strings.NewReplacer("<", `\<`, "|", `\|`).Replace(c.of(parent, field)))
}

func typeInWords(s *shape) string {
	switch s.kind {
	case kindStruct:
		return "block"
	case kindNamedList:
		return "named list"
	case kindList:
		return "list of " + typeInWords(s.element)
	case kindMap:
		return "map to " + typeInWords(s.element)
	case kindBool:
		return "boolean"
	case kindNumber:
		if narrowed[s.name] != "" {
			return "[number](#what-is-refused)"
		}
		return fmt.Sprintf("%d to %d", s.min, s.max)
	case kindJSON:
		return "any"
	case kindText:
	}
	if s.enum != nil {
		return "choice"
	}
	return cmp.Or(map[string]string{"cidr": "CIDR", "url": "URL", "path": "path", "selector": "selector", "duration": "duration", "quantity": "quantity"}[s.format], "text")
}

func TestGardenerGuideHasEveryField(t *testing.T) {
	g := gomega.NewWithT(t)
	guide, err := os.ReadFile("../../../docs/gardener.md")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	firstColumn := strings.Join(regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(string(guide), -1), "")
	for _, path := range providerConfigShape.paths("") {
		g.Expect(firstColumn).To(gomega.MatchRegexp("`%s[`.]", regexp.QuoteMeta(path)))
	}
}
