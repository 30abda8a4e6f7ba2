package crds

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var open = sync.OnceValue(func() map[string]func() manifest.Set {
	byVersion := map[string]func() manifest.Set{}
	for _, version := range calico.Versions() {
		byVersion[version] = sync.OnceValue(func() manifest.Set { return generate(version) })
	}
	return byVersion
})

// Open returns CRDs for a supported version that accept any field and fill in
// the defaults of Calico's own. A partial schema would prune Calico's data.
func Open(version string) manifest.Set { return open()[calico.Nearest(version).Version]() }

func generate(version string) manifest.Set {
	objects := make([]manifest.Object, len(kinds))
	for i, kind := range kinds {
		schema := openObject()
		for path, value := range kind.defaults(version) {
			schema = withDefault(schema, strings.Split(path, "."), value)
		}
		spec := specOf(manifest.CalicoGroup, kind, schema)
		if kind.hasStatusSubresource(version) {
			spec.Versions[0].Subresources = &apiextensionsv1.CustomResourceSubresources{
				Status: &apiextensionsv1.CustomResourceSubresourceStatus{},
			}
		}
		objects[i] = mustCRD(spec)
	}
	return manifest.NewSet(objects...)
}

// Multus returns the CRD of NetworkAttachmentDefinition.
var Multus = sync.OnceValue(func() manifest.Object {
	kind := Kind{Name: "NetworkAttachmentDefinition", Plural: "network-attachment-definitions", Namespaced: true}
	spec := specOf("k8s.cni.cncf.io", kind, apiextensionsv1.JSONSchemaProps{
		Type: "object",
		Properties: map[string]apiextensionsv1.JSONSchemaProps{
			"spec": {Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"config": {Type: "string"}}},
		},
	})
	spec.Names.Singular, spec.Names.ShortNames = "network-attachment-definition", []string{"net-attach-def"}
	return mustCRD(spec)
})

func openObject() apiextensionsv1.JSONSchemaProps {
	return apiextensionsv1.JSONSchemaProps{
		Type: "object", XPreserveUnknownFields: new(true), Properties: map[string]apiextensionsv1.JSONSchemaProps{},
	}
}

func withDefault(schema apiextensionsv1.JSONSchemaProps, path []string, value json.RawMessage) apiextensionsv1.JSONSchemaProps {
	if len(path) == 0 {
		leaf := apiextensionsv1.JSONSchemaProps{Type: "integer", Default: &apiextensionsv1.JSON{Raw: value}}
		if value[0] == '"' {
			leaf.Type = "string"
		}
		return leaf
	}
	child, ok := schema.Properties[path[0]]
	if !ok {
		child = openObject()
	}
	schema.Properties[path[0]] = withDefault(child, path[1:], value)
	return schema
}

func specOf(group string, kind Kind, schema apiextensionsv1.JSONSchemaProps) apiextensionsv1.CustomResourceDefinitionSpec {
	scope := apiextensionsv1.ClusterScoped
	if kind.Namespaced {
		scope = apiextensionsv1.NamespaceScoped
	}
	return apiextensionsv1.CustomResourceDefinitionSpec{
		Group: group,
		Scope: scope,
		Names: apiextensionsv1.CustomResourceDefinitionNames{
			Kind: kind.Name, ListKind: kind.Name + "List", Plural: kind.Plural, Singular: strings.ToLower(kind.Name),
		},
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
			Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &schema},
		}},
	}
}

func mustCRD(spec apiextensionsv1.CustomResourceDefinitionSpec) manifest.Object {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	var object manifest.Object
	if err == nil {
		u := &unstructured.Unstructured{Object: map[string]any{"spec": fields}}
		u.SetGroupVersionKind(manifest.CRD.WithVersion("v1"))
		u.SetName(spec.Names.Plural + "." + spec.Group)
		if spec.Group == manifest.CalicoGroup {
			u.SetAnnotations(map[string]string{manifest.OpenSchemaAnnotation: "true"})
		}
		object, err = manifest.FromUnstructured(u)
	}
	if err != nil {
		panic(fmt.Sprintf("encode the CRD of %s: %v", spec.Names.Kind, err))
	}
	return object
}
