package state

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// How lists are laid out. Reading does not depend on these.
const (
	// A list up to maxInlineList stays in the head, which keeps an ordinary save to one request.
	maxInlineList = 512 << 10
	maxInlineCRDs = 64 << 10
	// maxInlineObjects bounds the objects that every save compresses again.
	maxInlineObjects = 3 << 20
	// A chunk ends on average chunkSpacing after minChunkBytes.
	minChunkBytes = 64 << 10
	chunkSpacing  = 256 << 10
	// entryBytes is about what JSON's keys and punctuation add to an entry.
	entryBytes = 100
)

// chunkKey identifies a chunk's content, and is much cheaper to compute than its JSON.
type chunkKey [sha256.Size]byte

// chunk is the entries of a list from start to before end.
type chunk struct {
	start, end int
	key        chunkKey
	bytes      int
}

// entry is what can stand in a list that is cut into chunks.
type entry interface {
	manifest.Object | Item | Suspect
}

// measure returns an entry's ID and about how large it is when stored. A change of write state changes neither.
func measure[T entry](e *T) (manifest.ID, int) {
	var id manifest.ID
	size := entryBytes
	switch e := any(e).(type) {
	case *manifest.Object:
		id, size = e.ID, size+len(e.JSON)
	case *Item:
		id = e.ID
	case *Suspect:
		id = e.ID
	}
	return id, size + len(id.Group) + len(id.Kind) + len(id.Namespace) + len(id.Name)
}

func totalBytes(chunks []chunk) int {
	total := 0
	for _, c := range chunks {
		total += c.bytes
	}
	return total
}

// cut ends chunks at entries chosen by their IDs, not their positions. So an entry
// that is added, changed or removed changes its own chunk, and seldom any other.
func cut[T entry](entries []T) []chunk {
	var chunks []chunk
	start, bytes := 0, 0
	endAt := func(end int) {
		if end > start {
			chunks = append(chunks, chunk{start: start, end: end, key: keyOfChunk(entries[start:end]), bytes: bytes})
		}
		start, bytes = end, 0
	}
	for i := range entries {
		id, size := measure(&entries[i])
		if bytes+size > maxPartBytes {
			endAt(i)
		}
		if bytes += size; bytes >= minChunkBytes && scatter(id)%chunkSpacing < uint64(size) {
			endAt(i + 1)
		}
	}
	endAt(len(entries))
	return chunks
}

// scatter is a hash that is the same in every process: FNV-1a, mixed so that similar names land far apart.
func scatter(id manifest.ID) uint64 {
	hash := uint64(14695981039346656037)
	for _, text := range []string{id.Namespace, id.Name} {
		for i := range len(text) {
			hash = (hash ^ uint64(text[i])) * 1099511628211
		}
	}
	return (hash ^ hash>>32) * 0x9e3779b97f4a7c15 >> 32
}

// keyOfChunk must cover every stored field, or a change to that field would not be saved.
func keyOfChunk[T entry](entries []T) chunkKey {
	hash := sha256.New()
	var fields []byte
	for i := range entries {
		switch e := any(&entries[i]).(type) {
		case *manifest.Object:
			key := keyOf(*e)
			fields = appendFields(fields[:0], "object", key.hash, strconv.FormatBool(key.own), key.yields)
		case *Item:
			fields = appendFields(fields[:0], "item", e.Group, e.Kind, e.Namespace, e.Name, e.Version, string(e.State))
			fields = appendFields(fields, strconv.FormatBool(e.Found), strconv.FormatBool(e.LeftOver))
			fields = appendFields(fields, strconv.FormatBool(e.Whole), strconv.FormatBool(e.Twin))
			fields = appendFields(fields, e.Additions...)
			fields = appendFields(fields, e.Mutated...)
		case *Suspect:
			fields = appendFields(fields[:0], "suspect", e.Group, e.Kind, e.Namespace, e.Name, e.Hash)
		}
		hash.Write(fields)
	}
	return chunkKey(hash.Sum(nil))
}

func appendFields(to []byte, fields ...string) []byte {
	to = binary.AppendUvarint(to, uint64(len(fields)))
	for _, field := range fields {
		to = append(binary.AppendUvarint(to, uint64(len(field))), field...)
	}
	return to
}

// group is those objects of a set that stay in the head, or leave it, together.
type group int

// Calico's objects are apart from the user's and from CRDs. However large those
// two are, a stage that changes only Calico then changes only the head.
const (
	calicoGroup group = iota
	ownGroup
	crdGroup
	groupCount
)

func groupOf(o *manifest.Object) group {
	switch {
	case o.ID.Is(manifest.CRD):
		return crdGroup
	case o.Own:
		return ownGroup
	}
	return calicoGroup
}

// maxInline keeps Calico's own CRDs out of the head, or every save would spend most of its time compressing them again.
func (g group) maxInline() int {
	if g == crdGroup {
		return maxInlineCRDs
	}
	return maxInlineList
}

// members copies a group's objects out of a set.
func (g group) members(set manifest.Set) []manifest.Object {
	count := 0
	for i := range set {
		if groupOf(&set[i]) == g {
			count++
		}
	}
	objects := make([]manifest.Object, 0, count)
	for i := range set {
		if groupOf(&set[i]) == g {
			objects = append(objects, set[i])
		}
	}
	return objects
}

// layout is how each group of a set is stored.
type layout [groupCount]struct {
	chunks []chunk
	// small holds the objects of a group that may stay in the head. A large group's are not kept, to save memory.
	small []manifest.Object
}

func layoutOf(set manifest.Set) layout {
	var l layout
	for g := range groupCount {
		members := g.members(set)
		if l[g].chunks = cut(members); totalBytes(l[g].chunks) <= g.maxInline() {
			l[g].small = members
		}
	}
	return l
}
