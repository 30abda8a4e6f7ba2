package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// forbiddenBackoff spares most saves a request that will be refused again.
const forbiddenBackoff = time.Minute

type partUIDs map[state.Part]types.UID

// collector is what the store remembers about deleting parts.
type collector struct {
	// deleted holds the parts that are gone, for as long as the cache shows them.
	deleted   partUIDs
	notBefore time.Time
	warning   string
}

// listParts returns the parts that the cache shows, and ours that it may not show yet.
func (s *Store) listParts(ctx context.Context) partUIDs {
	var secrets corev1.SecretList
	// What is missed now is deleted by a later save.
	_ = s.cache.List(ctx, &secrets, client.InNamespace(s.key.Namespace), client.MatchingLabels{PartLabel: "true"})
	existing := partUIDs{}
	for _, secret := range secrets.Items {
		if IsPart(secret.Name) {
			existing[state.Part(strings.TrimPrefix(secret.Name, partPrefix))] = secret.UID
		}
	}
	for part, known := range s.current.parts {
		existing[part] = known.uid
	}
	return existing
}

// collectGarbage deletes the parts that the head just saved does not need. It is safe however late it runs,
// even in a leader that has since been replaced: existing was listed before that save and has no part with a
// higher serial, and a later head adds only parts with higher serials.
func (s *Store) collectGarbage(ctx context.Context, existing partUIDs) {
	g := &s.garbage
	if time.Now().Before(g.notBefore) {
		return
	}
	var unused []state.Part
	deleted := partUIDs{}
	for _, part := range slices.Sorted(maps.Keys(existing)) {
		if g.deleted[part] == existing[part] {
			deleted[part] = existing[part]
		} else if _, needed := s.current.parts[part]; !needed {
			unused = append(unused, part)
		}
	}
	g.deleted, g.warning = deleted, ""
	for i, part := range unused {
		err := s.client.Delete(ctx, s.newSecret(secretNameOf(part), nil))
		if client.IgnoreNotFound(err) == nil {
			g.deleted[part] = existing[part]
			continue
		}
		g.warning = fmt.Sprintf("unused parts of the stored state cannot be deleted (%d so far): %v", len(unused)-i, err)
		if apierrors.IsForbidden(err) {
			g.warning += "; apply this release's manifests, whose Role may delete Secrets in namespace " + s.key.Namespace
			g.notBefore = time.Now().Add(forbiddenBackoff)
		}
		return
	}
}
