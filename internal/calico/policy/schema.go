package policy

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// field is what the tags of a struct's field say about it. Those of a list apply to each entry.
type field struct {
	name  string
	index []int
	// since is the first release that has the field, and only a word that its kind's name must contain.
	since release
	only  string
	// until, if set, is the last release that has it.
	until release

	required bool
	enum     []string
	// anyCase says that Felix reads the enum in any letter case.
	anyCase bool
	format  format
	// bounds holds the least and the greatest number, and items the least and the greatest length of a list.
	bounds, items []int64
	// unique is the release from which a list may hold no entry twice.
	unique release
	// limit is the most entries of a list or characters of a text, from the release limitsSince on.
	limit int
}

const limitsSince release = 33

var fieldsByType sync.Map

// fieldsOf returns the fields of a struct, with those of the structs that it embeds.
func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields = append(fields, newField(name, f))
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func newField(name string, f reflect.StructField) field {
	since, _ := strconv.Atoi(f.Tag.Get("since"))
	unique, _ := strconv.Atoi(f.Tag.Get("unique"))
	until, _ := strconv.Atoi(f.Tag.Get("until"))
	limit, _ := strconv.Atoi(f.Tag.Get("limit"))
	return field{
		until: release(until), limit: limit,
		name: name, index: f.Index, since: release(since), only: f.Tag.Get("only"), unique: release(unique),
		required: f.Tag.Get("required") != "", anyCase: f.Tag.Get("anyCase") != "",
		enum: words(f.Tag.Get("enum")), format: formats[f.Tag.Get("format")],
		bounds: numbers(f.Tag.Get("range")), items: numbers(f.Tag.Get("items")),
	}
}

func words(tag string) []string {
	return strings.FieldsFunc(tag, func(r rune) bool { return r == ',' })
}

func numbers(tag string) []int64 {
	var all []int64
	for _, word := range words(tag) {
		number, _ := strconv.ParseInt(word, 10, 64)
		all = append(all, number)
	}
	return all
}
