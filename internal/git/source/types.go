// Package source polls a Git repository, fetches single commits from it, and pushes some.
//
// It speaks Git's protocol itself, over HTTP(S) and SSH, because
// go-git's client keeps its settings in globals, ignores contexts over SSH, and
// has neither version 2 of the protocol nor partial clones.
package source

import (
	"context"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// Request says what to fetch, and with which Secrets.
type Request struct {
	URL string
	Ref v1alpha1.Ref
	// Path is where the caller starts to read. A commit may be too large for one path, and not for another.
	Path string
	// Files, if set, stand in place of a repository.
	Files map[string]string
	// Auth, Proxy and Keys hold the data of the Secrets that secretRef,
	// proxySecretRef and verify.secretRef name.
	Auth, Proxy, Keys map[string][]byte
	// VerifyMode is HEAD, Tag or TagAndHEAD. Signatures are checked if it or Keys is set.
	VerifyMode string
}

// Revision is a commit, and the branch or tag that led to it.
type Revision struct {
	// Name is empty for a commit that was asked for by its hash.
	Name, Hash string
}

// String returns the form main@sha1:…, or "" for the zero Revision.
func (r Revision) String() string {
	switch {
	case r.Hash == "":
		return ""
	case r.Name == "":
		return "sha1:" + r.Hash
	}
	return r.Name + "@sha1:" + r.Hash
}

// Snapshot is a fetched commit.
type Snapshot struct {
	Revision
	// Author and Subject are each one short line.
	Author, Subject string
	// Time is the committer's date.
	Time time.Time
	// Tree can be read until Close. It may fetch files as they are read, until the context of the fetch ends.
	Tree repo.Tree

	release func()
	cancel  context.CancelFunc
	err     error
}

// Err returns why a file could not be fetched when Tree was asked for it. Whatever was made from Tree is then void.
func (s *Snapshot) Err() error { return s.err }

// Close frees the snapshot's disk space. It does nothing on nil, or a second time.
func (s *Snapshot) Close() {
	if s == nil {
		return
	}
	for _, end := range []func(){s.cancel, s.release} {
		if end != nil {
			end()
		}
	}
	s.release = nil
}
