package stored

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Specs are read unstructured, so that a field which this release does not know still counts.

// Same reports whether two versions of an object differ only in spelling, in defaults, and in metadata that selects nothing.
func Same(a, b *unstructured.Unstructured) bool {
	sameLabels := !IsSelectable(manifest.StoredID(a)) || maps.Equal(Labels(a), Labels(b))
	return sameLabels && len(SpecChanges(a, b)) == 0
}

// SpecChanges names, in order, the fields of spec that differ by more than spelling and defaults.
func SpecChanges(a, b *unstructured.Unstructured) []string {
	first, second := normalSpec(a), normalSpec(b)
	names := slices.AppendSeq(slices.Collect(maps.Keys(first)), maps.Keys(second))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return reflect.DeepEqual(first[name], second[name]) })
}

func normalSpec(u *unstructured.Unstructured) map[string]any {
	spec, _, _ := unstructured.NestedMap(u.Object, "spec")
	if spec == nil {
		spec = map[string]any{}
	}
	id := manifest.StoredID(u)
	switch {
	case id.Group == "networking.k8s.io", id.Kind == "StagedKubernetesNetworkPolicy":
		normaliseKubernetes(spec)
	case id.Group == manifest.CalicoGroup:
		normaliseCalico(spec)
	}
	if policy.IsTiered(id) {
		setDefault(spec, "tier", policy.DefaultTier)
		// This is Felix's default. Calico's API has another, and where that differs, a round trip changes verdicts.
		spec["types"] = directions(spec["types"], true)
	}
	if strings.HasPrefix(id.Kind, "Staged") {
		setDefault(spec, "stagedAction", "Set")
	}
	if id.Kind == "Tier" {
		setDefault(spec, "defaultAction", string(policy.Deny))
	}
	return spec
}

func setDefault(fields map[string]any, name string, value any) {
	if fields[name] == nil {
		fields[name] = value
	}
}

// directions puts a list of them in order. An empty one stands for ingress and, if asked for, egress.
func directions(value any, egressByDefault bool) []any {
	list, _ := value.([]any)
	switch {
	case len(list) == 0 && !egressByDefault:
		return []any{string(policy.Ingress)}
	case len(list) == 0, len(list) == 2 && list[0] == string(policy.Egress) && list[1] == string(policy.Ingress):
		return []any{string(policy.Ingress), string(policy.Egress)}
	}
	return list
}

// normaliseKubernetes keeps empty maps: in a peer, an empty selector is not the same as none.
func normaliseKubernetes(spec map[string]any) {
	dropEmptyLists(spec)
	setDefault(spec, "podSelector", map[string]any{})
	spec["policyTypes"] = directions(spec["policyTypes"], spec["egress"] != nil)
	for _, rule := range slices.Concat(itemsOf(spec["ingress"]), itemsOf(spec["egress"])) {
		for _, port := range itemsOf(rule["ports"]) {
			setDefault(port, "protocol", "TCP")
		}
	}
}

func dropEmptyLists(fields map[string]any) {
	for name, value := range fields {
		if inner, ok := value.(map[string]any); ok {
			dropEmptyLists(inner)
		}
		for _, item := range itemsOf(value) {
			dropEmptyLists(item)
		}
		noLabels := name == "matchLabels" && isEmptyMap(value)
		if isEmptyList(value) || noLabels {
			delete(fields, name)
		}
	}
}

// normaliseCalico spells fields as they come out of the Go types of Calico's API, but leaves out the empty ends of a rule.
func normaliseCalico(fields map[string]any) {
	for name, value := range fields {
		if inner, ok := value.(map[string]any); ok && name != "annotations" {
			normaliseCalico(inner)
		}
		for _, item := range itemsOf(value) {
			normaliseCalico(item)
		}
		isEmptyEnd := (name == "source" || name == "destination") && isEmptyMap(value)
		switch {
		case isEmptyList(value), isEmptyEnd, value == "", value == false:
			delete(fields, name)
		case name == "protocol", name == "notProtocol":
			fields[name] = asNumber(value)
		case name == "ports", name == "notPorts":
			ports, _ := value.([]any)
			for i, port := range ports {
				ports[i] = asNumber(port)
			}
		}
	}
}

// asNumber reads "80" and "80:80" as 80.
func asNumber(value any) any {
	text, _ := value.(string)
	first, last, isRange := strings.Cut(text, ":")
	number, err := strconv.ParseInt(first, 10, 64)
	if err != nil || isRange && first != last {
		return value
	}
	return number
}

// itemsOf returns the maps in a list.
func itemsOf(value any) []map[string]any {
	list, _ := value.([]any)
	var items []map[string]any
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			items = append(items, fields)
		}
	}
	return items
}

func isEmptyList(value any) bool {
	list, isList := value.([]any)
	return value == nil || isList && len(list) == 0
}

func isEmptyMap(value any) bool {
	fields, isMap := value.(map[string]any)
	return isMap && len(fields) == 0
}
