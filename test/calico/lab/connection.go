//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"
)

// Connection is an open TCP connection that carries a message, as large as the sender's MTU, at each Interval.
type Connection struct {
	From, To Endpoint

	stop func()

	mu sync.Mutex
	// pending holds the times at which the messages that are on their way were written.
	pending []time.Time
	delay   Delay
}

// Delay describes how late the messages of a Connection arrived.
type Delay struct {
	Delivered int
	// Longest is the most time between the writing of a message and its reading, or the end if it never arrived.
	// It includes TCP's wait before it sends a lost segment again, and any time that the machine holds the reader up.
	Longest   time.Duration
	LongestAt time.Time
	// Err is why the connection broke, if it did.
	Err error
}

// Connect opens a connection, which sends until Close.
func Connect(ctx context.Context, from, to Endpoint) (*Connection, error) {
	sender, receiver, err := connect(ctx, from, to)
	if err != nil {
		return nil, err
	}
	c := &Connection{From: from, To: to}
	sending, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.ended(c.send(sending, sender)) })
	running.Go(func() { c.ended(c.receive(receiver)) })
	c.stop = func() {
		cancel()
		sender.Close()
		receiver.Close()
		running.Wait()
	}
	return c, nil
}

func connect(ctx context.Context, from, to Endpoint) (sender, receiver net.Conn, err error) {
	var listener *net.TCPListener
	err = to.network.do(func() (err error) {
		listener, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(to.IP, 0)))
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	defer listener.Close()
	if sender, err = from.network.dial(ctx, "tcp", listener.Addr().String()); err != nil {
		return nil, nil, err
	}
	if receiver, err = listener.Accept(); err != nil {
		sender.Close()
		return nil, nil, err
	}
	return sender, receiver, nil
}

func (c *Connection) send(ctx context.Context, conn net.Conn) error {
	message := make([]byte, c.From.MTU)
	for pause(ctx, Interval) {
		c.mu.Lock()
		c.pending = append(c.pending, time.Now())
		c.mu.Unlock()
		if _, err := conn.Write(message); err != nil {
			return err
		}
	}
	return nil
}

func (c *Connection) receive(conn net.Conn) error {
	message := make([]byte, c.From.MTU)
	for {
		if _, err := io.ReadFull(conn, message); err != nil {
			return err
		}
		c.mu.Lock()
		c.timeOldest()
		c.pending = c.pending[1:]
		c.delay.Delivered++
		c.mu.Unlock()
	}
}

func (c *Connection) timeOldest() {
	if len(c.pending) > 0 && time.Since(c.pending[0]) > c.delay.Longest {
		c.delay.Longest, c.delay.LongestAt = time.Since(c.pending[0]), c.pending[0]
	}
}

func (c *Connection) ended(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.delay.Err = errors.Join(c.delay.Err, err)
}

// Delay covers the time since Connect.
func (c *Connection) Delay() Delay {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timeOldest()
	return c.delay
}

// Close ends the connection, and returns its Delay at that time.
func (c *Connection) Close() Delay {
	defer c.stop()
	return c.Delay()
}

func (c *Connection) String() string {
	return fmt.Sprintf("TCP from %s on %s to %s on %s", c.From.IP, c.From.Node, c.To.IP, c.To.Node)
}
