package kustomize

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// reader reads one kustomization into a Layer.
type reader struct {
	*loader
	*Layer
	dir  string
	root *yaml.Node
	// component says that it sees Calico's objects, not only those that it lists.
	component bool
}

const (
	fixNames   = "Calico's objects keep their names; write your own objects' names in full"
	fixPlugins = "plugins never run; use patches, or commit their output under resources"
	fixHelm    = "commit the output of helm template under resources"
	fixRemove  = "remove it"
)

// refused holds the fields of Kustomize that are never accepted, with the fix.
var refused = map[string]string{
	"namePrefix": fixNames, "nameSuffix": fixNames,
	"secretGenerator": FixSecret,
	"generators":      fixPlugins, "transformers": fixPlugins, "validators": fixPlugins,
	"helmCharts": fixHelm, "helmGlobals": fixHelm, "helmChartInflationGenerator": fixHelm,
	"vars":           "use replacements",
	"crds":           "list CRDs under resources",
	"openapi":        "use a JSON patch to edit a list of a custom resource",
	"configurations": "use patches or replacements to reach other fields",
	"buildMetadata":  fixRemove,
}

// field is a field that is read: each entry of a list, or else the whole value.
type field struct {
	name  string
	shape yaml.Kind
	read  func(at entry, node *yaml.Node)
}

// fields lists what is read, in the order in which Kustomize applies it.
func (r *reader) fields() []field {
	const paths, list, whole = yaml.ScalarNode, yaml.SequenceNode, yaml.MappingNode
	ignore := func(entry, *yaml.Node) {}
	return []field{
		{"apiVersion", whole, ignore},
		{"kind", whole, ignore},
		{"metadata", whole, ignore},
		// Objects are always put in the order in which they are applied.
		{"sortOptions", whole, ignore},
		{"resources", paths, r.readResource},
		{"bases", paths, r.readResource},
		// Each generator reads these.
		{"generatorOptions", whole, ignore},
		{"configMapGenerator", list, r.readGenerator},
		{"components", paths, r.readComponent},
		{"patchesStrategicMerge", paths, r.readMergePatch},
		{"patches", list, r.readPatch},
		{"patchesJson6902", list, r.readPatch},
		{"namespace", whole, r.readNamespace},
		{"labels", list, r.readLabels},
		{"commonLabels", whole, r.readCommonLabels},
		{"commonAnnotations", whole, r.readAnnotations},
		{"replicas", list, r.readReplicas},
		{"images", list, r.readImage},
		{"imageTags", list, r.readImage},
		{"replacements", list, r.readReplacement},
	}
}

func (r *reader) read() {
	fields := r.fields()
	known := slices.Sorted(maps.Keys(refused))
	for _, f := range fields {
		known = append(known, f.name)
		if key, value := yamlfile.Lookup(r.root, f.name); value != nil && !yamlfile.IsNull(value) {
			r.readField(f, key, value)
		}
	}
	for pair := range slices.Chunk(r.root.Content, 2) {
		name := pair[0].Value
		at := r.at(pair[0], diag.Truncate(name, 80))
		if fix, ok := refused[name]; ok {
			r.fail(at, fix, "is not supported")
		} else if !slices.Contains(known, name) {
			r.fail(at, diag.Suggest(name, known, fixRemove), "unknown field")
		}
	}
}

func (r *reader) readField(f field, key, value *yaml.Node) {
	if f.shape == yaml.MappingNode {
		f.read(r.at(key, f.name), value)
		return
	}
	if value.Kind != yaml.SequenceNode {
		r.fail(r.at(key, f.name), `start each entry with "- "`, "is not a list")
		return
	}
	for i, node := range value.Content {
		at := r.at(node, fmt.Sprintf("%s[%d]", f.name, i))
		switch {
		case yamlfile.IsNull(node):
			r.fail(at, fixRemove, "is empty")
		case f.shape == yaml.ScalarNode && node.Kind != yaml.ScalarNode:
			r.fail(at, "write the path alone", "is not a path")
		default:
			f.read(at, node)
		}
	}
}

func (r *reader) at(node *yaml.Node, field string) entry {
	return entry{Position: diag.Position{File: r.File, Line: node.Line}, field: field}
}

func (r *reader) fail(at entry, fix, format string, args ...any) {
	r.problems = append(r.problems, at.problem(fix, format, args...))
}

// decode fills into from node, and reports whether it could.
func (r *reader) decode(at entry, node *yaml.Node, into any) bool {
	err := decode(node, into)
	if err != nil {
		r.fail(at, "see Kustomize's reference for this field", "%v", err)
	}
	return err == nil
}
