package crds

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var open = sync.OnceValue(func() map[Variant]func() manifest.Set {
	all := map[Variant]func() manifest.Set{}
	for _, version := range calico.Versions() {
		for _, v := range []Variant{{version, v1alpha1.DatastoreAPIV1}, {version, v1alpha1.DatastoreAPINative}} {
			all[v] = sync.OnceValue(v.generate)
		}
	}
	return all
})

// Open returns CRDs for a supported version that accept any field and fill in
// the defaults of Calico's own. A partial schema would prune Calico's data.
func (v Variant) Open() manifest.Set {
	return open()[Variant{calico.Nearest(v.Version).Version, cmp.Or(v.API, v1alpha1.DatastoreAPIV1)}]()
}

func (v Variant) generate() manifest.Set {
	objects := make([]manifest.Object, len(kinds))
	for i, kind := range kinds {
		root, defaults := openObject(), v.defaults(kind)
		for path, value := range defaults {
			root = withDefault(root, strings.Split(path, "."), value)
		}
		spec := specOf(manifest.CalicoGroupVersion(v.API), v.served(kind), root)
		if v.hasStatusSubresource(kind) {
			spec.Versions[0].Subresources = &apiextensionsv1.CustomResourceSubresources{
				Status: &apiextensionsv1.CustomResourceSubresourceStatus{},
			}
		}
		if v.isNative() && defaults["spec.tier"] != nil {
			// kube-controllers lists a tier's policies by it.
			spec.Versions[0].SelectableFields = []apiextensionsv1.SelectableField{{JSONPath: ".spec.tier"}}
		}
		objects[i] = mustCRD(spec)
	}
	return manifest.NewSet(objects...)
}

// Multus returns the CRD of NetworkAttachmentDefinition.
var Multus = sync.OnceValue(func() manifest.Object {
	kind := Kind{Name: "NetworkAttachmentDefinition", Plural: "network-attachment-definitions", Namespaced: true}
	spec := specOf(schema.GroupVersion{Group: "k8s.cni.cncf.io", Version: "v1"}, kind, apiextensionsv1.JSONSchemaProps{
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

func withDefault(parent apiextensionsv1.JSONSchemaProps, path []string, value json.RawMessage) apiextensionsv1.JSONSchemaProps {
	if len(path) == 0 {
		leaf := apiextensionsv1.JSONSchemaProps{Type: "integer", Default: &apiextensionsv1.JSON{Raw: value}}
		switch value[0] {
		case '"':
			leaf.Type = "string"
		case 't', 'f':
			leaf.Type = "boolean"
		}
		return leaf
	}
	child, ok := parent.Properties[path[0]]
	if !ok {
		child = openObject()
	}
	parent.Properties[path[0]] = withDefault(child, path[1:], value)
	return parent
}

func specOf(api schema.GroupVersion, kind Kind, root apiextensionsv1.JSONSchemaProps) apiextensionsv1.CustomResourceDefinitionSpec {
	scope := apiextensionsv1.ClusterScoped
	if kind.Namespaced {
		scope = apiextensionsv1.NamespaceScoped
	}
	return apiextensionsv1.CustomResourceDefinitionSpec{
		Group: api.Group,
		Scope: scope,
		Names: apiextensionsv1.CustomResourceDefinitionNames{
			Kind: kind.Name, ListKind: kind.Name + "List", Plural: kind.Plural, Singular: strings.ToLower(kind.Name),
		},
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
			Name: api.Version, Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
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
		if spec.Group == manifest.CalicoGroup || spec.Group == manifest.NativeGroup {
			u.SetAnnotations(map[string]string{manifest.OpenSchemaAnnotation: "true"})
		}
		object, err = manifest.FromUnstructured(u)
	}
	if err != nil {
		panic(fmt.Sprintf("encode the CRD of %s: %v", spec.Names.Kind, err))
	}
	return object
}
