// Package helm renders a chart from a repository with Helm's own engine: offline, within limits, and the same way every time.
package helm

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// File is a file's name and content.
type File struct {
	Name string
	Data []byte
}

// Release is all that a render depends on.
type Release struct {
	Chart           Chart
	Name, Namespace string
	// Values holds YAML files. Later ones win.
	Values            []File
	KubernetesVersion string
	APIVersions       []string
}

// result is a render, or why there is none.
type result struct {
	// Objects holds the JSON of each object, under the name of the file that it comes from.
	Objects  []File
	Problems diag.List
}

var results = memo.New(8<<20, func(r result) int { return sizeOf(r.Objects) + 1024 })

func sizeOf(files []File) (size int) {
	for _, file := range files {
		size += len(file.Name) + len(file.Data)
	}
	return size
}

// Render returns the JSON of each object, those of crds/ and hooks included. The error is a diag.List.
func Render(release Release) ([]File, error) {
	var request bytes.Buffer
	if err := gob.NewEncoder(&request).Encode(release); err != nil {
		return nil, diag.From(err)
	}
	key := sha256.Sum256(request.Bytes())
	r, err := results.Do(string(key[:]), func() (result, error) { return renderInChild(&request) })
	if err != nil {
		return nil, diag.List{{Position: diag.Position{File: release.Chart.Path}, Message: err.Error(), Fix: "look for a loop without end, or use a smaller chart"}}
	}
	return r.Objects, r.Problems.Err()
}
