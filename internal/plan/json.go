package plan

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// decode fills what it can. What it cannot read shows in the object's own change.
func decode(o manifest.Object, into any) { _ = json.Unmarshal(o.JSON, into) }

// specOf is for code that must see every field, known or not.
func specOf(o manifest.Object) map[string]any {
	var content struct{ Spec map[string]any }
	decode(o, &content)
	return content.Spec
}

func metadataOf(o manifest.Object) metav1.ObjectMeta {
	var content struct{ Metadata metav1.ObjectMeta }
	decode(o, &content)
	return content.Metadata
}

// encode marshals what was decoded from JSON, which cannot fail.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// text spells a JSON value as a variable would hold it.
func text(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	return string(encode(value))
}
