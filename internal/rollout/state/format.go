package state

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// The Secret's keys. CRDs are apart because they are large and rarely change,
// so they need not be compressed again for each write.
const (
	formatKey = "format"
	stateKey  = "state.json.gz"
	crdsKey   = "crds.json.gz"

	format = "1"
	// maxInflated bounds what a damaged Secret can make us allocate.
	maxInflated = 128 << 20
)

// ErrNewerFormat means that a later release wrote the state.
var ErrNewerFormat = errors.New("was written by a newer release")

// document is the stored form of State. Each object stands once, and sets refer
// to it by position: n for Objects[n], and -n-1 for the nth CRD.
type document struct {
	Objects   []storedObject `json:"objects"`
	Target    storedRender   `json:"target"`
	Healthy   storedRender   `json:"healthy"`
	Rollout   *storedRollout `json:"rollout,omitempty"`
	Inventory []Item         `json:"inventory"`
	Notes
}

type storedObject struct {
	manifest.ID
	Version string           `json:"version"`
	Own     bool             `json:"own,omitempty"`
	Yields  []manifest.Yield `json:"yields,omitempty"`
	Content json.RawMessage  `json:"content"`
}

type storedRender struct {
	Revision string `json:"revision,omitempty"`
	Inputs   string `json:"inputs,omitempty"`
	Objects  []int  `json:"objects,omitempty"`
}

type storedRollout struct {
	Stages []storedStage `json:"stages"`
	Origin []int         `json:"origin,omitempty"`
	RolloutProgress
}

type storedStage struct {
	Name    string `json:"name"`
	Objects []int  `json:"objects"`
	Gates   []Gate `json:"gates"`
}

// encoder reuses its compressor, and the CRDs that it last compressed.
type encoder struct {
	zip        *gzip.Writer
	crdsDigest string
	crds       []byte
}

func (e *encoder) encode(s State) (map[string][]byte, error) {
	t := table{index: map[string]int{}}
	doc := document{Target: t.render(s.Target), Healthy: t.render(s.Healthy), Inventory: s.Inventory, Notes: s.Notes}
	if s.Rollout != nil {
		doc.Rollout = &storedRollout{Origin: t.set(s.Rollout.Origin), RolloutProgress: s.Rollout.RolloutProgress}
		for _, stage := range s.Rollout.Stages {
			doc.Rollout.Stages = append(doc.Rollout.Stages, storedStage{stage.Name, t.set(stage.Objects), stage.Gates})
		}
	}
	doc.Objects = stored(t.objects)
	if digest := fmt.Sprint(keys(t.crds)); digest != e.crdsDigest {
		crds, err := e.compress(stored(t.crds))
		if err != nil {
			return nil, err
		}
		e.crdsDigest, e.crds = digest, crds
	}
	data, err := e.compress(doc)
	return map[string][]byte{formatKey: []byte(format), stateKey: data, crdsKey: e.crds}, err
}

func (e *encoder) compress(value any) ([]byte, error) {
	var out bytes.Buffer
	if e.zip == nil {
		e.zip = gzip.NewWriter(&out)
	}
	e.zip.Reset(&out)
	writer := json.NewEncoder(e.zip)
	// Escaping would change the objects' bytes, and so their hashes.
	writer.SetEscapeHTML(false)
	err := errors.Join(writer.Encode(value), e.zip.Close())
	return out.Bytes(), err
}

// table gives each distinct object a position.
type table struct {
	objects, crds []manifest.Object
	index         map[string]int
}

func key(o manifest.Object) string {
	if !o.Own && len(o.Yields) == 0 {
		return o.Hash
	}
	return fmt.Sprint(o.Hash, o.Own, o.Yields)
}

func keys(objects []manifest.Object) []string {
	all := make([]string, len(objects))
	for i, o := range objects {
		all[i] = key(o)
	}
	return all
}

