package render

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// pinNativeAPI names the API group to every component. Left to find it, they take
// crd.projectcalico.org if somebody installs that too, or if discovery fails.
func (g generator) pinNativeAPI() {
	if !g.native() {
		return
	}
	const topic = "native-crds"
	containers := []cursor{g.nodeContainer(topic)}
	if upgrade, ok := g.patch(topic, g.agentID()).pod().at("initContainers").find("name", "upgrade-ipam"); ok {
		containers = append(containers, upgrade)
	}
	if g.Typha.Enabled {
		containers = append(containers, g.typhaContainer(topic))
	}
	if g.KubeControllers.Enabled {
		containers = append(containers, g.patch(topic, kubeControllersID).container("calico-kube-controllers"))
	}
	for _, container := range containers {
		container.setEnv(calico.APIGroupVariable, string(v1alpha1.DatastoreAPINative))
	}
}

// nativeConversions moves Calico's objects to the native CRDs. It comes after
// every layer, so that one patch or component serves clusters of both kinds.
func nativeConversions(objects manifest.Set) []conversion {
	var conversions []conversion
	for _, object := range objects {
		if object.ID.Group == manifest.CalicoGroup {
			conversions = append(conversions, conversion{object, withTypes(object).In(v1alpha1.DatastoreAPINative)})
		}
	}
	return conversions
}

// withTypes spells out what Felix assumes of a stored policy without types. Calico's admission policy would fill in others.
func withTypes(object manifest.Object) manifest.Object {
	var written struct {
		Spec struct {
			Types []policy.Direction `json:"types"`
		} `json:"spec"`
	}
	if !policy.IsTiered(object.ID) || object.Decode(&written) != nil || len(written.Spec.Types) > 0 {
		return object
	}
	edited, err := object.Edit(func(u *unstructured.Unstructured) error {
		return unstructured.SetNestedStringSlice(u.Object, []string{string(policy.Ingress), string(policy.Egress)}, "spec", "types")
	})
	if err != nil {
		// Its spec is no map, which the API server refuses.
		return object
	}
	return edited
}
