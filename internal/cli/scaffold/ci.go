package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/cli/review"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

const (
	githubWorkflow = ".github/workflows/calico-gitops.yml"
	gitlabJobs     = ".gitlab/calico-gitops.yml"
	gitlabMain     = ".gitlab-ci.yml"
)

//go:embed templates
var templates embed.FS

func execute(name string, data any) ([]byte, error) {
	// Workflows have braces of their own.
	t, err := template.New(name+".tmpl").Delims("<%", "%>").ParseFS(templates, "templates/"+name+".tmpl")
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, data)
	return out.Bytes(), err
}

func (w Writer) ci(r Repository) error {
	// Both services look at the root of the Git repository only.
	root, _, err := repo.Locate(r.Dir)
	if err != nil || !localfile.Exists(filepath.Join(root, ".git")) {
		root = r.Dir
	}
	jobs, err := r.jobs()
	if err != nil {
		return err
	}
	if r.Build == (Build{}) {
		fmt.Fprintln(w.Warnings, "warning: no build of calico-gitops is published, so new jobs fail until their variables name yours; --ci-image or --ci-archive sets those")
	}
	const differs = "delete it to get the current one"
	if r.CI == "github" {
		return w.create(root, githubWorkflow, jobs, differs)
	}
	if err := w.create(root, gitlabJobs, jobs, differs); err != nil {
		return err
	}
	hint := "add - local: " + gitlabJobs + " to its include list"
	if main, _ := localfile.Read(filepath.Join(root, gitlabMain)); bytes.Contains(main, []byte(gitlabJobs)) {
		hint = ""
	}
	return w.create(root, gitlabMain, []byte("include:\n  - local: "+gitlabJobs+"\n"), hint)
}

// The image has no shell, so each service copies the program out of it. Its scripts are indented so far.
var services = map[string]struct{ fromImage, indent string }{
	"github": {`  docker cp "$(docker create "$CALICO_GITOPS_IMAGE"):/calico-gitops" "$bin"`, "          "},
	"gitlab": {`  crane export "$CALICO_GITOPS_IMAGE" - | tar -x -C "$bin" calico-gitops`, "      "},
}

func (r Repository) jobs() ([]byte, error) {
	service := services[r.CI]
	script, err := execute("install.sh", struct{ FromImage string }{service.fromImage})
	if err != nil {
		return nil, err
	}
	return execute(r.CI+".yml", struct {
		Build
		Install, Marker string
	}{r.Build, strings.ReplaceAll(strings.TrimSpace(string(script)), "\n", "\n"+service.indent), review.Marker})
}

// Build names the calico-gitops that CI runs: an image, or an archive with its checksum.
type Build struct{ Image, Archive, SHA256 string }

// These allow nothing that YAML, a shell or a CI service would expand.
var (
	pinnedImage = regexp.MustCompile(`^[a-z0-9][-\w./:]*@sha256:[0-9a-f]{64}$`)
	archiveURL  = regexp.MustCompile(`^https?://[-\w.:\[\]]+/[-\w./%+~]+$`)
	checksum    = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)
)

func (b Build) check(ci string) error {
	switch {
	case b != Build{} && ci == "":
		return errors.New("--ci-image and --ci-archive have no effect without --ci; add it, or leave them out")
	case b.Image != "" && !pinnedImage.MatchString(b.Image):
		return errors.New("--ci-image: is not pinned, and a tag can move; write NAME@sha256:DIGEST")
	case b.Archive != "" && !archiveURL.MatchString(b.Archive):
		return errors.New("--ci-archive: is not a plain URL; write https://host/path, with no credentials or query")
	case b.Archive != "" && !checksum.MatchString(b.SHA256):
		return errors.New("--ci-sha256: is not a checksum; give the 64 digits from checksums.txt")
	}
	return nil
}
