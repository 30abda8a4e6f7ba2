package workloads

import (
	"crypto/sha256"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// objectOverhead is about the memory that an object takes beside its JSON.
const objectOverhead = 256

// parsed is what one file, or one kustomization, holds.
type parsed struct {
	items              []kustomize.Item
	warnings, problems diag.List
}

var files = memo.New(2*MaxBytes, func(p parsed) (size int) {
	for _, item := range p.items {
		size += len(item.JSON) + objectOverhead
	}
	return size + objectOverhead*(len(p.warnings)+len(p.problems))
})

func parse(file string, data []byte) parsed {
	sum := sha256.Sum256(data)
	p, _ := files.Do(file+string(sum[:]), func() (p parsed, _ error) {
		documents, err := yamlfile.ParseLenient(file, data)
		p.problems = diag.From(err)
		for _, document := range documents {
			p.document(file, document)
		}
		return p, nil
	})
	return p
}

func (p *parsed) document(file string, node *yaml.Node) {
	at := diag.Position{File: file, Line: node.Line}
	kind, apiVersion := text(node, "kind"), text(node, "apiVersion")
	if _, items := yamlfile.Lookup(node, "items"); items != nil && strings.HasSuffix(kind, "List") {
		node = items
	}
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			p.document(file, item)
		}
		return
	}
	written := schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()
	if apiVersion == "" || !endpoints.Reads(written) {
		p.warnOfNearMiss(at, written, apiVersion)
		return
	}
	// A Job often leaves its name to the API server.
	_, metadata := yamlfile.Lookup(node, "metadata")
	if key, _ := yamlfile.Lookup(metadata, "generateName"); key != nil && text(metadata, "name") == "" {
		key.Value = "name"
	}
	if _, name := yamlfile.Lookup(metadata, "name"); name != nil && name.ShortTag() != "!!null" {
		name.Tag = "!!str"
	}
	unquoteNumbers(node)
	object, err := manifest.FromNode(node)
	if err != nil {
		p.problems = append(p.problems, diag.Problem{Position: at, Message: err.Error(), Fix: "write it as kubectl would apply it"})
		return
	}
	p.add(kustomize.Item{Object: object, Source: at}, node)
}

// unquoteNumbers has the numbers that are read mean the same in quotes, as templates often write them.
func unquoteNumbers(node *yaml.Node) {
	for i, child := range node.Content {
		key := ""
		if isValue := node.Kind == yaml.MappingNode && i%2 == 1; isValue {
			key = node.Content[i-1].Value
		}
		switch key {
		case "metadata", "selector":
			// A label may have any of the names below.
		case "replicas", "start", "containerPort", "port", "targetPort":
			if number, err := strconv.Atoi(child.Value); err == nil && child.ShortTag() == "!!str" {
				child.Tag, child.Value = "!!int", strconv.Itoa(number)
			}
		default:
			unquoteNumbers(child)
		}
	}
}

// warnOfNearMiss tells a workload with a slip in its type from the other kinds, which are passed over in silence.
func (p *parsed) warnOfNearMiss(at diag.Position, written schema.GroupKind, apiVersion string) {
	// Other projects have a Service or a Job of their own, always in a group with a dot.
	if strings.Contains(written.Group, ".") {
		return
	}
	for _, kind := range endpoints.Kinds() {
		if strings.EqualFold(kind.Kind, written.Kind) || written.Kind == "" && apiVersion == "apps/v1" && kind == manifest.Deployment {
			p.warnings = append(p.warnings, diag.Problem{Position: at,
				Message: "kind " + diag.Quote(written.Kind) + " of apiVersion " + diag.Quote(apiVersion) + " is not read",
				Fix:     "did you mean kind " + kind.Kind + " of " + kind.WithVersion("v1").GroupVersion().String() + "?"})
		}
	}
}

// add checks an object. node is nil for one that Kustomize built.
func (p *parsed) add(item kustomize.Item, node *yaml.Node) {
	if !endpoints.Reads(item.ID.GroupKind()) {
		return
	}
	if err := endpoints.Check(item.Object); err != nil {
		problem := diag.From(err)[0]
		problem.Position = diag.Position{File: item.Source.File, Line: max(item.Source.Line, lineOf(node, problem.Field))}
		problem.Message += " in " + item.ID.String()
		p.problems = append(p.problems, problem)
		return
	}
	namespace := item.ID.Namespace
	switch isClusterWide := item.ID.Is(manifest.Namespace) || item.ID.Kind == "Node"; {
	case isClusterWide:
		namespace = ""
	case namespace == "":
		namespace = "default"
	}
	if namespace != item.ID.Namespace {
		// The object has been encoded once, so it can be again.
		item.Object, _ = item.Edit(func(u *unstructured.Unstructured) error {
			u.SetNamespace(namespace)
			return nil
		})
	}
	p.items = append(p.items, item)
}

// lineOf follows a field's path as far as it leads, and gives 0 for no node.
func lineOf(node *yaml.Node, field string) (line int) {
	for name := range strings.SplitSeq(field, ".") {
		// The path has no indexes, so only a list of one can be followed.
		if node != nil && node.Kind == yaml.SequenceNode && len(node.Content) == 1 {
			node = node.Content[0]
		}
		var key *yaml.Node
		if key, node = yamlfile.Lookup(node, name); key != nil {
			line = key.Line
		}
	}
	return line
}

func text(node *yaml.Node, key string) string {
	if _, value := yamlfile.Lookup(node, key); value != nil {
		return value.Value
	}
	return ""
}
