// Package checkout reads a Git repository on this machine: its commits, and its
// working tree. It runs no other program.
package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// Repository is a clone, a shallow clone or a linked work tree.
type Repository struct {
	gitDir  string
	storage *filesystem.Storage
	files   *objects
}

// Commit is one commit of a Repository.
type Commit struct {
	commit *object.Commit
	repo   *Repository
}

var unsupported = regexp.MustCompile(`(?im)^\s*(objectformat\s*=\s*sha256|refstorage\s*=\s*reftable)`)

// Open opens the repository whose working tree is at root.
func Open(root string) (*Repository, error) {
	gitDir := filepath.Join(root, ".git")
	if _, err := os.Stat(gitDir); err != nil {
		return nil, errors.New("this is not a Git repository, so there is nothing to compare with; run it in a clone, or pass --live")
	}
	gitDir = follow(gitDir, "gitdir:", gitDir)
	commonDir := follow(filepath.Join(gitDir, "commondir"), "", gitDir)
	config, err := os.ReadFile(filepath.Join(commonDir, "config"))
	if err != nil {
		return nil, fmt.Errorf("open the Git repository: %w", err)
	}
	if setting := unsupported.FindSubmatch(config); setting != nil {
		return nil, fmt.Errorf("the Git repository has %q, which cannot be read; use a clone in Git's SHA-1 and files formats", setting[1])
	}
	storage := filesystem.NewStorageWithOptions(
		dotgit.NewRepositoryFilesystem(osfs.New(gitDir), osfs.New(commonDir)), cache.NewObjectLRUDefault(),
		filesystem.Options{
			KeepDescriptors: true, LargeObjectThreshold: repo.MaxFileSize,
			AlternatesFS: osfs.New(filepath.VolumeName(commonDir) + string(filepath.Separator)),
		})
	return &Repository{gitDir: gitDir, storage: storage, files: &objects{Storage: storage}}, nil
}

// follow returns the directory that a file names, or otherwise if there is no such file.
func follow(file, prefix, otherwise string) string {
	data, err := os.ReadFile(file)
	if err != nil {
		return otherwise
	}
	dir := strings.TrimSpace(strings.TrimPrefix(string(data), prefix))
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(filepath.Dir(file), dir)
}

// Close releases the pack files.
func (r *Repository) Close() error { return r.storage.Close() }

// revision is the syntax that Resolve understands: a name, and steps to its ancestors.
var revision = regexp.MustCompile(`^([^~^:\s]+)((?:[~^]\d*)*)(?:\^\{commit\})?$`)

// Resolve finds the commit that a branch, a tag, a hash or an expression such as HEAD~2 names.
func (r *Repository) Resolve(rev string) (Commit, error) {
	parts := revision.FindStringSubmatch(rev)
	if parts == nil || strings.Contains(rev, "..") || strings.Contains(rev, "@{") {
		return Commit{}, fmt.Errorf("%q is not a revision; give one branch, tag or commit, such as origin/main or HEAD~1", rev)
	}
	start, err := r.named(parts[1])
	if err != nil {
		return Commit{}, r.notFound(parts[1])
	}
	hash, err := (&git.Repository{Storer: r.storage}).ResolveRevision(plumbing.Revision(start.String() + parts[2]))
	if err == nil {
		return r.commit(*hash)
	}
	if r.shallow() {
		return Commit{}, fmt.Errorf("%s lies beyond this shallow clone; %s", rev, unshallow)
	}
	return Commit{}, fmt.Errorf("%s does not exist: %s has no such ancestor", rev, parts[1])
}

const unshallow = "run git fetch --unshallow, or check out with fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab)"

// named prefers a ref to an abbreviated hash, as Git does.
func (r *Repository) named(name string) (plumbing.Hash, error) {
	switch name {
	case "@":
		name = "HEAD"
	case "FETCH_HEAD":
		data, _ := os.ReadFile(filepath.Join(r.gitDir, name))
		name, _, _ = strings.Cut(string(data), "\t")
	}
	repository := &git.Repository{Storer: r.storage}
	for _, rule := range plumbing.RefRevParseRules {
		if ref, err := repository.Reference(plumbing.ReferenceName(fmt.Sprintf(rule, name)), true); err == nil {
			name = ref.Hash().String()
			break
		}
	}
	const shortestHash = 4
	if len(name) < shortestHash || strings.Trim(strings.ToLower(name), "0123456789abcdef") != "" {
		return plumbing.ZeroHash, plumbing.ErrReferenceNotFound
	}
	hash, err := repository.ResolveRevision(plumbing.Revision(name))
	if err != nil {
		return plumbing.ZeroHash, err
	}
	return *hash, nil
}

func (r *Repository) notFound(name string) error {
	if _, err := r.named("origin/" + name); err == nil {
		return fmt.Errorf("%s is not in this clone; did you mean origin/%s?", name, name)
	}
	if name == "HEAD" {
		return errors.New("the repository has no commit yet, so there is nothing to compare with; commit first")
	}
	fetch := "git fetch origin " + name
	if !plumbing.IsHash(name) {
		branch := strings.TrimPrefix(name, "origin/")
		fetch = fmt.Sprintf("git fetch origin %s:refs/remotes/origin/%s", branch, branch)
	}
	if r.shallow() {
		return fmt.Errorf("%s is not in this shallow clone; run %s, and then %s", name, fetch, strings.TrimPrefix(unshallow, "run "))
	}
	return fmt.Errorf("%s is not in this clone; check its spelling, or run %s", name, fetch)
}

func (r *Repository) shallow() bool {
	boundary, _ := r.storage.Shallow()
	return len(boundary) > 0
}

func (r *Repository) commit(hash plumbing.Hash) (Commit, error) {
	r.files.mu.Lock()
	defer r.files.mu.Unlock()
	commit, err := object.GetCommit(r.storage, hash)
	if err != nil {
		return Commit{}, fmt.Errorf("read commit %s: %w", hash, err)
	}
	return Commit{commit, r}, nil
}

// String returns the commit's hash.
func (c Commit) String() string { return c.commit.Hash.String() }

// Tree returns the commit's files.
func (c Commit) Tree() repo.Tree { return repo.Git(c.repo.files, c.commit.TreeHash) }

// Ancestors returns the trees of up to limit first parents, newest first, as far as the clone has them.
func (c Commit) Ancestors(limit int) []repo.Tree {
	var trees []repo.Tree
	for len(trees) < limit && len(c.commit.ParentHashes) > 0 {
		var err error
		if c, err = c.repo.commit(c.commit.ParentHashes[0]); err != nil {
			break
		}
		trees = append(trees, c.Tree())
	}
	return trees
}
