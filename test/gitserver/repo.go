package gitserver

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Repo is a served repository, and a work tree whose remote "origin" it is.
type Repo struct {
	// URL is where clients fetch.
	URL string
	// Dir is the work tree, on branch main.
	Dir string
	// Bare is the served repository on disk.
	Bare string

	env []string
}

// NewRepo makes an empty repository whose default branch is main.
func (s *Server) NewRepo(name string) (*Repo, error) {
	r := &Repo{
		URL:  s.URL + "/" + name + ".git",
		Dir:  filepath.Join(s.dir, "work", name),
		Bare: filepath.Join(s.dir, "bare", name+".git"),
		env:  s.env(),
	}
	if err := os.MkdirAll(r.Dir, 0o750); err != nil {
		return nil, err
	}
	// Pushes stay packed, as on a hosting service, and nothing runs in the background.
	const common = "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	served := fmt.Sprintf("[http]\nreceivepack = true\n[receive]\nunpackLimit = 1\nautogc = false\n[uploadpack]\nallowFilter = %t\n", s.options.Offers == PartialClones)
	if err := r.create(r.Bare, common+served, "--bare"); err != nil {
		return nil, err
	}
	if err := r.create(r.Dir, common+"[user]\nname = Test\nemail = test@example.com\n"); err != nil {
		return nil, err
	}
	_, err := r.Git("remote", "add", "origin", r.Bare)
	return r, err
}

func (r *Repo) create(dir, config string, flags ...string) error {
	if _, err := r.Git(append([]string{"init", "--quiet", "--template=", "--initial-branch=main", dir}, flags...)...); err != nil {
		return err
	}
	if dir == r.Dir {
		dir = filepath.Join(dir, ".git")
	}
	file := filepath.Join(dir, "config")
	old, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(old, config...), 0o600)
}

// Commit removes the named files or directories, writes files, commits all that
// the work tree holds, pushes it to main and returns the commit's hash.
func (r *Repo) Commit(message string, files map[string]string, remove ...string) (string, error) {
	for _, name := range remove {
		if err := os.RemoveAll(filepath.Join(r.Dir, filepath.FromSlash(name))); err != nil {
			return "", err
		}
	}
	for name, content := range files {
		file := filepath.Join(r.Dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
			return "", err
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			return "", err
		}
	}
	for _, args := range [][]string{
		{"add", "--all"},
		{"commit", "--quiet", "--allow-empty", "--message", message},
		{"push", "--quiet", "--force", "origin", "HEAD:refs/heads/main"},
	} {
		if _, err := r.Git(args...); err != nil {
			return "", err
		}
	}
	return r.Git("rev-parse", "HEAD")
}

// Git runs git in the work tree and returns its trimmed output.
func (r *Repo) Git(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.Dir, r.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), err
}
