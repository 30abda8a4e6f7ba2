// Package netconfig turns a cluster's networkconfig.yaml, and the files that it
// extends, into its effective settings.
package netconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Limits on a cluster's settings.
const (
	// MaxFileSize is the largest networkconfig.yaml or profile.
	MaxFileSize = 1 << 20
	// MaxFiles is how many files a cluster may extend, directly or not.
	MaxFiles = 100
	// MaxEntries is the longest list or map.
	MaxEntries = 5000
)

// Config is one cluster's valid settings.
type Config struct {
	// File is the cluster's own file.
	File string
	// Spec has every default filled in and its enums in canonical case. Extends, AddComponents
	// and RemoveComponents are empty, and its paths are relative to the repository's root.
	Spec     v1alpha1.NetworkConfigSpec
	Warnings diag.List
	// FelixFields are those of Spec.Version. They are nil if they must come from vendored CRDs that cannot be read.
	FelixFields calico.FelixSchema

	given *value
}

// Origin returns where a field, such as "spec.components[0]", was set. It
// returns false for a default.
func (c *Config) Origin(field string) (diag.Position, bool) {
	if v, set := c.find(field); set {
		return v.at, true
	}
	return diag.Position{}, false
}

// find returns the field's value if a file sets it, or else the nearest one above it.
func (c *Config) find(field string) (*value, bool) {
	rest, ok := strings.CutPrefix(field, "spec")
	if !ok || c.given == nil {
		return c.given, false
	}
	return c.given.find(rest)
}

// Load reads and checks the cluster in dir. The error is a diag.List.
func Load(tree repo.Tree, dir string) (*Config, error) {
	file, err := clusterFile(tree, path.Clean(dir))
	if err != nil {
		return nil, diag.From(err)
	}
	return LoadFile(tree, file)
}

// LoadFile is Load for a file of any name.
func LoadFile(tree repo.Tree, file string) (*Config, error) {
	l := newLoader(tree)
	l.load(file, nil)
	return l.config(file)
}

// LoadContent is LoadFile for a file that has yet to be written.
func LoadContent(tree repo.Tree, file string, content []byte) (*Config, error) {
	l := newLoader(tree)
	l.add(file, file, content, nil)
	return l.config(file)
}

// Inherited returns what a file gets that extends the profiles. It has no defaults of whole blocks, and need not be valid by itself.
func Inherited(tree repo.Tree, profiles []string) (spec v1alpha1.NetworkConfigSpec, err error) {
	l := newLoader(tree)
	for _, profile := range profiles {
		l.load(profile, &value{field: "--extends"})
	}
	fill(specShape, l.merged(), reflect.ValueOf(&spec).Elem())
	return spec, l.problems.Err()
}

func newLoader(tree repo.Tree) *loader { return &loader{tree: tree, applied: map[string]int{}} }

func (l *loader) merged() (given *value) {
	for _, layer := range l.layers {
		given = l.merge(specShape, given, l.withComponents(layer, given.get("components")))
	}
	return given
}

func (l *loader) config(file string) (*Config, error) {
	if l.incomplete {
		return nil, l.problems.Err()
	}
	tree, given := l.tree, l.merged()
	config := &Config{File: file, Spec: effective(given), given: given}
	config.FelixFields = felixSchemaOf(tree, &config.Spec)
	validate(tree, config, &l.report)
	if len(l.problems) > 0 {
		return nil, l.problems.Err()
	}
	config.Warnings = l.warnings.Sorted()
	return config, nil
}

// loader lays a file and its ancestors out in the order in which they apply.
type loader struct {
	report
	tree   repo.Tree
	layers []*value
	// applied gives the place in layers of each file, by its real name.
	applied map[string]int
	// chain is the files being read, the cluster's own first.
	chain []string
	// incomplete says that some file is unread, so the settings cannot be validated.
	incomplete bool
}

// load adds a file's layers. from is the entry of extends that names it, if any.
func (l *loader) load(file string, from *value) {
	real, data, err := l.read(file)
	if err != nil {
		l.incomplete = true
		message, fix := describePathError(err)
		if from == nil {
			message = strings.TrimPrefix(message, file+" ")
		}
		l.fail(cmp.Or(from, &value{at: diag.Position{File: file}}), message, fix)
		return
	}
	l.add(file, real, data, from)
}

func (l *loader) add(file, real string, data []byte, from *value) {
	layer := readFile(&l.report, file, path.Dir(real), data)
	if layer == nil {
		l.incomplete = true
		return
	}
	if approvals := layer.get("approvals"); from != nil && len(approvals.entries()) > 0 && !isClusterFile(path.Base(file)) {
		l.warn(approvals, "has no effect, since approvals are never inherited", "move them to each cluster's own file, or use spec.approvalsFrom")
	}
	l.chain = append(l.chain, real)
	l.extend(layer.get("extends"))
	l.chain = l.chain[:len(l.chain)-1]
	layer.children = slices.DeleteFunc(layer.children, func(v *value) bool {
		return v.key == "extends" || v.key == "approvals" && from != nil
	})
	l.applied[real] = len(l.layers)
	l.layers = append(l.layers, layer)
}

func (l *loader) extend(list *value) {
	l.incomplete = l.incomplete || list != nil && list.invalid
	start := len(l.layers)
	for _, entry := range list.entries() {
		// load reports a path that does not resolve.
		real, _, _ := l.tree.Resolve(entry.text)
		place, applied := l.applied[real]
		switch {
		case entry.invalid:
			l.incomplete = true
		case slices.Contains(l.chain, real):
			l.incomplete = true
			l.fail(entry, "makes a cycle: "+strings.Join(append(slices.Clone(l.chain), real), " -> "), "remove one of these links")
		case len(l.layers)+len(l.chain) > MaxFiles:
			l.incomplete = true
			l.fail(entry, fmt.Sprintf("makes more than %d extended files", MaxFiles), "join some profiles")
			return
		case !applied:
			l.load(entry.text, entry)
		case place >= start:
			// This list names it after a file that extends it, and later files win. In
			// any other case a shared ancestor applies once, so as not to undo the files that extend it.
			l.layers = append(l.layers, l.layers[place])
		}
	}
}

var errTooLarge = fmt.Errorf("is larger than %d MiB", MaxFileSize>>20)

func (l *loader) read(file string) (real string, data []byte, err error) {
	if real, _, err = l.tree.Resolve(file); err != nil {
		return "", nil, err
	}
	if data, err = l.tree.ReadFile(real); len(data) > MaxFileSize || errors.Is(err, repo.ErrTooLarge) {
		err = &fs.PathError{Op: "read", Path: file, Err: errTooLarge}
	}
	return real, data, err
}

func describePathError(err error) (message, fix string) {
	message = err.Error()
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		message = pathErr.Path + " " + pathErr.Err.Error()
		if errors.Is(err, fs.ErrNotExist) {
			return pathErr.Path + " does not exist", "correct the path, which is relative to this file, or commit what it names"
		}
	}
	switch {
	case errors.Is(err, errTooLarge):
		return message, "split it into profiles"
	case errors.Is(err, repo.ErrNotFile):
		return message, "name the YAML file itself"
	}
	return message, "keep the real file inside the repository"
}

// SingleFileTree returns a repository that holds only a cluster's file, in its root.
func SingleFileTree(file []byte) repo.Tree {
	return repo.OfFiles(map[string]string{FileName: string(file)})
}
