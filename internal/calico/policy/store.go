package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func storedKind(id manifest.ID) string {
	if id.Group == APIGroup && id.Kind == kindIPAMConfiguration {
		return kindStoredIPAMConfig
	}
	return id.Kind
}

// store turns an object of projectcalico.org/v3 into what the API would write. Labels and annotations stay on the
// object, where Calico reads them too: with MetadataAnnotation, v3.32 would rename policies behind our back.
func (r *reader) store(u *unstructured.Unstructured, spec any) manifest.Object {
	u.SetAPIVersion(manifest.CalicoGroup + "/v1")
	u.SetKind(storedKind(r.id))
	u.Object["spec"] = asFields(spec)
	unstructured.RemoveNestedField(u.Object, "metadata", "annotations", MetadataAnnotation)
	if len(mapAt(mapAt(u.Object, "metadata"), "annotations")) == 0 {
		// Kustomize would drop it too.
		unstructured.RemoveNestedField(u.Object, "metadata", "annotations")
	}
	for key, value := range r.labels {
		if text, ok := asText(value); ok {
			r.labels[key] = text
		}
	}
	if kind, _ := crds.Lookup(u.GetKind()); !kind.Namespaced {
		// Kustomize stamps a namespace on every kind that it does not know.
		u.SetNamespace("")
	} else if namespace := mapAt(u.Object, "metadata")["namespace"]; namespace == nil || namespace == "" {
		r.warn(Path{"metadata", "namespace"}, "set it", "is missing, so the object goes to the namespace default, as with calicoctl")
		u.SetNamespace(metav1.NamespaceDefault)
	}
	if policy, ok := spec.(*Spec); ok {
		r.storePolicy(u, cmp.Or(policy.Tier, DefaultTier))
	}
	return encode(u)
}

func (r *reader) storePolicy(u *unstructured.Unstructured, tier string) {
	if tier != DefaultTier || !r.release.tierInName() {
		if metadata := mapAt(u.Object, "metadata"); metadata["labels"] == nil {
			delete(metadata, "labels")
		}
		// This fails only for labels that are not a map, which the renderer reports.
		_ = unstructured.SetNestedField(u.Object, tier, "metadata", "labels", TierLabel)
	}
	if !r.release.tierInName() {
		return
	}
	if !strings.Contains(r.id.Name, ".") {
		u.SetName(tier + "." + r.id.Name)
	}
	// v3.31 writes both sides of every rule.
	for _, direction := range []Direction{Ingress, Egress} {
		rules, _ := mapAt(u.Object, "spec")[direction.key()].([]any)
		for _, item := range rules {
			for _, key := range []string{"source", "destination"} {
				if rule := item.(map[string]any); rule[key] == nil {
					rule[key] = map[string]any{}
				}
			}
		}
	}
}

// asFields returns a spec as decoded JSON, whose keys are written in order.
func asFields(spec any) any {
	var fields any
	data, err := json.Marshal(spec)
	if err == nil {
		err = kjson.Unmarshal(data, &fields)
	}
	if err != nil {
		panic(fmt.Sprintf("encode a decoded spec: %v", err))
	}
	return fields
}

func encode(u *unstructured.Unstructured) manifest.Object {
	object, err := manifest.FromUnstructured(u)
	if err != nil {
		panic(fmt.Sprintf("encode a decoded object: %v", err))
	}
	return object
}
