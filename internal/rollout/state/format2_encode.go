package state

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Index says what one head keeps in parts. The zero value has nothing, so Encode writes everything.
type Index struct {
	chunks map[chunkKey]storedChunk
	// layouts spares a save from going through the sets that it has not changed.
	layouts map[setIdentity]layout
}

// setIdentity is equal for two sets that are the same memory. Sets never change, so they are then equal.
type setIdentity struct {
	first  *manifest.Object
	length int
}

func identityOf(set manifest.Set) setIdentity {
	if len(set) == 0 {
		return setIdentity{}
	}
	return setIdentity{first: &set[0], length: len(set)}
}

// Encoded is a state that is ready to be stored.
type Encoded struct {
	// Head is the data of the head Secret.
	Head map[string][]byte
	// Parts lists every part that Head needs. NewParts holds those that must be stored before it.
	Parts    []Part
	NewParts map[Part][]byte
	// Index is for the next Encode, once Head is stored.
	Index Index
}

// Encode lays a state out in the current format. It reuses the parts in previous,
// which must be the index of the head that this one replaces.
func Encode(s State, stamp Stamp, previous Index) (Encoded, error) {
	if err := s.checkConsistent(); err != nil {
		return Encoded{}, fmt.Errorf("the state %w", err)
	}
	e := encoder{
		previous: previous,
		next:     Index{chunks: map[chunkKey]storedChunk{}, layouts: map[setIdentity]layout{}},
		head:     storedHead{Stamp: stamp, Phase: s.Phase},
		newParts: map[Part][]byte{},

		chunkPositions: map[storedChunk]int{}, objectPositions: map[objectKey]int{}, setPositions: map[string]int{},
	}
	head, err := e.encodeHead(e.encodeState(s))
	if err != nil {
		return Encoded{}, fmt.Errorf("the state cannot be stored: %w", err)
	}
	return Encoded{
		Head:  map[string][]byte{formatKey: []byte(strconv.Itoa(currentFormat)), stateKey: head},
		Parts: Head{stored: e.head}.Parts(), NewParts: e.newParts, Index: e.next,
	}, nil
}

// Without returns an index with which Encode writes the content of these parts again.
func (i Index) Without(lost []Part) Index {
	i.chunks = maps.Clone(i.chunks)
	maps.DeleteFunc(i.chunks, func(_ chunkKey, c storedChunk) bool {
		return slices.ContainsFunc(c.parts(), func(p Part) bool { return slices.Contains(lost, p) })
	})
	return i
}

// encoder is the work of one Encode. It keeps the last error.
type encoder struct {
	previous, next Index
	head           storedHead
	newParts       map[Part][]byte
	objects        []manifest.Object
	sets           []storedList[int]

	chunkPositions  map[storedChunk]int
	objectPositions map[objectKey]int
	setPositions    map[string]int

	inlineBytes, references int
	err                     error
}

// encodeState takes the history last, so that it is the first to leave a full head.
func (e *encoder) encodeState(s State) storedState {
	stored := storedState{Target: e.render(s.Target), Healthy: e.render(s.Healthy), Notes: s.Notes}
	if s.Rollout != nil {
		stored.Rollout = &storedRollout{Origin: e.set(s.Rollout.Origin), RolloutProgress: s.Rollout.RolloutProgress}
		if before := s.Rollout.Before; len(before) > 0 {
			stored.Rollout.Before = new(e.set(before))
		}
		for _, stage := range s.Rollout.Stages {
			stored.Rollout.Stages = append(stored.Rollout.Stages,
				storedStage{Name: stage.Name, Set: e.set(stage.Objects), Gates: stage.Gates, Canary: stage.Canary})
		}
	}
	for _, render := range s.History {
		stored.History = append(stored.History, e.render(render))
	}
	stored.Inventory = encodeList(e, s.Inventory)
	if s.Failed != nil {
		failure := *s.Failed
		failure.Suspects = nil
		stored.Failed, stored.Suspects = &failure, encodeList(e, s.Failed.Suspects)
	}
	stored.Objects, stored.Sets = storedObjects(e.objects), e.sets
	return stored
}

