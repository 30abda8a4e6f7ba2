package live

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
)

// UsersPolicies picks the policies, tiers and sets that neither Calico nor the imported file brings.
func UsersPolicies(live manifest.Set, imported *importer.Result) (manifest.Set, error) {
	rendered, err := render.Cluster(netconfig.SingleFileTree(imported.File), ".")
	if err != nil {
		return nil, err
	}
	return live.Filter(func(o manifest.Object) bool {
		comesByItself := stored.IsBuiltInTier(o.ID) || stored.IsForProbes(o.ID)
		return o.ID.Kind != "HostEndpoint" && !comesByItself && !rendered.Objects.Has(o.ID)
	}), nil
}

// ImportPolicies returns live policies as a user would commit them. What it leaves out stays
// in the cluster, so adopting the result changes no verdict. The warnings say what and why.
func ImportPolicies(live manifest.Set, version string) (objects []manifest.Object, warnings diag.List) {
	for _, o := range live {
		object, err := importPolicy(o.In(v1alpha1.DatastoreAPIV1), version)
		if err != nil {
			warnings = append(warnings, diag.Problem{Message: diag.OneLine(fmt.Sprintf("%s is not written, and stays as it is: %v", o.ID, err))})
			continue
		}
		objects = append(objects, object)
	}
	return objects, warnings
}

func importPolicy(live manifest.Object, version string) (manifest.Object, error) {
	if manager := managerOf(live.Unstructured()); manager != "" {
		return manifest.Object{}, fmt.Errorf("%s manages it", manager)
	}
	if strings.HasPrefix(live.ID.Group, "policy.") {
		return manifest.Object{}, fmt.Errorf("the controller has no right to write a %s", live.ID.Kind)
	}
	if live.ID.Group == manifest.CalicoGroup {
		v3, err := policy.ToV3(live, version)
		if err != nil {
			return manifest.Object{}, err
		}
		if reading := policy.Read(v3, version); len(reading.Defects) == 0 && takesOver(reading.Stored, live) {
			return v3, nil
		}
	}
	object, err := asWritten(live)
	if err != nil {
		return manifest.Object{}, err
	}
	if defects := policy.Read(object, version).Defects; len(defects) > 0 {
		return manifest.Object{}, fmt.Errorf("its API would refuse it (%s); fix it, and import again", defects[0])
	}
	return object, nil
}

// takesOver is false where the v3 form would be stored beside the live policy, under another name.
func takesOver(written, live manifest.Object) bool {
	twin, can := written.ID.Twin()
	replacesTwin := can && twin == live.ID && stored.HasShortName(live.Unstructured())
	return written.ID == live.ID || replacesTwin
}

// asWritten keeps a live object's form, and leaves out what servers and clients have added.
func asWritten(live manifest.Object) (manifest.Object, error) {
	return live.Edit(func(u *unstructured.Unstructured) error {
		labels, annotations := u.GetLabels(), u.GetAnnotations()
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		delete(annotations, policy.MetadataAnnotation)
		delete(u.Object, "metadata")
		delete(u.Object, "status")
		u.SetName(live.ID.Name)
		u.SetNamespace(live.ID.Namespace)
		u.SetLabels(labels)
		if len(annotations) > 0 {
			u.SetAnnotations(annotations)
		}
		return nil
	})
}

// managerMarks are the labels and annotations by which other tools know their objects.
var managerMarks = []struct{ key, manager string }{
	{gardenerOrigin, "Gardener"},
	{"kustomize.toolkit.fluxcd.io/name", "Flux"},
	{"argocd.argoproj.io/tracking-id", "Argo CD"},
	{"meta.helm.sh/release-name", "Helm"},
}

// managerOf names what would fight the controller over an object, or returns "".
func managerOf(u *unstructured.Unstructured) string {
	if owners := stored.Owners(u); len(owners) > 0 {
		return owners[0].Kind + " " + owners[0].Name
	}
	labels, annotations := u.GetLabels(), stored.Annotations(u)
	for _, mark := range managerMarks {
		if labels[mark.key] != "" || annotations[mark.key] != "" {
			return mark.manager
		}
	}
	return ""
}
