package crds

import (
	"fmt"
	"path"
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

// Vendored returns the CRDs of crd.projectcalico.org in a release's own
// crds.yaml. Those of policy.networking.k8s.io are left out: they are Kubernetes'
// API, have versions of their own, and Calico runs without them. The error is a diag.List.
func Vendored(file string, data []byte, version string) (manifest.Set, error) {
	return vendored.Do(version+string(data), func() (manifest.Set, error) {
		documents, err := yamlfile.Parse(file, data)
		if err != nil {
			return nil, err
		}
		fix := "run `calico-gitops vendor-crds` to fetch the crds.yaml of " + version + " again"
		var objects []manifest.Object
		for _, document := range documents {
			object, err := readCRD(document)
			if err != nil {
				return nil, diag.List{{Position: diag.Position{File: file, Line: document.Line}, Message: err.Error(), Fix: fix}}
			}
			if strings.HasSuffix(object.ID.Name, "."+manifest.CalicoGroup) {
				objects = append(objects, object)
			}
		}
		set := manifest.NewSet(objects...)
		if err := checkComplete(set, version); err != nil {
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
func checkComplete(set manifest.Set, version string) error {
	_, isKnown := calico.Lookup(version)
	var missing []string
	for _, kind := range kinds {
		object, ok := set.Get(manifest.CalicoCRDID(kind.Plural))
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
		has, wanted := crd.Spec.Versions[0].Subresources.Status != nil, kind.hasStatusSubresource(version)
		if has != wanted && (isKnown || wanted) {
			return fmt.Errorf("is not the file of %s: its %s is that of another release", version, kind.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("lacks a whole CRD for %s", diag.Enumerate(missing, 4))
	}
	return nil
}

// File returns the name of a release's CRDs in a directory.
func File(dir, version string) string { return path.Join(dir, version, "crds.yaml") }
