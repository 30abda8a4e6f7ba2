package calico

import (
	"encoding/json"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MetadataAnnotation is where Calico's API keeps the name, labels and annotations that its client gave an object.
const MetadataAnnotation = "projectcalico.org/metadata"

// APIMetadata returns what that annotation holds, and false for an object that Calico's API has not written.
func APIMetadata(object metav1.Object) (metav1.ObjectMeta, bool) {
	var kept metav1.ObjectMeta
	err := json.Unmarshal([]byte(object.GetAnnotations()[MetadataAnnotation]), &kept)
	return kept, err == nil
}

// Labels returns those that Calico sees on a stored object: its own and, winning over them, the annotation's.
func Labels(object metav1.Object) map[string]string {
	kept, _ := APIMetadata(object)
	if len(kept.Labels) == 0 {
		return object.GetLabels()
	}
	labels := map[string]string{}
	maps.Copy(labels, object.GetLabels())
	maps.Copy(labels, kept.Labels)
	return labels
}
