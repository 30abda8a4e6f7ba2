package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// checkObjects checks each object on its own, and removes what must not be applied.
func (f *finisher) checkObjects() {
	scopes := scopesOf(f.objects)
	seen := map[manifest.ID]bool{}
	for _, object := range f.objects {
		id := object.ID
		if f.touched(object) && f.checkKind(object) {
			f.checkFields(object)
			switch namespaced, known := scopeOf(id.GroupKind(), scopes); {
			case known && namespaced && id.Namespace == "":
				f.fail(id, "set metadata.namespace", "has no namespace, and the controller assumes none")
			case known && !namespaced && id.Namespace != "":
				// Kustomize stamps a namespace on every kind that it does not know.
				f.patch("scope", id).at("metadata", "namespace").remove()
				id.Namespace = ""
			}
		}
		if seen[id] {
			f.fail(object.ID, "remove or rename one of them", "is defined twice: its kind has no namespaces")
		}
		seen[id] = true
	}
}

// derivedKinds holds what to do in place of each kind of Calico's API that has no CRD.
var derivedKinds = map[string]string{
	"Node":             "set labels and annotations on the Kubernetes Node, or use spec.bgp in networkconfig.yaml",
	"Profile":          "label the Namespace or the ServiceAccount, and put the rules in a policy",
	"WorkloadEndpoint": "remove it; every pod has one",
}

// checkKind refuses what the controller must never write.
func (f *finisher) checkKind(object manifest.Object) bool {
	id, before := object.ID, len(f.problems)
	kind, known := crds.Lookup(id.Kind)
	switch {
	case id.Is(manifest.Secret):
		f.fail(id, kustomize.FixSecret, "is a Secret")
	case id.Group == v1alpha1.GroupVersion.Group:
		f.fail(id, "apply it outside the render", "would have the controller manage itself")
	case id.Group == "operator.tigera.io" && id.Kind == "Installation":
		f.fail(id, "remove it, and turn it into settings with `calico-gitops import operator`; docs/adoption.md describes the handover",
			"is for the Tigera operator, which would take this Calico over and delete it")
	case id.Is(manifest.CRD) && (strings.HasSuffix(id.Name, "."+manifest.CalicoGroup) || strings.HasSuffix(id.Name, "s.projectcalico.org")):
		f.fail(id, "run `calico-gitops vendor-crds`, which sets spec.crds", "is one of Calico's CRDs, which are always rendered")
	case id.Is(manifest.CRD) && f.Multus.Enabled && id == crds.Multus().ID:
		f.fail(id, "remove it", "is already rendered, for spec.multus")
	case (id.Group == policy.APIGroup || id.Group == manifest.CalicoGroup) && f.etcd():
		f.fail(id, "apply it with calicoctl", "cannot be written: with spec.datastore.type etcd, Calico has no objects in Kubernetes")
	case id.Group == policy.APIGroup && object.Version != "v3":
		f.fail(id, "write apiVersion: projectcalico.org/v3", "has the version %s", diag.Quote(object.Version))
	case id.Group == policy.APIGroup && derivedKinds[id.Kind] != "":
		f.fail(id, derivedKinds[id.Kind], "is not stored: Calico derives it from Kubernetes' objects")
	case id.Group == policy.APIGroup && !known:
		f.fail(id, suggestKind(id.Kind), "is not a kind of %s in open-source Calico", policy.APIGroup)
	case id.Group != manifest.CalicoGroup && id.Group != policy.APIGroup:
	case !known:
		f.fail(id, suggestKind(id.Kind), "is not a kind of %s", manifest.CalicoGroup)
	case kind.Internal:
		f.fail(id, "remove it; to keep addresses out of use, add an IPReservation", "is Calico's own state, which only Calico may write")
	case object.Version != "v1":
		f.fail(id, "write apiVersion: crd.projectcalico.org/v1", "has the version %s", diag.Quote(object.Version))
	}
	return len(f.problems) == before
}

func suggestKind(name string) string {
	var names []string
	for _, kind := range crds.Kinds() {
		names = append(names, kind.Name)
	}
	return diag.Suggest(name, names, "remove it")
}

// decodeResult is what strict decoding says of an object.
type decodeResult struct {
	problems []string
	// serverPaths lists the paths of the fields that only the API server writes.
	serverPaths [][]string
}

var decodeResults = memo.New(16<<20, func(v decodeResult) int { return 100 * (len(v.problems) + len(v.serverPaths)) })

