package kustomize

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Result is what layers made of a set of objects.
type Result struct {
	Items    []Item
	Warnings diag.List
	// Deleted holds the entry that deleted each object.
	Deleted map[manifest.ID]diag.Position

	layers []*Layer
	// unmatched holds the steps that selected nothing.
	unmatched map[*step]bool
}

// Objects returns the objects without their history.
func (r *Result) Objects() manifest.Set { return manifest.NewSet(objectsOf(r.Items)...) }

// Write adds each layer below dir as a self-contained component, and returns their paths.
func (r *Result) Write(files Files, dir string) []string {
	return r.write(files, dir, func(Item) bool { return false })
}

func (r *Result) write(files Files, dir string, leaveOut func(Item) bool) []string {
	dirs := make([]string, len(r.layers))
	for i, layer := range r.layers {
		dirs[i] = path.Join(dir, SafeName(i+1, path.Dir(layer.File)))
		layer.write(files, dirs[i], types.ComponentKind, omissions{r.unmatched, leaveOut})
	}
	return dirs
}

// Apply runs layers over input, each as a component. Errors are a diag.List.
func Apply(input manifest.Set, layers ...*Layer) (*Result, error) {
	b := &build{
		Result: Result{Deleted: map[manifest.ID]diag.Position{}, layers: layers, unmatched: map[*step]bool{}},
		input:  input, tied: map[diag.Position]bool{},
	}
	items := make([]Item, len(input))
	for i, object := range input {
		items[i].Object = object
	}
	for _, layer := range layers {
		items = b.layer(layer, items)
	}
	if len(b.problems) > 0 {
		return nil, b.problems.Err()
	}
	b.Items = items
	if b.fullBuildCause != nil {
		if err := b.fullBuild(); err != nil {
			return nil, diag.List{b.fullBuildCause.problem("", "%v", err)}
		}
	}
	return &b.Result, nil
}

// build is the state of one Apply.
type build struct {
	Result
	input    manifest.Set
	problems diag.List
	// fullBuildCause is the first entry whose effect reaches beyond its own step: Kustomize
	// follows a new name into other objects only at the end of a whole build.
	fullBuildCause *entry
	// tied holds the sources of the policies that a full build cannot leave out.
	tied map[diag.Position]bool
}

// layer follows the order in which Kustomize works.
func (b *build) layer(l *Layer, items []Item) []Item {
	items = b.addResources(l, items)
	for _, s := range l.generators {
		items = b.step(s, items)
	}
	for _, component := range l.components {
		items = b.layer(component, items)
	}
	for _, s := range l.steps {
		items = b.step(s, items)
	}
	return items
}

func (b *build) addResources(l *Layer, items []Item) []Item {
	if len(l.resources) == 0 {
		return items
	}
	sources := make(map[manifest.ID]diag.Position, len(items))
	for _, item := range items {
		sources[item.ID] = item.Source
	}
	for _, r := range l.resources {
		if len(b.input) > 0 && r.holdsCalico() {
			b.problems = append(b.problems, r.at.problem(fixListedBase, "%s holds Calico itself, which is always included", r.name))
			continue
		}
		if r.blank {
			b.Warnings = append(b.Warnings, diag.Problem{
				Position: diag.Position{File: r.name},
				Message:  "is empty, so what it once added is pruned", Fix: "restore it, or remove it from resources",
			})
		}
		added := r.items
		if r.nested != nil {
			added = b.layer(r.nested, nil)
		}
		for _, item := range added {
			if first, ok := sources[item.ID]; ok {
				b.problems = append(b.problems, duplicate(item, first))
				continue
			}
			sources[item.ID] = item.Source
			items = append(items, b.keepLocalConfig(item, r.at))
		}
	}
	return items
}

func duplicate(item Item, first diag.Position) diag.Problem {
	if first.File == "" {
		return entry{Position: item.Source}.problem(FixRendered(item.ID), "%s is already rendered", item.ID)
	}
	return entry{Position: item.Source}.problem("remove or rename one of them", "%s is already defined at %s", item.ID, first)
}

