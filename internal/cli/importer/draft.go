// Package importer turns what another installer knows into a short native file.
// Its subpackages read the sources; each fills a Draft.
package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Origin is where an installer keeps a value: a variable in a file, or a field of an object.
type Origin struct {
	diag.Position
	Name string
	// Default marks a variable that the user's files do not set.
	Default bool
}

func (o Origin) problem(message, fix string) diag.Problem {
	return diag.Problem{Position: o.Position, Field: o.Name, Message: message, Fix: fix}
}

type setting struct {
	value any
	from  Origin
	// optional settings are listed and left out if they are refused.
	optional bool
}

// Draft is a native file in the making. It remembers where each value came
// from, so that a refusal points at the user's own file and not at ours.
type Draft struct {
	// source is the origin of whatever has no nearer one.
	source Origin
	// settings are by field, such as typha.replicas. A map's key is the rest of the field.
	settings map[string]setting
	felix    map[string]setting
	origins  map[string]Origin

	notes, warnings, problems diag.List
}

// NewDraft starts the import of a file, a directory or a cluster.
func NewDraft(source string) *Draft {
	return &Draft{source: Origin{Position: diag.Position{File: source}},
		settings: map[string]setting{}, felix: map[string]setting{}, origins: map[string]Origin{}}
}

// Set gives a field of spec its value. The import fails if the value is refused.
func (d *Draft) Set(field string, value any, from Origin) {
	d.settings[field] = setting{value: value, from: from}
}

// SetOptional is Set for a value that the cluster can do without: if it is refused, it is listed.
func (d *Draft) SetOptional(field string, value any, from Origin) {
	d.settings[field] = setting{value: value, from: from, optional: true}
}

// Append adds an item to a list, and returns the item's field.
func (d *Draft) Append(field string, item any, from Origin) string {
	items, _ := d.settings[field].value.([]any)
	d.Set(field, append(items, item), from)
	field = fmt.Sprintf("%s[%d]", field, len(items))
	d.SetOrigin(field, from)
	return field
}

// SetOrigin names the origin of a part of a value.
func (d *Draft) SetOrigin(field string, from Origin) { d.origins[field] = from }

// FixWithPatch is the advice for what no setting stands for.
const FixWithPatch = "if you need it, patch it in with a kustomization.yaml beside the file"

// Note lists something that the file does not carry over.
func (d *Draft) Note(from Origin, message, fix string) {
	d.notes = append(d.notes, from.problem(message, fix))
}

// Warn reports a warning about the source. Unlike a note, it is not written into the file.
func (d *Draft) Warn(from Origin, message, fix string) {
	d.warnings = append(d.warnings, from.problem(message, fix))
}

// Fail reports a fault in the source.
func (d *Draft) Fail(from Origin, message, fix string) {
	d.problems = append(d.problems, from.problem(message, fix))
}

// mapFields hold keys that may contain dots.
var mapFields = []string{"node.env", "images.mirrors", "images.digests"}

func split(field string) []string {
	for _, parent := range mapFields {
		if key, ok := strings.CutPrefix(field, parent+"."); ok {
			return append(strings.Split(parent, "."), key)
		}
	}
	return strings.Split(field, ".")
}

// document returns the draft as a native file, in JSON.
func (d *Draft) document() ([]byte, error) {
	spec := map[string]any{}
	for _, field := range slices.Sorted(maps.Keys(d.settings)) {
		parent, path := spec, split(field)
		for _, key := range path[:len(path)-1] {
			child, ok := parent[key].(map[string]any)
			if !ok {
				child = map[string]any{}
				parent[key] = child
			}
			parent = child
		}
		parent[path[len(path)-1]] = d.settings[field].value
	}
	return json.Marshal(map[string]any{"apiVersion": v1alpha1.GroupVersion.String(), "kind": "NetworkConfig", "spec": spec})
}

// documentLine is how a message refers to the document, which the user never sees.
var documentLine = regexp.MustCompile(` \(` + regexp.QuoteMeta(netconfig.FileName) + `:\d+\)`)

// trace finds the setting that a problem in the document is about, and restates
// the problem at that setting's origin.
func (d *Draft) trace(p diag.Problem) (field string, atOrigin diag.Problem) {
	from, cited := d.source, false
	for field = strings.TrimPrefix(p.Field, "spec."); field != ""; field = field[:max(0, strings.LastIndexAny(field, ".["))] {
		if origin, ok := d.origins[field]; ok && !cited {
			from, cited = origin, true
		}
		if s, ok := d.settings[field]; ok {
			if !cited {
				from = s.from
			}
			break
		}
	}
	if from.File == "" {
		from.Position = d.source.Position
	}
	atOrigin = from.problem(documentLine.ReplaceAllString(p.Message, ""), p.Fix)
	switch atOrigin.Field = p.Field; {
	case from.Default:
		atOrigin.Field = fmt.Sprintf("the default of %s (as %s)", from.Name, p.Field)
	case from.Name != "":
		atOrigin.Field = fmt.Sprintf("%s (as %s)", from.Name, p.Field)
	}
	return field, atOrigin
}
