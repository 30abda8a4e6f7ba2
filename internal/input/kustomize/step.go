package kustomize

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// batchSize bounds one build, since Kustomize is quadratic in its objects.
const batchSize = 25

// results holds what a step or a whole build made of its input.
var results = memo.New(6<<20, func(objects []manifest.Object) int {
	size := 0
	for _, object := range objects {
		size += len(object.JSON) + objectOverhead
	}
	return size
})

// objectOverhead is about the memory that an object takes beside its JSON.
const objectOverhead = 256

// severity says what it means that a step selects nothing.
type severity int

const (
	severityIgnore severity = iota
	severityWarning
	severityError
)

// step is one patch, transformer or generator.
type step struct {
	at entry
	// fragment is a kustomization that holds only this step, and files what it reads.
	fragment types.Kustomization
	files    Files
	// selects accepts at least every object that the step can change.
	selects func(manifest.Object) bool
	// crossObject says that the result for one object depends on the others.
	crossObject bool
	// bareFields are those that a strategic merge patch sets to an unquoted number, boolean or date.
	bareFields []string
	// target describes what is selected, for when nothing is; name is its name, if it has one.
	target, name string
	unmatched    severity
	// key is equal for steps that do the same.
	key string
}

func (s *step) withKey() *step {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{s.fragment, s.files})
	s.key = string(hash.Sum(nil))
	return s
}

func (s *step) isNamespace() bool { return s.fragment.Namespace != "" }

// needsItsObject is true of a patch without a target, which fails a build that lacks what it names.
func (s *step) needsItsObject() bool {
	return len(s.fragment.Patches) > 0 && s.fragment.Patches[0].Target == nil
}

func (s *step) addFiles(files Files, dir string) {
	for name, data := range s.files {
		files[path.Join(dir, name)] = data
	}
}

// run builds the step over objects.
func (s *step) run(objects manifest.Set) ([]manifest.Object, error) {
	files := Files{"objects.yaml": objects.YAML()}
	maps.Copy(files, s.files)
	k := s.fragment
	k.Resources = []string{"objects.yaml"}
	// Later patches name a generated ConfigMap as it is before its hash is added.
	k.GeneratorOptions = &types.GeneratorOptions{DisableNameSuffixHash: true}
	files.Put(".", k)
	return files.Build()
}

// each returns, for every object, what the step makes of it: one object, or none.
func (s *step) each(objects manifest.Set) ([][]manifest.Object, error) {
	out := make([][]manifest.Object, len(objects))
	var unknown []int
	for i, object := range objects {
		var ok bool
		if out[i], ok = results.Get(s.key + object.Hash); !ok {
			unknown = append(unknown, i)
		}
	}
	for batch := range slices.Chunk(unknown, batchSize) {
		if err := s.fill(objects, batch, out); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (s *step) fill(objects manifest.Set, batch []int, out [][]manifest.Object) error {
	input := make(manifest.Set, len(batch))
	for n, i := range batch {
		input[n] = objects[i]
	}
	built, err := s.run(input)
	isSame := sameID
	if s.isNamespace() {
		isSame = sameButForNamespace
	}
	switch {
	case len(batch) == 1 && err != nil:
		return fmt.Errorf("cannot be applied to %s: %w", input[0].ID, err)
	case len(batch) > 1 && (err != nil || !slices.EqualFunc(built, input, isSame)):
		// Only one object at a time shows which one failed, went or was renamed.
		for n := range batch {
			if err := s.fill(objects, batch[n:n+1], out); err != nil {
				return err
			}
		}
		return nil
	}
	for n, i := range batch {
		if len(built) > 0 {
			out[i] = []manifest.Object{built[n]}
		}
		results.Put(s.key+objects[i].Hash, out[i])
	}
	return nil
}

func sameID(a, b manifest.Object) bool { return a.ID == b.ID }

func sameButForNamespace(a, b manifest.Object) bool {
	return a.ID.Kind == b.ID.Kind && a.ID.Name == b.ID.Name
}
