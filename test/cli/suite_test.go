// Package cli_test runs the built binary as a user would, without a cluster.
package cli_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestCLI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "CLI")
}

var binary string

var _ = BeforeSuite(func() {
	if binary = os.Getenv("CALICO_GITOPS_BIN"); binary != "" {
		return
	}
	binary = filepath.Join(GinkgoT().TempDir(), "calico-gitops")
	out, err := exec.Command("go", "build", "-o", binary, "../../cmd/calico-gitops").CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(out))
})

type result struct {
	Stdout, Stderr string
	Code           int
}

// run runs the binary in dir.
func run(dir string, args ...string) result {
	GinkgoHelper()
	return runWithEnv(dir, nil, args...)
}

func runWithEnv(dir string, env []string, args ...string) result {
	GinkgoHelper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = append(append(os.Environ(), "GITHUB_ACTIONS="), env...)
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		Expect(err).NotTo(HaveOccurred())
	}
	return result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// writeFiles writes files, by slash-separated name, below dir.
func writeFiles(dir string, files map[string]string) {
	GinkgoHelper()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
		Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	}
}