// encodeHead moves even the state itself to parts if it must, so that no field can overflow the head.
func (e *encoder) encodeHead(stored storedState) ([]byte, error) {
	e.head.State = e.marshal(stored)
	plain := e.marshal(e.head)
	head := compress(plain)
	if len(plain) > maxHeadBytes || len(head) > maxPartBytes {
		position := e.position(e.writeChunk(e.head.State))
		e.head.State, e.head.StateChunk = nil, &position
		head = compress(e.marshal(e.head))
	}
	switch {
	case e.err != nil:
		return nil, e.err
	case e.references > maxReferences:
		return nil, errTooManyReferences
	}
	return head, e.head.check()
}

func (e *encoder) render(r Render) storedRender {
	return storedRender{Revision: r.Revision, Inputs: r.Inputs, Set: e.set(r.Objects)}
}

// set returns the set's position.
func (e *encoder) set(set manifest.Set) int {
	var list storedList[int]
	for i, laidOut := range e.layout(set) {
		members := laidOut.small
		if positions := e.inline(members); positions != nil {
			list.Inline = append(list.Inline, positions...)
			continue
		}
		for _, c := range laidOut.chunks {
			if !e.reuse(c.key) {
				if members == nil {
					members = group(i).members(set)
				}
				e.next.chunks[c.key] = e.writeChunk(e.marshal(storedObjects(members[c.start:c.end])))
			}
			list.Chunks = append(list.Chunks, e.position(e.next.chunks[c.key]))
		}
	}
	key := fmt.Sprint(list)
	position, ok := e.setPositions[key]
	if !ok {
		position = len(e.sets)
		e.sets, e.setPositions[key] = append(e.sets, list), position
		e.references += len(set)
	}
	return position
}

func (e *encoder) layout(set manifest.Set) layout {
	identity := identityOf(set)
	l, ok := e.next.layouts[identity]
	if !ok {
		l, ok = e.previous.layouts[identity]
	}
	if !ok {
		l = layoutOf(set)
	}
	e.next.layouts[identity] = l
	return l
}

// inline puts objects in the head and returns their positions, or nil if it has no room for all of them.
func (e *encoder) inline(objects []manifest.Object) (positions []int) {
	added := 0
	for i := range objects {
		if _, known := e.objectPositions[keyOf(objects[i])]; !known {
			_, size := measure(&objects[i])
			added += size
		}
	}
	if e.inlineBytes+added > maxInlineObjects {
		return nil
	}
	e.inlineBytes += added
	for _, o := range objects {
		key := keyOf(o)
		if _, known := e.objectPositions[key]; !known {
			e.objectPositions[key] = len(e.objects)
			e.objects = append(e.objects, o)
		}
		positions = append(positions, e.objectPositions[key])
	}
	return positions
}

func encodeList[T Item | Suspect](e *encoder, entries []T) storedList[T] {
	chunks := cut(entries)
	if totalBytes(chunks) <= maxInlineList {
		return storedList[T]{Inline: entries}
	}
	var list storedList[T]
	for _, c := range chunks {
		if !e.reuse(c.key) {
			e.next.chunks[c.key] = e.writeChunk(e.marshal(entries[c.start:c.end]))
		}
		list.Chunks = append(list.Chunks, e.position(e.next.chunks[c.key]))
	}
	return list
}

// reuse reports whether a chunk is stored already, or about to be.
func (e *encoder) reuse(key chunkKey) bool {
	if stored, ok := e.previous.chunks[key]; ok {
		e.next.chunks[key] = stored
	}
	_, ok := e.next.chunks[key]
	return ok
}

func (e *encoder) writeChunk(plain []byte) storedChunk {
	stored := storedChunk{Serial: e.head.Serial, Digest: digestOf(plain)}
	for piece := range slices.Chunk(plain, maxPartBytes) {
		e.newParts[stored.part(stored.Parts)] = compress(piece)
		stored.Parts++
	}
	return stored
}

// position lists a chunk in the head, once.
func (e *encoder) position(stored storedChunk) int {
	if _, ok := e.chunkPositions[stored]; !ok {
		e.chunkPositions[stored] = len(e.head.Chunks)
		e.head.Chunks = append(e.head.Chunks, stored)
	}
	return e.chunkPositions[stored]
}

func (e *encoder) marshal(value any) []byte {
	plain, err := marshal(value)
	if err != nil {
		e.err = err
	}
	return plain
}
