package fleet

import (
	"context"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/reports"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
)

// ReportSource reads a fleet's reports for a command.
type ReportSource struct {
	repository reports.Repository
	client     *source.Client
}

// NewReportSource takes directories that hold the keys of a Secret as files. Either may be empty.
func NewReportSource(address, credentialsDir, keysDir string) (*ReportSource, error) {
	auth, authErr := readSecretDir(credentialsDir)
	keys, keysErr := readSecretDir(keysDir)
	return &ReportSource{reports.Repository{URL: address, Auth: auth, VerifyWith: keys}, source.NewClient(source.Options{})}, errors.Join(authErr, keysErr)
}

func readSecretDir(dir string) (map[string][]byte, error) {
	if dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, localfile.Problem(dir, err)
	}
	data := map[string][]byte{}
	for _, entry := range entries {
		// A mounted Secret has hidden directories too.
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if data[entry.Name()], err = localfile.Read(filepath.Join(dir, entry.Name())); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// The Git client's advice names the fields of a NetworkSync.
var inFlags = strings.NewReplacer("the Secret that spec.source.secretRef names", "the directory that --credentials names",
	"spec.source.url", "--reports", "the Secret's", "the credentials'", ", or raise spec.source.timeout", "")

// Read returns every report. If the server wants credentials and none were given, it asks Git for the user's own.
func (s *ReportSource) Read(ctx context.Context) (map[string]v1alpha1.FoundReport, error) {
	found, err := s.repository.All(ctx, s.client)
	failure, ok := errors.AsType[*source.Error](err)
	wantsCredentials := ok && failure.Reason == v1alpha1.ReasonAuthenticationFailed
	if wantsCredentials && s.repository.Auth == nil {
		if s.repository.Auth = storedCredentials(ctx, s.repository.URL); s.repository.Auth != nil {
			found, err = s.repository.All(ctx, s.client)
		}
	}
	if err != nil {
		return nil, errors.New(inFlags.Replace(err.Error()))
	}
	return found, nil
}

// storedCredentials returns nil if no helper of Git's has any.
func storedCredentials(ctx context.Context, address string) map[string][]byte {
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(parsed.Scheme, "http") {
		return nil
	}
	cmd := exec.CommandContext(ctx, "git", "credential", "fill")
	cmd.Stdin, cmd.Env = strings.NewReader("url="+parsed.String()+"\n"), append(os.Environ(), "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.Output()
	if err != nil {
		return nil
	}
	credentials := map[string][]byte{}
	for line := range strings.Lines(string(out)) {
		if key, value, _ := strings.Cut(line, "="); key == "username" || key == "password" {
			credentials[key] = []byte(value)
		}
	}
	return credentials
}
