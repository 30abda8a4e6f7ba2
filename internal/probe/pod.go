package probe

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"io"
	"net"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

const (
	// maxPacket is the largest that IP carries.
	maxPacket = 65535
	// maxAssignment bounds what a stranger can make the pod read.
	maxAssignment = 1 << 20
	// reportInterval is how often the pod repeats its report, so that its node can tell a silent connection.
	reportInterval = time.Second
	// connectionTimeout is how long either end waits for the other.
	connectionTimeout = 5 * time.Second
)

// Pod is the probe on the pods' network.
type Pod struct {
	// UID is the pod's. It takes assignments only from whoever knows that.
	UID string
	// Address is where it listens. Default: everywhere.
	Address string
	// APIServer is the HOST:PORT at which pods reach it.
	APIServer string
	Resolver  *net.Resolver

	mu sync.Mutex
	// endSession ends the connection that the tasks have come from.
	endSession func()
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

// Run answers the other probes, and makes the checks that its node assigns, until ctx ends.
func (p *Pod) Run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	packets, err := net.ListenPacket("udp", hostPort(p.Address, probe.EchoPort))
	if err != nil {
		return err
	}
	defer packets.Close()
	go func() { stop(echoPackets(packets.(*net.UDPConn))) }()
	for port, serve := range map[int]func(context.Context, net.Conn){probe.EchoPort: echo, probe.ControlPort: p.serveNode} {
		listener, err := net.Listen("tcp", hostPort(p.Address, port))
		if err != nil {
			return err
		}
		defer listener.Close()
		go func() { stop(accept(ctx, listener, serve)) }()
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

func accept(ctx context.Context, listener net.Listener, serve func(context.Context, net.Conn)) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			_ = conn.SetDeadline(time.Now().Add(connectionTimeout)) // fails only once it is closed
			serve(ctx, conn)
		}()
	}
}

func echo(_ context.Context, conn net.Conn) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{conn}, io.LimitReader(conn, maxPacket), make([]byte, 2048)) // the sender judges
}

func echoPackets(conn *net.UDPConn) error {
	packet := make([]byte, maxPacket)
	for {
		size, from, err := conn.ReadFromUDPAddrPort(packet)
		if err != nil {
			return err
		}
		// Two probes would otherwise return one forged packet to each other for ever.
		if from.Port() != probe.EchoPort {
			_, _ = conn.WriteToUDPAddrPort(packet[:size], from) // the sender judges
		}
	}
}

// serveNode runs the node's assignments for as long as its connection lasts.
func (p *Pod) serveNode(ctx context.Context, conn net.Conn) {
	limited := &io.LimitedReader{R: conn}
	decoder := json.NewDecoder(limited)
	next := func() (assignment probe.Assignment, ok bool) {
		limited.N = maxAssignment
		err := decoder.Decode(&assignment)
		return assignment, err == nil && subtle.ConstantTimeCompare([]byte(assignment.PodUID), []byte(p.UID)) == 1
	}
	assignment, ok := next()
	if !ok {
		return
	}
	p.replaceSession(conn)
	_ = conn.SetDeadline(time.Time{}) // fails only once it is closed

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tasks := newRunner(ctx, p.start)
	go sendReports(ctx, conn, tasks)
	for ; ok; assignment, ok = next() {
		tasks.assign(assignment)
	}
}

// replaceSession closes a connection that the node has given up without the pod hearing of it.
func (p *Pod) replaceSession(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.endSession != nil {
		p.endSession()
	}
	p.endSession = func() { conn.Close() }
}

func sendReports(ctx context.Context, conn net.Conn, tasks *runner) {
	defer conn.Close()
	var sent probe.Report
	var sentAt time.Time
	for ctx.Err() == nil {
		pause(ctx, reportInterval, tasks.changed)
		report := tasks.report()
		if reflect.DeepEqual(report, sent) && time.Since(sentAt) < reportInterval {
			continue
		}
		if json.NewEncoder(conn).Encode(report) != nil {
			return
		}
		sent, sentAt = report, time.Now()
	}
}
