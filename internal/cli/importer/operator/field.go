package operator

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// field is a place in a document. Its node is nil if the document lacks it.
type field struct {
	importer.Origin
	node *yaml.Node
	// reached holds, for the whole document, each node that has been looked at. It is true for those that are taken whole.
	reached map[*yaml.Node]bool
}

func documentOf(file string, root *yaml.Node) field {
	f := field{node: root, reached: map[*yaml.Node]bool{}}
	f.File, f.Line = file, root.Line
	return f
}

func (f field) isSet() bool {
	return f.node != nil && !yamlfile.IsNull(f.node) && (f.node.Value != "" || len(f.node.Content) > 0)
}

// at returns the field at a path such as cni.ipam.type.
func (f field) at(path string) field {
	for name := range strings.SplitSeq(path, ".") {
		f = f.child(name)
	}
	return f
}

func (f field) child(name string) field {
	if f.node != nil && f.node.Kind == yaml.MappingNode && !f.reached[f.node] {
		f.reached[f.node] = false
	}
	key, value := yamlfile.Lookup(f.node, name)
	if f.Name, f.node = strings.TrimPrefix(f.Name+"."+name, "."), value; key != nil && f.Line > 0 {
		f.Line = key.Line
	}
	return f
}

// skip takes the field whole, for one that needs no setting.
func (f field) skip() {
	if f.node != nil {
		f.reached[f.node] = true
	}
}

// text takes a single value. A map or a list in its place stays unread, and so is listed.
func (f field) text() string {
	if !f.isSet() || f.node.Kind != yaml.ScalarNode {
		return ""
	}
	f.skip()
	return f.node.Value
}

func (f field) is(text string) bool { return strings.EqualFold(f.text(), text) }

// items returns the entries of a list.
func (f field) items() []field {
	if f.node == nil || f.node.Kind != yaml.SequenceNode {
		return nil
	}
	f.reached[f.node] = false
	items := make([]field, len(f.node.Content))
	for i, node := range f.node.Content {
		items[i] = f
		items[i].Name, items[i].node = fmt.Sprintf("%s[%d]", f.Name, i), node
		if f.Line > 0 {
			items[i].Line = node.Line
		}
	}
	return items
}

func (f field) texts() []string {
	var texts []string
	for _, item := range f.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// keys returns those of a map.
func (f field) keys() []string {
	var keys []string
	for i := 0; f.node != nil && f.node.Kind == yaml.MappingNode && i < len(f.node.Content); i += 2 {
		keys = append(keys, f.node.Content[i].Value)
	}
	return keys
}

// unread returns the largest fields below f of which nothing has been looked at.
func (f field) unread() []field {
	var children []field
	isWhole, isReached := f.reached[f.node]
	switch {
	case !f.isSet() || isWhole:
		return nil
	case !isReached:
		return []field{f}
	case f.node.Kind == yaml.SequenceNode:
		children = f.items()
	}
	for _, key := range f.keys() {
		children = append(children, f.child(key))
	}
	var found []field
	for _, child := range children {
		found = append(found, child.unread()...)
	}
	return found
}

// layers are documents that are laid over each other. Later ones win, and a list is replaced whole.
type layers []field

func (l layers) at(path string) field {
	var found field
	for _, layer := range l {
		if f := layer.at(path); f.isSet() || !found.isSet() {
			found.skip()
			found = f
		}
	}
	found.Name = cmp.Or(found.Name, path)
	return found
}
