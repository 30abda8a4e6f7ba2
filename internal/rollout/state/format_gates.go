package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

var knownGateKinds = []GateKind{GateWritten, GateHandover, GateHealthy, GateRestarted, GateSettled, GateRequirement, GateSessions, GateConnected}

// gateFields is Gate without its JSON methods.
type gateFields Gate

// MarshalJSON writes a gate of unknown kind as it was read, for the release that knows it.
func (g Gate) MarshalJSON() ([]byte, error) {
	if g.stored != "" {
		return []byte(g.stored), nil
	}
	return marshal(gateFields(g))
}

// UnmarshalJSON accepts any fields in a gate of unknown kind.
func (g *Gate) UnmarshalJSON(data []byte) error {
	var fields gateFields
	// A field of the wrong type is an error, but the others are still read.
	err := json.Unmarshal(data, &fields)
	*g = Gate(fields)
	if g.Kind == "" {
		return errors.New("a gate has no kind")
	}
	if slices.Contains(knownGateKinds, g.Kind) {
		return err
	}
	if again, _ := marshal(fields); !bytes.Equal(again, data) {
		g.stored = string(data)
	}
	return nil
}
