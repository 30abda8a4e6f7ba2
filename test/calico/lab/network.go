//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// Supports says whether the kernel has a type of link, such as ipip or wireguard.
func Supports(linkType string) bool {
	const probe netns = netnsDir + "probe"
	if !isolated || probe.create() != nil {
		return false
	}
	defer probe.remove()
	// VXLAN needs an ID, and IPIP without an endpoint would clash with the kernel's own tunl0.
	options := map[string]string{"vxlan": " id 1", "ipip": " local " + ControlPlaneIP}
	return probe.ip("link add probe type "+linkType+options[linkType]) == nil
}

// netns is the path of a network namespace.
type netns string

const (
	// fabric is the isolated process's own namespace.
	fabric netns = ""
	// netnsDir holds those that create makes.
	netnsDir = "/run/netns/"
)

func (n netns) create() error { return fabric.ip("netns add " + filepath.Base(string(n))) }

func (n netns) remove() {
	_ = fabric.ip("netns delete " + filepath.Base(string(n))) // at the latest it goes with the isolated process
}

// forward turns forwarding on, for both families.
func (n netns) forward() error {
	return n.do(func() error {
		on := []byte("1")
		return errors.Join(writeFile("/proc/sys/net/ipv4/ip_forward", on), writeFile("/proc/sys/net/ipv6/conf/all/forwarding", on))
	})
}

// ip runs commands of ip(8), up to the first that fails.
func (n netns) ip(commands ...string) error {
	_, err := n.run(strings.Join(commands, "\n"), "ip", "-batch", "-")
	return err
}

func (n netns) run(input string, command ...string) (string, error) {
	cmd := n.command(command...)
	cmd.Stdin = strings.NewReader(input)
	out, err := combinedOutput(cmd)
	if err != nil && input != "" {
		err = fmt.Errorf("%w; its input was %q", err, input)
	}
	return out, err
}

func (n netns) command(command ...string) *exec.Cmd {
	if n != fabric {
		command = append([]string{"nsenter", "--net=" + string(n)}, command...)
	}
	return exec.Command(command[0], command[1:]...)
}

func combinedOutput(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd, err, out)
	}
	return string(out), err
}

// do calls f inside the namespace. Sockets that f opens stay there.
func (n netns) do(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that no other goroutine gets this thread
		err := n.join()
		if err == nil {
			err = f()
		}
		result <- err
	}()
	return <-result
}

// dial takes only a literal address.
func (n netns) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.do(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// join moves the calling thread.
func (n netns) join() error {
	file, err := os.Open(string(n))
	if err != nil {
		return err
	}
	defer file.Close()
	return os.NewSyscallError("join "+string(n), unix.Setns(int(file.Fd()), unix.CLONE_NEWNET))
}
