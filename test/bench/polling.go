package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
)

const (
	// pollInterval is the default of spec.source.interval.
	pollInterval = 30 * time.Second
	// fetchers is how many of the controllers also fetch each commit, in one more interval.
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

// follower is one cluster's controller, as the Git server sees it.
type follower struct {
	*source.Client
	request source.Request
	known   source.Revision
	// reads holds the files that its render needs.
	reads []string
}

func (f *follower) poll(ctx context.Context, expectsCommit bool) error {
	snapshot, err := f.FetchIfChanged(ctx, f.request, f.known)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	if (snapshot != nil) != expectsCommit {
		return errors.New("a poll was wrong about the branch")
	}
	if snapshot == nil {
		return nil
	}
	f.known = snapshot.Revision
	for _, name := range f.reads {
		_, readErr := snapshot.Tree.ReadFile(name)
		err = errors.Join(err, readErr)
	}
	return err
}

// pollFleet lets each cluster's client poll once in an interval, as its controller would, and then some of them fetch commits.
func (r *rig) pollFleet(ctx context.Context) error {
	repo, err := r.fleetRepo(r.size, 0)
	if err != nil {
		return err
	}
	followers := make([]*follower, r.size)
	for i := range followers {
		f := &follower{
			Client: source.NewClient(source.Options{Dir: r.dir}), request: source.Request{URL: repo.URL, Ref: v1alpha1.Ref{Branch: "main"}},
			reads: append(slices.Collect(maps.Keys(r.shared())), memberDir(i)+"/networkconfig.yaml"),
		}
		defer f.Close()
		if f.known, err = f.Resolve(ctx, f.request); err != nil {
			return err
		}
		followers[i] = f
	}
	polls, err := r.spread(ctx, "Poll", followers, false)
	if err != nil {
		return err
	}
	rows := table{{"Each", "Count", "In seconds", "Median ms (range)", "p99 ms", "HTTP requests", "Bytes sent", "CPU ms of Git"}, polls.row("Poll")}
	everyCluster := files{}
	for i := range r.size {
		maps.Copy(everyCluster, r.member(i, false))
	}
	for _, commit := range []struct {
		name    string
		content files
	}{
		{"First fetch", nil},
		{"A commit for another cluster", r.member(r.size-1, false)},
		{"A commit to every cluster's file", everyCluster},
	} {
		if _, err := repo.Commit(commit.name, commit.content); err != nil {
			return err
		}
		fetches, err := r.spread(ctx, commit.name, followers[:min(fetchers, r.size-1)], true)
		if err != nil {
			return err
		}
		rows = append(rows, fetches.row(commit.name))
	}
	r.print(fmt.Sprintf("One Git server, and a repository of %d clusters:\n\n%s", r.size, rows))
	return nil
}

// spread has each follower poll once, evenly over one interval.
func (r *rig) spread(ctx context.Context, label string, followers []*follower, expectsCommit bool) (load, error) {
	var l load
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight)
	start, cpu, requests, sent := time.Now(), childrenCPU(), r.git.Requests(), r.git.BytesSent()
	for i, f := range followers {
		r.progress("%s: %d of %d", label, i+1, len(followers))
		if err := sleep(ctx, time.Until(start.Add(pollInterval*time.Duration(i)/time.Duration(len(followers))))); err != nil {
			return l, errors.Join(err, group.Wait())
		}
		group.Go(func() error {
			began := time.Now()
			err := f.poll(ctx, expectsCommit)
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
