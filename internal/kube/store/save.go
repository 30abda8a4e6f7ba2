package store

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

var errNameTaken = errors.New("it exists with other content")

// Save stores next, unless only its revisions differ from what is stored: a commit that
// changes nothing here costs no write. After an error, Load tells whether it landed.
func (s *Store) Save(ctx context.Context, next state.State) error {
	if s.newerFormat != nil {
		return s.newerFormat
	}
	if !s.mustWrite && !s.inDoubt && equalButForRevisions(s.current.state, next) {
		s.current.state = next
		return nil
	}
	if err := s.putAside(ctx); err != nil {
		return err
	}
	existing := s.listParts(ctx)
	serial := s.nextSerial(existing)
	err := s.commit(ctx, next, serial)
	if errors.Is(err, errNameTaken) {
		// A part cannot be changed, and perhaps not deleted. Another serial gives it another name.
		s.RaiseSerial(serial)
		err = s.commit(ctx, next, serial+1)
	}
	if err != nil {
		return err
	}
	s.collectGarbage(ctx, existing)
	return nil
}

func equalButForRevisions(a, b state.State) bool {
	a.Target.Revision, a.Healthy.Revision = b.Target.Revision, b.Healthy.Revision
	return reflect.DeepEqual(a, b)
}

// nextSerial is no lower than that of any part, so that those of a lost head can be deleted.
func (s *Store) nextSerial(existing partUIDs) int64 {
	serial := max(s.current.serial, s.serialFloor) + 1
	for part := range existing {
		serial = max(serial, part.Serial())
	}
	return serial
}

// commit writes the new parts, and then the head that makes them count.
func (s *Store) commit(ctx context.Context, next state.State, serial int64) error {
	encoded, err := state.Encode(next, state.Stamp{Serial: serial, UID: string(s.head.uid)}, s.current.index)
	if err != nil {
		return err
	}
	saved := snapshot{state: next, serial: serial, content: digestOf(encoded.Head), index: encoded.Index, parts: map[state.Part]version{}}
	for _, part := range encoded.Parts {
		saved.parts[part] = s.current.parts[part]
		if data, isNew := encoded.NewParts[part]; isNew {
			if saved.parts[part], err = s.writePart(ctx, part, data); err != nil {
				return fmt.Errorf("write Secret %s/%s: %w", s.key.Namespace, secretNameOf(part), err)
			}
		}
	}
	head, err := s.writeHead(ctx, encoded.Head)
	if err != nil {
		s.inDoubt, s.unanswered = true, &saved
		return fmt.Errorf("write Secret %s: %w", s.key, err)
	}
	s.current, s.mustWrite = saved, false
	s.setHead(head)
	return nil
}

func (s *Store) writePart(ctx context.Context, part state.Part, data []byte) (version, error) {
	secret := s.newPart(part, data)
	want := digestOf(secret.Data)
	err := s.client.Create(ctx, secret)
	if !apierrors.IsAlreadyExists(err) {
		return versionOf(secret), err
	}
	// A save that failed has left it behind.
	existing, err := s.get(ctx, s.client, secret.Name)
	if err != nil {
		return version{}, err
	}
	if versionOf(existing).content != want || existing.DeletionTimestamp != nil {
		return version{}, errNameTaken
	}
	return versionOf(existing), nil
}

func (s *Store) writeHead(ctx context.Context, data map[string][]byte) (version, error) {
	secret := s.newSecret(SecretName, data)
	if !s.head.exists() {
		err := s.client.Create(ctx, secret)
		return versionOf(secret), err
	}
	// The resource version fences off a leader that does not know it was replaced.
	secret.UID, secret.ResourceVersion = s.head.uid, s.head.resourceVersion
	err := s.client.Update(ctx, secret)
	return versionOf(secret), err
}

func (s *Store) putAside(ctx context.Context) error {
	if s.damaged == nil {
		return nil
	}
	err := s.client.Create(ctx, s.newSecret(DamagedSecretName, s.damaged))
	if apierrors.IsAlreadyExists(err) {
		err = s.client.Update(ctx, s.newSecret(DamagedSecretName, s.damaged))
	}
	if err != nil {
		return fmt.Errorf("write Secret %s/%s: %w", s.key.Namespace, DamagedSecretName, err)
	}
	s.damaged = nil
	return nil
}
