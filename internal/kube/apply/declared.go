package apply

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// lacks lists the declared fields that a stored object does not have with their value.
// It needs no dry run, and so cannot see what has been added.
func (d *differ) lacks(path string, declared, stored any) []v1alpha1.DriftField {
	if d.holds(stored, declared) {
		return nil
	}
	var fields []v1alpha1.DriftField
	if declaredFields, ok := declared.(map[string]any); ok {
		storedFields, _ := stored.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(declaredFields)) {
			fields = append(fields, d.lacks(strings.TrimPrefix(path+"."+key, "."), declaredFields[key], storedFields[key])...)
		}
		return fields
	}
	declaredItems, storedItems := byName(declared), byName(stored)
	for _, name := range slices.Sorted(maps.Keys(declaredItems)) {
		fields = append(fields, d.lacks(path+"[name="+name+"]", declaredItems[name], storedItems[name])...)
	}
	if declaredItems != nil {
		return fields
	}
	return []v1alpha1.DriftField{field(path, declared, stored)}
}

// holds reports whether stored has all that is declared, however the API server spells it.
func (d *differ) holds(stored, declared any) bool {
	if reflect.DeepEqual(stored, declared) || d.sameToCalico(declared, stored) {
		return true
	}
	switch declared := declared.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for key, value := range declared {
			if !d.holds(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		// Others may have put items between ours.
		items, _ := stored.([]any)
		for _, item := range items {
			if len(declared) > 0 && d.holds(item, declared[0]) {
				declared = declared[1:]
			}
		}
		return len(declared) == 0
	}
	if stored == nil {
		// Built-in kinds drop empty values.
		return reflect.ValueOf(declared).IsZero()
	}
	return sameQuantity(stored, declared)
}

func sameQuantity(a, b any) bool {
	first, firstErr := resource.ParseQuantity(fmt.Sprint(a))
	second, secondErr := resource.ParseQuantity(fmt.Sprint(b))
	return firstErr == nil && secondErr == nil && first.Equal(second)
}

// holdsExactly is holds for a list that we own whole, to which nobody may have added.
func (d *differ) holdsExactly(stored, declared any) bool {
	storedItems, _ := stored.([]any)
	declaredItems, isList := declared.([]any)
	return d.holds(stored, declared) && (!isList || len(storedItems) == len(declaredItems))
}
