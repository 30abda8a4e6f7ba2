package kustomize

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// maxObjectSize is the most that etcd stores, by default.
const maxObjectSize = 1536 << 10

// buildMutex serialises builds, which race fatally on kyaml's global schema.
var buildMutex sync.Mutex

func init() {
	// Each copy operation of a JSON patch can double the object.
	jsonpatch.AccumulatedCopySizeLimit = maxObjectSize
}

// Files holds file contents by slash-separated name.
type Files map[string][]byte

// Build runs Kustomize on the root of the files. Kustomize fetches whatever
// looks remote, so they must be files that this program wrote.
func (files Files) Build() (objects []manifest.Object, err error) {
	fs := filesys.MakeFsInMemory()
	for name, data := range files {
		if err := fs.WriteFile(path.Join("/", name), data); err != nil {
			return nil, err
		}
	}
	buildMutex.Lock()
	defer buildMutex.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			objects, err = nil, shortError(fmt.Errorf("Kustomize cannot handle this input: %v", cause)) //nolint:staticcheck // A name.
		}
	}()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(fs, "/")
	if err != nil {
		return nil, shortError(err)
	}
	for _, resource := range built.Resources() {
		data, err := resource.MarshalJSON()
		if err != nil {
			return nil, shortError(err)
		}
		object, err := manifest.FromJSON(data)
		if err != nil {
			return nil, err
		}
		if len(object.JSON) > maxObjectSize {
			return nil, fmt.Errorf("%s grows beyond %d KiB, which Kubernetes cannot store", object.ID, maxObjectSize>>10)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// shortError shortens Kustomize's errors, which may quote whole files.
func shortError(err error) error {
	return errors.New(diag.Truncate(strings.Join(strings.Fields(err.Error()), " "), 400))
}