func (t *table) set(objects manifest.Set) []int {
	var refs []int
	for _, o := range objects {
		ref, ok := t.index[key(o)]
		switch {
		case ok:
		case o.ID.Is(manifest.CRD):
			t.crds = append(t.crds, o)
			ref = -len(t.crds)
		default:
			ref = len(t.objects)
			t.objects = append(t.objects, o)
		}
		t.index[key(o)] = ref
		refs = append(refs, ref)
	}
	return refs
}

func (t *table) render(r Render) storedRender {
	return storedRender{Revision: r.Revision, Inputs: r.Inputs, Objects: t.set(r.Objects)}
}

func stored(objects []manifest.Object) []storedObject {
	all := make([]storedObject, len(objects))
	for i, o := range objects {
		all[i] = storedObject{ID: o.ID, Version: o.Version, Own: o.Own, Yields: o.Yields, Content: o.JSON}
	}
	return all
}

func decode(data map[string][]byte) (State, error) {
	if found := string(data[formatKey]); found != format {
		var number int
		if _, err := fmt.Sscanf(found, "%d", &number); err == nil && number > 1 {
			return State{}, fmt.Errorf("%w, in format %d", ErrNewerFormat, number)
		}
		return State{}, errors.New("has no format version")
	}
	var doc document
	var crds []storedObject
	if err := errors.Join(inflate(data[stateKey], &doc), inflate(data[crdsKey], &crds)); err != nil {
		return State{}, err
	}
	r := resolver{}
	r.objects, r.crds = r.thaw(doc.Objects), r.thaw(crds)
	s := State{Target: r.render(doc.Target), Healthy: r.render(doc.Healthy), Inventory: doc.Inventory, Notes: doc.Notes}
	// The order of kinds may differ between releases.
	slices.SortFunc(s.Inventory, func(a, b Item) int { return manifest.Compare(a.ID, b.ID) })
	if doc.Rollout != nil {
		s.Rollout = &Rollout{Origin: r.set(doc.Rollout.Origin), RolloutProgress: doc.Rollout.RolloutProgress}
		for _, stage := range doc.Rollout.Stages {
			s.Rollout.Stages = append(s.Rollout.Stages, Stage{Name: stage.Name, Objects: r.set(stage.Objects), Gates: stage.Gates})
		}
		if s.Rollout.Current < 0 || s.Rollout.Current >= len(s.Rollout.Stages) {
			return State{}, errors.New("names a stage that it does not hold")
		}
	}
	if r.err != nil {
		return State{}, r.err
	}
	return s, nil
}

func inflate(data []byte, into any) error {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	// Reading to the end checks the checksum.
	plain, err := io.ReadAll(io.LimitReader(reader, maxInflated))
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, into)
}

// resolver turns positions back into objects, and keeps the last error.
type resolver struct {
	objects, crds []manifest.Object
	err           error
}

func (r *resolver) thaw(all []storedObject) []manifest.Object {
	objects := make([]manifest.Object, len(all))
	for i, o := range all {
		if !bytes.HasPrefix(o.Content, []byte("{")) {
			r.err = fmt.Errorf("holds no content for %s", o.ID)
		}
		objects[i] = manifest.Canonical(o.ID, o.Version, o.Content)
		objects[i].Own, objects[i].Yields = o.Own, o.Yields
	}
	return objects
}

func (r *resolver) set(refs []int) manifest.Set {
	var objects []manifest.Object
	for _, ref := range refs {
		switch {
		case ref >= 0 && ref < len(r.objects):
			objects = append(objects, r.objects[ref])
		case ref < 0 && -(ref+1) < len(r.crds):
			objects = append(objects, r.crds[-(ref+1)])
		default:
			r.err = errors.New("refers to an object that it does not hold")
		}
	}
	return manifest.NewSet(objects...)
}

func (r *resolver) render(s storedRender) Render {
	return Render{Revision: s.Revision, Inputs: s.Inputs, Objects: r.set(s.Objects)}
}
