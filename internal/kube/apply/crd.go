package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// ErrOldSchema means that Calico's own CRD is installed, and is too old.
var ErrOldSchema = errors.New("the cluster's schema is too old, and is never replaced with an open one; run calico-gitops vendor-crds and commit the result")

// ErrNativeCRDs keeps crd.projectcalico.org out of a cluster that has left it: Calico prefers that group whenever it exists.
var ErrNativeCRDs = errors.New("this cluster has Calico's native projectcalico.org/v3 CRDs; with those of crd.projectcalico.org beside them, " +
	"Calico would restart on an empty store and hand out addresses twice; adopt it with spec.datastore.api: projectcalico.org/v3, as docs/releases.md describes")

// checkNewCRD is for the moment before one is created, whether by a commit or by a repair.
func (a *Applier) checkNewCRD(ctx context.Context, crd manifest.Object) error {
	if !strings.HasSuffix(crd.ID.Name, "."+manifest.CalicoGroup) {
		return nil
	}
	native, err := a.Get(ctx, manifest.NativePoolCRD, "v1")
	if native != nil {
		return ErrNativeCRDs
	}
	return err
}

// keepsSchema reports whether live is a full schema that our open one must not replace.
func keepsSchema(object manifest.Object, live *unstructured.Unstructured) (bool, error) {
	var want, found apiextensionsv1.CustomResourceDefinition
	if err := errors.Join(object.Decode(&want), runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &found)); err != nil {
		return false, err
	}
	// The live annotation proves nothing: it survives a kubectl apply of Calico's CRDs.
	if _, open := want.Annotations[manifest.OpenSchemaAnnotation]; !open || slices.ContainsFunc(found.Spec.Versions, isOpen) {
		return false, nil
	}
	if slices.ContainsFunc(want.Spec.Versions, hasStatus) && !slices.ContainsFunc(found.Spec.Versions, hasStatus) {
		return false, fmt.Errorf("this Calico version needs a status subresource: %w", ErrOldSchema)
	}
	return true, nil
}

func isOpen(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
	if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil {
		return true
	}
	root := v.Schema.OpenAPIV3Schema
	return ptr.Deref(root.XPreserveUnknownFields, false) || ptr.Deref(root.Properties["spec"].XPreserveUnknownFields, false)
}

func hasStatus(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return v.Subresources != nil && v.Subresources.Status != nil
}

// Defines returns the kind that a CRD defines.
func Defines(crd manifest.Object) schema.GroupKind {
	var decoded struct {
		Spec struct {
			Group string `json:"group"`
			Names struct {
				Kind string `json:"kind"`
			} `json:"names"`
		} `json:"spec"`
	}
	// A malformed CRD defines nothing, and its dry run says why.
	_ = crd.Decode(&decoded)
	return schema.GroupKind{Group: decoded.Spec.Group, Kind: decoded.Spec.Names.Kind}
}

// AwaitServed waits until the API server serves a kind, which takes a moment after the creation of its CRD.
func (a *Applier) AwaitServed(ctx context.Context, kind schema.GroupKind, until time.Time) error {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Until(until), true, func(context.Context) (bool, error) {
		_, err := a.Client.RESTMapper().RESTMapping(kind)
		if meta.IsNoMatchError(err) {
			return false, nil
		}
		return err == nil, err
	})
	if err != nil {
		return fmt.Errorf("wait for the CRD of %s to be established: %w", kind, err)
	}
	return nil
}
