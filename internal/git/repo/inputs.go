package repo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

type question byte

const (
	askKind    question = 'k'
	askList    question = 'l'
	askContent question = 'c'
)

type probe struct {
	question question
	name     string
}

// Inputs records every question that a computation asked of a tree, with its
// answer. A missing file is an answer too, since adding it changes the result.
type Inputs map[probe]string

// Recording returns a view of t for one goroutine, and the Inputs that it fills.
func (t Tree) Recording() (Tree, Inputs) {
	inputs := Inputs{}
	return Tree{store: t.store, inputs: inputs}, inputs
}

func (t Tree) record(p probe) {
	if _, seen := t.inputs[p]; t.inputs != nil && !seen {
		t.inputs[p] = answer(t.store, p)
	}
}

// Unchanged reports whether t gives all the same answers.
func (in Inputs) Unchanged(t Tree) bool {
	// Kinds come first, parents before children, so that no symlink is ever
	// passed to the store as a directory.
	for _, p := range in.sorted() {
		if answer(t.store, p) != in[p] {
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
		if p.question == askContent {
			_, _ = fmt.Fprintf(hash, "%q %s\n", p.name, in[p])
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (in Inputs) sorted() []probe {
	probes := make([]probe, 0, len(in))
	for p := range in {
		probes = append(probes, p)
	}
	slices.SortFunc(probes, func(a, b probe) int {
		if a.question != b.question {
			return strings.IndexByte("klc", byte(a.question)) - strings.IndexByte("klc", byte(b.question))
		}
		return strings.Compare(a.name, b.name)
	})
	return probes
}

func answer(store Store, p probe) string {
	var text string
	var err error
	switch p.question {
	case askKind:
		var kind Kind
		kind, err = store.Kind(p.name)
		text = strconv.Itoa(int(kind))
	case askList:
		var entries []Entry
		entries, err = store.List(p.name)
		text = fmt.Sprintf("%#v", entries)
	case askContent:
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
