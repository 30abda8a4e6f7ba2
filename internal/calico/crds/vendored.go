package crds

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// vendored holds parsed files by version and content: a few releases' worth.
var vendored = memo.New(4<<20, func(set manifest.Set) int {
	size := 0
	for _, object := range set {
		size += len(object.JSON)
	}
	return size
})

// Vendored returns Calico's CRDs in a release's own file. Those of policy.networking.k8s.io are left out: they
// are Kubernetes' API, have versions of their own, and Calico runs without them. The error is a diag.List.
func (v Variant) Vendored(file string, data []byte) (manifest.Set, error) {
	return vendored.Do(v.File("")+string(data), func() (manifest.Set, error) {
		documents, err := yamlfile.Parse(file, data)
		if err != nil {
			return nil, err
		}
		fix := "run `calico-gitops vendor-crds` to fetch the " + v.FileName() + " of " + v.Version + " again"
		var objects []manifest.Object
		for _, document := range documents {
			object, err := readCRD(document)
			// The native ones are published together with other objects.
			if isOtherKind := object.JSON != nil && !object.ID.Is(manifest.CRD); isOtherKind && v.isNative() {
				continue
			}
			if err != nil {
				return nil, diag.List{{Position: diag.Position{File: file, Line: document.Line}, Message: err.Error(), Fix: fix}}
			}
			if _, group, _ := strings.Cut(object.ID.Name, "."); group == v.group() {
				objects = append(objects, object)
			}
		}
		set := manifest.NewSet(objects...)
		if err := v.checkComplete(set); err != nil {
			return nil, diag.List{{Position: diag.Position{File: file}, Message: err.Error(), Fix: fix}}
		}
		return set, nil
	})
}

func readCRD(document *yaml.Node) (manifest.Object, error) {
	i := slices.IndexFunc(document.Content, func(key *yaml.Node) bool { return key.Value == "status" })
	if document.Kind == yaml.MappingNode && i%2 == 0 {
		document.Content = slices.Delete(document.Content, i, i+2)
	}
	object, err := manifest.FromNode(document)
	switch {
	case err != nil:
		return object, err
	case !object.ID.Is(manifest.CRD):
		return object, fmt.Errorf("%s is not a CRD", object.ID)
	}
	_, metadata := yamlfile.Lookup(document, "metadata")
	if key, _ := yamlfile.Lookup(metadata, "creationTimestamp"); key == nil {
		return object, nil
	}
	return object.Edit(func(u *unstructured.Unstructured) error {
		unstructured.RemoveNestedField(u.Object, "metadata", "creationTimestamp")
		return nil
	})
}

// checkComplete finds a file that is cut short, or is that of another minor version.
func (v Variant) checkComplete(set manifest.Set) error {
	_, isKnown := calico.Lookup(v.Version)
	var missing []string
	for _, kind := range kinds {
		object, ok := set.Get(v.ID(v.served(kind).Plural))
		var crd struct {
			Spec struct {
				Versions []struct {
					Storage      bool `json:"storage"`
					Subresources struct {
						Status *struct{} `json:"status"`
					} `json:"subresources"`
				} `json:"versions"`
			} `json:"spec"`
		}
		decoded := ok && object.Decode(&crd) == nil
		hasStorageVersion := len(crd.Spec.Versions) > 0 && crd.Spec.Versions[0].Storage
		if !decoded || !hasStorageVersion {
			missing = append(missing, kind.Name)
			continue
		}
		// A later minor version may give more kinds a status.
		has, wanted := crd.Spec.Versions[0].Subresources.Status != nil, v.hasStatusSubresource(kind)
		if has != wanted && (isKnown || wanted) {
			return fmt.Errorf("is not the file of %s: its %s is that of another release", v.Version, kind.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("lacks a whole CRD for %s", diag.Enumerate(missing, 4))
	}
	return nil
}
