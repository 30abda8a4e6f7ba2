package netconfig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Setting is one effective value.
type Setting struct {
	Field string `json:"field"`
	// Value is nil for a field that is not set, and has no default of ours.
	Value   any  `json:"value"`
	Default bool `json:"default"`
	diag.Position
	// GardenerField is the field of a Gardener file that decided the value.
	GardenerField string `json:"gardenerField,omitempty"`

	// byName is Field with names in place of indexes.
	byName string
}

// Text spells the value for a person.
func (s Setting) Text() string {
	switch v := s.Value.(type) {
	case nil:
		return "(not set)"
	case []string:
		return "[" + strings.Join(v, ", ") + "]"
	case json.RawMessage:
		return string(v)
	}
	return cmp.Or(fmt.Sprint(s.Value), `""`)
}

// Explain returns the settings at or below a field, or all of them for "". The
// field may leave out "spec.", and may name a list's entry: ipPools.pods.cidr.
func (c *Config) Explain(field string) ([]Setting, error) {
	query := comparablePath(field)
	e := explainer{config: c, listsTraffic: c.Spec.Traffic != nil || query != ""}
	e.walk(specShape, reflect.ValueOf(c.Spec), "spec", "spec")
	var found []Setting
	var names []string
	for _, setting := range e.settings {
		for _, path := range []string{comparablePath(setting.Field), comparablePath(setting.byName)} {
			// A field inside an absent block is explained by that block.
			inAbsentBlock := setting.Value == nil && strings.HasPrefix(query, path) && isField(query)
			if strings.HasPrefix(path, query) || inAbsentBlock {
				found = append(found, setting)
				break
			}
		}
		names = append(names, strings.TrimPrefix(setting.byName, "spec."))
	}
	if len(found) > 0 {
		return found, nil
	}
	return nil, diag.Problem{
		Field:   diag.Truncate(field, 100),
		Message: "no such setting",
		Fix:     suggestSetting(field, append(specShape.fieldNames(), names...)),
	}
}

// comparablePath turns "spec.ipPools[0].cidr" into "ippools.0.cidr.".
func comparablePath(path string) string {
	path = strings.NewReplacer("[", ".", "]", "").Replace(strings.ToLower(strings.Trim(path, ".")))
	return strings.TrimLeft(strings.TrimPrefix(path+".", "spec."), ".")
}

func isField(query string) bool {
	return slices.ContainsFunc(specShape.paths(""), func(path string) bool { return comparablePath(path) == query })
}

func suggestSetting(field string, names []string) string {
	field = strings.TrimPrefix(field, "spec.")
	matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !strings.HasSuffix(strings.ToLower(name), "."+strings.ToLower(field))
	})
	if meant := cmp.Or(diag.Enumerate(matches, 3), diag.Nearest(field, names)); meant != "" {
		return "did you mean " + meant + "?"
	}
	return "leave the field out to see them all"
}

// zeroMeansUnset reports whether the Go zero value stands for "not set", and not for a value such as false or 0.
func (s *shape) zeroMeansUnset() bool {
	switch {
	case s.optional || s.element != nil:
		return true
	case s.kind == kindText:
		// A map's value has no name, and may be empty.
		return s.name != ""
	}
	return s.kind == kindNumber && s.min > 0
}

type explainer struct {
	config   *Config
	settings []Setting
	// listsTraffic is false where nobody set or asked for that block, which changes no object.
	listsTraffic bool
}

func (e *explainer) walk(s *shape, in reflect.Value, field, byName string) {
	switch {
	case field == "spec.extends", field == "spec.addComponents", field == "spec.removeComponents", field == "spec.traffic" && !e.listsTraffic:
	case e.isOfAnotherProvider(field):
	case in.IsZero() && s.zeroMeansUnset():
		e.add(field, byName, nil)
	case s.kind == kindStruct:
		for _, child := range s.fields {
			e.walk(child, reflect.Indirect(in).Field(child.index), field+"."+child.name, byName+"."+child.name)
		}
	case s.kind == kindNamedList:
		for i := range in.Len() {
			name := in.Index(i).Field(s.element.field("name").index).String()
			e.walk(s.element, in.Index(i), s.childField(field, "", i), byName+"."+name)
		}
	case s.kind == kindMap:
		keys := in.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			e.walk(s.element, in.MapIndex(key), field+"."+key.String(), byName+"."+key.String())
		}
	case s.kind == kindList:
		texts := make([]string, in.Len())
		for i := range texts {
			texts[i] = in.Index(i).String()
		}
		e.add(field, byName, texts)
	case s.kind == kindJSON:
		e.add(field, byName, json.RawMessage(in.Field(0).Bytes()))
	default:
		e.add(field, byName, in.Interface())
	}
}

func (e *explainer) isOfAnotherProvider(field string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(field, "spec."), ".")
	if e.config.Spec.Custom == nil {
		return name == "custom"
	}
	return field != "spec" && !slices.Contains(ofAnyProvider, name)
}

func (e *explainer) add(field, byName string, content any) {
	v, set := e.config.find(field)
	setting := Setting{Field: field, Value: content, Default: !set, byName: byName}
	if set {
		setting.Position = v.at
	}
	if set && v.fromGardener {
		setting.GardenerField = v.field
	}
	e.settings = append(e.settings, setting)
}
