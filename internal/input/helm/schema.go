package helm

import (
	"bytes"
	"errors"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const schemaFile = "values.schema.json"

// checkSchemas stands in for Helm's own check, which follows references to files and URLs.
func (r renderer) checkSchemas(c *chart.Chart, values map[string]any, prefix string) (problems diag.List) {
	at := diag.Position{File: r.inRepository(c.ChartFullPath() + "/" + schemaFile)}
	err := validate(c.Schema, values)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		for _, cause := range leaves(invalid) {
			problems = append(problems, diag.Problem{
				Position: at, Field: "the value " + prefix + strings.Join(cause.InstanceLocation, "."),
				Message: brief(cause.BasicOutput().Error.String()), Fix: "correct it in spec.custom.values, or in a values file",
			})
		}
	} else if err != nil {
		problems = append(problems, diag.Problem{Position: at, Message: brief(err.Error()), Fix: "a schema may refer only to itself; copy what it needs into it"})
	}
	for _, sub := range c.Dependencies() {
		if own, ok := values[sub.Name()].(map[string]any); ok {
			problems = append(problems, r.checkSchemas(sub, own, prefix+sub.Name()+".")...)
		}
	}
	return problems
}

func validate(schemaJSON []byte, values map[string]any) error {
	if len(schemaJSON) == 0 {
		return nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schemaJSON))
	if err != nil {
		return err
	}
	const location = "chart:///" + schemaFile
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, document); err != nil {
		return err
	}
	schema, err := compiler.Compile(location)
	if err != nil {
		return err
	}
	return schema.Validate(values)
}

func leaves(err *jsonschema.ValidationError) (found []*jsonschema.ValidationError) {
	if len(err.Causes) == 0 {
		return append(found, err)
	}
	for _, cause := range err.Causes {
		found = append(found, leaves(cause)...)
	}
	return found
}
