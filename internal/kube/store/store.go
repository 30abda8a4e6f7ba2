// Package store keeps the controller's state in Secrets: one head, whose update
// commits a save, and immutable parts for what is large. See docs/state.md.
package store

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

const (
	// SecretName is the head. It has no owner, so that it outlives the NetworkSync.
	SecretName = "calico-gitops-state"
	// DamagedSecretName is where a head that cannot be read is put aside.
	DamagedSecretName = SecretName + "-damaged"
)

// Store keeps the state in memory and in its Secrets. It is for one goroutine at a time.
type Store struct {
	client client.Client
	cache  client.Reader
	key    client.ObjectKey

	// current is what was last loaded or saved.
	current snapshot
	// head is the version of the head that the next save replaces.
	head       version
	superseded supersededVersions
	// serialFloor is a serial that later saves must exceed.
	serialFloor int64

	// opened means that a Load or Save has succeeded.
	opened bool
	// inDoubt means that the next Load must ask the API server, and the next Save must not be skipped.
	inDoubt bool
	// mustWrite means that the Secrets do not hold current.
	mustWrite bool
	// unanswered is the last save whose write of the head failed. It may have landed, or may yet.
	unanswered *snapshot
	// damaged is the data of a head that could not be read, until it has been put aside.
	damaged map[string][]byte
	// newerFormat is set while the head is one that must not be replaced.
	newerFormat error

	garbage collector
}

// snapshot is a state and how it is stored.
type snapshot struct {
	state  state.State
	serial int64
	// content is the digest of the head's data.
	content digest
	index   state.Index
	parts   map[state.Part]version
}

// New returns a store that learns of changes through cache, and confirms them through c, which must not be cached.
func New(c client.Client, cache client.Reader, namespace string) *Store {
	return &Store{client: c, cache: cache, key: client.ObjectKey{Namespace: namespace, Name: SecretName}}
}

// Serial returns the serial of the head that the state was last read from or written to. It is 0 for
// format 1 and for none. A head that is lost, damaged or replaced by an older one does not lower it.
func (s *Store) Serial() int64 { return s.current.serial }

// RaiseSerial gives later saves a serial above seen.
func (s *Store) RaiseSerial(seen int64) { s.serialFloor = max(s.serialFloor, seen) }

// Warning describes a problem that stops no save, or returns "".
func (s *Store) Warning() string { return s.garbage.warning }

// setHead notes the version that the API server now has.
func (s *Store) setHead(head version) {
	if head != s.head {
		s.superseded.add(s.head, time.Now())
		// A write that was fenced by the old version can no longer land.
		s.head, s.unanswered = head, nil
	}
	s.opened, s.inDoubt, s.newerFormat = true, false, nil
}
