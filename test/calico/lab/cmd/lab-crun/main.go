//go:build linux

// Command lab-crun is the lab's OCI runtime: crun, with the machine's cgroups and kernel settings out of every container's reach.
// A privileged container would otherwise get both writable.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func main() {
	fmt.Fprintln(os.Stderr, "lab-crun:", run(os.Args[1:]))
	os.Exit(1)
}

// run returns only if it fails.
func run(args []string) error {
	// containerd passes this flag when it creates a container.
	if i := slices.Index(args, "--bundle"); i >= 0 {
		if err := rewrite(filepath.Join(args[i+1], "config.json")); err != nil {
			return err
		}
	}
	crun, err := exec.LookPath("crun")
	if err != nil {
		return err
	}
	return syscall.Exec(crun, append([]string{crun, "--cgroup-manager=disabled"}, args...), os.Environ())
}

func rewrite(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var spec specs.Spec
	if err := json.Unmarshal(text, &spec); err != nil {
		return err
	}
	protectMachine(&spec)
	// These are Calico's only settings that the lab makes, whatever the objects say.
	setVariable(spec.Process, "FELIX_USAGEREPORTINGENABLED", "false")
	// Calico would mount the machine's root cgroup there, and attach programs to it. It cannot make this directory.
	setVariable(spec.Process, "CALICO_CGROUP_PATH", "/proc/no-cgroups")
	if text, err = json.Marshal(spec); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

func protectMachine(spec *specs.Spec) {
	spec.Linux.CgroupsPath, spec.Linux.Resources = "", nil
	spec.Mounts = slices.DeleteFunc(spec.Mounts, func(m specs.Mount) bool { return strings.HasPrefix(m.Type, "cgroup") })
	for i, m := range spec.Mounts {
		isNodesOwn := m.Source == "/sys/fs/bpf"
		if m.Type == "sysfs" || strings.HasPrefix(m.Source, "/sys/") && !isNodesOwn {
			spec.Mounts[i].Options = append(slices.DeleteFunc(m.Options, func(option string) bool { return option == "rw" }), "ro")
		}
	}
	if slices.Contains(spec.Linux.ReadonlyPaths, "/proc/sys") {
		return // it is not privileged
	}
	spec.Linux.ReadonlyPaths = append(spec.Linux.ReadonlyPaths, "/proc/bus", "/proc/fs", "/proc/irq", "/proc/sysrq-trigger")
	// What /proc/sys/net shows depends on the reader's network namespace, not on the mount.
	spec.Mounts = append(spec.Mounts,
		specs.Mount{Type: "bind", Source: "/proc/sys", Destination: "/proc/sys", Options: []string{"bind", "ro"}},
		specs.Mount{Type: "bind", Source: "/proc/sys/net", Destination: "/proc/sys/net", Options: []string{"bind", "rw"}})
}

func setVariable(process *specs.Process, name, value string) {
	others := slices.DeleteFunc(process.Env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	process.Env = append(others, name+"="+value)
}
