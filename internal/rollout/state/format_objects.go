package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var (
	errDanglingReference = errors.New("refers to something that it does not hold")
	errTooManyReferences = fmt.Errorf("refers to objects more than %d times", maxReferences)
)

// storedObject is an object in both formats.
type storedObject struct {
	manifest.ID
	Version string           `json:"version"`
	Own     bool             `json:"own,omitempty"`
	Yields  []manifest.Yield `json:"yields,omitempty"`
	Content json.RawMessage  `json:"content"`
}

func storedObjects(objects []manifest.Object) []storedObject {
	all := make([]storedObject, len(objects))
	for i, o := range objects {
		all[i] = storedObject{ID: o.ID, Version: o.Version, Own: o.Own, Yields: o.Yields, Content: o.JSON}
	}
	return all
}

// objectKey is equal exactly when the stored forms are. The hash alone leaves out Own and Yields.
type objectKey struct {
	hash   string
	own    bool
	yields string
}

func keyOf(o manifest.Object) objectKey {
	key := objectKey{hash: o.Hash, own: o.Own}
	if len(o.Yields) > 0 {
		key.yields = fmt.Sprintf("%q", o.Yields)
	}
	return key
}

// objectPool makes equal objects share their memory, wherever they were stored.
type objectPool map[objectKey]manifest.Object

func (p objectPool) restore(stored []storedObject) ([]manifest.Object, error) {
	objects := make([]manifest.Object, len(stored))
	for i, s := range stored {
		if !bytes.HasPrefix(s.Content, []byte("{")) {
			return nil, fmt.Errorf("holds no content for %s", s.ID)
		}
		o := manifest.Canonical(s.ID, s.Version, s.Content)
		o.Own, o.Yields = s.Own, s.Yields
		if known, ok := p[keyOf(o)]; ok {
			o = known
		} else {
			p[keyOf(o)] = o
		}
		objects[i] = o
	}
	return objects, nil
}

// sortedSet orders objects in place. The order of kinds may differ between releases.
func sortedSet(objects []manifest.Object) (manifest.Set, error) {
	// The stable sort merges, and so is quick on runs that are in order.
	slices.SortStableFunc(objects, func(a, b manifest.Object) int { return manifest.Compare(a.ID, b.ID) })
	for i := 1; i < len(objects); i++ {
		if objects[i-1].ID == objects[i].ID {
			return nil, fmt.Errorf("holds %s twice in one render", objects[i].ID)
		}
	}
	return objects, nil
}
