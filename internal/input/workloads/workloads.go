// Package workloads reads the files that spec.traffic.workloads names.
package workloads

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// Limits on one entry of spec.traffic.workloads.
const (
	// MaxFiles counts files and directories.
	MaxFiles = 20_000
	// MaxBytes is the size of the files together.
	MaxBytes = 32 << 20
)

var extensions = []string{".yaml", ".yml", ".json"}

// listing is what one entry holds.
type listing struct {
	items    []kustomize.Item
	warnings diag.List
	// digest is equal for listings with the same items in the same places.
	digest string
}

// Load returns the Namespaces, workloads and Services of a cluster's settings, and warnings. The error is a diag.List.
// The same content gives the same slice, which lets later steps share their work too.
func Load(tree repo.Tree, config *netconfig.Config) (manifest.Set, diag.List, error) {
	var listings []listing
	var warnings, problems diag.List
	for i, name := range config.Spec.Traffic.WorkloadPaths() {
		field := fmt.Sprintf("spec.traffic.workloads[%d]", i)
		at, _ := config.Origin(field)
		found, err := repo.Once(tree, "workloads/"+name, func() (listing, error) { return list(tree, name) })
		for _, problem := range diag.From(err) {
			if problem.File == "" {
				problem.Position, problem.Field, problem.Message = at, field, name+" "+problem.Message
			}
			problems = append(problems, problem)
		}
		if err == nil && len(found.items) == 0 {
			warnings = append(warnings, diag.Problem{Position: at, Field: field,
				Message: name + " holds no Namespace, workload or Service", Fix: "name .yaml, .yml or .json files that do, or remove this entry"})
		}
		listings, warnings = append(listings, found), append(warnings, found.warnings...)
	}
	if len(problems) > 0 || len(listings) == 0 {
		return nil, nil, problems.Err()
	}
	all := join(listings)
	return all.set, append(warnings, all.warnings...), nil
}

type joined struct {
	set      manifest.Set
	warnings diag.List
}

var joins = memo.New(2*MaxBytes, func(j joined) (size int) {
	for _, o := range j.set {
		size += len(o.JSON) + objectOverhead
	}
	return size
})

// join lets the later of two objects with one name win.
func join(listings []listing) joined {
	var key string
	for _, l := range listings {
		key += l.digest
	}
	all, _ := joins.Do(key, func() (all joined, _ error) {
		var objects []manifest.Object
		seen := map[manifest.ID]kustomize.Item{}
		for _, l := range listings {
			for _, item := range l.items {
				if first, ok := seen[item.ID]; ok && first.Hash != item.Hash {
					all.warnings = append(all.warnings, diag.Problem{Position: item.Source,
						Message: fmt.Sprintf("%s replaces the one at %s", item.ID, first.Source),
						Fix:     "in spec.traffic.workloads, name only what this cluster runs"})
				}
				seen[item.ID], objects = item, append(objects, item.Object)
			}
		}
		all.set = manifest.NewSet(objects...)
		return all, nil
	})
	return all
}

// A walker goes through one entry.
type walker struct {
	listing
	tree     repo.Tree
	visited  map[string]bool
	bytes    int
	problems diag.List
}

// list reads a file or a directory. A problem without a position is about name itself.
func list(tree repo.Tree, name string) (listing, error) {
	real, kind, err := tree.Resolve(name)
	if err != nil {
		return listing{}, pathProblem("", err)
	}
	w := &walker{tree: tree, visited: map[string]bool{}}
	if kind == repo.Directory {
		w.directory(real, true)
	} else {
		w.file(real)
	}
	if w.isOverLimit() {
		return listing{}, diag.Problem{
			Message: fmt.Sprintf("holds more than %d files, or more than %d MiB", MaxFiles, MaxBytes>>20),
			Fix:     "name only the directories with this cluster's workloads",
		}
	}
	hash := sha256.New()
	for _, item := range w.items {
		fmt.Fprintln(hash, item.Hash, item.Source)
	}
	w.digest = string(hash.Sum(nil))
	return w.listing, w.problems.Err()
}

func (w *walker) isOverLimit() bool { return len(w.visited) > MaxFiles || w.bytes > MaxBytes }

func (w *walker) directory(dir string, isNamed bool) {
	entries, err := w.tree.ReadDir(dir)
	holds := func(names ...string) bool {
		return slices.ContainsFunc(entries, func(e repo.Entry) bool { return slices.Contains(names, e.Name) })
	}
	w.visited[dir] = true
	switch {
	case err != nil:
		w.problems = append(w.problems, pathProblem(dir, err))
	case holds(netconfig.FileName, netconfig.OtherFileName):
		// What a cluster's directory holds is applied, and is no application's.
		if isNamed {
			w.problems = append(w.problems, diag.Problem{Message: "is a cluster's directory", Fix: "name the files, or a directory of their own"})
		}
	case holds(konfig.RecognizedKustomizationFileNames()...):
		w.kustomization(dir)
	case holds("Chart.yaml"):
		w.warnings = append(w.warnings, diag.Problem{Position: diag.Position{File: dir},
			Message: "is a Helm chart, so its workloads are not read", Fix: "commit the output of helm template beside it"})
	default:
		for _, entry := range entries {
			w.entry(path.Join(dir, entry.Name))
		}
	}
}

func (w *walker) entry(name string) {
	if strings.HasPrefix(path.Base(name), ".") || w.isOverLimit() {
		return
	}
	isManifest := slices.Contains(extensions, strings.ToLower(path.Ext(name)))
	switch real, kind, err := w.tree.Resolve(name); {
	case err != nil && isManifest:
		w.problems = append(w.problems, pathProblem(name, err))
	case err != nil, w.visited[real]:
	case kind == repo.Directory:
		w.directory(real, false)
	case isManifest:
		w.file(real)
	}
}

func (w *walker) file(name string) {
	w.visited[name] = true
	data, err := w.tree.ReadFile(name)
	if err != nil {
		w.problems = append(w.problems, pathProblem(name, err))
		return
	}
	if w.bytes += len(data); !w.isOverLimit() {
		w.add(parse(name, data))
	}
}

func (w *walker) kustomization(dir string) {
	items, err := kustomize.BuildApplication(w.tree, dir)
	if _, isLocated := errors.AsType[diag.List](err); err != nil && !isLocated {
		err = diag.Problem{Position: diag.Position{File: dir}, Message: err.Error(), Fix: "keep one kustomization, as a file"}
	}
	w.problems = append(w.problems, diag.From(err)...)
	var built parsed
	for _, item := range items {
		w.bytes += len(item.JSON)
		built.add(item, nil)
	}
	w.add(built)
}

func (w *walker) add(p parsed) {
	w.items, w.warnings, w.problems = append(w.items, p.items...), append(w.warnings, p.warnings...), append(w.problems, p.problems...)
}

func pathProblem(file string, err error) diag.Problem {
	problem := diag.Problem{Position: diag.Position{File: file}, Message: repo.Cause(err).Error(), Fix: "keep the real file inside the repository"}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		problem.Fix = "correct the path, which is relative to this file, or commit what it names"
	case errors.Is(err, repo.ErrTooLarge):
		problem.Fix = "split it"
	}
	return problem
}
