package repo_test

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// files holds content by name. "-> x" makes a symlink to x.
type files map[string]string

func (f files) write() string {
	GinkgoHelper()
	parent := GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(parent, "outside"), []byte("outside"), 0o600)).To(Succeed())
	root := filepath.Join(parent, "repo")
	for name, content := range f {
		path := filepath.Join(root, name)
		Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
		if target, link := strings.CutPrefix(content, "-> "); link {
			Expect(os.Symlink(strings.ReplaceAll(target, "$PARENT", parent), path)).To(Succeed())
		} else {
			Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
		}
	}
	return root
}

func runGit(root string, args ...string) string {
	GinkgoHelper()
	if _, err := exec.LookPath("git"); err != nil {
		Skip("git is not on PATH")
	}
	cmd := exec.Command("git", append([]string{"-C", root}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred())
	return strings.TrimSpace(string(out))
}

func staged(f files) string {
	root := f.write()
	runGit(root, "init", "-q")
	runGit(root, "add", ".")
	return root
}

func stagedTree(root string) repo.Tree {
	GinkgoHelper()
	hash := plumbing.NewHash(runGit(root, "write-tree"))
	repository, err := git.PlainOpen(root)
	Expect(err).NotTo(HaveOccurred())
	return repo.Git(repository.Storer, hash)
}

func inDirectory(f files) repo.Tree { return repo.FS(os.DirFS(staged(f))) }
func inGit(f files) repo.Tree       { return stagedTree(staged(f)) }

var _ = DescribeTableSubtree("a tree",
	func(open func(files) repo.Tree) {
		Describe("with links", Ordered, func() {
			var tree repo.Tree
			BeforeAll(func() {
				tree = open(files{
					"a/b/file": "content", "a/top": "top", "a/to-file": "-> b/file", "to-dir": "-> a/b", "chain": "-> to-dir/file",
					"out": "-> ../outside", "absolute": "-> $PARENT/outside", "round": "-> ../repo/a/top", "up": "-> .", "to-git": "-> .git/config",
					"loop": "-> pool", "pool": "-> loop", "dangling": "-> nothing",
					"largest": strings.Repeat("x", repo.MaxFileSize), "too-large": strings.Repeat("x", repo.MaxFileSize+1),
				})
			})

			DescribeTable("reads",
				func(name, want string) { Expect(tree.ReadFile(name)).To(BeEquivalentTo(want)) },
				Entry("a file", "a/b/file", "content"),
				Entry("a link to a file", "a/to-file", "content"),
				Entry("a chain of links", "chain", "content"),
				Entry("the real parent of a linked directory", "to-dir/../top", "top"),
				Entry("an untidy path", "./a//top", "top"),
			)

			DescribeTable("refuses, naming the path as written,",
				func(name string, want error) {
					_, err := tree.ReadFile(name)
					Expect(err).To(And(MatchError(want), MatchError(ContainSubstring(name))))
				},
				Entry("a path that climbs out", "a/../../outside", repo.ErrOutside),
				Entry("an absolute path", "/a/top", repo.ErrOutside),
				Entry("a link out", "out", repo.ErrOutside),
				Entry("an absolute link", "absolute", repo.ErrOutside),
				Entry("a link that leaves and comes back", "round", repo.ErrOutside),
				Entry("the parent of a link to the root", "up/../outside", repo.ErrOutside),
				Entry("a loop", "loop", repo.ErrLinkLoop),
				Entry("a dangling link", "dangling", fs.ErrNotExist),
				Entry("a path through a file", "a/top/x", fs.ErrNotExist),
				Entry("Git's own files", ".git/config", fs.ErrNotExist),
				Entry("a link to Git's own files", "to-git", fs.ErrNotExist),
				Entry("a directory", "a", repo.ErrNotFile),
				Entry("a file one byte too large", "too-large", repo.ErrTooLarge),
			)

			It("reads a file of the largest size", func() {
				Expect(tree.ReadFile("largest")).To(HaveLen(repo.MaxFileSize))
			})

			It("lists a directory in order, without .git", func() {
				Expect(tree.ReadDir("up/a")).To(Equal([]repo.Entry{{Name: "b", Kind: repo.Directory}, {Name: "to-file", Kind: repo.Symlink}, {Name: "top", Kind: repo.File}}))
				Expect(tree.ReadDir(".")).NotTo(ContainElement(HaveField("Name", ".git")))
				Expect(tree.ReadDir("a/top")).Error().To(MatchError(ContainSubstring("not a directory")))
			})
		})

		before := files{"a/file": "1", "b/file": "1", "link": "-> a", "listed/x": "1", "other": "1"}
		inputsOf := func(tree repo.Tree) repo.Inputs {
			recording, inputs := tree.Recording()
			Expect(recording.ReadFile("link/file")).To(BeEquivalentTo("1"))
			Expect(recording.ReadDir("listed")).NotTo(BeEmpty())
			Expect(recording.ReadFile("a/optional")).Error().To(HaveOccurred())
			return inputs
		}

		DescribeTable("tells whether what was read has changed",
			func(changes files, unchanged bool) {
				after := maps.Clone(before)
				maps.Copy(after, changes)
				maps.DeleteFunc(after, func(_, content string) bool { return content == "" })
				Expect(inputsOf(open(before)).Unchanged(open(after))).To(Equal(unchanged))
			},
			Entry("not by an unrelated file", files{"other": "2", "a/new": "1", "listed/x": "2"}, true),
			Entry("by its content", files{"a/file": "2"}, false),
			Entry("by a deletion", files{"a/file": ""}, false),
			Entry("by a file that was missing", files{"a/optional": "1"}, false),
			Entry("by a link's target", files{"link": "-> b"}, false),
			Entry("by a directory that became a link", files{"a/file": "", "a": "-> b"}, false),
			Entry("by a new entry in a listed directory", files{"listed/y": "1"}, false),
		)

		It("gives the same digest as a commit with that content", func() {
			Expect(inputsOf(open(before)).Digest()).To(Equal(inputsOf(inGit(before)).Digest()))
			Expect(inputsOf(open(before)).Digest()).NotTo(Equal(repo.Inputs{}.Digest()))
		})

		It("never calls empty inputs unchanged", func() { Expect(repo.Inputs{}.Unchanged(open(before))).To(BeFalse()) })
	},
	Entry("of a directory", inDirectory),
	Entry("of a commit", inGit),
)

var _ = Describe("a commit's tree", func() {
	It("names a submodule as the reason for a missing file", func() {
		root := staged(files{"file": "1"})
		runGit(root, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",vendor")
		Expect(stagedTree(root).ReadFile("vendor/base.yaml")).Error().To(MatchError(repo.ErrSubmodule))
	})

	It("refuses a link that is longer than any file system's", func() {
		root := staged(files{"file": strings.Repeat("./", 4096) + "file"})
		runGit(root, "update-index", "--add", "--cacheinfo", "120000,"+runGit(root, "hash-object", "file")+",link")
		Expect(stagedTree(root).ReadFile("link")).Error().To(MatchError(repo.ErrLinkLoop))
	})
})

var _ = DescribeTable("locating a path's repository",
	func(layout files, wd, path, wantRoot, wantName string) {
		top, err := filepath.EvalSymlinks(layout.write())
		Expect(err).NotTo(HaveOccurred())
		GinkgoT().Chdir(filepath.Join(top, wd))
		root, name, err := repo.Locate(strings.ReplaceAll(path, "$TOP", top))
		Expect(err).NotTo(HaveOccurred())
		Expect([]string{root, name}).To(Equal([]string{filepath.Join(top, wantRoot), wantName}))
	},
	Entry("finds a work tree from a subdirectory", files{".git/HEAD": "1", "x/y/f": "1"}, "x", "y", ".", "x/y"),
	Entry("finds a linked work tree", files{"w/.git": "gitdir: x", "w/y/f": "1"}, ".", "w/y", "w", "y"),
	Entry("outside Git, takes the working directory", files{"x/y/f": "1"}, ".", "x/y", ".", "x/y"),
	Entry("outside Git, finds the top from a cluster", files{"overlays/a/f": "1"}, "overlays/a", ".", ".", "overlays/a"),
	Entry("outside Git, finds the top from overlays", files{"overlays/a/f": "1"}, "overlays", "a", ".", "overlays/a"),
	Entry("outside Git, finds the top of an absolute path", files{"overlays/a/f": "1"}, "overlays", "$TOP", ".", "."),
	Entry("outside Git, prefers a higher working directory", files{"x/overlays/a/f": "1"}, ".", "x/overlays/a", ".", "x/overlays/a"),
)
