package fleet

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/git/checkout"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

var hashStart = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// Revision is a commit that a user asks about. The caller closes it.
type Revision struct {
	// Hash is only its start, if the working directory's repository lacks the commit.
	Hash string

	git    *checkout.Repository
	commit *checkout.Commit
	isIn   map[string]bool
}

// FindRevision takes a hash, a revision as status writes it, or any name in the working directory's repository.
func FindRevision(name string) (*Revision, error) {
	r := &Revision{Hash: strings.ToLower(HashOf(name)), isIn: map[string]bool{}}
	root, _, err := repo.Locate(".")
	if err == nil {
		r.git, err = checkout.Open(root)
	}
	if err == nil {
		var commit checkout.Commit
		if commit, err = r.git.Resolve(HashOf(name)); err == nil {
			r.Hash, r.commit = commit.String(), &commit
		}
	}
	if !hashStart.MatchString(r.Hash) {
		r.Close()
		return nil, fmt.Errorf("--revision: %w; outside a checkout, give at least seven digits of a hash", err)
	}
	return r, nil
}

// HashOf returns the last part of a revision such as main@sha1:4f2a.
func HashOf(revision string) string { return revision[strings.LastIndexByte(revision, ':')+1:] }

// Close does nothing on nil.
func (r *Revision) Close() {
	if r != nil && r.git != nil {
		_ = r.git.Close() // it was only read
	}
}

// Is reports whether a revision is this very commit.
func (r *Revision) Is(revision string) bool { return strings.HasPrefix(HashOf(revision), r.Hash) }

// IsIn reports whether a revision is this commit or, as far as the local repository shows, comes after it.
func (r *Revision) IsIn(revision string) bool {
	if r.Is(revision) || r.commit == nil {
		return r.Is(revision)
	}
	if _, isKnown := r.isIn[revision]; !isKnown {
		later, err := r.git.Resolve(HashOf(revision))
		if err == nil {
			later, err = r.git.MergeBase(*r.commit, later)
		}
		r.isIn[revision] = err == nil && later.String() == r.Hash
	}
	return r.isIn[revision]
}
