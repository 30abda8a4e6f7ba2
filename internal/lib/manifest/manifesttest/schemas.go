package manifesttest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// UpstreamVariable names the directory that holds calico-<version>/, with files of Calico's manifests/.
const UpstreamVariable = "CALICO_UPSTREAM_DATA"

// UpstreamFile reads a file of a Calico release. If UpstreamVariable is unset
// it calls skip, which must not return.
func UpstreamFile(skip func(string, ...int), version, name string) []byte {
	dir := os.Getenv(UpstreamVariable)
	if dir == "" {
		skip(UpstreamVariable + " is unset, so Calico's own manifests are not at hand")
	}
	data, err := os.ReadFile(filepath.Join(dir, "calico-"+version, name))
	if errors.Is(err, fs.ErrNotExist) {
		// A minor version can be read from its branch, before it has a tag.
		data, err = os.ReadFile(filepath.Join(dir, "calico-"+version[:strings.LastIndexByte(version, '.')]+"-branch", name))
	}
	if err != nil {
		panic(err)
	}
	return data
}

// Parse returns the objects in YAML documents, and panics if there is anything else.
func Parse(data []byte) manifest.Set {
	documents, err := yamlfile.Parse("objects.yaml", data)
	objects := make([]manifest.Object, len(documents))
	for i := 0; i < len(documents) && err == nil; i++ {
		objects[i], err = manifest.FromNode(documents[i])
	}
	if err != nil {
		panic(err)
	}
	return manifest.NewSet(objects...)
}

// Schemas validates custom objects with the API server's own code.
type Schemas struct {
	crds     map[string]apiextensionsv1.CustomResourceDefinition
	compiled map[string]*compiled
}

type compiled struct {
	structural *structuralschema.Structural
	openAPI    validation.SchemaValidator
	rules      *cel.Validator
}

// NewSchemas takes the schemas of the CRDs in a set.
func NewSchemas(set manifest.Set) *Schemas {
	s := &Schemas{crds: map[string]apiextensionsv1.CustomResourceDefinition{}, compiled: map[string]*compiled{}}
	for _, object := range set.OfKind(manifest.CRD) {
		crd := Decode[apiextensionsv1.CustomResourceDefinition](object)
		s.crds[crd.Spec.Names.Kind+"."+crd.Spec.Group] = crd
	}
	return s
}

// Violations lists what strict field validation would refuse in the set's Calico objects.
func (s *Schemas) Violations(set manifest.Set) []string {
	var violations []string
	for _, object := range set {
		if object.ID.Group != manifest.CalicoGroup {
			continue
		}
		found, err := s.check(object)
		if err != nil {
			found = append(found, err.Error())
		}
		for _, violation := range found {
			violations = append(violations, object.ID.String()+": "+violation)
		}
	}
	return violations
}

func (s *Schemas) check(object manifest.Object) ([]string, error) {
	c, err := s.compile(object.GVK().GroupKind().String())
	if err != nil {
		return nil, err
	}
	var violations []string
	value := object.Unstructured().Object
	options := structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	for _, path := range pruning.PruneWithOptions(value, c.structural, true, options) {
		violations = append(violations, "unknown field "+path)
	}
	defaulting.Default(value, c.structural)
	broken, _ := c.rules.Validate(context.Background(), nil, c.structural, value, nil, celconfig.RuntimeCELCostBudget)
	for _, err := range append(validation.ValidateCustomResource(nil, value, c.openAPI), broken...) {
		violations = append(violations, err.Error())
	}
	return violations, nil
}

func (s *Schemas) compile(kind string) (*compiled, error) {
	if c, ok := s.compiled[kind]; ok {
		return c, nil
	}
	crd, ok := s.crds[kind]
	if !ok {
		return nil, fmt.Errorf("no CRD defines %s", kind)
	}
	var props apiextensions.JSONSchemaProps
	v1Props := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(v1Props, &props, nil)
	if err != nil {
		return nil, err
	}
	c := &compiled{}
	if c.structural, err = structuralschema.NewStructural(&props); err != nil {
		return nil, err
	}
	if errs := structuralschema.ValidateStructural(nil, c.structural); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	if c.openAPI, _, err = validation.NewSchemaValidator(&props); err != nil {
		return nil, err
	}
	c.rules = cel.NewValidator(c.structural, true, celconfig.PerCallLimit)
	s.compiled[kind] = c
	return c, nil
}
