package calico

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// FelixKind is the JSON form of a Felix setting.
type FelixKind string

// The forms of a Felix setting.
const (
	FelixText         FelixKind = "text"
	FelixBool         FelixKind = "bool"
	FelixNumber       FelixKind = "number"
	FelixDuration     FelixKind = "duration"
	FelixNumberOrText FelixKind = "numberOrText"
	FelixList         FelixKind = "list"
	FelixObject       FelixKind = "object"
)

// FelixType says what a Felix setting may hold. Callers must not change it.
type FelixType struct {
	Kind FelixKind
	// Enum and Pattern restrict a text.
	Enum    []string
	Pattern string
	// Min and Max restrict a number.
	Min, Max int64
	// Element is the type of a list's entries, or of an object's values if its keys are free.
	Element  *FelixType
	Fields   map[string]*FelixType
	Required []string
}

// FelixField is a field of FelixConfiguration.
type FelixField struct {
	Name string
	// Env is the variable that overrides the field, in upper case.
	Env string
	*FelixType
}

// NewFelixField returns the field of that name.
func NewFelixField(name string, of *FelixType) FelixField {
	return FelixField{name, "FELIX_" + cmp.Or(felixEnvNames[name], strings.ToUpper(name)), of}
}

// FelixSchema holds the fields of FelixConfiguration in one version, sorted by name. Callers must not change it.
type FelixSchema []FelixField

// Lookup finds a field by its name.
func (s FelixSchema) Lookup(name string) (FelixField, bool) {
	return s.find(func(f FelixField) bool { return f.Name == name })
}

// ByEnv finds the field that a variable overrides. Like Felix, it ignores case.
func (s FelixSchema) ByEnv(env string) (FelixField, bool) {
	return s.find(func(f FelixField) bool { return strings.EqualFold(f.Env, env) })
}

func (s FelixSchema) find(match func(FelixField) bool) (FelixField, bool) {
	if i := slices.IndexFunc(s, match); i >= 0 {
		return s[i], true
	}
	return FelixField{}, false
}

// Names lists the fields.
func (s FelixSchema) Names() []string {
	names := make([]string, len(s))
	for i, field := range s {
		names[i] = field.Name
	}
	return names
}

// FelixChanges is what a release changes in Felix's settings.
type FelixChanges struct {
	// Fields are new, or have a new type.
	Fields []struct {
		Names []string `json:"names"`
		// SincePatch is the first patch that has them.
		SincePatch int `json:"sincePatch"`
		FelixType
	} `json:"fields"`
	Removed []string `json:"removed"`
	// Defaults holds, by field, those that the planner must know and that differ between releases.
	Defaults map[string]string `json:"defaults"`
}

var felixSchemas = memo.New(1<<20, func(s FelixSchema) int { return 64 * len(s) })

// FelixFields returns the fields of a version, or of the known one that is most like it.
func FelixFields(version string) FelixSchema {
	schema, _ := felixSchemas.Do(version, func() (FelixSchema, error) { return felixSchemaOf(version), nil })
	return schema
}

func felixSchemaOf(version string) FelixSchema {
	types := map[string]*FelixType{}
	for _, group := range felixGroups {
		for name := range strings.FieldsSeq(group.names) {
			types[name] = group.of
		}
	}
	given, _, _ := ParseVersion(version)
	for _, release := range ReleasesUpTo(version) {
		for _, name := range release.Felix.Removed {
			delete(types, name)
		}
		for _, group := range release.Felix.Fields {
			if given.Minor == release.Minor && given.Patch < group.SincePatch {
				continue
			}
			for _, name := range group.Names {
				types[name] = &group.FelixType
			}
		}
	}
	var schema FelixSchema
	for _, name := range slices.Sorted(maps.Keys(types)) {
		schema = append(schema, NewFelixField(name, types[name]))
	}
	return schema
}

// FelixDefaults returns those of a version's defaults that differ between releases.
func FelixDefaults(version string) map[string]string {
	defaults := map[string]string{}
	for _, release := range ReleasesUpTo(version) {
		maps.Copy(defaults, release.Felix.Defaults)
	}
	return defaults
}

// LookupFelix finds a version's field by its name.
func LookupFelix(version, name string) (FelixField, bool) { return FelixFields(version).Lookup(name) }

// FelixFieldByEnv finds the field of a version that a variable overrides.
func FelixFieldByEnv(version, env string) (FelixField, bool) { return FelixFields(version).ByEnv(env) }

// HoldsObjects reports whether the field is an object or a list of objects.
func (f FelixField) HoldsObjects() bool {
	return f.Kind == FelixObject || (f.Kind == FelixList && f.Element.Kind == FelixObject)
}

// EnvValue spells the field's JSON value as Felix reads it from Env. It returns
// false for a value that holds objects, each of which has a syntax of its own there.
func (f FelixField) EnvValue(raw []byte) (string, bool) {
	if f.HoldsObjects() {
		return "", false
	}
	if f.Kind == FelixList {
		var items []json.RawMessage
		if json.Unmarshal(raw, &items) != nil {
			return "", false
		}
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = unquote(item)
		}
		return strings.Join(texts, ","), true
	}
	if f.Kind != FelixDuration {
		return unquote(raw), true
	}
	duration, err := time.ParseDuration(unquote(raw))
	if strings.HasSuffix(f.Env, "MILLIS") {
		return strconv.FormatInt(duration.Milliseconds(), 10), err == nil
	}
	return strconv.FormatFloat(duration.Seconds(), 'f', -1, 64), err == nil
}

func unquote(raw []byte) string {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}
