package probe

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"sync"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

var errNoBeacon = errors.New("nothing arrives")

// receiver says on which socket a task's beacons arrive.
type receiver struct {
	protocol byte
	ipv6     bool
	// link is set for one that reads that interface, ahead of the node's firewall and routes.
	link netip.Addr
}

func receiverOf(task probe.Task) receiver {
	r := receiver{protocol: protocolOf(task.Kind), ipv6: task.IPv6}
	if task.BeforeFirewall {
		r.link, _ = netip.ParseAddr(task.Link) // sending reports a bad address
	}
	return r
}

// beacons sends this node's, and notes those of its peers. Raw sockets leave the ports free for Calico.
type beacons struct {
	// open is for the goroutine that calls listen.
	open map[receiver]io.Closer

	mu sync.Mutex
	// heardAt has an entry for each beacon that is expected.
	heardAt map[beacon]time.Time
}

// listen opens the sockets that the tasks need, and closes the others.
func (b *beacons) listen(tasks []probe.Task) error {
	before := b.open
	b.open = map[receiver]io.Closer{}
	heardAt := map[beacon]time.Time{}
	var errs error
	for _, task := range tasks {
		if !task.Kind.IsPath() {
			continue
		}
		peer, _ := netip.ParseAddr(task.To) // sending reports a bad address
		heardAt[beaconOf(task, peer)] = time.Time{}
		r := receiverOf(task)
		if socket, ok := before[r]; ok {
			b.open[r] = socket
		} else if b.open[r] == nil && errs == nil {
			if socket, errs = r.listen(b.heard); errs == nil {
				b.open[r] = socket
			}
		}
	}
	for r, socket := range before {
		if b.open[r] == nil {
			socket.Close()
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for expected := range heardAt {
		heardAt[expected] = b.heardAt[expected]
	}
	b.heardAt = heardAt
	return errs
}

func (b *beacons) heard(arrived beacon) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, expected := b.heardAt[arrived]; expected {
		b.heardAt[arrived] = time.Now()
	}
}

func (b *beacons) heardSince(expected beacon, since time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.heardAt[expected].After(since)
}

// start keeps sending to the peer. An attempt waits for the peer's next beacon.
func (b *beacons) start(ctx context.Context, task probe.Task) attempt {
	var from, to, link, via netip.Addr
	err := errors.Join(from.UnmarshalText([]byte(task.From)), to.UnmarshalText([]byte(task.To)),
		link.UnmarshalText([]byte(task.Link)), via.UnmarshalText([]byte(task.Via)))
	if err != nil {
		return failWith(err)
	}
	device, err := interfaceWith(link)
	if err != nil {
		return failWith(err)
	}
	go func() {
		packet := beaconOf(task, from).packet(to, device.MTU)
		for ctx.Err() == nil {
			// One that cannot be sent does not arrive, which the peer reports.
			_ = sendRaw(packet, device.Name, via, task.Kind == probe.PodRoutes)
			pause(ctx, retryInterval, nil)
		}
	}()
	return func(ctx context.Context) error {
		const poll = 50 * time.Millisecond
		for began := time.Now(); !b.heardSince(beaconOf(task, to), began); pause(ctx, poll, nil) {
			if ctx.Err() != nil {
				return errNoBeacon
			}
		}
		return nil
	}
}
