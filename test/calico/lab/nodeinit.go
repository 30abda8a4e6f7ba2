//go:build linux

package lab

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// nodeTempDir is TMPDIR on a node, whose /tmp is the machine's and read-only.
const nodeTempDir = "/run/tmp"

// kubeletSysctls are the values that a kubelet writes if it finds others.
var kubeletSysctls = map[string]string{"kernel/panic": "10", "kernel/panic_on_oops": "1", "vm/overcommit_memory": "1"}

// runNodeInit is process 1 of a node. It returns only if it fails.
// Its arguments are the node's name, the directory for its /var/log, and the address of its name server.
func runNodeInit() error {
	if os.Getpid() != 1 {
		return errors.New("not in namespaces of its own")
	}
	name, logDir, nameServer := os.Args[1], os.Args[2], os.Args[3]
	exited := make(chan os.Signal, 1)
	signal.Notify(exited, syscall.SIGCHLD)
	err := inOrder(
		keepMountsPrivate,
		func() error { return makeReadOnly("/", unix.AT_RECURSIVE) },
		protectKernel,
		hideUnifiedCgroups,
		mountNodeDirectories,
		func() error { return bindWritable(logDir, "/var/log") },
		maskKubeletSysctls,
		func() error { return writeIdentity(name, nameServer) },
		func() error { return linkImageStore("/var/lib/containerd") },
		// Volumes reach containers through shared mounts. They were private in between, so none reaches the machine.
		func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "") },
		reportNodeInitDone,
	)
	if err != nil {
		return err
	}
	// containerd's shims leave their parent.
	for range exited {
		for pid := 1; pid > 0; {
			pid, _ = unix.Wait4(-1, nil, unix.WNOHANG, nil) // fails when no child is left
		}
	}
	return nil
}

// hideUnifiedCgroups is for crun, which refuses a machine that has both versions of cgroups.
func hideUnifiedCgroups() error {
	err := unix.Unmount("/sys/fs/cgroup/unified", unix.MNT_DETACH)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EINVAL) {
		return nil
	}
	return os.NewSyscallError("unmount the unified cgroups", err)
}

func mountNodeDirectories() error {
	return errors.Join(
		mountTmpfs("/run"), mountTmpfs("/var/lib"), mountTmpfs("/opt"), mountTmpfs("/dev/shm"), mountNew("bpf", "/sys/fs/bpf", ""),
		mountOverlay("/etc"), mountOverlay("/usr"), os.Mkdir(nodeTempDir, 0o755),
		// A machine that has been a node must not pass its network plugin on.
		os.RemoveAll("/etc/cni"),
	)
}

// maskKubeletSysctls covers each with a plain file.
func maskKubeletSysctls() error {
	for name, value := range kubeletSysctls {
		file := filepath.Join("/run/sysctls", name)
		if err := errors.Join(writeFile(file, []byte(value)), bind(file, filepath.Join("/proc/sys", name))); err != nil {
			return err
		}
	}
	return nil
}

func writeIdentity(name, nameServer string) error {
	id := make([]byte, 16)
	rand.Read(id)
	for path, text := range map[string]string{
		"/etc/machine-id":  fmt.Sprintf("%x\n", id),
		"/etc/hosts":       "127.0.0.1 localhost\n::1 localhost\n",
		"/etc/resolv.conf": "nameserver " + nameServer + "\n",
	} {
		// It may be a link.
		if err := errors.Join(os.RemoveAll(path), writeFile(path, []byte(text))); err != nil {
			return err
		}
	}
	return unix.Sethostname([]byte(name))
}

// nodeInitDone is all that process 1 prints, once the node's mounts are in place.
const nodeInitDone = "done"

func reportNodeInitDone() error {
	_, err := os.Stdout.WriteString(nodeInitDone)
	return errors.Join(err, os.Stdout.Close())
}
