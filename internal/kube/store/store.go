package state

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
)

const (
	// SecretName is the Secret that holds the state. It has no owner, so that it
	// outlives the NetworkSync.
	SecretName = "calico-gitops-state"
	// DamagedSecretName is where a state that cannot be read is put aside.
	DamagedSecretName = SecretName + "-damaged"

	// maxPlanned leaves room below a Secret's limit of 1 MiB for a rollback's stages.
	maxPlanned = 900 << 10
)

// Store keeps the state in memory and in its Secret. It is for one goroutine.
type Store struct {
	client client.Client
	cache  client.Reader
	key    client.ObjectKey

	encoder encoder
	state   State
	loaded  bool
	// version is the Secret's resource version, and empty if there is none.
	version string
	// stale means that the Secret does not hold state, and must be written again.
	stale bool
	// damaged is the content of a Secret that could not be read.
	damaged map[string][]byte
}

// NewStore returns a store that learns of changes through cache, and confirms
// them through c, which must not be cached.
func NewStore(c client.Client, cache client.Reader, namespace string) *Store {
	return &Store{client: c, cache: cache, key: client.ObjectKey{Namespace: namespace, Name: SecretName}}
}

// Load returns the state. If the Secret is gone or damaged, that is the state in
// memory, which after a restart is empty; damage then says what happened.
func (s *Store) Load(ctx context.Context) (state State, damage string, err error) {
	var secret corev1.Secret
	if s.loaded {
		err := s.cache.Get(ctx, s.key, &secret)
		if client.IgnoreNotFound(err) == nil && (secret.ResourceVersion == s.version || watch.Older(secret.ResourceVersion, s.version)) {
			return s.state, "", nil
		}
	}
	secret = corev1.Secret{}
	if err := s.client.Get(ctx, s.key, &secret); client.IgnoreNotFound(err) != nil {
		return State{}, "", fmt.Errorf("read Secret %s: %w", s.key, err)
	}
	switch {
	case s.loaded && secret.ResourceVersion == s.version:
	case secret.ResourceVersion == "":
		// It stays stale if the write that was to replace it has failed.
		if s.version != "" {
			s.stale = true
			damage = fmt.Sprintf("Secret %s was deleted; it is written again from memory", s.key)
		}
	default:
		decoded, err := decode(secret.Data)
		if errors.Is(err, ErrNewerFormat) {
			return State{}, "", fmt.Errorf("the Secret %s %w; run that release again", s.key, err)
		}
		if s.stale = err != nil; s.stale {
			s.damaged = secret.Data
			damage = fmt.Sprintf("Secret %s is damaged (%v); a copy goes to %s", s.key, err, DamagedSecretName)
		} else {
			s.state = decoded
		}
	}
	s.loaded, s.version = true, secret.ResourceVersion
	return s.state, damage, nil
}

// Version changes whenever the Secret is seen to.
func (s *Store) Version() string { return s.version }

// Fits checks, before a rollout starts, that its state can be stored.
func (s *Store) Fits(state State) error {
	// What fits uncompressed need not be compressed twice.
	if state.plainSize() < maxPlanned {
		return nil
	}
	data, err := s.encoder.encode(state)
	if size := len(data[stateKey]) + len(data[crdsKey]); err == nil && size > maxPlanned {
		return fmt.Errorf("the renders to be stored take %d KiB compressed, and the limit is %d KiB; move large or many objects of your own to another tool", size>>10, maxPlanned>>10)
	}
	return err
}

// Save writes state, unless only its revisions differ from what is stored: a
// commit that changes nothing here costs no write.
func (s *Store) Save(ctx context.Context, state State) error {
	same := s.state
	same.Target.Revision, same.Healthy.Revision = state.Target.Revision, state.Healthy.Revision
	if !s.stale && reflect.DeepEqual(same, state) {
		s.state = state
		return nil
	}
	data, err := s.encoder.encode(state)
	if err != nil {
		return err
	}
	if err := s.putAside(ctx); err != nil {
		return err
	}
	secret := s.secret(SecretName, data)
	// The resource version fences off a leader that does not know it was replaced.
	if secret.ResourceVersion = s.version; s.version == "" {
		err = s.client.Create(ctx, secret)
	} else {
		err = s.client.Update(ctx, secret)
	}
	if err != nil {
		// The write may have landed all the same.
		s.loaded = false
		return fmt.Errorf("write Secret %s: %w", s.key, err)
	}
	s.state, s.version, s.stale = state, secret.ResourceVersion, false
	return nil
}

func (s *Store) putAside(ctx context.Context) error {
	if s.damaged == nil {
		return nil
	}
	err := s.client.Create(ctx, s.secret(DamagedSecretName, s.damaged))
	if apierrors.IsAlreadyExists(err) {
		err = s.client.Update(ctx, s.secret(DamagedSecretName, s.damaged))
	}
	if err != nil {
		return fmt.Errorf("write Secret %s: %w", DamagedSecretName, err)
	}
	s.damaged = nil
	return nil
}

func (s *Store) secret(name string, data map[string][]byte) *corev1.Secret {
	// The client decodes its answer into these bytes, and the encoder keeps some of them.
	return (&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.key.Namespace, Name: name, Labels: map[string]string{"app.kubernetes.io/managed-by": "calico-gitops"}},
		Data:       data,
	}).DeepCopy()
}
