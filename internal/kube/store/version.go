package store

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// maxCacheLag is how long a cache that shows a superseded head is taken to be late. After that
// the API server is asked, because a restore of etcd may have brought that very version back.
const maxCacheLag = 3 * time.Second

type digest [sha256.Size]byte

func digestOf(data map[string][]byte) digest {
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(data)) {
		fmt.Fprintf(hash, "%q %d ", key, len(data[key]))
		hash.Write(data[key])
	}
	return digest(hash.Sum(nil))
}

// version identifies one state of a Secret, and is zero for none. Versions are only compared
// for equality: after a restore of etcd, resource versions go backwards and are used again.
type version struct {
	uid             types.UID
	resourceVersion string
	content         digest
}

func versionOf(secret *corev1.Secret) version {
	if secret == nil {
		return version{}
	}
	return version{uid: secret.UID, resourceVersion: secret.ResourceVersion, content: digestOf(secret.Data)}
}

func (v version) exists() bool { return v.resourceVersion != "" }

// supersededVersions lists, oldest first, the heads that we know to be gone but that the cache may still show.
type supersededVersions []supersededVersion

type supersededVersion struct {
	version
	at time.Time
}

// add leaves out a missing head, which would hide a deletion of the new one.
func (s *supersededVersions) add(v version, now time.Time) {
	s.expire(now)
	if v.exists() {
		*s = append(*s, supersededVersion{version: v, at: now})
	}
}

// explains reports whether lag explains what the cache shows, and forgets the versions that the cache has passed.
func (s *supersededVersions) explains(cached version, now time.Time) bool {
	s.expire(now)
	i := slices.IndexFunc(*s, func(old supersededVersion) bool { return old.version == cached })
	if i < 0 {
		*s = nil
		return false
	}
	*s = (*s)[i:]
	return true
}

func (s *supersededVersions) expire(now time.Time) {
	*s = slices.DeleteFunc(*s, func(old supersededVersion) bool { return now.Sub(old.at) > maxCacheLag })
}
