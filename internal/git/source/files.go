package source

import (
	"encoding/json"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// snapshotOfFiles stands in for a commit. Its hash is that of the content. It returns nil if that is the known one.
func snapshotOfFiles(files map[string]string, known Revision) *Snapshot {
	content, _ := json.Marshal(files) // text always encodes
	revision := Revision{Name: "files", Hash: plumbing.ComputeHash(plumbing.BlobObject, content).String()}
	if revision == known {
		return nil
	}
	return &Snapshot{Revision: revision, Subject: "spec.source.files", Tree: repo.OfFiles(files)}
}
