//go:build linux

package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Everything here changes only the caller's mount namespace, once keepMountsPrivate has run in it.

func keepMountsPrivate() error {
	return os.NewSyscallError("make mounts private", unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
}

// protectKernel mounts a new /proc, and makes the cgroups and all kernel settings but the network's read-only.
// Those others are not divided by any namespace.
func protectKernel() error {
	return inOrder(
		func() error { return mountNew("proc", "/proc", "") },
		func() error { return bind("/proc/sys", "/proc/sys") },
		func() error { return bind("/proc/sys/net", "/proc/sys/net") },
		func() error { return makeReadOnly("/proc/sys", 0) },
		func() error { return makeReadOnly("/sys", unix.AT_RECURSIVE) },
	)
}

func makeReadOnly(target string, flags uint) error {
	err := unix.MountSetattr(unix.AT_FDCWD, target, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	return os.NewSyscallError("make "+target+" read-only", err)
}

func bind(source, target string) error {
	return os.NewSyscallError("bind "+source+" to "+target, unix.Mount(source, target, "", unix.MS_BIND, ""))
}

// bindWritable works even if the source's own mount is read-only.
func bindWritable(source, target string) error {
	if err := bind(source, target); err != nil {
		return err
	}
	err := unix.MountSetattr(unix.AT_FDCWD, target, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	return os.NewSyscallError("make "+target+" writable", err)
}

func mountNew(kind, target, options string) error {
	return os.NewSyscallError("mount "+kind+" on "+target, unix.Mount(kind, target, kind, 0, options))
}

func mountTmpfs(target string) error { return mountNew("tmpfs", target, "mode=755") }

// mountOverlay keeps a directory's files, and sends what is written to it to /run.
func mountOverlay(target string) error {
	upper, work := filepath.Join("/run/overlays", target, "upper"), filepath.Join("/run/overlays", target, "work")
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o755)); err != nil {
		return err
	}
	return mountNew("overlay", target, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", target, upper, work))
}

func writeFile(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
}
