package netconfig

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// reader checks one file against a shape. It needs no other file to do so.
type reader struct {
	*report
	file string
	// dir is what the file's paths are relative to.
	dir string
	// root is the shape of the whole file.
	root *shape
}

// report collects what is wrong.
type report struct {
	problems, warnings diag.List
}

func (r *report) fail(v *value, message, fix string) {
	r.problems = append(r.problems, diag.Problem{Position: v.at, Field: v.field, Message: message, Fix: fix})
}

func (r *report) warn(v *value, message, fix string) {
	r.warnings = append(r.warnings, diag.Problem{Position: v.at, Field: v.field, Message: message, Fix: fix})
}

// reject fails a value, and keeps it out of later checks.
func (r *report) reject(v *value, message, fix string) {
	r.fail(v, message, fix)
	v.invalid = true
}

func (r *reader) newValue(key, field string, at *yaml.Node) *value {
	return &value{key: key, field: field, at: diag.Position{File: r.file, Line: at.Line}}
}

// read fills in v from node, and returns it.
func (r *reader) read(s *shape, node *yaml.Node, v *value) *value {
	switch {
	case s.deep:
		r.readChartValue(node, v)
	case yamlfile.IsNull(node):
		v.drop = true
	case s.kind == kindJSON:
		r.readFelixValue(node, v)
	case !r.hasForm(s, node, v):
	case s.kind == kindStruct || s.kind == kindMap:
		r.readEntries(s, node, v)
	case s.element != nil:
		r.readItems(s, node, v)
	default:
		r.readScalar(s, node.Value, v)
	}
	return v
}

var formNames = map[yaml.Kind]string{yaml.MappingNode: "a map", yaml.SequenceNode: "a list", yaml.ScalarNode: "a single value"}

func (r *reader) hasForm(s *shape, node *yaml.Node, v *value) bool {
	want, fix := yaml.ScalarNode, "write one value"
	switch s.kind {
	case kindStruct:
		want, fix = yaml.MappingNode, "its fields are "+diag.Enumerate(s.fieldNames(), 8)
	case kindMap:
		want, fix = yaml.MappingNode, "write it as {key: value}"
	case kindList, kindNamedList:
		want, fix = yaml.SequenceNode, "write it in [brackets], or start each entry with a dash"
	default:
	}
	switch {
	case node.Kind != want:
		r.reject(v, "is "+formNames[node.Kind]+", not "+formNames[want], fix)
	case len(node.Content) > MaxEntries && (want == yaml.SequenceNode || len(node.Content) > 2*MaxEntries):
		r.reject(v, fmt.Sprintf("has more than %d entries", MaxEntries), "shorten it")
	case !strings.HasPrefix(node.ShortTag(), "!!") || node.Tag == "!!binary":
		r.reject(v, "has the YAML tag "+diag.Quote(node.Tag), "put the whole value in quotes")
	}
	return !v.invalid
}

func (r *reader) readEntries(s *shape, node *yaml.Node, v *value) {
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		child := r.newValue(key.Value, joinField(v.field, diag.Truncate(key.Value, 200)), key)
		if field := s.child(key.Value); field != nil {
			v.children = append(v.children, r.read(field, node.Content[i+1], child))
			continue
		}
		if s.open && !slices.ContainsFunc(s.fields, func(f *shape) bool { return strings.EqualFold(f.name, key.Value) }) {
			continue
		}
		meant, fix := r.suggestField(s, key.Value)
		r.reject(child, "unknown field", fix)
		// The field that was meant is then not reported as missing too.
		if other, _ := yamlfile.Lookup(node, meant); meant != "" && other == nil {
			child.key = meant
			v.children = append(v.children, child)
		}
	}
}

func (r *reader) readItems(s *shape, node *yaml.Node, v *value) {
	for i, item := range node.Content {
		child := r.newValue("", s.childField(v.field, "", i), item)
		if s.kind == kindNamedList {
			r.readNamed(s.element, item, child)
		} else if r.read(s.element, item, child); !child.invalid {
			child.key = child.text
		}
		emptyScalar := !child.invalid && child.key == "" && s.element.kind != kindStruct
		if emptyScalar || yamlfile.IsNull(item) {
			child.drop = false
			r.reject(child, "is empty", "delete the entry")
		}
		switch first := v.get(child.key); {
		case child.key == "" || first == nil:
			v.children = append(v.children, child)
		case s.kind == kindNamedList:
			r.fail(child, fmt.Sprintf("duplicate name %s, first used on line %d", diag.Quote(child.key), first.at.Line),
				"rename one, or join the two")
		default:
			r.warn(child, "repeats "+diag.Quote(child.key), "delete one")
		}
	}
}

func (r *reader) readNamed(s *shape, node *yaml.Node, v *value) {
	if key, flag := yamlfile.Lookup(node, "remove"); key != nil {
		remove := r.read(&shape{kind: kindBool}, flag, r.newValue("", v.field+".remove", key))
		at := slices.Index(node.Content, key)
		node.Content = slices.Delete(node.Content, at, at+2)
		v.drop = remove.text == "true"
	}
	if r.read(s, node, v); v.invalid || yamlfile.IsNull(node) {
		return
	}
	switch name := v.get("name"); {
	case name == nil || name.drop:
		r.reject(v, "has no name", "add one; entries merge by name")
	case name.invalid:
		v.invalid = true
	case v.drop && len(v.children) > 1:
		r.fail(v, "has both remove: true and settings", "keep only name and remove, or delete remove")
		v.key, v.drop = name.text, false
	default:
		v.key = name.text
	}
	v.drop = v.drop && !v.invalid
}

// suggestField returns the sibling that an unknown key stands for, if any, and what to do.
func (r *reader) suggestField(s *shape, key string) (meant, fix string) {
	meant = diag.Nearest(key, s.fieldNames())
	if strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return meant, "retype it, since it holds an invisible character: " + diag.Quote(key)
	}
	if !strings.EqualFold(meant, key) {
		var matches []string
		for _, path := range r.root.paths("") {
			if strings.HasSuffix("."+strings.ToLower(path), "."+strings.ToLower(key)) {
				matches = append(matches, path)
			}
		}
		if len(matches) == 1 || len(matches) > 1 && meant == "" {
			return "", "did you mean " + diag.Enumerate(matches, 3) + "?"
		}
	}
	if meant != "" {
		return meant, "did you mean " + meant + "?"
	}
	return "", "the fields here are " + diag.Enumerate(s.fieldNames(), 40)
}
