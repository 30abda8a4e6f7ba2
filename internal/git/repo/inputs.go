package repo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
)

type operation byte

const (
	opKind    operation = 'k'
	opList    operation = 'l'
	opContent operation = 'c'
	// opUndigested is opContent for a file that Digest leaves out.
	opUndigested operation = 'u'
)

type lookup struct {
	operation operation
	name      string
}

// Inputs records every lookup that a computation made in a tree, with its
// result. A missing file is recorded too, since adding it changes the outcome.
type Inputs map[lookup]string

// Recording returns a view of t for one goroutine, and the Inputs that it fills.
func (t Tree) Recording() (Tree, Inputs) {
	inputs := Inputs{}
	return Tree{store: t.store, inputs: inputs}, inputs
}

// OutsideDigest returns a view for files that change no object, such as approvals. Unchanged sees them, and Digest does not.
func (t Tree) OutsideDigest() Tree {
	t.outsideDigest = true
	return t
}

func (t Tree) record(p lookup) {
	if p.operation == opContent && t.outsideDigest {
		p.operation = opUndigested
	}
	if _, seen := t.inputs[p]; t.inputs != nil && !seen {
		t.inputs[p] = resultOf(t.store, p)
	}
}

// Unchanged reports whether t gives the same result for every lookup.
func (in Inputs) Unchanged(t Tree) bool {
	// Kinds come first, parents before children, so that no symlink is ever
	// passed to the store as a directory.
	for _, p := range in.sorted() {
		if resultOf(t.store, p) != in[p] {
			return false
		}
	}
	return len(in) > 0
}

// Digest identifies the content of the files that were read. It leaves out
// look-ups that found nothing, which may differ between releases.
func (in Inputs) Digest() string {
	hash := sha256.New()
	for _, p := range in.sorted() {
		if p.operation == opContent {
			_, _ = fmt.Fprintf(hash, "%q %s\n", p.name, in[p])
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (in Inputs) sorted() []lookup {
	return slices.SortedFunc(maps.Keys(in), func(a, b lookup) int {
		if a.operation != b.operation {
			return strings.IndexByte("klcu", byte(a.operation)) - strings.IndexByte("klcu", byte(b.operation))
		}
		return strings.Compare(a.name, b.name)
	})
}

func resultOf(store Store, p lookup) string {
	var text string
	var err error
	switch p.operation {
	case opKind:
		var kind Kind
		kind, err = store.Kind(p.name)
		text = strconv.Itoa(int(kind))
	case opList:
		var entries []Entry
		entries, err = store.List(p.name)
		text = fmt.Sprintf("%#v", entries)
	case opContent, opUndigested:
		text, err = store.ID(p.name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "missing"
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}
