//go:build linux

// Package lab runs real Calico on one machine. Nodes and pods are network namespaces, and a small
// kubelet starts Calico's programs as the pods in the API server describe them. See docs/testing.md.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const (
	binDirVariable = "CALICO_BIN_DIR"
	// This program runs itself under these names, to take on another role.
	isolatedRole  = "calico-lab"
	containerRole = "calico-lab-container"
	// workDir is in memory, and only the isolated process and its children see it.
	workDir = "/run/calico-lab"
)

// isolated is set once this process has its own network, mounts and process IDs. Nothing is started without it.
var isolated bool

// Unavailable says why this machine cannot run the lab, or is empty.
func Unavailable() string {
	if os.Getenv(binDirVariable) == "" {
		return "set " + binDirVariable + " to run real Calico; docs/testing.md says what it must hold"
	}
	if os.Geteuid() != 0 {
		return "real Calico needs root, to make network namespaces"
	}
	for _, program := range []string{"ip", "nsenter"} {
		if _, err := exec.LookPath(program); err != nil {
			return "real Calico needs " + program + " on PATH"
		}
	}
	return ""
}

// Main calls run in a copy of this process that is cut off from the machine's network, and returns its exit code.
// When that copy ends, however it ends, the kernel removes every process, mount and namespace that it made.
func Main(run func() int) (int, error) {
	switch {
	case os.Args[0] == containerRole:
		becomeContainer()
		return 1, nil
	case os.Args[0] == isolatedRole && os.Getpid() == 1:
		if err := furnish(); err != nil {
			return 1, err
		}
		isolated = true
		return run(), nil
	case Unavailable() != "":
		return run(), nil
	}
	return runIsolated()
}

func runIsolated() (int, error) {
	// Whatever needs the network happens first.
	binary, err := testbed.Binary()
	if err := errors.Join(err, testbed.Prepare(context.Background(), os.Stderr)); err != nil {
		return 1, err
	}
	cmd := self(isolatedRole, syscall.CLONE_NEWNET|syscall.CLONE_NEWNS|syscall.CLONE_NEWPID)
	cmd.Args = append(cmd.Args, os.Args[1:]...)
	cmd.Env = append(os.Environ(), "CALICO_GITOPS_BIN="+binary, "NO_PROXY=*", "no_proxy=*")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	process, err := testbed.StartProcess(cmd)
	if err != nil {
		return 1, fmt.Errorf("enter new namespaces: %w", err)
	}
	return process.ExitCode(), nil
}

func self(role string, namespaces uintptr) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{role}, SysProcAttr: &syscall.SysProcAttr{Cloneflags: namespaces}}
}

func furnish() error {
	if err := keepMountsPrivate(); err != nil {
		return err
	}
	if err := errors.Join(mountNew("proc", "/proc", 0, ""), mountNew("tmpfs", "/run", 0, "mode=755")); err != nil {
		return err
	}
	return makeBridge()
}

func keepMountsPrivate() error {
	return os.NewSyscallError("make mounts private", unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
}

func mountNew(kind, target string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	return os.NewSyscallError("mount "+kind+" on "+target, unix.Mount(kind, target, kind, flags, options))
}
