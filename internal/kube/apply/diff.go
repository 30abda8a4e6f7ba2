package apply

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	maxValue = 120
	hidden   = "(hidden)"
)

// sensitive matches what a person may have typed a secret into.
var sensitive = regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|private|api_?key|_key|auth[^o]|://[^/\s]+@`)

// differ collects the differences between two decoded objects.
type differ struct {
	id     manifest.ID
	fields []v1alpha1.DriftField
}

// diff lists what differs between a live object and what applying declared makes of it.
func diff(id manifest.ID, declared, live, merged *unstructured.Unstructured) []v1alpha1.DriftField {
	d := differ{id: id}
	d.walk("", content(declared), content(merged), content(live))
	return withoutRespelling(withoutStrippedMetadata(d.fields, live), live, merged)
}

// withoutStrippedMetadata leaves out what Calico strips on each of its updates. Putting it back would be a fight.
func withoutStrippedMetadata(fields []v1alpha1.DriftField, live *unstructured.Unstructured) []v1alpha1.DriftField {
	stripped := writtenByAPI(live)
	return slices.DeleteFunc(fields, func(f v1alpha1.DriftField) bool {
		return stripped && f.Found == "" && strings.HasPrefix(f.Path, "metadata.")
	})
}

// content leaves out what the API server maintains.
func content(u *unstructured.Unstructured) map[string]any {
	fields := maps.Clone(u.Object)
	delete(fields, "status")
	labels, _, _ := unstructured.NestedMap(u.Object, "metadata", "labels")
	annotations, _, _ := unstructured.NestedMap(u.Object, "metadata", "annotations")
	delete(annotations, *templateGeneration[2].FieldName)
	delete(annotations, *lastApplied[2].FieldName)
	fields["metadata"] = map[string]any{"labels": labels, "annotations": annotations}
	return fields
}

func (d *differ) walk(path string, declared, want, found any) {
	if reflect.DeepEqual(want, found) || d.sameToCalico(want, found) {
		return
	}
	wantMap, wantIsMap := want.(map[string]any)
	foundMap, foundIsMap := found.(map[string]any)
	// A removed map is named by its fields, and a removed item of a list is given whole.
	isRemovedMap := found == nil && len(wantMap) > 0 && !strings.HasSuffix(path, "]")
	if wantIsMap && (foundIsMap || isRemovedMap) {
		declaredMap, _ := declared.(map[string]any)
		for _, key := range union(wantMap, foundMap) {
			d.walk(strings.TrimPrefix(path+"."+key, "."), declaredMap[key], wantMap[key], foundMap[key])
		}
		return
	}
	if wantItems, foundItems := byName(want), byName(found); wantItems != nil && foundItems != nil {
		declaredItems := byName(declared)
		for _, name := range union(wantItems, foundItems) {
			d.walk(path+"[name="+name+"]", declaredItems[name], wantItems[name], foundItems[name])
		}
		// With no item different, it is their order.
		if !reflect.DeepEqual(wantItems, foundItems) {
			return
		}
	}
	// What we do not declare, and an apply sets all the same, comes from admission.
	if declared != nil || want == nil {
		d.fields = append(d.fields, field(path, want, found))
	}
}

// sameToCalico accepts the respellings that Calico makes when it rewrites an object.
func (d *differ) sameToCalico(want, found any) bool {
	if d.id.Group != manifest.CalicoGroup {
		return false
	}
	isEmpty := want == false || want == ""
	if isEmpty && found == nil && d.id.Is(manifest.IPPool) {
		return true
	}
	wantText, _ := want.(string)
	foundText, _ := found.(string)
	wantDuration, wantErr := time.ParseDuration(wantText)
	foundDuration, foundErr := time.ParseDuration(foundText)
	return wantErr == nil && foundErr == nil && wantDuration == foundDuration
}

func union[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// byName indexes a list whose items have distinct names, and returns nil for any other value.
func byName(value any) map[string]any {
	list, _ := value.([]any)
	items := map[string]any{}
	for _, item := range list {
		fields, _ := item.(map[string]any)
		if name, ok := fields["name"].(string); ok {
			items[name] = item
		}
	}
	if len(list) == 0 || len(items) != len(list) {
		return nil
	}
	return items
}

// additions describes the outermost of the paths, which someone added to live.
func additions(live *unstructured.Unstructured, paths *fieldpath.Set) []v1alpha1.DriftField {
	all := slices.SortedFunc(func(yield func(fieldpath.Path) bool) {
		paths.Iterate(func(path fieldpath.Path) { yield(path.Copy()) })
	}, fieldpath.Path.Compare)
	var fields []v1alpha1.DriftField
	var outer fieldpath.Path
	for _, path := range all {
		if outer != nil && hasPrefix(path, outer) || path.Equals(lastApplied) {
			continue
		}
		name, value := lookup(live.Object, path)
		// A map's own entry says nothing: its fields are listed apart.
		_, isMap := value.(map[string]any)
		if isListItem := path[len(path)-1].Key != nil; value == nil || isMap && !isListItem {
			continue
		}
		outer = path
		fields = append(fields, field(name, nil, value))
	}
	return fields
}

// lookup returns the value at a path, and the path in the form that diff uses.
func lookup(value any, path fieldpath.Path) (string, any) {
	var name strings.Builder
	for _, element := range path {
		if element.FieldName != nil {
			fields, _ := value.(map[string]any)
			value = fields[*element.FieldName]
			name.WriteString("." + *element.FieldName)
			continue
		}
		list, _ := value.([]any)
		value = nil
		if element.Key == nil {
			continue
		}
		name.WriteString(strings.ReplaceAll(element.String(), `"`, ""))
		for _, item := range list {
			fields, _ := item.(map[string]any)
			if hasKey(fields, element) {
				value = item
				break
			}
		}
	}
	return strings.TrimPrefix(name.String(), "."), value
}

// hasKey lets a declared item leave out a part of its key that has a default, as a port does its protocol.
func hasKey(item map[string]any, element fieldpath.PathElement) bool {
	for _, key := range *element.Key {
		found, isSet := item[key.Name]
		if isSet && fmt.Sprint(found) != fmt.Sprint(key.Value.Unstructured()) {
			return false
		}
	}
	return true
}

func field(path string, want, found any) v1alpha1.DriftField {
	return v1alpha1.DriftField{Path: diag.Truncate(diag.OneLine(path), 2*maxValue), Want: show(path, want), Found: show(path, found)}
}

func show(path string, value any) string {
	text, isText := value.(string)
	switch {
	case value == nil:
		return ""
	case !isText || text == "":
		data, _ := json.Marshal(value)
		text = string(data)
	}
	if _, isBool := value.(bool); !isBool && (sensitive.MatchString(path) || sensitive.MatchString(text)) {
		return hidden
	}
	return diag.Truncate(diag.OneLine(text), maxValue)
}
