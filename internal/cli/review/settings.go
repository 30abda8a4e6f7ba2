package review

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// Setting is an effective setting that differs. An empty value means that it is not set.
type Setting struct {
	Field  string `json:"field"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

func changedSettings(before, after v1alpha1.NetworkConfigSpec) []Setting {
	before.Approvals, after.Approvals = nil, nil
	was, is := map[string]string{}, map[string]string{}
	flatten(was, "", reflect.ValueOf(before))
	flatten(is, "", reflect.ValueOf(after))
	fields := maps.Clone(was)
	maps.Copy(fields, is)
	var settings []Setting
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		// A block that comes or goes brings its switches that are off, which say nothing.
		if was[field] != is[field] && was[field]+is[field] != "false" {
			settings = append(settings, Setting{field, was[field], is[field]})
		}
	}
	return settings
}

// flatten maps each field's path to its value. An entry of a named list goes by its name.
func flatten(fields map[string]string, at string, v reflect.Value) {
	_, encodesItself := v.Interface().(json.Marshaler)
	switch {
	case v.Kind() == reflect.String:
		fields[at] = v.String()
	case v.Kind() != reflect.Bool && v.Kind() != reflect.Struct && v.IsZero():
	case v.Kind() == reflect.Pointer:
		flatten(fields, at, v.Elem())
	case v.Kind() == reflect.Struct && !encodesItself:
		for field, value := range v.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			flatten(fields, strings.TrimPrefix(at+"."+name, "."), value)
		}
	case v.Kind() == reflect.Map:
		for key, value := range v.Seq2() {
			flatten(fields, at+"."+key.String(), value)
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		for _, entry := range v.Seq2() {
			name := at + "[" + entry.FieldByName("Name").String() + "]"
			flatten(fields, name, entry)
			delete(fields, name+".name")
		}
	default:
		fields[at] = encode(v.Interface())
	}
}

// encode marshals plain data, which cannot fail.
func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
