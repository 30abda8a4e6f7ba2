//go:build linux

package lab

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	// Interval is the time between two packets of a stream, and so the shortest gap that one can show.
	Interval = 10 * time.Millisecond
	// A stream ends by itself after this many packets, which take twenty minutes.
	maxPackets = 120_000
	// arrivalTime is how long the last packets may be on their way.
	arrivalTime = 500 * time.Millisecond
)

func (e Endpoint) listen() (conn *net.UDPConn, err error) {
	err = e.network.do(func() (err error) {
		conn, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(e.IP, 0)))
		return err
	})
	return conn, err
}

// Stream sends numbered UDP packets one way, each as large as the sender's MTU allows.
// Nothing answers, so connection tracking never lets a packet past the policy.
type Stream struct {
	From, To Endpoint

	stopSending, stopReceiving func()

	mu       sync.Mutex
	sent     []time.Time
	received map[uint32]bool
}

// Loss is what did not arrive.
type Loss struct {
	Sent, Lost int
	// Gap is the longest run of lost packets: from the sending of its first to the sending of the next that arrived.
	// A sender that the machine holds up therefore shows no gap.
	Gap   time.Duration
	GapAt time.Time
}

// StartStream sends until Stop.
func StartStream(from, to Endpoint) (*Stream, error) {
	receiver, err := to.listen()
	if err != nil {
		return nil, err
	}
	sender, err := from.listen()
	if err != nil {
		receiver.Close()
		return nil, err
	}
	s := &Stream{From: from, To: to, received: map[uint32]bool{}}
	ctx, cancel := context.WithCancel(context.Background())
	var sending, receiving sync.WaitGroup
	sending.Go(func() { s.send(ctx, sender, receiver.LocalAddr()) })
	receiving.Go(func() { s.receive(receiver) })
	s.stopSending = func() { cancel(); sending.Wait(); sender.Close() }
	s.stopReceiving = func() { receiver.Close(); receiving.Wait() }
	return s, nil
}

func (s *Stream) send(ctx context.Context, conn *net.UDPConn, to net.Addr) {
	headers := 20 + 8
	if s.From.IP.Is6() {
		headers = 40 + 8
	}
	packet := make([]byte, s.From.MTU-headers)
	for n := uint32(0); n < maxPackets && pause(ctx, Interval); n++ {
		binary.BigEndian.PutUint32(packet, n)
		s.mu.Lock()
		s.sent = append(s.sent, time.Now())
		s.mu.Unlock()
		_, _ = conn.WriteTo(packet, to) // a packet that cannot be sent is lost like any other
	}
}

func (s *Stream) receive(conn *net.UDPConn) {
	number := make([]byte, 4)
	for {
		if _, err := conn.Read(number); err != nil {
			return
		}
		s.mu.Lock()
		s.received[binary.BigEndian.Uint32(number)] = true
		s.mu.Unlock()
	}
}

// Flowing says whether all of the last half second's packets have arrived.
func (s *Stream) Flowing() bool {
	recent := s.recent()
	return recent.Sent > 0 && recent.Lost == 0
}

// Cut says whether none of the last half second's packets has arrived.
func (s *Stream) Cut() bool {
	recent := s.recent()
	return recent.Sent > 0 && recent.Lost == recent.Sent
}

func (s *Stream) recent() Loss {
	const window, inFlight = 50, 5
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.sent) - inFlight; last >= window {
		return s.loss(last-window, last)
	}
	return Loss{}
}

// Stop ends streams and returns what each has lost.
func Stop(streams ...*Stream) []Loss {
	for _, s := range streams {
		s.stopSending()
	}
	time.Sleep(arrivalTime)
	losses := make([]Loss, len(streams))
	for i, s := range streams {
		s.stopReceiving()
		losses[i] = s.loss(0, len(s.sent))
	}
	return losses
}

func (s *Stream) loss(from, to int) Loss {
	loss := Loss{Sent: to - from}
	first := from // of the current run of lost packets
	for n := from; n < to; n++ {
		if s.received[uint32(n)] {
			first = n + 1
			continue
		}
		loss.Lost++
		end := s.sent[n].Add(Interval)
		if n+1 < to {
			end = s.sent[n+1]
		}
		if gap := end.Sub(s.sent[first]); gap > loss.Gap {
			loss.Gap, loss.GapAt = gap, s.sent[first]
		}
	}
	return loss
}

func (s *Stream) String() string {
	return fmt.Sprintf("%s on %s to %s on %s", s.From.IP, s.From.Node, s.To.IP, s.To.Node)
}

// pause reports whether the whole time passed.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
