package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// The keys of the head Secret.
const (
	formatKey = "format"
	stateKey  = "state.json.gz"
)

// currentFormat is the format that Encode writes.
const currentFormat = 2

// ErrNewerFormat means that a later release wrote the state.
var ErrNewerFormat = errors.New("was written by a newer release")

// Stamp tells one stored head from another. It is zero in format 1.
type Stamp struct {
	// Serial grows with every save.
	Serial int64 `json:"serial"`
	// UID is that of the Secret that the head was saved to. It is empty if that save created the Secret.
	UID string `json:"uid,omitempty"`
}

// Head is the content of the head Secret, read far enough to know which parts it needs.
type Head struct {
	Stamp
	stored storedHead
	// format1 is the Secret's data, if it is in that format.
	format1 map[string][]byte
}

// OpenHead reads the data of the head Secret. Any error but ErrNewerFormat means damage.
func OpenHead(data map[string][]byte) (Head, error) {
	switch format, err := strconv.Atoi(string(data[formatKey])); {
	case err != nil || format < 1:
		return Head{}, errors.New("has no format version")
	case format > currentFormat:
		return Head{}, fmt.Errorf("%w, in format %d", ErrNewerFormat, format)
	case format == 1:
		return Head{format1: data}, nil
	}
	plain, err := inflate(data[stateKey], maxHeadBytes)
	if err != nil {
		return Head{}, fmt.Errorf("%s: %w", stateKey, err)
	}
	var stored storedHead
	if err := json.Unmarshal(plain, &stored); err != nil {
		return Head{}, fmt.Errorf("%s: %w", stateKey, err)
	}
	if !slices.Contains(Phases, stored.Phase) {
		return Head{}, fmt.Errorf("%w, in phase %.40q", ErrNewerFormat, stored.Phase)
	}
	if err := stored.check(); err != nil {
		return Head{}, err
	}
	return Head{Stamp: stored.Stamp, stored: stored}, nil
}

// Parts lists the parts that Decode needs.
func (h Head) Parts() []Part {
	var parts []Part
	for _, chunk := range h.stored.Chunks {
		parts = append(parts, chunk.parts()...)
	}
	return parts
}

// Decode returns the whole state, and the index with which Encode reuses its parts. An error means damage.
func (h Head) Decode(parts map[Part][]byte) (s State, index Index, err error) {
	if h.format1 != nil {
		s, err = decodeFormat1(h.format1)
	} else {
		s, index, err = decodeFormat2(h.stored, parts)
	}
	if err == nil {
		err = s.checkConsistent()
	}
	if err != nil {
		return State{}, Index{}, err
	}
	return s, index, nil
}

// checkConsistent refuses a state on which the transitions would go wrong. Encode and Decode both call it.
func (s State) checkConsistent() error {
	switch {
	case !slices.Contains(Phases, s.Phase):
		return fmt.Errorf("has the unknown phase %q", s.Phase)
	case s.Phase.HasRollout() && s.Rollout == nil:
		return fmt.Errorf("has no rollout in phase %q", s.Phase)
	case !s.Phase.HasRollout() && s.Rollout != nil:
		return fmt.Errorf("has a rollout in phase %q", s.Phase)
	case s.Phase == Empty && len(s.Target.Objects) > 0:
		return errors.New("has a target but no phase")
	case s.Rollout != nil && (s.Rollout.Current < 0 || s.Rollout.Current >= len(s.Rollout.Stages)):
		return errors.New("names a stage that it does not hold")
	}
	for i, item := range s.Inventory {
		if item.State == NotOwned {
			return fmt.Errorf("has no write state for %s", item.ID)
		}
		if i > 0 && s.Inventory[i-1].ID == item.ID {
			return fmt.Errorf("lists %s twice in its inventory", item.ID)
		}
	}
	return nil
}
