package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// maxReads bounds how often a reader starts again because a writer has moved on.
const maxReads = 20

// reading is what the API server holds.
type reading struct {
	// secret is the head, or nil.
	secret *corev1.Secret
	// unchanged means that the head is one that an earlier Load found damaged or older.
	unchanged bool
	// ours means that snapshot comes from memory. lost lists its parts that are gone or altered.
	ours bool
	lost []state.Part
	// opened means that stamp could be read, even if there is damage beyond it.
	opened   bool
	stamp    state.Stamp
	snapshot snapshot
	damage   error
}

// read takes a missing part for damage only if the head is still the same afterwards.
func (s *Store) read(ctx context.Context) (reading, error) {
	// Parts never change, so each attempt fetches only what is new.
	fetched := map[state.Part]*corev1.Secret{}
	head, err := s.get(ctx, s.client, SecretName)
	if err != nil {
		return reading{}, err
	}
	for range maxReads {
		found, complete, err := s.readFrom(ctx, head, fetched)
		if err != nil || complete {
			return found, err
		}
		if head, err = s.get(ctx, s.client, SecretName); err != nil {
			return reading{}, err
		}
		if versionOf(head) == versionOf(found.secret) {
			return found, nil
		}
	}
	return reading{}, fmt.Errorf("read Secret %s: it changed %d times while its parts were read", s.key, maxReads)
}

// readFrom reads all that one head needs. complete is false if a part was not there.
func (s *Store) readFrom(ctx context.Context, head *corev1.Secret, fetched map[state.Part]*corev1.Secret) (found reading, complete bool, err error) {
	switch content := versionOf(head).content; {
	case head == nil:
		return reading{}, true, nil
	case content == s.current.content:
		return s.checkParts(ctx, head, s.current)
	case s.unanswered != nil && content == s.unanswered.content:
		return s.checkParts(ctx, head, *s.unanswered)
	case content == s.head.content:
		return reading{secret: head, unchanged: true}, true, nil
	}
	return s.decode(ctx, head, fetched)
}

// checkParts confirms the parts of a head that we have in memory.
func (s *Store) checkParts(ctx context.Context, head *corev1.Secret, known snapshot) (reading, bool, error) {
	found := reading{secret: head, ours: true, snapshot: known}
	found.snapshot.parts = map[state.Part]version{}
	for _, part := range slices.Sorted(maps.Keys(known.parts)) {
		now := known.parts[part]
		if !s.cacheShows(ctx, part, now) {
			secret, err := s.get(ctx, s.client, secretNameOf(part))
			if err != nil {
				return reading{}, false, err
			}
			now = versionOf(secret)
		}
		if now.content == known.parts[part].content {
			found.snapshot.parts[part] = now
		} else {
			found.lost = append(found.lost, part)
		}
	}
	return found, len(found.lost) == 0, nil
}

// decode reads a head that somebody else wrote.
func (s *Store) decode(ctx context.Context, secret *corev1.Secret, fetched map[state.Part]*corev1.Secret) (reading, bool, error) {
	head, err := state.OpenHead(secret.Data)
	if errors.Is(err, state.ErrNewerFormat) {
		return reading{}, false, fmt.Errorf("the Secret %s %w; run that release again", s.key, err)
	}
	if err != nil {
		return reading{secret: secret, damage: err}, true, nil
	}
	found := reading{secret: secret, opened: true, stamp: head.Stamp}
	stored := snapshot{serial: head.Serial, content: digestOf(secret.Data), parts: map[state.Part]version{}}
	data := map[state.Part][]byte{}
	for _, part := range head.Parts() {
		if fetched[part] == nil {
			if fetched[part], err = s.get(ctx, s.client, secretNameOf(part)); err != nil {
				return reading{}, false, err
			}
		}
		if fetched[part] == nil {
			found.damage = fmt.Errorf("its part %s is missing", secretNameOf(part))
			return found, false, nil
		}
		data[part], stored.parts[part] = fetched[part].Data[partKey], versionOf(fetched[part])
	}
	stored.state, stored.index, found.damage = head.Decode(data)
	found.snapshot = stored
	return found, true, nil
}
