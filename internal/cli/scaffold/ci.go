package scaffold

import (
	"bytes"
	"embed"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/Masterminds/semver/v3"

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
	jobs, err := execute(r.CI+".yml", struct{ Tool, Marker string }{installable(r.Tool), review.Marker})
	if err != nil {
		return err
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

// installable returns version if go install can be expected to find it. A build
// from a work tree with changes, or without version information, has none.
func installable(version string) string {
	number, tagged := strings.CutPrefix(version, "v")
	if parsed, err := semver.StrictNewVersion(number); !tagged || err != nil || parsed.Metadata() != "" {
		return "latest"
	}
	return version
}
