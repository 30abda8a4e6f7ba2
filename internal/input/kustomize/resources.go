package kustomize

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	kresource "sigs.k8s.io/kustomize/api/resource"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// parsed holds the objects of resource files, by name and content.
var parsed = memo.New(6<<20, func(items []Item) int {
	size := 0
	for _, item := range items {
		size += len(item.JSON) + objectOverhead
	}
	return size
})

// parseResources reads a file of objects.
func parseResources(file string, data []byte, skipSecrets bool) ([]Item, error) {
	return parsed.Do(file+"\x00"+digest(data)+strconv.FormatBool(skipSecrets), func() ([]Item, error) {
		all, err := ParseItems(file, data)
		problems := diag.From(err)
		var items []Item
		for _, item := range all {
			switch {
			case !item.ID.Is(manifest.Secret):
				items = append(items, item)
			case !skipSecrets:
				// Before Kustomize sees it, since its errors quote objects.
				problems = append(problems, entry{Position: item.Source}.problem(FixSecret, "%s is a Secret", item.ID))
			}
		}
		return items, problems.Err()
	})
}

// ParseItems returns the objects in a file, Secrets among them.
func ParseItems(file string, data []byte) ([]Item, error) {
	nodes, err := ParseObjects(file, data)
	if err != nil {
		return nil, err
	}
	var items []Item
	var problems diag.List
	for _, node := range nodes {
		at := entry{Position: diag.Position{File: file, Line: node.Line}}
		normalizeAnnotations(child(node, "metadata"))
		switch object, err := manifest.FromNode(node); {
		case err != nil:
			problems = append(problems, at.problem("", "%v", err))
		case len(object.JSON) > maxObjectSize && !object.ID.Is(manifest.Secret):
			problems = append(problems, at.problem("split it", "%s is larger than the %d KiB that Kubernetes stores", object.ID, maxObjectSize>>10))
		default:
			items = append(items, Item{Object: object, Source: at.Position})
		}
	}
	return items, problems.Err()
}

// ParseObjects returns the node of each object in a file. Like calicoctl, it takes a document that is a bare list of them.
func ParseObjects(file string, data []byte) ([]*yaml.Node, error) {
	documents, err := yamlfile.Parse(file, data)
	var nodes []*yaml.Node
	for _, document := range documents {
		if document.Kind == yaml.SequenceNode && len(document.Content) > 0 && child(document.Content[0], "kind") != nil {
			nodes = append(nodes, document.Content...)
		} else {
			nodes = append(nodes, document)
		}
	}
	return flatten(nodes), err
}

// flatten drops empty documents, and replaces a List with its items.
func flatten(nodes []*yaml.Node) []*yaml.Node {
	var flat []*yaml.Node
	for _, node := range nodes {
		switch {
		case yamlfile.IsNull(node):
		case isList(node):
			typeItems(node)
			flat = append(flat, flatten(child(node, "items").Content)...)
		default:
			flat = append(flat, node)
		}
	}
	return flat
}

// typeItems gives the items of a list such as a TierList the apiVersion and kind that they may leave out.
func typeItems(list *yaml.Node) {
	versionKey, version := yamlfile.Lookup(list, "apiVersion")
	kindKey, kind := yamlfile.Lookup(list, "kind")
	itemKind := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.TrimSuffix(kind.Value, "List")}
	if version == nil || itemKind.Value == "" {
		return
	}
	for _, item := range child(list, "items").Content {
		if item.Kind == yaml.MappingNode && child(item, "apiVersion") == nil && child(item, "kind") == nil {
			item.Content = append(item.Content, versionKey, version, kindKey, itemKind)
		}
	}
}

func isList(node *yaml.Node) bool {
	kind, items := child(node, "kind"), child(node, "items")
	if kind == nil || items == nil {
		return false
	}
	return strings.HasSuffix(kind.Value, "List") && (items.Kind == yaml.SequenceNode || yamlfile.IsNull(items))
}

// normalizeAnnotations does what passing through Kustomize would, so that an object
// is the same whether or not a step selects it.
func normalizeAnnotations(metadata *yaml.Node) {
	annotations := child(metadata, "annotations")
	if annotations == nil {
		return
	}
	dropKeys(annotations, func(key string) bool {
		return slices.Contains(kresource.BuildAnnotations, key) ||
			key == "config.kubernetes.io/origin" || key == "alpha.config.kubernetes.io/transformations"
	})
	asText(annotations)
	if yamlfile.IsNull(annotations) || annotations.Kind == yaml.MappingNode && len(annotations.Content) == 0 {
		dropKeys(metadata, func(key string) bool { return key == "annotations" })
	}
}

// keepLocalConfig keeps a local-config object, which only feeds replacements, through the steps.
// The full build that follows drops it.
func (b *build) keepLocalConfig(item Item, at entry) Item {
	if !bytes.Contains(item.JSON, []byte(konfig.IgnoredByKustomizeAnnotation)) {
		return item
	}
	b.tie(item)
	b.requireFullBuild(at)
	shown, err := item.Edit(func(u *unstructured.Unstructured) error {
		unstructured.RemoveNestedField(u.Object, "metadata", "annotations", konfig.IgnoredByKustomizeAnnotation)
		return nil
	})
	if err == nil {
		item.Object = shown
	}
	return item
}
