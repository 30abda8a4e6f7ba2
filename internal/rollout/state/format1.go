package state

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

const (
	format1CRDsKey  = "crds.json.gz"
	format1MaxBytes = 128 << 20
)

// format1Document is the whole state but its CRDs. Each object stands once, and
// sets refer to it by position: n for Objects[n], and -n-1 for the nth CRD.
type format1Document struct {
	Objects   []storedObject  `json:"objects"`
	Target    format1Render   `json:"target"`
	Healthy   format1Render   `json:"healthy"`
	Rollout   *format1Rollout `json:"rollout"`
	Inventory []Item          `json:"inventory"`
	Notes
}

type format1Render struct {
	Revision string `json:"revision"`
	Inputs   string `json:"inputs"`
	Objects  []int  `json:"objects"`
}

type format1Rollout struct {
	Stages   []format1Stage `json:"stages"`
	Origin   []int          `json:"origin"`
	Current  int            `json:"current"`
	Risk     plan.Risk      `json:"risk"`
	Restarts []manifest.ID  `json:"restarts"`
	Gated    bool           `json:"gated"`
	Back     bool           `json:"back"`
	Excused  []string       `json:"excused"`
	Halted   string         `json:"halted"`
}

type format1Stage struct {
	Name     string           `json:"name"`
	Objects  []int            `json:"objects"`
	Requires plan.Requirement `json:"requires"`
	Settle   time.Duration    `json:"settleNanoseconds"`
}

// decodeFormat1 reads the first release's state, and gives it a phase, gates and a history.
func decodeFormat1(data map[string][]byte) (State, error) {
	var doc format1Document
	var crds []storedObject
	if err := cmp.Or(readFormat1Key(data, stateKey, &doc), readFormat1Key(data, format1CRDsKey, &crds)); err != nil {
		return State{}, err
	}
	var r format1Resolver
	var objectsErr, crdsErr error
	r.objects, objectsErr = objectPool{}.restore(doc.Objects)
	r.crds, crdsErr = objectPool{}.restore(crds)
	r.err = cmp.Or(objectsErr, crdsErr)

	s := State{Phase: doc.phase(), Target: r.render(doc.Target), Healthy: r.render(doc.Healthy), Notes: doc.Notes}
	if len(doc.Inventory) > 0 {
		s.Inventory = sortItems(doc.Inventory)
	}
	if doc.Rollout != nil {
		s.Rollout = r.rollout(doc.Rollout)
	}
	if len(s.Healthy.Objects) > 0 {
		s.History = []Render{s.Healthy}
	}
	if s.Seen != nil && s.Seen.At.IsZero() {
		s.Seen.SkipDelay = true
	}
	return s, r.err
}

func readFormat1Key(data map[string][]byte, key string, into any) error {
	plain, err := inflate(data[key], format1MaxBytes)
	if err == nil {
		err = json.Unmarshal(plain, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func (d format1Document) phase() Phase {
	switch rollout := d.Rollout; {
	case rollout == nil && len(d.Target.Objects) == 0:
		return Empty
	case rollout == nil:
		return Steady
	case rollout.Back && rollout.Halted != "":
		return RollbackHalted
	case rollout.Back:
		return RollingBack
	case rollout.Halted != "":
		return Halted
	}
	return RollingOut
}

// format1Resolver turns positions back into objects. After an error it returns empty sets.
type format1Resolver struct {
	objects, crds []manifest.Object
	references    int
	err           error
}

func (r *format1Resolver) set(positions []int) manifest.Set {
	if r.references += len(positions); r.references > maxReferences {
		r.err = errTooManyReferences
	}
	if r.err != nil {
		return nil
	}
	var objects []manifest.Object
	for _, position := range positions {
		switch {
		case position >= 0 && position < len(r.objects):
			objects = append(objects, r.objects[position])
		case position < 0 && -(position+1) < len(r.crds):
			objects = append(objects, r.crds[-(position+1)])
		default:
			r.err = errDanglingReference
			return nil
		}
	}
	objects, r.err = sortedSet(objects)
	return objects
}

func (r *format1Resolver) render(stored format1Render) Render {
	return Render{Revision: stored.Revision, Inputs: stored.Inputs, Objects: r.set(stored.Objects)}
}

func (r *format1Resolver) rollout(stored *format1Rollout) *Rollout {
	planned := make([]plan.Stage, len(stored.Stages))
	for i, stage := range stored.Stages {
		planned[i] = plan.Stage{Name: stage.Name, Objects: r.set(stage.Objects), Requires: stage.Requires, Settle: stage.Settle}
	}
	check := checkEveryStage
	switch {
	case !stored.Gated:
		check = noHealthCheck
	case stored.Back:
		check = checkLastStage
	}
	rollout := &Rollout{
		// What ran before a rollback was not stored, so its first stage waits for every workload, as it did then.
		Stages: withGates(planned, nil, check, Unverified),
		Origin: r.set(stored.Origin),
		RolloutProgress: RolloutProgress{
			Current: stored.Current, Risk: stored.Risk, Restarts: stored.Restarts, Excused: stored.Excused,
			Undo: stored.Back, SkipsApplications: stored.Back, HaltReason: stored.Halted,
		},
	}
	// That wait may be what has halted it, for health that only its later stages restore.
	if stored.Back && stored.Halted != "" && len(planned) > 0 {
		rollout.UnhealthyAtStart = changedWorkloads(nil, planned[0].Objects)
	}
	return rollout
}
