package render

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// editor writes JSON patches, and applies each operation as it is written. The
// patches are what Kustomize is given by AsKustomize; a render needs only the
// result, which costs a hundredth of a Kustomize build.
type editor struct {
	objects manifest.Set
	decoded map[manifest.ID]map[string]any
	patches []*patch
	added   []manifest.Object
	// missing lists what an edit needed and did not find.
	missing []string
}

// patch is a JSON patch of one object, for one purpose.
type patch struct {
	topic  string
	target manifest.ID
	ops    []operation
}

type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

func newEditor(objects manifest.Set) *editor {
	return &editor{objects: objects, decoded: map[manifest.ID]map[string]any{}}
}

// patch starts a patch of an object, which is known by the ID that it had at first.
func (e *editor) patch(topic string, id manifest.ID) cursor {
	if _, ok := e.decoded[id]; !ok {
		object, ok := e.objects.Get(id)
		if !ok {
			e.missing = append(e.missing, id.String())
			return cursor{}
		}
		e.decoded[id] = object.Unstructured().Object
	}
	return cursor{editor: e, topic: topic, target: id}
}

// add renders a new object.
func (e *editor) add(apiVersion, kind, namespace, name string, body map[string]any) {
	u := &unstructured.Unstructured{Object: toJSONValue(body).(map[string]any)}
	u.SetAPIVersion(apiVersion)
	u.SetKind(kind)
	u.SetNamespace(namespace)
	u.SetName(name)
	e.added = append(e.added, mustObject(u.Object))
}

// result returns the objects as they are now.
func (e *editor) result() manifest.Set {
	patched := map[manifest.ID]bool{}
	for _, p := range e.patches {
		patched[p.target] = true
	}
	objects := slices.Concat(e.objects, manifest.Set(e.added))
	for i, before := range objects {
		if patched[before.ID] {
			objects[i] = mustObject(e.decoded[before.ID])
			objects[i].Own, objects[i].Yields = before.Own, before.Yields
		}
	}
	return manifest.NewSet(objects...)
}

func mustObject(fields map[string]any) manifest.Object {
	object, err := manifest.FromUnstructured(&unstructured.Unstructured{Object: fields})
	if err != nil {
		panic(fmt.Sprintf("generated an invalid object: %v", err))
	}
	return object
}

// toJSONValue returns value as decoded JSON.
func toJSONValue(value any) any {
	var decoded any
	if err := kjson.Unmarshal(mustJSON(value), &decoded); err != nil {
		panic(fmt.Sprintf("decode a generated value: %v", err))
	}
	return decoded
}

func mustJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encode a generated value: %v", err))
	}
	return data
}
