package render

import (
	"crypto/sha256"
	"strconv"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// Locator finds the line of a field in the user's files. It parses a file when it is first asked about it,
// and is safe for concurrent use.
type Locator struct {
	tree repo.Tree

	mu    sync.Mutex
	files map[string]func() outline
}

// outline holds the objects of a file by their first line.
type outline struct {
	objects map[int]*yaml.Node
	size    int
}

// outlines spares the clusters that share a file from each parsing it. Nodes take some thirty times the text's size.
var outlines = memo.New(4<<20, func(o outline) int { return 30 * o.size })

// NewLocator returns a Locator for the tree that a render came from.
func NewLocator(tree repo.Tree) *Locator {
	return &Locator{tree: tree, files: map[string]func() outline{}}
}

// Locate returns the line of a field of the object that begins at source, by keys and indexes such as
// "spec", "ingress", "2". Where the file lacks a part of the path, it returns the line of the part before.
func (l *Locator) Locate(source diag.Position, path ...string) diag.Position {
	node := l.object(source)
	for _, name := range path {
		key, value := yamlfile.Lookup(node, name)
		if i, err := strconv.Atoi(name); err == nil && node != nil && node.Kind == yaml.SequenceNode && 0 <= i && i < len(node.Content) {
			key, value = node.Content[i], node.Content[i]
		}
		if key == nil {
			break
		}
		source.Line, node = key.Line, value
	}
	return source
}

// object returns the object that begins at source, or nil.
func (l *Locator) object(source diag.Position) *yaml.Node {
	l.mu.Lock()
	load, ok := l.files[source.File]
	if !ok {
		load = sync.OnceValue(func() outline { return l.read(source.File) })
		l.files[source.File] = load
	}
	l.mu.Unlock()
	return load().objects[source.Line]
}

// read returns an empty outline for a file that it cannot read or parse.
func (l *Locator) read(file string) outline {
	// A tree that records its reads is for one goroutine.
	l.mu.Lock()
	data, err := l.tree.ReadFile(file)
	l.mu.Unlock()
	if err != nil {
		return outline{}
	}
	sum := sha256.Sum256(data)
	found, _ := outlines.Do(string(sum[:]), func() (outline, error) {
		nodes, err := kustomize.ParseObjects(file, data)
		o := outline{objects: make(map[int]*yaml.Node, len(nodes)), size: len(data)}
		for _, node := range nodes {
			o.objects[node.Line] = node
		}
		return o, err
	})
	return found
}
