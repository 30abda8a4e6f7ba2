package state

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	// MaxHistory is how many renders the history keeps.
	MaxHistory = 10
	// maxHistoryBytes bounds what the older renders add to the newest, before compression.
	maxHistoryBytes = 64 << 20
)

// withHistory puts a render whose rollout has finished at the head of the history.
func withHistory(history []Render, finished Render) []Render {
	if len(history) > 0 && history[0].Objects.Equal(finished.Objects) {
		return history
	}
	finished.Objects = sharedWith(history, finished.Objects)
	// A copy, so that a render which is cut off can be freed.
	return slices.Clone(withinBudget(slices.Concat([]Render{finished}, history[:min(len(history), MaxHistory-1)])))
}

// sharedWith returns an equal set that uses the history's copy of every object that it has.
func sharedWith(history []Render, objects manifest.Set) manifest.Set {
	if len(history) == 0 {
		return objects
	}
	shared := slices.Clone(objects)
	for i, o := range shared {
		for _, render := range history {
			if old, _ := render.Objects.Get(o.ID); old.Hash == o.Hash {
				shared[i].ID, shared[i].Version, shared[i].JSON, shared[i].Hash = old.ID, old.Version, old.JSON, old.Hash
				break
			}
		}
	}
	return shared
}

// withinBudget drops the oldest renders. It counts whole chunks, because that is what a differing object costs to store.
func withinBudget(history []Render) []Render {
	counted, added := map[chunkKey]bool{}, 0
	for i, render := range history {
		for _, laidOut := range layoutOf(render.Objects) {
			for _, c := range laidOut.chunks {
				if i > 0 && !counted[c.key] {
					added += c.bytes
				}
				counted[c.key] = true
			}
		}
		if added > maxHistoryBytes {
			return history[:i]
		}
	}
	return history
}
