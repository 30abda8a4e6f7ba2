package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// reader decodes and checks one object. Unlike a JSON decoder it goes on after a mistake, and knows where each one is.
type reader struct {
	findings
	id      manifest.ID
	release release
	labels  map[string]any
	// keptMetadata is the text of MetadataAnnotation, which an object has if it was copied out of a cluster.
	keptMetadata string
	// converts is true of projectcalico.org/v3, whose values are rewritten and so may be spelt loosely.
	converts bool
	// booleans holds the yes and no that must be written as true and false, in any form.
	booleans []boolean
}

type boolean struct {
	at    Path
	value bool
}

// decode fills into from a JSON value. Like append, it may write beyond the end of at.
func (r *reader) decode(value any, into reflect.Value, f *field, at Path) {
	switch target := into.Addr().Interface().(type) {
	case *intstr.IntOrString:
		r.decodeNumberOrText(value, target, f, at)
		return
	case *asNumber:
		r.decodeASNumber(value, target, at)
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		r.decode(value, into.Elem(), f, at)
	case reflect.Struct:
		r.decodeStruct(value, into, at)
	case reflect.Slice:
		r.decodeList(value, into, f, at)
	case reflect.Map:
		r.decodeMap(value, into, at)
	case reflect.String:
		into.SetString(r.text(value, f, at))
	case reflect.Bool:
		into.SetBool(r.boolean(value, at))
	case reflect.Float64:
		number, _ := r.number(value, at)
		into.SetFloat(number)
	default:
		r.decodeInteger(value, into, f, at)
	}
}

func (r *reader) wrongType(value any, at Path, want string) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	r.fail(at, "write "+want, "cannot be %s", diag.Truncate(strings.TrimSpace(text.String()), 100))
}

func (r *reader) has(f *field) bool {
	return r.release >= f.since && !r.hasDropped(f) && strings.Contains(r.id.Kind, f.only)
}

func (r *reader) hasDropped(f *field) bool { return f.until != 0 && r.release > f.until }

// checkLimit applies to a field as a whole, not to its entries.
func (r *reader) checkLimit(value any, f *field, at Path) {
	if f.limit == 0 || r.release < limitsSince {
		return
	}
	length, unit := 0, "characters"
	switch value := value.(type) {
	case string:
		length = utf8.RuneCountInString(value)
	case []any:
		length, unit = len(value), "entries"
	}
	if length > f.limit {
		r.fail(at, "shorten it, or split it", "has %d %s, and Calico allows %d since v3.%d", length, unit, f.limit, limitsSince)
	}
}

func (r *reader) decodeStruct(value any, into reflect.Value, at Path) {
	entries, ok := value.(map[string]any)
	if !ok {
		r.wrongType(value, at, "a map")
		return
	}
	fields, known := fieldsOf(into.Type()), 0
	for i := range fields {
		f := &fields[i]
		entry, present := entries[f.name]
		if !r.has(f) {
			continue
		}
		if present {
			known++
		}
		target := into.FieldByIndex(f.index)
		switch isUnset := entry == nil || entry == "" && target.Kind() == reflect.String; {
		case !isUnset:
			r.checkLimit(entry, f, append(at, f.name))
			r.decode(entry, target, f, append(at, f.name))
		case f.required && len(f.enum) > 0:
			r.fail(at.to(f.name), "set it to one of "+strings.Join(f.enum, ", "), "is missing")
		case f.required:
			r.fail(at.to(f.name), "set it", "is missing")
		}
	}
	if known < len(entries) {
		r.reportUnknown(entries, fields, at)
	}
}

func (r *reader) reportUnknown(entries map[string]any, fields []field, at Path) {
	var names []string
	for i := range fields {
		if r.has(&fields[i]) {
			names = append(names, fields[i].name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == key })
		switch {
		case slices.Contains(names, key) || len(r.defects) == maxProblems:
		case i < 0:
			r.fail(at.to(key), diag.Suggest(key, names, "the fields here are "+strings.Join(names, ", ")), "unknown field")
		case r.hasDropped(&fields[i]):
			r.fail(at.to(key), "remove it", "unknown field after Calico v3.%d", fields[i].until)
		case r.release < fields[i].since:
			r.fail(at.to(key), "remove it, or upgrade first", "unknown field before Calico v3.%d", fields[i].since)
		default:
			r.fail(at.to(key), "remove it; only a "+strings.ToLower(fields[i].only)+" policy has it", "unknown field in a %s", r.id.Kind)
		}
	}
}

func (r *reader) decodeList(value any, into reflect.Value, f *field, at Path) {
	items, ok := value.([]any)
	if !ok {
		r.wrongType(value, at, "a list")
		return
	}
	length := int64(len(items))
	// The API drops an empty list that is optional.
	if isDropped := length == 0 && !f.required; f.items != nil && !isDropped && (length < f.items[0] || length > f.items[1]) {
		r.fail(at, fmt.Sprintf("give it %d to %d", f.items[0], f.items[1]), "has %d entries", length)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		r.decode(item, into.Index(i), f, append(at, strconv.Itoa(i)))
	}
	if f.unique != 0 && r.release >= f.unique && len(items) > 1 {
		r.checkUnique(into, at)
	}
}

func (r *reader) checkUnique(list reflect.Value, at Path) {
	seen := make(map[any]bool, list.Len())
	for i := range list.Len() {
		item := list.Index(i).Interface()
		if seen[item] {
			r.fail(at.to(strconv.Itoa(i)), "keep one", "%s is listed twice", diag.Quote(fmt.Sprint(item)))
		}
		seen[item] = true
	}
}

