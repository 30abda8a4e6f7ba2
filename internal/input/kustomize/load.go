package kustomize

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// MaxKustomizations is how many kustomizations one may include, directly or not.
const MaxKustomizations = 500

// FixSecret is the fix for anything that would put a Secret in the render.
const FixSecret = "create the Secret outside Git, and refer to it by name"

const fixListedBase = "remove this entry; to use the repository's own copy of the base, set spec.base in networkconfig.yaml"

// Role says whose a kustomization is, and so what a patch that matches nothing means.
type Role int

const (
	// Base patches the parts that may be there, and ignores the rest.
	Base Role = iota
	// Shared serves many clusters, so it gets a warning.
	Shared
	// Own is one cluster's, so it is an error. What it includes from outside its directory is Shared.
	Own
	// application is read only for its workloads. See BuildApplication.
	application
)

// ErrNoKustomization is Load's error for a directory without a kustomization.
var ErrNoKustomization = errors.New("has no " + FileName)

// Load reads and validates the kustomization in dir, to be applied as a component
// whatever its kind. Problems in it are a diag.List; any other error is about dir.
func Load(tree repo.Tree, dir string, role Role) (*Layer, error) {
	real, kind, err := tree.Resolve(dir)
	if err != nil {
		return nil, repo.Cause(err)
	}
	if kind != repo.Directory {
		return nil, errors.New("is not a directory")
	}
	l := &loader{tree: tree, role: role, root: real}
	layer, err := l.directory(real, true)
	if err != nil {
		return nil, err
	}
	return layer, l.problems.Err()
}

// loader is the state of one Load.
type loader struct {
	tree repo.Tree
	role Role
	root string
	// open lists the directories being read, outermost first.
	open     []string
	count    int
	problems diag.List
}

func (l *loader) directory(dir string, component bool) (*Layer, error) {
	if slices.Contains(l.open, dir) {
		return nil, errors.New("includes itself: " + strings.Join(append(slices.Clone(l.open), dir), " -> "))
	}
	if l.count++; l.count > MaxKustomizations {
		return nil, errors.New("is one kustomization too many")
	}
	file, data, err := l.find(dir)
	if err != nil {
		return nil, err
	}
	l.open = append(l.open, dir)
	defer func() { l.open = l.open[:len(l.open)-1] }()

	r := &reader{loader: l, dir: dir, component: component && l.role != application, Layer: &Layer{File: file}}
	documents, err := yamlfile.Parse(file, data)
	switch {
	case err != nil:
		l.problems = append(l.problems, diag.From(err)...)
	case len(documents) > 1:
		r.fail(r.at(documents[1], ""), "keep one", "holds more than one document")
	case len(documents) == 1 && documents[0].Kind != yaml.MappingNode:
		r.fail(r.at(documents[0], ""), "write fields such as resources and patches", "is not a kustomization")
	case len(documents) == 1:
		r.root = documents[0]
		if kind := child(r.root, "kind"); !component && kind != nil && kind.Value == types.ComponentKind {
			return nil, errors.New("is a Component, so it belongs under components")
		}
		if l.role == application {
			r.readApplication()
		} else {
			r.read()
		}
	}
	return r.Layer, nil
}

func (l *loader) find(dir string) (file string, data []byte, err error) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		content, err := l.tree.ReadFile(path.Join(dir, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return "", nil, errors.New("has a " + name + " that " + repo.Cause(err).Error())
		case file != "":
			return "", nil, errors.New("has both " + path.Base(file) + " and " + name)
		default:
			file, data = path.Join(dir, name), content
		}
	}
	if file == "" {
		return "", nil, ErrNoKustomization
	}
	return file, data, nil
}

// unmatched returns what it means that a patch in dir matches nothing.
func (l *loader) unmatched(dir string) severity {
	switch {
	case l.role == Base, l.role == application:
		return severityIgnore
	case l.role == Own && (l.root == "." || strings.HasPrefix(dir+"/", l.root+"/")):
		return severityError
	}
	return severityWarning
}

var remote = regexp.MustCompile(`(?i)://|^git::|^[\w.-]+@[\w.-]+[:/]|^(github\.com|gitlab\.com|bitbucket\.org)[/:]|\?(ref|version)=`)

// resolve finds what an entry names, or says why it cannot.
func (r *reader) resolve(at entry, ref string) (string, repo.Kind, bool) {
	if remote.MatchString(ref) {
		// The address may hold a password, so it is not repeated.
		r.fail(at, "copy the files into the repository; Calico itself is always included", "is remote, and nothing is ever fetched")
		return "", 0, false
	}
	name, err := repo.Join(r.dir, ref)
	var kind repo.Kind
	if err == nil {
		name, kind, err = r.tree.Resolve(name)
	}
	switch {
	case err == nil:
		return name, kind, true
	case path.Base(ref) == "base":
		r.fail(at, fixListedBase, "%s %v", diag.Quote(ref), repo.Cause(err))
	default:
		r.fail(at, "paths are relative to this file, and stay inside the repository", "%s %v", diag.Quote(ref), repo.Cause(err))
	}
	return "", 0, false
}

// readFile returns the name and content of the file that an entry names.
func (r *reader) readFile(at entry, ref string) (string, []byte, bool) {
	name, _, ok := r.resolve(at, ref)
	if !ok {
		return "", nil, false
	}
	data, err := r.tree.ReadFile(name)
	if err != nil {
		r.fail(at, "name a file inside the repository, of at most 8 MiB", "%s %v", diag.Quote(ref), repo.Cause(err))
	}
	return name, data, err == nil
}

func (r *reader) include(at entry, ref, dir string, component bool) *Layer {
	layer, err := r.directory(dir, component)
	if err != nil {
		r.fail(at, "fix that directory, or remove this entry", "%s %v", diag.Quote(ref), err)
	}
	return layer
}

func (r *reader) readResource(at entry, node *yaml.Node) {
	name, kind, ok := r.resolve(at, node.Value)
	if !ok {
		return
	}
	if kind == repo.Directory {
		r.resources = append(r.resources, resource{at: at, name: name, nested: r.include(at, node.Value, name, false)})
		return
	}
	if _, data, ok := r.readFile(at, node.Value); ok {
		items, err := parseResources(name, data, r.role == application)
		r.problems = append(r.problems, diag.From(err)...)
		r.resources = append(r.resources, resource{at: at, name: name, items: items, blank: len(items) == 0 && isBlank(data)})
	}
}

func isBlank(data []byte) bool {
	text, err := yamlfile.Text("", data)
	return err == nil && strings.TrimSpace(string(text)) == ""
}

func (r *reader) readComponent(at entry, node *yaml.Node) {
	name, kind, ok := r.resolve(at, node.Value)
	switch {
	case !ok:
	case kind != repo.Directory:
		r.fail(at, "name its directory, or list the file under resources", "%s is not a directory", diag.Quote(node.Value))
	default:
		r.components = append(r.components, r.include(at, node.Value, name, true))
	}
}
