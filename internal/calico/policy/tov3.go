package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// ToV3 returns a stored object of that Calico release as a user would write it for projectcalico.org/v3: with
// what its annotation holds, and without what servers add. Storing the result again gives the same meaning.
func ToV3(stored manifest.Object, version string) (manifest.Object, error) {
	if stored.ID.Group != manifest.CalicoGroup {
		return manifest.Object{}, fmt.Errorf("%s is not of %s", stored.ID, manifest.CalicoGroup)
	}
	metadata, err := mergedMetadata(stored)
	if err != nil {
		return manifest.Object{}, err
	}
	spec, ok := stored.Unstructured().Object["spec"].(map[string]any)
	if !ok {
		spec = map[string]any{}
	}
	name := stored.ID.Name
	if IsTiered(stored.ID) {
		name = releaseOf(version).apiName(name, metadata.Name)
		delete(metadata.Labels, TierLabel)
		spellOutPolicy(spec, stored.ID.Name, releaseOf(version))
	}
	u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": APIGroup + "/v3", "kind": stored.ID.Kind, "spec": spec}}
	if stored.ID.Kind == kindStoredIPAMConfig {
		u.SetKind(kindIPAMConfiguration)
	}
	u.SetName(name)
	u.SetNamespace(stored.ID.Namespace)
	if len(metadata.Labels) > 0 {
		u.SetLabels(metadata.Labels)
	}
	if len(metadata.Annotations) > 0 {
		u.SetAnnotations(metadata.Annotations)
	}
	return manifest.FromUnstructured(u)
}

// mergedMetadata reads labels and annotations as Calico does: those in its annotation win. The name is the annotation's.
func mergedMetadata(stored manifest.Object) (metav1.ObjectMeta, error) {
	var object metav1.PartialObjectMetadata
	if err := stored.Decode(&object); err != nil {
		return metav1.ObjectMeta{}, err
	}
	var kept metav1.ObjectMeta
	if text, ok := object.Annotations[MetadataAnnotation]; ok {
		if err := json.Unmarshal([]byte(text), &kept); err != nil {
			return metav1.ObjectMeta{}, fmt.Errorf("%s: read the annotation %s: %w", stored.ID, MetadataAnnotation, err)
		}
	}
	merged := metav1.ObjectMeta{Name: kept.Name, Labels: map[string]string{}, Annotations: map[string]string{}}
	for _, from := range []metav1.ObjectMeta{object.ObjectMeta, kept} {
		maps.Copy(merged.Labels, from.Labels)
		maps.Copy(merged.Annotations, from.Annotations)
	}
	delete(merged.Annotations, MetadataAnnotation)
	delete(merged.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	return merged, nil
}

// apiName returns the name under which the API shows a stored policy, given the name in its annotation.
func (r release) apiName(stored, annotated string) string {
	short := strings.TrimPrefix(stored, DefaultTier+".")
	switch {
	case annotated == stored, annotated == short:
		return annotated
	case r.tierInName() && !strings.Contains(short, "."):
		return short
	}
	return stored
}

// spellOutPolicy writes down what Felix assumes of a stored policy, where the API would assume something else or refuse.
func spellOutPolicy(spec map[string]any, storedName string, r release) {
	written, _ := spec["tier"].(string)
	if spec["tier"] = r.tierOf(storedName, written); spec["tier"] == DefaultTier {
		delete(spec, "tier")
	}
	if types, _ := spec["types"].([]any); len(types) == 0 {
		switch {
		case spec["stagedAction"] == stagedDelete:
		case spec["preDNAT"] == true:
			// Felix applies such a policy to ingress alone, and the API takes no other type.
			spec["types"] = []Direction{Ingress}
		default:
			spec["types"] = []Direction{Ingress, Egress}
		}
	}
	for _, direction := range []string{"ingress", "egress"} {
		rules, _ := spec[direction].([]any)
		for _, item := range rules {
			if rule, ok := item.(map[string]any); ok {
				tidyRule(rule)
			}
		}
	}
}

func tidyRule(rule map[string]any) {
	action, _ := rule["action"].(string)
	rule["action"] = cmp.Or(action, string(Allow))
	for _, side := range []string{"source", "destination"} {
		if entity, ok := rule[side].(map[string]any); ok && len(entity) == 0 {
			delete(rule, side)
		}
	}
}