// decodeMap reads labels or annotations.
func (r *reader) decodeMap(value any, into reflect.Value, at Path) {
	entries, ok := value.(map[string]any)
	if !ok {
		r.wrongType(value, at, "a map")
		return
	}
	texts := make(map[string]string, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if texts[key] = ""; entries[key] != nil {
			texts[key] = r.text(entries[key], &field{}, append(at, key))
		}
	}
	into.Set(reflect.ValueOf(texts))
}

// asText returns a string, or a bare whole number or boolean as it was written.
func asText(value any) (string, bool) {
	switch value.(type) {
	case string, int64, bool:
		return fmt.Sprint(value), true
	}
	return "", false
}

func (r *reader) text(value any, f *field, at Path) string {
	text, ok := value.(string)
	if !ok && r.converts {
		text, ok = asText(value)
	}
	switch {
	case !ok:
		r.wrongType(value, at, "text, in quotes")
	case len(f.enum) > 0:
		return r.oneOf(text, f, at)
	case f.format != nil:
		return r.formatted(text, f, at)
	}
	return text
}

func (r *reader) oneOf(text string, f *field, at Path) string {
	i := slices.IndexFunc(f.enum, func(allowed string) bool { return strings.EqualFold(allowed, text) })
	switch {
	case i < 0:
		r.fail(at, "use one of "+strings.Join(f.enum, ", "), "%s is not allowed", diag.Quote(text))
		return text
	case f.enum[i] == text || r.converts:
	case f.anyCase:
		r.warnOfCase(text, f.enum[i], at)
	default:
		r.fail(at, "write "+f.enum[i], "%s is in the wrong letter case", diag.Quote(text))
	}
	return f.enum[i]
}

func (r *reader) warnOfCase(text, clean string, at Path) {
	r.warn(at, "write "+clean, "Felix reads %s, but Calico's API does not", diag.Quote(text))
}

func (r *reader) formatted(text string, f *field, at Path) string {
	clean, err := f.format(text)
	for _, problem := range diag.From(err) {
		r.fail(at, problem.Fix, "%s", problem.Message)
	}
	return clean
}

// boolean reads YAML 1.1, as kubectl does.
func (r *reader) boolean(value any, at Path) bool {
	if truth, ok := value.(bool); ok {
		return truth
	}
	text, _ := value.(string)
	text = strings.ToLower(text)
	truth, ok := booleanWords[text]
	// A true or false that arrives as text was written in quotes.
	if isQuoted := text == "true" || text == "false"; !ok || isQuoted && !r.converts {
		r.wrongType(value, at, "true or false, without quotes")
		return false
	}
	r.booleans = append(r.booleans, boolean{slices.Clone(at), truth})
	return truth
}

var booleanWords = map[string]bool{"y": true, "yes": true, "on": true, "true": true, "n": false, "no": false, "off": false, "false": false}

func (r *reader) number(value any, at Path) (float64, bool) {
	switch value := value.(type) {
	case int64:
		return float64(value), true
	case float64:
		return value, true
	case string:
		if number, err := strconv.ParseFloat(value, 64); err == nil && r.converts && !math.IsNaN(number) && !math.IsInf(number, 0) {
			return number, true
		}
	}
	r.wrongType(value, at, "a number, without quotes")
	return 0, false
}

func (r *reader) decodeInteger(value any, into reflect.Value, f *field, at Path) {
	number, ok := r.number(value, at)
	low, high := int64(math.MinInt32), int64(math.MaxInt32)
	if f.bounds != nil {
		low, high = f.bounds[0], f.bounds[1]
	}
	switch {
	case !ok:
	case number != math.Trunc(number):
		r.wrongType(value, at, "a whole number")
	case number < float64(low) || number > float64(high):
		r.fail(at, fmt.Sprintf("use %d to %d", low, high), "%v is out of range", value)
	case len(f.enum) > 0:
		r.oneOf(strconv.Itoa(int(number)), f, at)
		fallthrough
	default:
		into.SetInt(int64(number))
	}
}

// decodeNumberOrText reads a port or a protocol. Calico takes a number in quotes in either form; Kubernetes does not.
func (r *reader) decodeNumberOrText(value any, into *intstr.IntOrString, f *field, at Path) {
	text, isText := value.(string)
	number, isNumber := value.(int64)
	if isNumber {
		text = strconv.FormatInt(number, 10)
	}
	switch {
	case !isText && !isNumber || number != int64(int32(number)):
		r.wrongType(value, at, "a number or a name")
	case f.format != nil:
		clean := r.formatted(text, f, at)
		if !r.converts && clean != text && strings.EqualFold(clean, text) {
			r.warnOfCase(text, clean, at)
		}
		*into = intstr.Parse(clean)
	case isNumber || r.converts:
		*into = intstr.Parse(text)
	default:
		*into = intstr.FromString(text)
	}
}

// asNumber is written as a number, or as two halves around a dot.
type asNumber uint32

func (r *reader) decodeASNumber(value any, into *asNumber, at Path) {
	text, _ := asText(value)
	number, err := strconv.ParseUint(text, 10, 32)
	if first, second, dotted := strings.Cut(text, "."); dotted {
		var low uint64
		if number, err = strconv.ParseUint(first, 10, 16); err == nil {
			low, err = strconv.ParseUint(second, 10, 16)
		}
		number = number<<16 | low
	}
	if err != nil {
		r.wrongType(value, at, `an AS number up to 4294967295, or one with a dot in quotes, such as "1.10"`)
	}
	*into = asNumber(number)
}
