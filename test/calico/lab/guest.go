//go:build linux

package lab

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	// guestKernelVariable names a directory with boot/vmlinuz-* and lib/modules, on which the specs then run.
	guestKernelVariable = "CALICO_GUEST_KERNEL"
	inGuestVariable     = "CALICO_LAB_IN_GUEST"
)

func inGuest() bool { return os.Getenv(inGuestVariable) != "" }

// runInGuest runs this program again in an emulated machine, which has no network and sees this one's files read-only.
func runInGuest(kernelDir string) (code int, err error) {
	kernels, _ := filepath.Glob(filepath.Join(kernelDir, "boot", "vmlinuz-*")) // a malformed pattern finds nothing
	if len(kernels) == 0 {
		return 1, fmt.Errorf("%s has no boot/vmlinuz-*", kernelDir)
	}
	// The guest leaves its exit code and its logs here.
	results, err := os.MkdirTemp("", "calico-guest-")
	if err != nil {
		return 1, err
	}
	defer os.Remove(results) // fails if there are logs
	const initrd = "/run/initrd"
	if err := writeInitrd(initrd, kernelDir, strings.TrimPrefix(filepath.Base(kernels[0]), "vmlinuz-")); err != nil {
		return 1, fmt.Errorf("make the guest's first file system: %w", err)
	}
	qemu := exec.Command("qemu-system-x86_64", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-m", "8G", "-cpu", "Nehalem",
		// Its clock counts instructions, so the slowness of emulation fails no probe.
		"-icount", "shift=0,sleep=off",
		"-kernel", kernels[0], "-initrd", initrd, "-append", "console=ttyS0 quiet panic=-1 mitigations=off",
		"-virtfs", "local,mount_tag=machine,path=/,readonly=on,security_model=none,multidevs=remap",
		"-virtfs", "local,mount_tag=results,security_model=none,path="+results)
	qemu.Stdout, qemu.Stderr = os.Stdout, os.Stderr
	if err := qemu.Run(); err != nil {
		return 1, err
	}
	if logs, _ := filepath.Glob(filepath.Join(results, "calico-logs-*")); len(logs) > 0 {
		fmt.Println("The guest's logs are in", results)
	}
	codeFile := filepath.Join(results, "exit-code")
	defer os.Remove(codeFile)
	text, err := os.ReadFile(codeFile)
	if err != nil {
		return 1, fmt.Errorf("the guest stopped early: %w", err)
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// writeInitrd packs BusyBox, the modules that reach the host's files, and the scripts.
func writeInitrd(path, kernelDir, release string) error {
	dir := path + ".d"
	busybox, busyboxErr := exec.LookPath("busybox")
	script, scriptErr := configFiles.ReadFile("config/guest-init.sh")
	command, commandErr := guestCommand()
	modules, modulesErr := combinedOutput(exec.Command("modprobe", "--dirname", kernelDir, "--set-version", release,
		"--show-depends", "--all", "virtio_pci", "9pnet_virtio", "9p", "overlay"))
	if err := errors.Join(busyboxErr, scriptErr, commandErr, modulesErr); err != nil {
		return err
	}
	copies := map[string]string{"busybox": busybox}
	for i, line := range strings.Split(modules, "\n") {
		if file, ok := strings.CutPrefix(strings.TrimSpace(line), "insmod "); ok {
			copies[fmt.Sprintf("modules/%02d-%s", i, filepath.Base(file))] = file
		}
	}
	for name, source := range copies {
		data, err := os.ReadFile(source)
		if err := errors.Join(err, writeFile(filepath.Join(dir, name), data)); err != nil {
			return err
		}
	}
	if err := errors.Join(writeFile(dir+"/init", script), writeFile(dir+"/command", command), os.Symlink("/new"+kernelDir+"/lib", dir+"/lib")); err != nil {
		return err
	}
	pack := exec.Command("sh", "-ec", `chmod +x init busybox; find . | busybox cpio -o -H newc > "$0"`, path)
	pack.Dir = dir
	_, err := combinedOutput(pack)
	return err
}

// guestCommand returns a script that runs this program as it was started.
func guestCommand() ([]byte, error) {
	program, programErr := os.Executable()
	dir, dirErr := os.Getwd()
	words := append([]string{"env", "--chdir=" + dir}, os.Environ()...)
	words = append(words, inGuestVariable+"=1", "TMPDIR=/mnt", program)
	var script bytes.Buffer
	for _, word := range append(words, os.Args[1:]...) {
		fmt.Fprintf(&script, "'%s' ", strings.ReplaceAll(word, "'", `'\''`))
	}
	return script.Bytes(), errors.Join(programErr, dirErr)
}
