package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Bounds of format 2. A release must read all that these allow, so raising one needs a new format.
const (
	// maxPartBytes is a part's size before compression. It fits a Secret even if it does not compress.
	maxPartBytes = 900 << 10
	// maxHeadBytes is the head's size before compression.
	maxHeadBytes = 16 << 20
	// maxParts keeps the list of chunks within the head.
	maxParts = 1 << 14
	// maxReferences bounds the lengths of all lists together, since sharing makes a long list cheap to store.
	maxReferences = 1 << 24
	maxSerial     = 1e15 - 1
)

// storedHead is the JSON under stateKey.
type storedHead struct {
	Stamp
	Phase Phase `json:"phase"`
	// Chunks lists all that is stored outside the head. Lists refer to chunks by position.
	Chunks []storedChunk `json:"chunks,omitempty"`
	// State is a storedState. If it does not fit the head, StateChunk is its position in Chunks.
	State      json.RawMessage `json:"state,omitempty"`
	StateChunk *int            `json:"stateChunk,omitempty"`
}

// storedChunk names one JSON document that is stored in parts.
type storedChunk struct {
	// Serial is that of the save which wrote it.
	Serial int64  `json:"serial"`
	Digest string `json:"digest"`
	Parts  int    `json:"parts"`
}

type storedState struct {
	// Objects holds, once each, the objects that are in the head.
	Objects []storedObject `json:"objects,omitempty"`
	// Sets holds each distinct set once. Renders and stages refer to sets by position.
	Sets      []storedList[int] `json:"sets"`
	Target    storedRender      `json:"target"`
	Healthy   storedRender      `json:"healthy"`
	History   []storedRender    `json:"history,omitempty"`
	Rollout   *storedRollout    `json:"rollout,omitempty"`
	Inventory storedList[Item]  `json:"inventory,omitzero"`
	// Suspects are those of Notes.Failed, which is stored without them.
	Suspects storedList[Suspect] `json:"suspects,omitzero"`
	Notes
}

// storedList is the entries in Inline, and then those of each chunk. A set's
// inline entries are positions in Objects, and its chunks hold objects.
type storedList[T any] struct {
	Inline []T   `json:"inline,omitempty"`
	Chunks []int `json:"chunks,omitempty"`
}

type storedRender struct {
	Revision string `json:"revision,omitempty"`
	Inputs   string `json:"inputs,omitempty"`
	Set      int    `json:"set"`
}

type storedRollout struct {
	Stages []storedStage `json:"stages"`
	Origin int           `json:"origin"`
	Before *int          `json:"before,omitempty"`
	RolloutProgress
}

type storedStage struct {
	Name   string       `json:"name"`
	Set    int          `json:"set"`
	Gates  []Gate       `json:"gates"`
	Canary *plan.Canary `json:"canary,omitempty"`
}

// Part names the content of one Secret beside the head: SERIAL-DIGEST-NUMBER.
//
// The serial makes deletion safe. A save either keeps a part of the head before it or writes
// one under its own serial, so a part that one head has dropped is needed by no later head.
type Part string

var partPattern = regexp.MustCompile(`^([1-9][0-9]{0,14})-[0-9a-f]{32}-[0-9]+$`)

// Serial returns the serial of the save that wrote the part, or 0 if this is not a part's name.
func (p Part) Serial() int64 {
	match := partPattern.FindStringSubmatch(string(p))
	if match == nil {
		return 0
	}
	serial, _ := strconv.ParseInt(match[1], 10, 64)
	return serial
}

func (c storedChunk) part(number int) Part {
	return Part(fmt.Sprintf("%d-%s-%d", c.Serial, c.Digest, number))
}

func (c storedChunk) parts() []Part {
	parts := make([]Part, c.Parts)
	for i := range parts {
		parts[i] = c.part(i)
	}
	return parts
}

func (h storedHead) check() error {
	if h.Serial < 1 || h.Serial > maxSerial {
		return errors.New("has no valid serial")
	}
	total, seen := 0, map[Part]bool{}
	for _, chunk := range h.Chunks {
		first := chunk.part(0)
		if first.Serial() == 0 || chunk.Parts < 1 || seen[first] {
			return fmt.Errorf("lists the invalid or repeated part %.60q", first)
		}
		if chunk.Parts > maxParts-total {
			return fmt.Errorf("has more than %d parts", maxParts)
		}
		total, seen[first] = total+chunk.Parts, true
	}
	return nil
}
