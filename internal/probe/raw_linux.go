package probe

import (
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

func familyOf(ipv6 bool) int {
	if ipv6 {
		return unix.AF_INET6
	}
	return unix.AF_INET
}

// sendRaw sends a whole IP packet along the route to via. With onlyDevice, routes through other interfaces, such as a tunnel, do not count.
func sendRaw(packet []byte, device string, via netip.Addr, onlyDevice bool) error {
	socket, err := unix.Socket(familyOf(via.Is6()), unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.IPPROTO_RAW)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if onlyDevice {
		if err := unix.BindToDevice(socket, device); err != nil {
			return err
		}
	}
	if via.Is6() {
		return unix.Sendto(socket, packet, 0, &unix.SockaddrInet6{Addr: via.As16()})
	}
	return unix.Sendto(socket, packet, 0, &unix.SockaddrInet4{Addr: via.As4()})
}

// seesHeader is false for a raw IPv6 socket, which gets only what follows it.
func (r receiver) seesHeader() bool { return !r.ipv6 || r.link.IsValid() }

// listen calls heard for each beacon, until the socket is closed.
func (r receiver) listen(heard func(beacon)) (io.Closer, error) {
	family, kind, protocol := familyOf(r.ipv6), unix.SOCK_RAW, int(r.protocol)
	if r.link.IsValid() {
		family, kind, protocol = unix.AF_PACKET, unix.SOCK_DGRAM, 0
	}
	descriptor, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(descriptor), "beacons")
	raw, err := socket.SyscallConn()
	if err := errors.Join(err, r.keepOnlyBeacons(descriptor), r.bind(descriptor)); err != nil {
		socket.Close()
		return nil, err
	}
	go func() {
		packet := make([]byte, ipv6Header+beaconBytes)
		// It ends when the socket is closed.
		_ = raw.Read(func(descriptor uintptr) bool {
			for {
				size, sender, err := unix.Recvfrom(int(descriptor), packet, 0)
				if err != nil {
					return false
				}
				if arrived, ok := r.parse(packet[:size], sender); ok {
					heard(arrived)
				}
			}
		})
	}()
	return socket, nil
}

func (r receiver) parse(packet []byte, sender unix.Sockaddr) (beacon, bool) {
	if from, ok := sender.(*unix.SockaddrInet6); ok {
		return parseBeacon(netip.AddrFrom16(from.Addr), r.protocol, packet)
	}
	return parsePacket(packet, r.ipv6)
}

// keepOnlyBeacons has the kernel leave out the node's real traffic.
func (r receiver) keepOnlyBeacons(socket int) error {
	var payload uint32
	if r.seesHeader() {
		payload = uint32(ipHeader(r.ipv6))
	}
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_ABS, K: payload},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: probe.EchoPort, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: payload + beaconBytes},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
	return unix.SetsockoptSockFprog(socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})
}

func (r receiver) bind(socket int) error {
	if !r.link.IsValid() {
		return nil
	}
	device, err := interfaceWith(r.link)
	if err != nil {
		return err
	}
	etherType := uint16(unix.ETH_P_IP)
	if r.ipv6 {
		etherType = unix.ETH_P_IPV6
	}
	inNetworkOrder := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, etherType))
	return unix.Bind(socket, &unix.SockaddrLinklayer{Protocol: inNetworkOrder, Ifindex: device.Index})
}
