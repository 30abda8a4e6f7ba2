package netconfig

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

type kind int

const (
	kindText kind = iota
	kindNumber
	kindBool
	// kindJSON is any value; it is replaced whole, unless it is deep.
	kindJSON
	kindStruct
	kindMap
	kindList
	// kindNamedList is a list of structs that merges by their names.
	kindNamedList
)

// shape is what a field may hold, read from its Go type and tags.
type shape struct {
	name  string
	kind  kind
	index int
	// optional marks a pointer: a block whose presence means something.
	optional bool
	// open marks a struct whose unknown fields are skipped.
	open     bool
	required bool
	enum     []string
	format   string
	min, max int64
	fallback string
	derived  bool
	// deep marks a chart's value, which merges at every depth.
	deep     bool
	typeName string
	fields   []*shape
	element  *shape
}

var specShape = shapeOf(reflect.TypeFor[v1alpha1.NetworkConfigSpec](), "")

func shapeOf(t reflect.Type, tag reflect.StructTag) *shape {
	s := &shape{optional: t.Kind() == reflect.Pointer, open: tag.Get("open") != ""}
	if s.optional {
		t = t.Elem()
	}
	switch t.Kind() {
	case reflect.Struct:
		s.describeStruct(t)
		s.deep = tag.Get("merge") == "deep"
	case reflect.Map:
		s.kind, s.element = kindMap, shapeOf(t.Elem(), tag)
	case reflect.Slice:
		s.kind, s.element = kindList, shapeOf(t.Elem(), tag)
		if s.element.field("name") != nil {
			s.kind = kindNamedList
		}
	case reflect.Bool:
		s.kind = kindBool
	case reflect.String:
		s.format = tag.Get("format")
		if enum := tag.Get("enum"); enum != "" {
			s.enum = strings.Split(enum, ",")
		}
	default:
		s.kind, s.max = kindNumber, math.MaxInt32
		if low, high, ok := strings.Cut(tag.Get("range"), ".."); ok {
			s.min, _ = strconv.ParseInt(low, 10, 64)
			s.max, _ = strconv.ParseInt(high, 10, 64)
		}
	}
	return s
}

func (s *shape) describeStruct(t reflect.Type) {
	if t == reflect.TypeFor[apiextensionsv1.JSON]() {
		s.kind = kindJSON
		return
	}
	s.kind, s.typeName = kindStruct, t.Name()
	for i := range t.NumField() {
		tag := t.Field(i).Tag
		field := shapeOf(t.Field(i).Type, tag)
		field.name, _, _ = strings.Cut(tag.Get("json"), ",")
		field.index, field.required, field.fallback = i, tag.Get("required") != "", tag.Get("default")
		field.derived = tag.Get("derived") != ""
		s.fields = append(s.fields, field)
	}
}

func (s *shape) field(name string) *shape {
	if i := slices.IndexFunc(s.fields, func(f *shape) bool { return f.name == name }); i >= 0 {
		return s.fields[i]
	}
	return nil
}

func (s *shape) fieldNames() []string {
	names := make([]string, len(s.fields))
	for i, field := range s.fields {
		names[i] = field.name
	}
	return names
}

// child returns the shape of what s holds under a key.
func (s *shape) child(key string) *shape {
	if s.kind == kindStruct {
		return s.field(key)
	}
	return s.element
}

// paths lists every field at or below s, as "typha.tls.serverCN".
func (s *shape) paths(prefix string) []string {
	if s.element != nil {
		return s.element.paths(prefix + "[]")
	}
	var paths []string
	for _, field := range s.fields {
		path := joinField(prefix, field.name)
		paths = append(append(paths, path), field.paths(path)...)
	}
	return paths
}

func joinField(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// childField names an entry of the field at path, which has shape s.
func (s *shape) childField(path, key string, index int) string {
	if s.kind == kindList || s.kind == kindNamedList {
		return path + "[" + strconv.Itoa(index) + "]"
	}
	return joinField(path, key)
}
