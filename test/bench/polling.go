package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
)

const (
	// pollInterval is the default of spec.source.interval.
	pollInterval = 30 * time.Second
	// fetchers is how many of the controllers also fetch a commit, in one more interval.
	fetchers    = 150
	maxInFlight = 32
)

// load is what some calls cost the Git server.
type load struct {
	latency  series
	took     time.Duration
	cpu      time.Duration
	requests int
	bytes    int64
}

// pollFleet lets each cluster's client poll once in an interval, as its controller
// would, and then some of them fetch a commit.
func (r *rig) pollFleet(ctx context.Context) error {
	repo, err := r.fleetRepo(r.size, 0)
	if err != nil {
		return err
	}
	request := source.Request{URL: repo.URL, Ref: v1alpha1.Ref{Branch: "main"}}
	clients := make([]*source.Client, r.size)
	for i := range clients {
		clients[i] = source.NewClient(source.Options{Dir: r.dir})
		defer clients[i].Close()
	}
	known, err := clients[0].Resolve(ctx, request)
	if err != nil {
		return err
	}
	poll := func(changed bool) func(*source.Client) error {
		return func(c *source.Client) error {
			snapshot, err := c.FetchIfChanged(ctx, request, known)
			snapshot.Close()
			if err == nil && (snapshot != nil) != changed {
				err = errors.New("a poll was wrong about the branch")
			}
			return err
		}
	}
	polls, err := r.spread(ctx, "Polling", clients, poll(false))
	if err != nil {
		return err
	}
	if _, err := repo.Commit("Turn NAT on", r.member(0, true)); err != nil {
		return err
	}
	fetches, err := r.spread(ctx, "Fetching", clients[:min(fetchers, r.size)], poll(true))
	if err != nil {
		return err
	}
	r.print(fmt.Sprintf("One Git server, and a repository of %d clusters:\n\n%s", r.size, table{
		{"Each", "Count", "In seconds", "Median ms (range)", "p99 ms", "HTTP requests", "Bytes sent", "CPU ms of Git"},
		polls.row("Poll"), fetches.row("Poll and fetch"),
	}))
	return nil
}

// spread calls f for each client, evenly over one interval.
func (r *rig) spread(ctx context.Context, label string, clients []*source.Client, f func(*source.Client) error) (load, error) {
	var l load
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight)
	start, cpu, requests, sent := time.Now(), childrenCPU(), r.git.Requests(), r.git.BytesSent()
	for i, client := range clients {
		r.progress("%s: %d of %d", label, i+1, len(clients))
		if err := sleep(ctx, time.Until(start.Add(pollInterval*time.Duration(i)/time.Duration(len(clients))))); err != nil {
			return l, errors.Join(err, group.Wait())
		}
		group.Go(func() error {
			began := time.Now()
			err := f(client)
			mu.Lock()
			defer mu.Unlock()
			l.latency = append(l.latency, milliseconds(time.Since(began)))
			return err
		})
	}
	err := group.Wait()
	l.took, l.cpu, l.requests, l.bytes = time.Since(start), childrenCPU()-cpu, r.git.Requests()-requests, r.git.BytesSent()-sent
	return l, err
}

func (l load) row(name string) []string {
	count := float64(len(l.latency))
	return []string{
		name, number(count), number(l.took.Seconds()), l.latency.String(), number(l.latency.p99()),
		number(float64(l.requests) / count), number(float64(l.bytes) / count), number(milliseconds(l.cpu) / count),
	}
}
