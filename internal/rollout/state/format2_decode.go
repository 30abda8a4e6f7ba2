package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// decoder is the work of reading one head and its parts.
type decoder struct {
	chunks []storedChunk
	parts  map[Part][]byte
	index  Index
	pool   objectPool
}

func decodeFormat2(head storedHead, parts map[Part][]byte) (State, Index, error) {
	d := decoder{chunks: head.Chunks, parts: parts, index: Index{chunks: map[chunkKey]storedChunk{}}, pool: objectPool{}}
	var stored storedState
	var err error
	if head.StateChunk != nil {
		err = d.readChunk(*head.StateChunk, &stored)
	} else {
		err = json.Unmarshal(head.State, &stored)
	}
	if err != nil {
		return State{}, Index{}, err
	}
	s, err := d.state(stored)
	s.Phase = head.Phase
	return s, d.index, err
}

func (d *decoder) state(stored storedState) (State, error) {
	sets, err := d.sets(stored)
	if err != nil {
		return State{}, err
	}
	s, err := stored.withSets(sets)
	if err != nil {
		return State{}, err
	}
	if s.Inventory, err = decodeList(d, stored.Inventory); err != nil {
		return State{}, err
	}
	// The order of kinds may differ between releases.
	s.Inventory = sortItems(s.Inventory)
	if s.Failed != nil {
		s.Failed.Suspects, err = decodeList(d, stored.Suspects)
	}
	return s, err
}

// withSets returns the state without its inventory and suspects.
func (stored storedState) withSets(sets []manifest.Set) (s State, err error) {
	set := func(position int) manifest.Set {
		if position < 0 || position >= len(sets) {
			err = errDanglingReference
			return nil
		}
		return sets[position]
	}
	render := func(r storedRender) Render {
		return Render{Revision: r.Revision, Inputs: r.Inputs, Objects: set(r.Set)}
	}
	s = State{Target: render(stored.Target), Healthy: render(stored.Healthy), Notes: stored.Notes}
	for _, r := range stored.History {
		s.History = append(s.History, render(r))
	}
	if rollout := stored.Rollout; rollout != nil {
		s.Rollout = &Rollout{Origin: set(rollout.Origin), RolloutProgress: rollout.RolloutProgress}
		if rollout.Before != nil {
			s.Rollout.Before = set(*rollout.Before)
		}
		for _, stage := range rollout.Stages {
			s.Rollout.Stages = append(s.Rollout.Stages, Stage{Name: stage.Name, Objects: set(stage.Set), Gates: stage.Gates, Canary: stage.Canary})
		}
	}
	return s, err
}

func (d *decoder) sets(stored storedState) ([]manifest.Set, error) {
	inline, err := d.pool.restore(stored.Objects)
	if err != nil {
		return nil, err
	}
	chunks, err := d.objectChunks(stored.Sets)
	if err != nil {
		return nil, err
	}
	sets := make([]manifest.Set, len(stored.Sets))
	for i, list := range stored.Sets {
		var runs [][]manifest.Object
		for _, position := range list.Inline {
			if position < 0 || position >= len(inline) {
				return nil, errDanglingReference
			}
			runs = append(runs, inline[position:position+1])
		}
		for _, position := range list.Chunks {
			runs = append(runs, chunks[position])
		}
		if sets[i], err = sortedSet(slices.Concat(runs...)); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// objectChunks reads each chunk of these sets once. It counts their objects before any set is built.
func (d *decoder) objectChunks(sets []storedList[int]) (map[int][]manifest.Object, error) {
	chunks, references := map[int][]manifest.Object{}, 0
	for _, list := range sets {
		references += len(list.Inline)
		for _, position := range list.Chunks {
			if _, ok := chunks[position]; !ok {
				objects, err := d.objectChunk(position)
				if err != nil {
					return nil, err
				}
				chunks[position] = objects
			}
			references += len(chunks[position])
		}
		if references > maxReferences {
			return nil, errTooManyReferences
		}
	}
	return chunks, nil
}

func (d *decoder) objectChunk(position int) ([]manifest.Object, error) {
	var stored []storedObject
	if err := d.readChunk(position, &stored); err != nil {
		return nil, err
	}
	objects, err := d.pool.restore(stored)
	d.index.chunks[keyOfChunk(objects)] = d.chunks[position]
	return objects, err
}

func decodeList[T Item | Suspect](d *decoder, list storedList[T]) ([]T, error) {
	all, seen := list.Inline, map[int]bool{}
	for _, position := range list.Chunks {
		if seen[position] {
			return nil, errors.New("repeats a part in one list")
		}
		seen[position] = true
		var entries []T
		if err := d.readChunk(position, &entries); err != nil {
			return nil, err
		}
		d.index.chunks[keyOfChunk(entries)] = d.chunks[position]
		all = append(all, entries...)
	}
	return all, nil
}

func (d *decoder) readChunk(position int, into any) error {
	if position < 0 || position >= len(d.chunks) {
		return errDanglingReference
	}
	stored := d.chunks[position]
	var plain []byte
	for _, part := range stored.parts() {
		data, ok := d.parts[part]
		if !ok {
			return fmt.Errorf("part %s is missing", part)
		}
		piece, err := inflate(data, maxPartBytes)
		if err != nil {
			return fmt.Errorf("part %s: %w", part, err)
		}
		plain = append(plain, piece...)
	}
	if digestOf(plain) != stored.Digest {
		return fmt.Errorf("part %s does not match its digest", stored.part(0))
	}
	if err := json.Unmarshal(plain, into); err != nil {
		return fmt.Errorf("part %s: %w", stored.part(0), err)
	}
	return nil
}
