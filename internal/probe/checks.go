package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

// clusterName exists in every cluster, whatever its domain.
const clusterName = "kubernetes.default"

const (
	ipv4Header = 20
	ipv6Header = 40
	udpHeader  = 8
)

func ipHeader(ipv6 bool) int {
	if ipv6 {
		return ipv6Header
	}
	return ipv4Header
}

func (p *Pod) start(ctx context.Context, task probe.Task) attempt {
	switch task.Kind {
	case probe.PodTCP, probe.Service:
		return exchange("tcp", task)
	case probe.PodUDP:
		return exchange("udp", task)
	case probe.Address:
		return func(ctx context.Context) error { return connect(ctx, task.Address) }
	case probe.APIServer:
		return handshake(ctx, p.APIServer)
	case probe.DNS:
		return func(ctx context.Context) error {
			_, err := p.Resolver.LookupHost(ctx, clusterName)
			return err
		}
	}
	return failWith(fmt.Errorf("this probe does not know the check %s", task.Kind))
}

func failWith(err error) attempt { return func(context.Context) error { return err } }

// dial opens a new connection for each attempt, since connection tracking would let an old one past a new policy.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline) // fails only once it is closed
	return conn, nil
}

// exchange has another probe return packets that are as large as this pod's interface allows.
func exchange(network string, task probe.Task) attempt {
	var knownMTU atomic.Int64
	return func(ctx context.Context) error {
		conn, err := dial(ctx, network, hostPort(task.To, probe.EchoPort))
		if err != nil {
			return err
		}
		defer conn.Close()
		if tcp, ok := conn.(*net.TCPConn); ok {
			// A reset frees the nodes' connection tracking in seconds, not minutes.
			_ = tcp.SetLinger(0)
		}
		if knownMTU.Load() == 0 {
			local, _ := netip.ParseAddrPort(conn.LocalAddr().String())
			link, err := interfaceWith(local.Addr())
			if err != nil {
				return err
			}
			knownMTU.Store(int64(min(link.MTU, maxPacket)))
		}
		// By TCP that is one full segment, and a few bytes more.
		message := make([]byte, int(knownMTU.Load())-ipHeader(task.IPv6)-udpHeader)
		if _, err := conn.Write(message); err != nil {
			return err
		}
		_, err = io.ReadFull(conn, message)
		return err
	}
}

func connect(ctx context.Context, address string) error {
	conn, err := dial(ctx, "tcp", address)
	if err == nil {
		conn.Close()
	}
	return err
}

// reachLocalPod asks only whether the pod's kernel answers, so a probe that restarts is no loss.
func reachLocalPod(task probe.Task) attempt {
	return func(ctx context.Context) error {
		if err := connect(ctx, hostPort(task.To, probe.EchoPort)); !errors.Is(err, syscall.ECONNREFUSED) {
			return err
		}
		return nil
	}
}

// handshakeTimeout allows for an API server that is busy, as it is when every Felix restarts.
// Its kernel still accepts the connection at once, so a cut shows as soon as any other.
const handshakeTimeout = 5 * time.Second

// handshake goes as far as TLS, since the API server logs a connection that ends sooner.
// It adds no load while the API server is still working on an earlier attempt.
func handshake(task context.Context, address string) attempt {
	var underWay atomic.Int32
	return func(ctx context.Context) error {
		if underWay.Load() > 0 {
			return errSkipped
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		underWay.Add(1)
		defer underWay.Add(-1)
		patient, cancel := context.WithTimeout(task, handshakeTimeout)
		defer cancel()
		// Nothing is sent or believed, so the certificate does not matter.
		secured := tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
		defer secured.Close()
		return secured.HandshakeContext(patient)
	}
}
