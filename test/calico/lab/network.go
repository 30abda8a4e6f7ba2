//go:build linux

package lab

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// The fabric is a bridge in the isolated process's own namespace, which has no other link.
const (
	// NodeCIDR holds the nodes and the control plane.
	NodeCIDR = "10.250.0.0/24"

	fabricIP   = "10.250.0.1"
	fabricIPv6 = "fd00:250::1"
)

func makeBridge() error {
	return netns("").ip(
		"link set lo up",
		// Without an address of its own, a bridge takes a new one whenever its ports change.
		"link add fabric address 02:00:00:00:00:01 type bridge",
		"address add "+fabricIP+"/24 dev fabric",
		"address add "+fabricIPv6+"/64 dev fabric nodad",
		"link set fabric up",
	)
}

// Supports says whether the kernel has a type of link, such as ipip or wireguard.
func Supports(linkType string) bool {
	const probe netns = "probe"
	if !isolated || probe.create() != nil {
		return false
	}
	defer probe.remove()
	// VXLAN needs an ID, and IPIP without an endpoint would clash with the kernel's own tunl0.
	options := map[string]string{"vxlan": " id 1", "ipip": " local " + fabricIP}
	return probe.ip("link add probe type "+linkType+options[linkType]) == nil
}

// netns names a network namespace. The empty name is the fabric.
type netns string

func (n netns) path() string { return "/run/netns/" + string(n) }

func (n netns) create() error {
	if err := netns("").ip("netns add " + string(n)); err != nil {
		return err
	}
	return n.ip("link set lo up")
}

func (n netns) remove() {
	_ = netns("").ip("netns delete " + string(n)) // at the latest it goes with the isolated process
}

// ip runs commands of ip(8), up to the first that fails.
func (n netns) ip(commands ...string) error {
	_, err := n.run(strings.Join(commands, "\n"), "ip", "-batch", "-")
	return err
}

func (n netns) run(input string, command ...string) (string, error) {
	if n != "" {
		command = append([]string{"nsenter", "--net=" + n.path()}, command...)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %q: %w: %s", strings.Join(command, " "), input, err, out)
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
	file, err := os.Open(n.path())
	if err != nil {
		return err
	}
	defer file.Close()
	return os.NewSyscallError("join "+n.path(), unix.Setns(int(file.Fd()), unix.CLONE_NEWNET))
}
