package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/term"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// rig is what all measurements of one run share.
type rig struct {
	options
	started time.Time
	binary  string
	// crds holds Calico's own CRDs as a repository's files. It is empty without CALICO_UPSTREAM_DATA.
	crds files
	// fluxDir and argoDir are empty for a side that does not run.
	fluxDir, argoDir string

	dir     string
	git     *gitserver.Server
	cluster *testbed.Cluster
	names   int
}

func newRig(o options) (*rig, error) {
	log.SetLogger(logr.Discard())
	r := &rig{options: o, started: time.Now(), crds: files{}}
	var err error
	if data := os.Getenv("CALICO_UPSTREAM_DATA"); data != "" {
		for _, version := range versions {
			text, err := os.ReadFile(filepath.Join(data, "calico-"+version, "crds.yaml"))
			if err != nil {
				return nil, fmt.Errorf("CALICO_UPSTREAM_DATA: %w", err)
			}
			r.crds[crdsFile(version)] = string(text)
		}
	}
	if r.fluxDir, err = peerDir("FLUX_BIN_DIR", fluxFiles); err != nil {
		return nil, err
	}
	if r.argoDir, err = peerDir("ARGOCD_BIN_DIR", argoFiles); err != nil {
		return nil, err
	}
	r.progress("Building calico-gitops")
	if r.binary, err = testbed.Binary(); err != nil {
		return nil, err
	}
	if r.dir, err = os.MkdirTemp("", "bench-"); err != nil {
		return nil, err
	}
	if r.git, err = gitserver.Start(gitserver.Options{}); err != nil {
		return nil, errors.Join(err, os.RemoveAll(r.dir))
	}
	return r, nil
}

func (r *rig) close() {
	r.progress("")
	r.stopCluster()
	r.git.Close()
	_ = os.RemoveAll(r.dir) // only a temporary directory is at stake
}

func (r *rig) describe() string {
	text := fmt.Sprintf("%d cores, %s. Load average at the start: %s.\n", runtime.NumCPU(), runtime.Version(), loadAverage())
	if len(r.crds) == 0 {
		text += "CALICO_UPSTREAM_DATA is unset, so the CRDs are the small open ones, and every figure is lower than with Calico's own.\n"
	}
	if r.fluxDir == "" {
		text += "FLUX_BIN_DIR is unset, so Flux does not run.\n"
	}
	if r.argoDir == "" {
		text += "ARGOCD_BIN_DIR is unset, so Argo CD does not run.\n"
	}
	return text
}

// emptyCluster starts the control plane or, from the second time on, empties it.
func (r *rig) emptyCluster(ctx context.Context) (err error) {
	if r.cluster != nil {
		return r.cluster.Reset(ctx)
	}
	r.cluster, err = testbed.Start(ctx, testbed.Options{Workloads: true, Audit: true})
	return err
}

func (r *rig) stopCluster() {
	r.cluster.Stop()
	r.cluster = nil
}

// unique returns a name for a repository or directory that this run has not used.
func (r *rig) unique(prefix string) string {
	r.names++
	return prefix + "-" + strconv.Itoa(r.names)
}

// progress replaces the status line, on a terminal.
func (r *rig) progress(format string, args ...any) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	fmt.Fprint(os.Stderr, "\r\x1b[K")
	if format != "" {
		fmt.Fprintf(os.Stderr, "[%s] %s", time.Since(r.started).Round(time.Second), fmt.Sprintf(format, args...))
	}
}

func (r *rig) print(text string) {
	r.progress("")
	fmt.Println(text)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
