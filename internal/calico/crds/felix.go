package crds

import (
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

var felixSchemas = memo.New(1<<20, func(s calico.FelixSchema) int { return 256 * len(s) })

// FelixSchema returns the fields of FelixConfiguration in Calico's own CRDs. One that the version is
// known to have keeps its type, which says more than a CRD does, but takes the CRD's choices.
func (v Variant) FelixSchema(vendored manifest.Set) (calico.FelixSchema, error) {
	object, _ := vendored.Get(v.ID("felixconfigurations"))
	return felixSchemas.Do(v.Version+object.Hash, func() (calico.FelixSchema, error) {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := object.Decode(&crd); err != nil || crd.Spec.Versions[0].Schema == nil || crd.Spec.Versions[0].Schema.OpenAPIV3Schema == nil {
			return nil, err
		}
		properties := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
		var schema calico.FelixSchema
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			theirs := felixTypeOf(properties[name])
			if known, ok := calico.LookupFelix(v.Version, name); ok {
				ours := *known.FelixType
				if theirs.Enum != nil {
					ours.Enum = theirs.Enum
				}
				theirs = &ours
			}
			schema = append(schema, calico.NewFelixField(name, theirs))
		}
		return schema, nil
	})
}

func felixTypeOf(schema apiextensionsv1.JSONSchemaProps) *calico.FelixType {
	t := &calico.FelixType{Kind: calico.FelixText, Min: math.MinInt32, Max: math.MaxUint32, Required: schema.Required}
	if schema.Minimum != nil {
		t.Min = int64(*schema.Minimum)
	}
	if schema.Maximum != nil {
		t.Max = int64(*schema.Maximum)
	}
	switch {
	case schema.XIntOrString:
		t.Kind = calico.FelixNumberOrText
	case schema.Type == "boolean":
		t.Kind = calico.FelixBool
	case schema.Type == "integer":
		t.Kind = calico.FelixNumber
	case schema.Type == "array" && schema.Items != nil && schema.Items.Schema != nil:
		t.Kind, t.Element = calico.FelixList, felixTypeOf(*schema.Items.Schema)
	case schema.Type == "object" && schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil:
		t.Kind, t.Element = calico.FelixObject, felixTypeOf(*schema.AdditionalProperties.Schema)
	case schema.Type == "object":
		t.Kind, t.Fields = calico.FelixObject, map[string]*calico.FelixType{}
		for name, property := range schema.Properties {
			t.Fields[name] = felixTypeOf(property)
		}
	case strings.HasSuffix(schema.Pattern, "(ms|s|m|h))*$"):
		t.Kind = calico.FelixDuration
	default:
		for _, raw := range schema.Enum {
			var choice string
			if json.Unmarshal(raw.Raw, &choice) == nil {
				t.Enum = append(t.Enum, choice)
			}
		}
		// The API server refuses a CRD with a malformed pattern.
		if _, err := regexp.Compile(schema.Pattern); err == nil {
			t.Pattern = schema.Pattern
		}
	}
	return t
}
