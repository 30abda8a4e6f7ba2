//go:build !linux

package testbed

import "os/exec"

// dieWithParent has no counterpart outside Linux. Children share the terminal's process group, so Ctrl-C still ends them.
func dieWithParent(*exec.Cmd) {}
