package kustomize

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

const fixSelectors = "use labels without includeSelectors; includeTemplates labels the pods"

func everything(manifest.Object) bool { return true }

func (r *reader) addStep(s step) { r.steps = append(r.steps, s.withKey()) }

func (r *reader) readNamespace(at entry, node *yaml.Node) {
	var namespace string
	switch {
	case r.component:
		r.fail(at, "set metadata.namespace on your own objects, or move them to a directory with a kustomization of its own",
			"would move Calico's objects too")
	case r.decode(at, node, &namespace):
		r.addStep(step{at: at, fragment: types.Kustomization{Namespace: namespace}, selects: everything, crossObject: true})
	}
}

func (r *reader) readLabels(at entry, node *yaml.Node) {
	asText(child(node, "pairs"))
	var label types.Label
	if r.decode(at, node, &label) {
		r.addLabels(at, label)
	}
}

func (r *reader) readCommonLabels(at entry, node *yaml.Node) {
	asText(node)
	label := types.Label{IncludeSelectors: true}
	if r.decode(at, node, &label.Pairs) {
		r.addLabels(at, label)
	}
}

func (r *reader) addLabels(at entry, label types.Label) {
	if label.IncludeSelectors && r.component {
		r.fail(at, fixSelectors, "would change the selectors of Calico's workloads, which are immutable")
		return
	}
	r.addStep(step{at: at, fragment: types.Kustomization{Labels: []types.Label{label}}, selects: everything})
}

func (r *reader) readAnnotations(at entry, node *yaml.Node) {
	asText(node)
	var annotations map[string]string
	if r.decode(at, node, &annotations) && len(annotations) > 0 {
		r.addStep(step{at: at, fragment: types.Kustomization{CommonAnnotations: annotations}, selects: everything})
	}
}

func (r *reader) readReplicas(at entry, node *yaml.Node) {
	var replicas types.Replica
	if !r.decode(at, node, &replicas) {
		return
	}
	r.addStep(step{
		at: at, fragment: types.Kustomization{Replicas: []types.Replica{replicas}},
		target: "the name " + diag.Quote(replicas.Name), name: replicas.Name, unmatched: r.unmatched(r.dir),
		selects: func(o manifest.Object) bool {
			return o.ID.Name == replicas.Name &&
				slices.Contains([]string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"}, o.ID.Kind)
		},
	})
}

func (r *reader) readImage(at entry, node *yaml.Node) {
	asText(node)
	var image types.Image
	if !r.decode(at, node, &image) {
		return
	}
	// Kustomize reads the name as a regular expression, and panics if it is none.
	_, err := regexp.Compile(image.Name)
	var mention *regexp.Regexp
	if err == nil {
		mention, err = regexp.Compile(`"(?:` + strings.TrimPrefix(image.Name, "^") + `)[:@"]`)
	}
	if err != nil || image.Name == "" {
		r.fail(at, "name it without its tag, such as quay.io/calico/node", "%s is not the name of an image", diag.Quote(image.Name))
		return
	}
	r.addStep(step{
		at: at, fragment: types.Kustomization{Images: []types.Image{image}},
		target: "the image " + diag.Quote(image.Name), unmatched: r.unmatched(r.dir),
		selects: func(o manifest.Object) bool { return mention.Match(o.JSON) },
	})
}

func (r *reader) readReplacement(at entry, node *yaml.Node) {
	nodes := []*yaml.Node{node}
	if ref := child(node, "path"); ref != nil && len(node.Content) == 2 {
		file, data, ok := r.readFile(at, ref.Value)
		if !ok {
			return
		}
		var err error
		nodes, err = yamlfile.Parse(file, data)
		r.problems = append(r.problems, diag.From(err)...)
		if len(nodes) == 1 && nodes[0].Kind == yaml.SequenceNode {
			nodes = nodes[0].Content
		}
	}
	for _, node := range nodes {
		var replacement types.ReplacementField
		if r.decode(at, node, &replacement.Replacement) {
			fragment := types.Kustomization{Replacements: []types.ReplacementField{replacement}}
			r.addStep(step{at: at, fragment: fragment, selects: mayTakePartIn(replacement.Replacement), crossObject: true})
		}
	}
}

// mayTakePartIn accepts everything but the policies whose kind a replacement does not name.
func mayTakePartIn(replacement types.Replacement) func(manifest.Object) bool {
	var kinds []string
	if replacement.Source != nil {
		kinds = append(kinds, replacement.Source.Kind)
	}
	for _, target := range replacement.Targets {
		if target != nil && target.Select != nil {
			kinds = append(kinds, target.Select.Kind)
		}
	}
	// A kind may be a regular expression, and an empty one matches all.
	named, err := regexp.Compile(strings.Join(kinds, "|"))
	return func(o manifest.Object) bool { return !o.ID.IsPolicy() || err != nil || named.MatchString(o.ID.Kind) }
}

func (r *reader) readGenerator(at entry, node *yaml.Node) {
	var args types.ConfigMapArgs
	var global *types.GeneratorOptions
	if key, options := yamlfile.Lookup(r.root, "generatorOptions"); options != nil && !r.decode(r.at(key, key.Value), options, &global) {
		return
	}
	if !r.decode(at, node, &args) {
		return
	}
	args.Options = types.MergeGlobalOptionsIntoLocal(args.Options, global)
	if args.EnvSource != "" {
		args.EnvSources, args.EnvSource = append(args.EnvSources, args.EnvSource), ""
	}
	s := &step{at: at, files: Files{}, crossObject: true, selects: func(o manifest.Object) bool { return o.ID.Is(manifest.ConfigMap) }}
	copyIn := func(ref string) string {
		name := path.Join("files", SafeName(len(r.generators)+1, args.Name), SafeName(len(s.files)+1, ref))
		_, s.files[name], _ = r.readFile(at, ref)
		return name
	}
	for i, source := range args.FileSources {
		key, ref, named := strings.Cut(source, "=")
		if !named {
			key, ref = path.Base(source), source
		}
		args.FileSources[i] = key + "=" + copyIn(ref)
	}
	for i, source := range args.EnvSources {
		args.EnvSources[i] = copyIn(source)
	}
	s.fragment.ConfigMapGenerator = []types.ConfigMapArgs{args}
	r.generators = append(r.generators, s.withKey())
}
