package store

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

const (
	// PartLabel marks the Secrets that hold parts, with the value "true".
	PartLabel = "calico-gitops.io/state-part"

	partPrefix = SecretName + "-"
	partKey    = "part.gz"
)

// Transform is a cache.TransformFunc. It drops the managed fields of any object,
// and the data of the state's parts, which the store never reads from the cache.
func Transform(object any) (any, error) {
	if o, ok := object.(metav1.Object); ok && o.GetManagedFields() != nil {
		o.SetManagedFields(nil)
	}
	if secret, ok := object.(*corev1.Secret); ok && secret.Data != nil && IsPart(secret.Name) {
		secret.Data = nil
	}
	return object, nil
}

// IsPart reports whether a Secret of that name holds a part of the state.
func IsPart(name string) bool {
	part, ok := strings.CutPrefix(name, partPrefix)
	return ok && state.Part(part).Serial() > 0
}

func secretNameOf(part state.Part) string { return partPrefix + string(part) }

// get returns nil for a Secret that does not exist.
func (s *Store) get(ctx context.Context, from client.Reader, name string) (*corev1.Secret, error) {
	key, secret := client.ObjectKey{Namespace: s.key.Namespace, Name: name}, &corev1.Secret{}
	switch err := from.Get(ctx, key, secret); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read Secret %s: %w", key, err)
	}
	return secret, nil
}

func (s *Store) newSecret(name string, data map[string][]byte) *corev1.Secret {
	labels := map[string]string{"app.kubernetes.io/managed-by": "calico-gitops"}
	secret := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.key.Namespace, Name: name, Labels: labels}, Data: data}
	// The client decodes its answer into these bytes.
	return secret.DeepCopy()
}

func (s *Store) newPart(part state.Part, data []byte) *corev1.Secret {
	secret := s.newSecret(secretNameOf(part), map[string][]byte{partKey: data})
	secret.Labels[PartLabel], secret.Immutable = "true", new(true)
	return secret
}