// settingsByKind names the settings that render Calico's objects.
var settingsByKind = map[string]string{
	"FelixConfiguration": "spec.felix", "IPPool": "spec.ipPools", "BGPConfiguration": "spec.bgp", "BGPPeer": "spec.bgp.peers",
	"IPAMConfig": "spec.ipamConfig", "KubeControllersConfiguration": "spec.kubeControllers",
}

// FixRendered says what to do with one of the user's objects that is rendered anyway.
func FixRendered(id manifest.ID) string {
	setting, hasSetting := settingsByKind[id.Kind]
	if id.Group != manifest.CalicoGroup || !hasSetting {
		return "change it with a setting or a patch"
	}
	return "set its fields under " + setting + " in networkconfig.yaml; or keep it as a patch: give it a file of its own with apiVersion: " +
		manifest.CalicoGroup + "/v1, and list that as `- path: FILE` under patches, in place of resources"
}

func (b *build) step(s *step, items []Item) []Item {
	var selected []Item
	var places []int
	for i, item := range items {
		if s.selects(item.Object) {
			selected, places = append(selected, item), append(places, i)
			b.tieIfQuotesMatter(s, item)
		} else if len(s.fragment.Patches) > 0 {
			b.tieByFormerID(s, item)
		}
	}
	if s.crossObject {
		return b.stepAcrossObjects(s, items, selected)
	}
	if len(selected) == 0 {
		b.reportUnmatched(s, items)
		return items
	}
	if s.needsItsObject() {
		b.tie(selected...)
	}
	outcomes, err := s.each(objectsOf(selected))
	if err != nil {
		b.problems = append(b.problems, s.at.problem("", "%v", err))
		return items
	}
	for n, i := range places {
		if len(outcomes[n]) == 0 {
			b.Deleted[items[i].ID], items[i] = s.at.Position, Item{}
			continue
		}
		if after := outcomes[n][0]; after.Hash != items[i].Hash {
			b.checkRename(s, items[i], after.ID)
			items[i].Object = after
			items[i].recordChange(s)
		}
	}
	return slices.DeleteFunc(items, func(item Item) bool { return item.JSON == nil })
}

// recordChange remembers which entry to blame if the object turns out to be invalid.
func (item *Item) recordChange(s *step) {
	switch {
	case len(s.fragment.Labels) > 0 || len(s.fragment.CommonAnnotations) > 0:
		item.Labeled = cmp.Or(item.Labeled, s.at.Position)
	case len(s.fragment.Patches) > 0 || item.Patched.File == "":
		// A patch is likelier than an image or a replica count to be what broke an object.
		item.Patched = s.at.Position
	}
}

func (b *build) checkRename(s *step, item Item, to manifest.ID) {
	switch from := item.ID; {
	case from == to:
	case b.input.Has(from):
		b.problems = append(b.problems, s.at.problem("Calico's objects keep their names; pools and typha have a name setting",
			"turns %s into %s", from, to))
	default:
		b.tie(item)
		b.requireFullBuild(s.at)
	}
}

func (b *build) reportUnmatched(s *step, items []Item) {
	b.unmatched[s] = true
	if s.unmatched == severityIgnore {
		return
	}
	var sameName []string
	for _, item := range items {
		if item.ID.Name == s.name {
			sameName = append(sameName, fmt.Sprintf("%s (%s)", item.ID, item.GVK().GroupVersion()))
		}
	}
	fix := "correct or remove it; `calico-gitops render` shows the objects"
	switch {
	case strings.Contains(s.target, manifest.CRD.Kind):
		fix = "Calico's CRDs cannot be patched; edit the file under spec.crds"
	case len(sameName) > 0:
		fix = "check its apiVersion, kind and namespace against " + diag.Enumerate(sameName, 6)
	}
	problem := s.at.problem(fix, "%s matches nothing", s.target)
	if s.unmatched == severityError {
		b.problems = append(b.problems, problem)
	} else {
		b.Warnings = append(b.Warnings, problem)
	}
}
