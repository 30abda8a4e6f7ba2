package yamlfile

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const maxProblems = 100

// expander replaces aliases with copies, so that callers can change any node.
type expander struct {
	file          string
	lastKeyWins   bool
	problems      diag.List
	values, bytes int
	stopped       bool
}

func (e *expander) fail(node *yaml.Node, field, message, fix string) {
	e.problems = append(e.problems, diag.Problem{
		Position: diag.Position{File: e.file, Line: node.Line}, Field: field, Message: message, Fix: fix,
	})
	e.stopped = e.stopped || len(e.problems) >= maxProblems
}

func (e *expander) stop(node *yaml.Node, message, fix string) {
	if !e.stopped {
		e.fail(node, "", message, fix)
	}
	e.stopped = true
}

func (e *expander) tooDeep(node *yaml.Node, depth int) bool {
	if depth > MaxDepth {
		e.stop(node, fmt.Sprintf("nests more than %d levels deep", MaxDepth), "flatten it, and check that no alias refers to itself")
	}
	return e.stopped
}

func (e *expander) expand(node *yaml.Node, depth int) *yaml.Node {
	if e.tooDeep(node, depth) {
		return node
	}
	if node.Kind == yaml.AliasNode {
		target := e.clone(node.Alias, node, depth)
		target.Line, target.Column = node.Line, node.Column
		return target
	}
	node.Anchor = ""
	for i, child := range node.Content {
		node.Content[i] = e.expand(child, depth+1)
	}
	if node.Kind == yaml.MappingNode && !e.stopped {
		e.mergeKeys(node)
	}
	return node
}

// clone copies a node that an alias names. That node came earlier in the file,
// so it is expanded already, unless it holds the alias itself.
func (e *expander) clone(node, alias *yaml.Node, depth int) *yaml.Node {
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line, Column: node.Column}
	e.values++
	e.bytes += len(node.Value)
	switch {
	case node.Kind == yaml.AliasNode:
		e.stop(alias, "an alias refers to itself", "write the value out")
	case e.values > MaxAliasValues || e.bytes > MaxAliasBytes:
		e.stop(alias, fmt.Sprintf("aliases expand to more than %d values or %d MiB", MaxAliasValues, MaxAliasBytes>>20),
			"use fewer aliases")
	}
	for _, child := range node.Content {
		if e.tooDeep(alias, depth+1) {
			break
		}
		copied.Content = append(copied.Content, e.clone(child, alias, depth+1))
	}
	return copied
}

// mergeKeys refuses duplicate keys, and replaces "<<" with the entries that it names.
func (e *expander) mergeKeys(node *yaml.Node) {
	places := make(map[string]int, len(node.Content)/2)
	var sources []*yaml.Node
	own := node.Content[:0]
	for i := 0; i < len(node.Content) && !e.stopped; i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		first, repeated := places[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			e.fail(key, "", "a key is a map or a list", "if this is a {{ template }}, fill it in or quote it")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case key.Tag == "!!merge":
			sources = append(sources, value)
		case repeated && e.lastKeyWins:
			own[first], own[first+1] = key, value
		case repeated:
			e.fail(key, diag.Truncate(key.Value, 80),
				fmt.Sprintf("duplicate key, first set on line %d", own[first].Line), "keep one of them")
		default:
			places[key.Value] = len(own)
			own = append(own, key, value)
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			e.fail(source, "<<", "merges something that is not a map", "give it the alias of a map")
			continue
		}
		for i := 0; i < len(source.Content); i += 2 {
			if _, set := places[source.Content[i].Value]; !set {
				places[source.Content[i].Value] = len(own)
				own = append(own, source.Content[i], source.Content[i+1])
			}
		}
	}
	node.Content = own
}
