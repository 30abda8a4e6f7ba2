package calico

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// FelixKind is the JSON form of a Felix setting.
type FelixKind int

// The forms of a Felix setting.
const (
	FelixText FelixKind = iota
	FelixBool
	FelixNumber
	FelixDuration
	FelixNumberOrText
	FelixList
	FelixObject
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

var felixFields = sync.OnceValue(func() map[string][]FelixField {
	byVersion := map[string][]FelixField{}
	for _, release := range releases {
		minor, _ := Minor(release.Version)
		byVersion[release.Version] = felixFieldsOf(minor)
	}
	return byVersion
})

func felixFieldsOf(minor int) []FelixField {
	var fields []FelixField
	for _, group := range felixGroups {
		if minor < group.in.first || minor > group.in.last {
			continue
		}
		for name := range strings.FieldsSeq(group.names) {
			fields = append(fields, FelixField{name, "FELIX_" + cmp.Or(felixEnvNames[name], strings.ToUpper(name)), group.of})
		}
	}
	slices.SortFunc(fields, func(a, b FelixField) int { return strings.Compare(a.Name, b.Name) })
	return fields
}

// FelixFields returns the fields of a supported release, sorted by name.
func FelixFields(version string) []FelixField { return slices.Clone(felixFields()[version]) }

// LookupFelix finds a field of a supported release by its name.
func LookupFelix(version, name string) (FelixField, bool) {
	return findFelix(version, func(f FelixField) bool { return f.Name == name })
}

// FelixFieldByEnv finds the field that a variable overrides. Like Felix, it ignores case.
func FelixFieldByEnv(version, env string) (FelixField, bool) {
	return findFelix(version, func(f FelixField) bool { return strings.EqualFold(f.Env, env) })
}

func findFelix(version string, match func(FelixField) bool) (FelixField, bool) {
	fields := felixFields()[version]
	if i := slices.IndexFunc(fields, match); i >= 0 {
		return fields[i], true
	}
	return FelixField{}, false
}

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
