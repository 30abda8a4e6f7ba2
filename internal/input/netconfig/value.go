package netconfig

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// value is what files say about one field. Unlike the Go types, it tells unset
// from false, and remembers where it was written.
type value struct {
	// key is the field's name, the map key, or the name of a named list's entry.
	key string
	at  diag.Position
	// field is the name under which the file has it. It differs from the
	// effective one in a merged list, and in a Gardener file.
	field string
	// text is a scalar in its canonical spelling.
	text     string
	children []*value
	// drop marks null and "remove: true".
	drop bool
	// invalid marks a value whose problem is reported already, so that it causes no second one.
	invalid bool
	// fromGardener marks a value that was worked out from a Gardener field.
	fromGardener bool
}

// get returns the child with that key. Both v and the result may be nil.
func (v *value) get(key string) *value {
	if v != nil {
		for _, child := range v.children {
			if child.key == key {
				return child
			}
		}
	}
	return nil
}

// find follows a path such as ".ipPools[0].cidr". It returns the deepest value
// on it, and whether that is the path's end.
func (v *value) find(path string) (*value, bool) {
	if path == "" {
		return v, true
	}
	if digits, rest, ok := strings.Cut(path[1:], "]"); ok && path[0] == '[' {
		if i, err := strconv.Atoi(digits); err == nil && i >= 0 && i < len(v.children) {
			return v.children[i].find(rest)
		}
		return v, false
	}
	// A map's key may hold dots itself.
	if child := v.get(path[1:]); child != nil {
		return child, true
	}
	if end := strings.IndexAny(path[1:], ".[") + 1; end > 0 {
		if child := v.get(path[1:end]); child != nil {
			return child.find(path[end:])
		}
	}
	return v, false
}

// merge lays over on top of base, which may be nil, and changes neither.
func (r *report) merge(s *shape, base, over *value) *value {
	mergesByKey := s.kind == kindStruct || s.kind == kindMap || s.kind == kindNamedList
	if s.deep && base != nil && !over.invalid {
		return &value{key: over.key, at: over.at, field: over.field, text: string(mergeChartValues([]byte(base.text), []byte(over.text)))}
	}
	if over.invalid || !mergesByKey {
		return over
	}
	merged := &value{key: over.key, at: over.at, field: over.field, fromGardener: over.fromGardener}
	if base != nil {
		merged.children, merged.invalid = slices.Clone(base.children), base.invalid
	}
	for _, child := range over.children {
		i := slices.IndexFunc(merged.children, func(c *value) bool { return c.key == child.key })
		switch {
		case child.drop && i >= 0:
			merged.children = slices.Delete(merged.children, i, i+1)
		case child.drop && s.kind == kindNamedList:
			r.warn(child, "removes "+diag.Quote(child.key)+", which no extended file has", "correct the name, or delete this entry")
		case child.drop:
		case i < 0 && len(merged.children) >= MaxEntries:
			r.reject(merged, fmt.Sprintf("has more than %d entries, with those of extended files", MaxEntries), "shorten it")
			return merged
		case i >= 0:
			merged.children[i] = r.merge(s.child(child.key), merged.children[i], child)
		default:
			merged.children = append(merged.children, r.merge(s.child(child.key), nil, child))
		}
	}
	return merged
}

// fill stores v in out. A nil v gives the defaults of the field tags.
func fill(s *shape, v *value, out reflect.Value) {
	if v != nil && v.invalid && len(v.children) == 0 {
		v = nil
	}
	if v == nil && (s.optional || s.element != nil) {
		return
	}
	if s.optional {
		out.Set(reflect.New(out.Type().Elem()))
		out = out.Elem()
	}
	switch s.kind {
	case kindStruct:
		for _, field := range s.fields {
			fill(field, v.get(field.name), out.Field(field.index))
		}
	case kindList, kindNamedList:
		out.Grow(len(v.children))
		out.SetLen(len(v.children))
		for i, child := range v.children {
			fill(s.element, child, out.Index(i))
		}
	case kindMap:
		fillMap(s, v, out)
	default:
		if v == nil {
			fillScalar(s, s.fallback, out)
		} else {
			fillScalar(s, v.text, out)
		}
	}
}

func fillMap(s *shape, v *value, out reflect.Value) {
	for _, child := range v.children {
		if child.invalid {
			continue
		}
		if out.IsNil() {
			out.Set(reflect.MakeMap(out.Type()))
		}
		element := reflect.New(out.Type().Elem()).Elem()
		fill(s.element, child, element)
		out.SetMapIndex(reflect.ValueOf(child.key), element)
	}
}

func fillScalar(s *shape, text string, out reflect.Value) {
	switch {
	case text == "":
	case s.kind == kindBool:
		out.SetBool(text == "true")
	case s.kind == kindNumber:
		number, _ := strconv.ParseInt(text, 10, 64)
		out.SetInt(number)
	case s.kind == kindJSON:
		out.Set(reflect.ValueOf(apiextensionsv1.JSON{Raw: []byte(text)}))
	default:
		out.SetString(text)
	}
}

// entries returns the children of a value that may be nil.
func (v *value) entries() []*value {
	if v == nil {
		return nil
	}
	return v.children
}
