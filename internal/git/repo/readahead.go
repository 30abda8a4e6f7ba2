package repo

import (
	"maps"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// fetchedAlone is how many files are fetched each by itself. Most commits change no more of one cluster's.
const fetchedAlone = 4

// maxBatch keeps a request within the size that servers take.
const maxBatch = 5000

func (s *gitStore) lacks(hash plumbing.Hash) bool {
	return s.fetch != nil && s.objects.HasEncodedObject(hash) != nil
}

// ensure fetches a file that a partial clone lacks. The more have been needed so far, the more similar files nearby come
// with it, so that thousands of policies take few requests in whatever order they are read.
func (s *gitStore) ensure(name string, hash plumbing.Hash) error {
	if !s.lacks(hash) {
		if s.unread[hash] {
			delete(s.unread, hash)
			s.needed++
		}
		return nil
	}
	s.needed++
	surplus := max(s.needed-fetchedAlone, 0)
	batch := batch{store: s, extension: path.Ext(name), size: min(1+surplus*surplus, maxBatch), hashes: map[plumbing.Hash]bool{hash: true}}
	for searched := name; searched != "." && !batch.isFull(); searched = path.Dir(searched) {
		batch.addFrom(path.Dir(searched), path.Base(searched))
	}
	err := s.fetch(slices.Collect(maps.Keys(batch.hashes)))
	delete(batch.hashes, hash)
	maps.Copy(s.unread, batch.hashes)
	return err
}

// batch collects the files for one request.
type batch struct {
	store     *gitStore
	extension string
	size      int
	hashes    map[plumbing.Hash]bool
	// visited counts directories, and bounds the search, since a few trees that name each other many times make endless paths.
	visited int
}

func (b *batch) isFull() bool {
	const directoriesForEachFile = 10
	return len(b.hashes) >= b.size || b.visited >= directoriesForEachFile*b.size
}

// addFrom takes the missing files below a directory, in order from the entry after the given one, which it leaves out.
func (b *batch) addFrom(dir, after string) {
	entries, _ := b.store.dir(dir) // an error is for whoever reads there
	names := slices.Sorted(maps.Keys(entries))
	start, _ := slices.BinarySearch(names, after)
	for _, name := range slices.Concat(names[start:], names[:start]) {
		if b.isFull() {
			return
		}
		switch entry := entries[name]; {
		case name == after:
		case gitKind(entry.Mode) == Directory:
			b.visited++
			b.addFrom(path.Join(dir, name), "")
		case gitKind(entry.Mode) == File && path.Ext(name) == b.extension && b.store.lacks(entry.Hash):
			b.hashes[entry.Hash] = true
		}
	}
}
