//go:build linux

package lab

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
)

// Deliver sends packets and says which arrived. It sends those that are missing again, once for each wait.
// Raw sockets get a packet only after the receiver's firewall, so no port needs a server.
func Deliver(packets []Packet, waits ...time.Duration) ([]bool, error) {
	d := delivery{sockets: map[socketKey]int{}, arrived: map[arrival]bool{}}
	defer d.close()
	tags := make([]tag, len(packets))
	for i, p := range packets {
		rand.Read(tags[i][:])
		if err := errors.Join(d.open(p.From, p.Protocol), d.open(p.To, p.Protocol)); err != nil {
			return nil, err
		}
	}
	arrived := make([]bool, len(packets))
	for _, wait := range waits {
		for i, p := range packets {
			if arrived[i] {
				continue
			}
			if err := d.send(p, tags[i]); err != nil {
				return nil, err
			}
		}
		time.Sleep(wait)
		for i, p := range packets {
			receiver := socketKey{p.To.IP, p.Protocol}
			d.drain(receiver)
			arrived[i] = d.arrived[arrival{receiver, tags[i]}]
		}
	}
	return arrived, nil
}

type socketKey struct {
	address  netip.Addr
	protocol policy.Protocol
}

// arrival names the socket too, since a reply or an ICMP error brings the tag back to the sender.
type arrival struct {
	socketKey
	tag
}

type delivery struct {
	sockets map[socketKey]int
	arrived map[arrival]bool
}

func (d *delivery) open(at Endpoint, protocol policy.Protocol) error {
	key := socketKey{at.IP, protocol}
	if _, isOpen := d.sockets[key]; isOpen {
		return nil
	}
	family := unix.AF_INET
	if at.IP.Is6() {
		family = unix.AF_INET6
	}
	return at.network.do(func() error {
		socket, err := unix.Socket(family, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, int(protocol))
		if err != nil {
			return os.NewSyscallError("socket", err)
		}
		d.sockets[key] = socket
		return os.NewSyscallError("bind "+at.IP.String(), unix.Bind(socket, socketAddress(at.IP)))
	})
}

func (d *delivery) send(p Packet, end tag) error {
	// A full buffer would lose the packet.
	d.drain(socketKey{p.To.IP, p.Protocol})
	err := unix.Sendto(d.sockets[socketKey{p.From.IP, p.Protocol}], p.bytes(end), 0, socketAddress(p.To.IP))
	// EPERM is how the sender's own firewall drops a packet.
	if err != nil && !errors.Is(err, unix.EPERM) {
		return fmt.Errorf("send %s: %w", p, err)
	}
	return nil
}

func (d *delivery) drain(key socketKey) {
	var buffer [128]byte
	for {
		n, err := unix.Read(d.sockets[key], buffer[:])
		if err != nil {
			return
		}
		if start := n - len(tag{}); start >= 0 {
			d.arrived[arrival{key, tag(buffer[start:n])}] = true
		}
	}
}

func (d *delivery) close() {
	for _, socket := range d.sockets {
		unix.Close(socket)
	}
}

func socketAddress(address netip.Addr) unix.Sockaddr {
	if address.Is4() {
		return &unix.SockaddrInet4{Addr: address.As4()}
	}
	return &unix.SockaddrInet6{Addr: address.As16()}
}
