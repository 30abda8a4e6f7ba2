// Package manifest holds rendered Kubernetes objects as immutable values.
package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// ID identifies an object, whatever its API version.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String is how every message names an object: Kind/name or Kind/namespace/name.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + "/" + id.Name
	}
	return id.Kind + "/" + id.Namespace + "/" + id.Name
}

// GroupKind returns the object's type.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

// IDOf identifies a decoded object.
func IDOf(u *unstructured.Unstructured) ID {
	return ID{Group: u.GroupVersionKind().Group, Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()}
}

// Yield is a field of a workload that an autoscaler writes, and so is left out
// of the object: its replicas, or one resource request of one container.
type Yield struct {
	Container string `json:"container,omitempty"`
	// Field is "replicas", or with a container "cpu" or "memory".
	Field string `json:"field"`
}

// Object is one rendered object. Copies share JSON, so it is never changed.
type Object struct {
	ID      ID
	Version string
	// JSON is canonical: compact, with sorted keys.
	JSON []byte
	// Hash is equal exactly when JSON is.
	Hash string
	// Own marks what the user's kustomization or components add.
	Own    bool
	Yields []Yield
}

// FromUnstructured returns u as an immutable Object.
func FromUnstructured(u *unstructured.Unstructured) (Object, error) {
	if u.GetAPIVersion() == "" || u.GetKind() == "" || u.GetName() == "" {
		return Object{}, errors.New("an object needs apiVersion, kind and metadata.name")
	}
	data, err := json.Marshal(u.Object)
	if err != nil {
		return Object{}, fmt.Errorf("encode %s: %w", IDOf(u), err)
	}
	return Canonical(IDOf(u), u.GroupVersionKind().Version, data), nil
}

// FromJSON parses one object, in any spelling.
func FromJSON(data []byte) (Object, error) {
	u := &unstructured.Unstructured{}
	if err := kjson.Unmarshal(data, &u.Object); err != nil {
		return Object{}, err
	}
	return FromUnstructured(u)
}

// Canonical wraps what was once the JSON of an Object, without parsing it.
func Canonical(id ID, version string, data []byte) Object {
	sum := sha256.Sum256(data)
	return Object{ID: id, Version: version, JSON: data, Hash: hex.EncodeToString(sum[:16])}
}

// GVK returns the type under which the object is served.
func (o Object) GVK() schema.GroupVersionKind { return o.ID.GVK(o.Version) }

// Unstructured returns a copy that the caller may change.
func (o Object) Unstructured() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	if err := kjson.Unmarshal(o.JSON, &u.Object); err != nil {
		panic(fmt.Sprintf("%s does not hold the JSON that it was built from: %v", o.ID, err))
	}
	return u
}

// Decode fills a struct. It fails where a patch gave a field the wrong type.
func (o Object) Decode(into any) error {
	if err := kjson.Unmarshal(o.JSON, into); err != nil {
		return fmt.Errorf("%s: %w", o.ID, err)
	}
	return nil
}

// Edit returns the object as change leaves it.
func (o Object) Edit(change func(*unstructured.Unstructured) error) (Object, error) {
	u := o.Unstructured()
	if err := change(u); err != nil {
		return Object{}, fmt.Errorf("%s: %w", o.ID, err)
	}
	edited, err := FromUnstructured(u)
	if o.ID.Group == CalicoGroup && o.Version == nativeVersion {
		edited.ID = edited.ID.Stored()
	}
	edited.Own, edited.Yields = o.Own, o.Yields
	return edited, err
}
