// Package netpol_test compares the analyser with the results that np-guard's netpol-analyzer expects of itself.
// Those follow the Kubernetes specification. It needs CALICO_UPSTREAM_DATA; see docs/testing.md.
package netpol_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const dataVariable = "CALICO_UPSTREAM_DATA"

func TestNetpol(t *testing.T) {
	if os.Getenv(dataVariable) == "" {
		t.Skip("set " + dataVariable + " to a directory that holds netpol-analyzer's tests; docs/testing.md says how")
	}
	RegisterFailHandler(Fail)
	RunSpecs(t, "netpol-analyzer's expected results")
}

func dataPath(parts ...string) string {
	return filepath.Join(os.Getenv(dataVariable), "netpol-analyzer", filepath.Join(parts...))
}

func dataFiles(parts ...string) []string {
	GinkgoHelper()
	files, err := filepath.Glob(dataPath(parts...))
	Expect(err).NotTo(HaveOccurred())
	Expect(files).NotTo(BeEmpty(), "nothing matches %s", dataPath(parts...))
	return files
}

func readFile(path string) string {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}
