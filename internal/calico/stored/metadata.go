// Package stored says what a policy, tier, set or host endpoint in the cluster means, whoever has written it and however.
package stored

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// apiMetadata returns what Calico's API has kept of an object, and false for one that it has not written.
func apiMetadata(object metav1.Object) (metav1.ObjectMeta, bool) {
	var kept metav1.ObjectMeta
	err := json.Unmarshal([]byte(object.GetAnnotations()[policy.MetadataAnnotation]), &kept)
	return kept, err == nil
}

// Labels returns those that Calico sees on an object: its own and, winning over them, those that its API has kept.
func Labels(object metav1.Object) map[string]string {
	kept, _ := apiMetadata(object)
	return merge(object.GetLabels(), kept.Labels)
}

// Annotations is like Labels.
func Annotations(object metav1.Object) map[string]string {
	kept, _ := apiMetadata(object)
	return merge(object.GetAnnotations(), kept.Annotations)
}

// Owners returns an object's owners, with those that Calico's API has kept.
func Owners(object metav1.Object) []metav1.OwnerReference {
	kept, _ := apiMetadata(object)
	return slices.Concat(object.GetOwnerReferences(), kept.OwnerReferences)
}

func merge(own, kept map[string]string) map[string]string {
	if len(kept) == 0 {
		return own
	}
	return labels.Merge(own, kept)
}

// IsSelectable reports whether the object's labels decide which rules and policies it falls under.
func IsSelectable(id manifest.ID) bool {
	return id.Group == manifest.CalicoGroup && id.IsPolicy() && (id.Kind == "HostEndpoint" || strings.HasSuffix(id.Kind, "Set"))
}

// HasShortName reports whether Calico's API has written the policy default.NAME, and shows it as NAME.
func HasShortName(object metav1.Object) bool {
	kept, written := apiMetadata(object)
	return written && kept.Name != object.GetName()
}

// IsBuiltInTier reports whether Calico creates that tier itself, in any supported release.
func IsBuiltInTier(id manifest.ID) bool {
	switch id.Name {
	case policy.DefaultTier, "adminnetworkpolicy", "baselineadminnetworkpolicy", "kube-admin", "kube-baseline":
		return id.Group == manifest.CalicoGroup && id.Kind == "Tier"
	}
	return false
}

// The names of the tier and the policy that the controller keeps for its probes.
const (
	ProbeTier   = "calico-gitops-probes"
	ProbePolicy = ProbeTier + ".probes"
)

// IsForProbes reports whether the object is one of those two, which say nothing about any other pod.
func IsForProbes(id manifest.ID) bool {
	return id.Kind == "Tier" && id.Name == ProbeTier || id.Kind == "NetworkPolicy" && id.Name == ProbePolicy
}

// IsAutomatic reports whether the object is a host endpoint that kube-controllers keeps for a node.
func IsAutomatic(id manifest.ID, labels map[string]string) bool {
	return id.Kind == "HostEndpoint" && labels["projectcalico.org/created-by"] == "calico-kube-controllers"
}
