package kustomize

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// readMergePatch reads an entry of patchesStrategicMerge: a path, or the patch itself.
func (r *reader) readMergePatch(at entry, node *yaml.Node) {
	if strings.Contains(node.Value, "\n") || strings.HasPrefix(node.Value, "{") {
		r.addPatch(at, types.Patch{Patch: node.Value})
	} else {
		r.addPatch(at, types.Patch{Path: node.Value})
	}
}

func (r *reader) readPatch(at entry, node *yaml.Node) {
	if node.Kind == yaml.ScalarNode {
		r.fail(at, `write "- path: FILE"`, "is not a map")
		return
	}
	asText(child(node, "target"))
	var patch types.Patch
	if r.decode(at, node, &patch) {
		r.addPatch(at, patch)
	}
}

func (r *reader) addPatch(at entry, patch types.Patch) {
	documents := r.patchDocuments(at, patch)
	if patch.Target != nil && len(documents) > 1 {
		r.fail(at, "give each an entry of its own", "has a target and %d patches", len(documents))
		return
	}
	for _, document := range documents {
		s := &step{at: at, unmatched: r.unmatched(r.dir)}
		var err error
		switch {
		case patch.Target != nil:
			err = s.selectTarget(patch.Target)
		case document.Kind == yaml.MappingNode:
			err = s.selectByID(document)
		default:
			err = errors.New("is a JSON patch without a target")
		}
		if err != nil {
			r.fail(at, "give it a target, such as {kind: DaemonSet, name: calico-node}", "%v", err)
			continue
		}
		// Kustomize takes whatever starts with a bracket for strict JSON, and within brackets the encoder quotes a bare time.
		useBlockStyle(document)
		if document.Kind == yaml.MappingNode {
			s.bareFields = bareFields(document)
		}
		name := "patches/" + SafeName(len(r.steps)+1, patch.Path) + ".yaml"
		s.files = Files{name: manifest.EncodeYAML(document)}
		s.fragment.Patches = []types.Patch{{Path: name, Target: patch.Target, Options: patch.Options}}
		r.steps = append(r.steps, s.withKey())
	}
}

// patchDocuments returns the patches that an entry holds or names, with their aliases expanded.
func (r *reader) patchDocuments(at entry, patch types.Patch) []*yaml.Node {
	if (patch.Path == "") == (strings.TrimSpace(patch.Patch) == "") {
		r.fail(at, "", "needs either path or patch")
		return nil
	}
	file, text := r.File, []byte(patch.Patch)
	if patch.Path != "" {
		var ok bool
		if file, text, ok = r.readFile(at, patch.Path); !ok {
			return nil
		}
	}
	documents, err := yamlfile.Parse(file, text)
	for _, problem := range diag.From(err) {
		if patch.Path == "" {
			problem = at.problem(problem.Fix, "line %d of the patch: %s", problem.Line,
				strings.TrimPrefix(problem.Field+": "+problem.Message, ": "))
		}
		r.problems = append(r.problems, problem)
	}
	if documents = flatten(documents); len(documents) == 0 && err == nil {
		r.addStep(step{
			at:        at,
			target:    "an empty patch",
			unmatched: r.unmatched(r.dir),
			selects:   func(manifest.Object) bool { return false },
		})
	}
	return documents
}

// selectByID selects the object that a strategic merge patch names.
func (s *step) selectByID(patch *yaml.Node) error {
	object, err := manifest.FromNode(patch)
	if err != nil {
		return fmt.Errorf("does not say what it patches: %w", err)
	}
	id := idOf(object)
	s.selects = func(o manifest.Object) bool { return o.ID.Name == id.Name && idOf(o).Equals(id) }
	s.target, s.name = fmt.Sprintf("the patch for %s (%s)", object.ID, object.GVK().GroupVersion()), id.Name
	return nil
}

// selectTarget selects as Kustomize's Select does.
func (s *step) selectTarget(target *types.Selector) error {
	patterns, err := types.NewSelectorRegex(target)
	if err != nil {
		return fmt.Errorf("has an invalid target: %w", err)
	}
	byLabel, err := labels.Parse(target.LabelSelector)
	if err != nil {
		return fmt.Errorf("has an invalid labelSelector: %w", err)
	}
	byAnnotation, err := labels.Parse(target.AnnotationSelector)
	if err != nil {
		return fmt.Errorf("has an invalid annotationSelector: %w", err)
	}
	s.selects = func(o manifest.Object) bool {
		if !patterns.MatchName(o.ID.Name) || !patterns.MatchGvk(resid.Gvk{Group: o.ID.Group, Version: o.Version, Kind: o.ID.Kind}) {
			return false
		}
		if target.Namespace != "" && !patterns.MatchNamespace(idOf(o).EffectiveNamespace()) {
			return false
		}
		if byLabel.Empty() && byAnnotation.Empty() {
			return true
		}
		var object metav1.PartialObjectMetadata
		// Metadata of the wrong type is reported once the render is complete.
		_ = o.Decode(&object)
		return byLabel.Matches(labels.Set(object.Labels)) && byAnnotation.Matches(labels.Set(object.Annotations))
	}
	s.target, s.name = "the target "+describe(target), target.Name
	return nil
}

func idOf(o manifest.Object) resid.ResId {
	// NewGvk looks the scope up in kyaml's global schema.
	buildMutex.Lock()
	defer buildMutex.Unlock()
	return resid.NewResIdWithNamespace(resid.NewGvk(o.ID.Group, o.Version, o.ID.Kind), o.ID.Name, o.ID.Namespace)
}

func describe(target *types.Selector) string {
	var parts []string
	for _, part := range [][2]string{
		{"group", target.Group}, {"version", target.Version}, {"kind", target.Kind}, {"namespace", target.Namespace},
		{"name", target.Name}, {"labelSelector", target.LabelSelector}, {"annotationSelector", target.AnnotationSelector},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+": "+diag.Truncate(part[1], 100))
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
