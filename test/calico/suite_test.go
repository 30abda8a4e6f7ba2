//go:build linux

// Package calico_test runs real Calico, as the controller installs it, and sends packets through it.
// It needs root and CALICO_BIN_DIR; see docs/testing.md.
package calico_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"

	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

func TestMain(m *testing.M) {
	code, err := lab.Main(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func TestCalico(t *testing.T) {
	if why := lab.Unavailable(); why != "" {
		// Whoever names the images and forbids skipping means this suite to run.
		if os.Getenv("CALICO_BIN_DIR") != "" && os.Getenv("REQUIRE_TOOLS") != "" {
			t.Fatal(why)
		}
		t.Skip(why)
	}
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	format.UseStringerRepresentation = true
	RunSpecs(t, "Real Calico")
}
