package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// Loaded is the state, and what has happened to it since the last Load or Save.
type Loaded struct {
	State state.State
	// Replaced means that State is other than the one last loaded or saved here:
	// this is the first Load, or somebody else has written the head.
	Replaced bool
	// Landed means that the last Save reported an error but did land, and State is what it stored.
	Landed bool
	// Recreated means, on the first Load, that the head was saved to another Secret
	// than the one that holds it now: it came from a backup.
	Recreated bool
	// Damage says what happened to the Secrets, for an event.
	Damage string
}

// Load returns the state, and writes nothing. If the Secrets are gone, damaged or older, that is the state in
// memory, which after a restart is empty. It makes no request while the cache shows what the store knows.
func (s *Store) Load(ctx context.Context) (Loaded, error) {
	if s.opened && !s.inDoubt && s.cacheAgrees(ctx) {
		return Loaded{State: s.current.state}, nil
	}
	found, err := s.read(ctx)
	if errors.Is(err, state.ErrNewerFormat) {
		s.newerFormat, s.inDoubt = err, true
	}
	if err != nil {
		return Loaded{}, err
	}
	first := !s.opened
	loaded := s.accept(found)
	s.setHead(versionOf(found.secret))
	loaded.State, loaded.Replaced = s.current.state, loaded.Replaced || first
	return loaded, nil
}

// cacheAgrees reports whether the cache shows the Secrets as we know them, or is merely late.
func (s *Store) cacheAgrees(ctx context.Context) bool {
	secret, err := s.get(ctx, s.cache, SecretName)
	if err != nil {
		return false
	}
	cached := versionOf(secret)
	if s.superseded.explains(cached, time.Now()) {
		return true
	}
	if cached != s.head {
		return false
	}
	// The parts were written before the head, so a cache that shows the head has seen them.
	for part, known := range s.current.parts {
		if !s.cacheShows(ctx, part, known) {
			return false
		}
	}
	return true
}

// cacheShows does not compare content, which Transform drops.
func (s *Store) cacheShows(ctx context.Context, part state.Part, known version) bool {
	secret, _ := s.get(ctx, s.cache, secretNameOf(part))
	return secret != nil && secret.UID == known.uid && secret.ResourceVersion == known.resourceVersion
}

// accept decides what a reading means for the state in memory.
func (s *Store) accept(found reading) Loaded {
	switch {
	case found.secret == nil && !s.head.exists():
		return Loaded{}
	case found.secret == nil:
		s.forgetStored()
		return Loaded{Damage: fmt.Sprintf("Secret %s was deleted; it is written again from memory", s.key)}
	case found.ours:
		return s.acceptOurs(found)
	case found.unchanged:
		return Loaded{}
	case found.opened && found.stamp.Serial < s.current.serial:
		return s.acceptOlder(found)
	case found.damage != nil:
		s.forgetStored()
		s.RaiseSerial(found.stamp.Serial)
		s.damaged = found.secret.Data
		return Loaded{Damage: fmt.Sprintf("Secret %s is damaged (%v); a copy goes to %s", s.key, found.damage, DamagedSecretName)}
	}
	recreated := found.stamp.UID != "" && found.stamp.UID != string(found.secret.UID)
	// Saving records the new UID, so that one restore is reported once.
	s.current, s.mustWrite = found.snapshot, recreated
	return Loaded{Replaced: true, Recreated: recreated && !s.opened}
}

// acceptOurs takes a head whose content we have in memory.
func (s *Store) acceptOurs(found reading) Loaded {
	loaded := Loaded{Landed: found.snapshot.content != s.current.content}
	if loaded.Landed {
		s.mustWrite = false
	}
	s.current = found.snapshot
	if s.head.exists() && s.head.uid != found.secret.UID {
		s.mustWrite = true
	}
	if len(found.lost) > 0 {
		s.current.index, s.mustWrite = s.current.index.Without(found.lost), true
		loaded.Damage = fmt.Sprintf("Secret %s/%s was deleted or altered", s.key.Namespace, secretNameOf(found.lost[0]))
		if more := len(found.lost) - 1; more > 0 {
			loaded.Damage += fmt.Sprintf(", as were %d more parts of the state", more)
		}
		loaded.Damage += "; it is written again from memory"
	}
	return loaded
}

// acceptOlder keeps the state in memory. A restore of etcd may have brought back objects that only the old state lists.
func (s *Store) acceptOlder(found reading) Loaded {
	s.forgetStored()
	if found.damage == nil {
		s.current.state = s.current.state.WithInventoryOf(found.snapshot.state)
	} else {
		s.damaged = found.secret.Data
	}
	return Loaded{Replaced: true, Damage: fmt.Sprintf(
		"Secret %s was replaced by an older one (serial %d, after %d); it is written again from memory",
		s.key, found.stamp.Serial, s.current.serial)}
}

// forgetStored makes the next save write everything, since whatever befell the head may have befallen its parts.
func (s *Store) forgetStored() {
	s.current, s.mustWrite = snapshot{state: s.current.state, serial: s.current.serial}, true
}
