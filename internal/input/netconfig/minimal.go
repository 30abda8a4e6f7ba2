package netconfig

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// Minimal returns a file with only what differs from the defaults. An empty text
// or a zero stands for the default, but false is false. Paths are written as given.
func Minimal(spec v1alpha1.NetworkConfigSpec) ([]byte, error) {
	root := valueOfSpec(&spec)
	want := effective(root)
	prune(specShape, root, func() bool { return reflect.DeepEqual(effective(root), want) })
	body, err := nodeOf(specShape, root)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{
		textNode("apiVersion"), textNode(nativeAPIVersion), textNode("kind"), textNode(nativeKind), textNode("spec"), body,
	}})
	return out.Bytes(), cmp.Or(err, encoder.Close())
}

// prune removes the fields below v that have their default. It tries out the
// removal of one whose default depends on others.
func prune(s *shape, v *value, unchanged func() bool) {
	for _, child := range slices.Clone(v.children) {
		field := s.child(child.key)
		prune(field, child, unchanged)
		if s.kind != kindStruct {
			continue
		}
		before := v.children
		v.children = slices.DeleteFunc(slices.Clone(before), func(c *value) bool { return c == child })
		isDefault := hasConstantDefault(field, child)
		if field.derived {
			isDefault = unchanged()
		}
		if !isDefault {
			v.children = before
		}
	}
}

func hasConstantDefault(s *shape, v *value) bool {
	if s.kind == kindBool {
		return v.text == cmp.Or(s.fallback, "false")
	}
	return !s.optional && len(v.children) == 0 && v.text == s.fallback
}

// valueOfSpec is the reverse of fill. It leaves out zero values, except false.
func valueOfSpec(spec *v1alpha1.NetworkConfigSpec) *value {
	return valueOf(specShape, "spec", reflect.ValueOf(spec).Elem())
}

func valueOf(s *shape, key string, in reflect.Value) *value {
	in = reflect.Indirect(in)
	v := &value{key: key}
	switch s.kind {
	case kindStruct:
		for _, field := range s.fields {
			content := in.Field(field.index)
			keepsZero := !field.optional && (field.kind == kindBool || field.kind == kindStruct)
			if !content.IsZero() || keepsZero {
				v.children = append(v.children, valueOf(field, field.name, content))
			}
		}
	case kindMap:
		for key, element := range in.Seq2() {
			v.children = append(v.children, valueOf(s.element, key.String(), element))
		}
		slices.SortFunc(v.children, func(a, b *value) int { return strings.Compare(a.key, b.key) })
	case kindList, kindNamedList:
		for _, element := range in.Seq2() {
			v.children = append(v.children, valueOf(s.element, "", element))
		}
	case kindBool:
		v.text = strconv.FormatBool(in.Bool())
	case kindNumber:
		v.text = strconv.FormatInt(in.Int(), 10)
	case kindJSON:
		v.text = string(in.Field(0).Bytes())
	case kindText:
		v.text = in.String()
	}
	return v
}

func nodeOf(s *shape, v *value) (*yaml.Node, error) {
	node := &yaml.Node{Kind: yaml.MappingNode}
	switch s.kind {
	case kindText:
		return textNode(v.text), nil
	case kindBool, kindNumber:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v.text}, nil
	case kindJSON:
		var decoded any
		return node, cmp.Or(yaml.Unmarshal([]byte(v.text), &decoded), node.Encode(decoded))
	case kindList, kindNamedList:
		node.Kind = yaml.SequenceNode
	default:
	}
	if s.kind == kindList && len(v.children) <= 3 {
		node.Style = yaml.FlowStyle
	}
	for _, child := range v.children {
		content, err := nodeOf(s.child(child.key), child)
		if err != nil {
			return nil, err
		}
		if node.Kind == yaml.MappingNode {
			node.Content = append(node.Content, textNode(child.key))
		}
		node.Content = append(node.Content, content)
	}
	return node, nil
}

// textNode quotes what another YAML reader would take for a boolean, such as Off.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{}
	node.SetString(text)
	if _, err := canonicalBool(text); err == nil || text == "<<" || strings.TrimLeft(text, " \t\n") != text {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
