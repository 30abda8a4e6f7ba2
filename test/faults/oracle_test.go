package faults_test

import (
	"maps"
	"os"
	"reflect"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

// What follows judges the cluster by Git and the API server alone, not by the controller's state or status.

const fieldManager = "calico-gitops"

// render returns the objects of the last commit.
func (w *world) render() manifest.Set {
	GinkgoHelper()
	rendered, err := render.Cluster(repo.FS(os.DirFS(w.Repo.Dir)), harness.Path)
	Expect(err).NotTo(HaveOccurred())
	return rendered.Objects
}

// owned returns every object that the controller has written, and that still exists.
func (w *world) owned() map[manifest.ID]types.UID {
	GinkgoHelper()
	written, owned := w.guard.everWritten(), map[manifest.ID]types.UID{}
	for kind := range sets.New(slices.Collect(maps.Values(written))...) {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		Expect(cluster.Client.List(w.Ctx, &list)).To(Succeed())
		for _, item := range list.Items {
			if id := (manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: item.Namespace, Name: item.Name}); written[id] == kind {
				owned[id] = item.UID
			}
		}
	}
	return owned
}

// differences lists the objects that are missing, different or orphaned.
func (w *world) differences(want manifest.Set) []string {
	GinkgoHelper()
	var found []string
	owned := w.owned()
	for id := range owned {
		if !want.Has(id) {
			found = append(found, id.String()+" is orphaned")
		}
	}
	for _, object := range want {
		if owned[object.ID] == "" {
			found = append(found, object.ID.String()+" is missing")
		} else if !object.ID.Is(manifest.CRD) && !w.holds(object) {
			found = append(found, object.ID.String()+" differs")
		}
	}
	return found
}

// holds reports whether applying the object would change nothing.
func (w *world) holds(object manifest.Object) bool {
	GinkgoHelper()
	applied := object.Unstructured()
	live := w.Get(harness.Ref{APIVersion: applied.GetAPIVersion(), Kind: object.ID.Kind, Namespace: object.ID.Namespace, Name: object.ID.Name})
	Expect(cluster.Client.Apply(w.Ctx, client.ApplyConfigurationFromUnstructured(applied), client.DryRunAll, client.ForceOwnership, client.FieldOwner(fieldManager))).To(Succeed())
	return live != nil && reflect.DeepEqual(content(live), content(applied))
}

func content(u *unstructured.Unstructured) map[string]any {
	u.Object["metadata"] = u.GetLabels()
	delete(u.Object, "status")
	return u.Object
}