func (f *finisher) checkFields(object manifest.Object) {
	v, ok := decodeResults.Get(object.Hash)
	if !ok {
		v = decodeResult{problems: decodeStrictly(object), serverPaths: serverFields(object)}
		decodeResults.Put(object.Hash, v)
	}
	item := f.items[object.ID]
	for _, message := range v.problems {
		problem := f.problem(object.ID, "correct the file or the patch that sets it", "%s", message)
		if strings.HasPrefix(message, "metadata.labels") || strings.HasPrefix(message, "metadata.annotations") {
			problem.Position = cmp.Or(item.Patched, item.Labeled, problem.Position)
		}
		f.problems = append(f.problems, problem)
	}
	for _, path := range v.serverPaths {
		f.patch("server-fields", object.ID).at(path...).remove()
	}
}

// anyObject is what every kind has.
type anyObject struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
}

// calicoObject is an object whose spec package policy checks.
type calicoObject struct {
	anyObject `json:",inline"`
	Spec      map[string]json.RawMessage `json:"spec"`
	Status    json.RawMessage            `json:"status"`
}

// decodeStrictly finds the misspelt fields and wrong types that the API server would refuse.
func decodeStrictly(object manifest.Object) []string {
	var common anyObject
	if err := object.Decode(&common); err != nil {
		return []string{manifest.TypeError(errors.Unwrap(err)).Error()}
	}
	problems := checkMetadata(object.ID.Group, common.Metadata)
	var typed any
	switch gvk := object.GVK(); {
	case object.ID.Is(manifest.CRD):
		typed = &apiextensionsv1.CustomResourceDefinition{}
	case gvk.Group == manifest.CalicoGroup || policy.Knows(object):
		typed = &calicoObject{}
	case scheme.Scheme.Recognizes(gvk):
		typed, _ = scheme.Scheme.New(gvk)
	case scheme.Scheme.IsGroupRegistered(gvk.Group):
		return append(problems, "Kubernetes has no kind "+gvk.Kind+" in "+gvk.GroupVersion().String())
	default:
		return problems
	}
	unknown, err := kjson.UnmarshalStrict(object.JSON, typed)
	if err != nil {
		return append(problems, manifest.TypeError(err).Error())
	}
	for _, err := range unknown {
		problems = append(problems, err.Error())
	}
	return problems
}

func checkMetadata(group string, metadata metav1.ObjectMeta) []string {
	checkName := content.IsPathSegmentName
	if group == "" || group == "apps" || group == manifest.CalicoGroup {
		checkName = content.IsDNS1123Subdomain
	}
	var problems []string
	for _, problem := range checkName(metadata.Name) {
		problems = append(problems, "metadata.name: "+problem)
	}
	if metadata.Namespace != "" {
		for _, problem := range content.IsDNS1123Label(metadata.Namespace) {
			problems = append(problems, "metadata.namespace: "+problem)
		}
	}
	root := field.NewPath("metadata")
	for _, err := range slices.Concat(
		metavalidation.ValidateLabels(metadata.Labels, root.Child("labels")),
		apivalidation.ValidateAnnotations(metadata.Annotations, root.Child("annotations")),
	) {
		problems = append(problems, err.Error())
	}
	return problems
}

// serverFields finds what comes along when an object is copied from a cluster.
func serverFields(object manifest.Object) [][]string {
	fields := object.Unstructured().Object
	var found [][]string
	if _, ok := fields["status"]; ok {
		found = append(found, []string{"status"})
	}
	metadata, _ := fields["metadata"].(map[string]any)
	for _, key := range []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"} {
		if _, ok := metadata[key]; ok {
			found = append(found, []string{"metadata", key})
		}
	}
	annotations, _ := metadata["annotations"].(map[string]any)
	for _, key := range []string{"kubectl.kubernetes.io/last-applied-configuration", "projectcalico.org/metadata"} {
		if _, ok := annotations[key]; ok {
			found = append(found, []string{"metadata", "annotations", key})
		}
	}
	return found
}

// scopesOf returns whether each kind that the CRDs among the objects define is namespaced.
func scopesOf(objects manifest.Set) map[schema.GroupKind]bool {
	scopes := map[schema.GroupKind]bool{}
	for _, object := range objects.OfKind(manifest.CRD) {
		var crd struct {
			Spec struct {
				Group string `json:"group"`
				Scope string `json:"scope"`
				Names struct {
					Kind string `json:"kind"`
				} `json:"names"`
			} `json:"spec"`
		}
		if object.Decode(&crd) == nil {
			kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
			scopes[kind] = crd.Spec.Scope == string(apiextensionsv1.NamespaceScoped)
		}
	}
	return scopes
}
