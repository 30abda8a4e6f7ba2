package kustomize

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return string(sum[:])
}

// child returns the value of a key, or nil.
func child(node *yaml.Node, key string) *yaml.Node {
	_, value := yamlfile.Lookup(node, key)
	return value
}

func dropKeys(node *yaml.Node, drop func(key string) bool) {
	if node.Kind != yaml.MappingNode {
		return
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		if !drop(pair[0].Value) {
			kept = append(kept, pair...)
		}
	}
	node.Content = kept
}

// asText makes bare numbers and booleans in a map read as they would in quotes.
func asText(node *yaml.Node) {
	if node == nil {
		return
	}
	for _, value := range node.Content {
		if value.Kind == yaml.ScalarNode {
			value.Tag = "!!str"
		}
	}
}

// decode fills one of Kustomize's types, and refuses fields that it lacks.
func decode(node *yaml.Node, into any) error {
	value, err := manifest.ValueOf(node)
	if err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(data, into)
	if err != nil {
		return manifest.TypeError(err)
	}
	if len(unknown) > 0 {
		return fmt.Errorf("has an %w", unknown[0])
	}
	return nil
}

func useBlockStyle(node *yaml.Node) {
	node.Style &^= yaml.FlowStyle
	for _, item := range node.Content {
		useBlockStyle(item)
	}
}

// bareFields returns the keys, at any depth, whose value is an unquoted number, boolean or date.
func bareFields(node *yaml.Node) []string {
	var keys []string
	for i, value := range node.Content {
		isField := node.Kind == yaml.MappingNode && i%2 == 1
		if isField && slices.Contains([]string{"!!int", "!!float", "!!bool", "!!timestamp"}, value.ShortTag()) {
			keys = append(keys, node.Content[i-1].Value)
		}
		keys = append(keys, bareFields(value)...)
	}
	return keys
}
