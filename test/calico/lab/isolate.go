//go:build linux

// Package lab runs a Kubernetes cluster for real Calico on one machine. Each node is a set of namespaces
// with a kubelet and a containerd of its own. See docs/testing.md.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const (
	binDirVariable = "CALICO_BIN_DIR"
	// cacheVariable tells the isolated process where the lab's programs and the image store are.
	cacheVariable = "CALICO_LAB_CACHE"
	// This program runs itself under these names, to take on another role.
	isolatedRole = "calico-lab"
	nodeRole     = "calico-lab-node"

	allNamespaces = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC
)

var (
	// isolated is set once this process has its own network, mounts and process IDs. Nothing is started without it.
	isolated bool
	// noKubelet says why there is none, once Main has looked.
	noKubelet error
)

// Unavailable says why this machine cannot run the lab, or is empty.
func Unavailable() string {
	if os.Getenv(binDirVariable) == "" {
		return "set " + binDirVariable + " to run real Calico; docs/testing.md says what it must hold"
	}
	if os.Geteuid() != 0 {
		return "real Calico needs root, to make network namespaces"
	}
	for _, program := range slices.Concat([]string{"nsenter", "ldd", "containerd", "ctr", "crun"}, basePrograms) {
		if _, err := exec.LookPath(program); err != nil {
			return "real Calico needs " + program + " on PATH"
		}
	}
	if noKubelet != nil {
		return noKubelet.Error()
	}
	return ""
}

// Main calls run in a copy of this process that is cut off from the machine's network, and returns its exit code.
// When that copy ends, however it ends, the kernel removes every process, mount and namespace that it made.
func Main(run func() int) (code int, err error) {
	switch {
	case os.Args[0] == nodeRole:
		return 1, runNodeInit()
	case os.Args[0] == isolatedRole && os.Getpid() == 1:
		if err := setUpIsolation(); err != nil {
			return 1, err
		}
		isolated = true
		if inGuest() {
			return run(), nil
		}
		if err := importImages(context.Background()); err != nil {
			return 1, fmt.Errorf("import images: %w", err)
		}
		if kernel := os.Getenv(guestKernelVariable); kernel != "" {
			return runInGuest(kernel)
		}
		return run(), nil
	case inGuest():
		return startIsolated(os.Environ())
	case Unavailable() != "":
		return run(), nil
	}
	code = 1
	err = testbed.UseCheckoutCache("lab", os.Stderr, func(cache string) (err error) {
		code, err = runIsolated(cache)
		return err
	})
	if errors.Is(err, testbed.ErrNoKubelet) {
		noKubelet = err
		return run(), nil
	}
	return code, err
}

func runIsolated(cache string) (int, error) {
	// Whatever needs the network happens first.
	kubernetes, err := testbed.PrepareRealNodes(context.Background(), os.Stderr)
	if err != nil {
		return 1, err
	}
	bin := filepath.Join(cache, "bin")
	binary, binaryErr := testbed.Binary()
	archive, archiveErr := controllerArchive(cache)
	if err := errors.Join(binaryErr, archiveErr, goCommand("build", "-o", bin+"/", "./test/calico/lab/cmd/...")); err != nil {
		return 1, err
	}
	return startIsolated(append(os.Environ(), "PATH="+strings.Join([]string{bin, kubernetes, os.Getenv("PATH")}, ":"), "NO_PROXY=*", "no_proxy=*",
		"CALICO_GITOPS_BIN="+binary, archiveVariable+"="+archive, cacheVariable+"="+cache))
}

func startIsolated(environment []string) (int, error) {
	cmd := self(isolatedRole, os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = environment, os.Stdout, os.Stderr
	process, err := testbed.StartProcess(cmd)
	if err != nil {
		return 1, fmt.Errorf("enter new namespaces: %w", err)
	}
	return process.ExitCode(), nil
}

// self runs this program in new namespaces.
func self(role string, args ...string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: append([]string{role}, args...), SysProcAttr: &syscall.SysProcAttr{Cloneflags: allNamespaces}}
}

func goCommand(args ...string) (err error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if cmd.Dir, err = testbed.Root(); err != nil {
		return err
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}

func setUpIsolation() error {
	return inOrder(keepMountsPrivate, protectKernel, func() error { return mountTmpfs("/run") }, makeBridges)
}

// inOrder stops at the first step that fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
