package review

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/parallel"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Comparison is a change to a fleet's repository.
type Comparison struct {
	Base, Head repo.Tree
	// Earlier returns the commits before Base, newest first. It is asked when a
	// cluster does not render in Base, since it then still runs an earlier one.
	Earlier func() []repo.Tree
	// Paths limits the report to the clusters at or below them. Default: all.
	Paths []string
	// Diff asks for the objects' diffs.
	Diff bool
	// Approving asks for all that Approve writes, which takes the renders of earlier commits.
	Approving bool
	// Progress, if set, is told how many of the clusters that the change reaches are done.
	// It must be safe for concurrent use.
	Progress func(done, total int)
}

// move is one cluster's directory on both sides. Either may be empty.
type move struct{ from, to string }

// Compare plans every cluster that the change reaches.
func (c Comparison) Compare(ctx context.Context) (Result, error) {
	before, found, err := c.discover()
	after := found.Clusters
	if err != nil {
		return Result{}, err
	}
	detector := &changeDetector{base: c.Base, head: c.Head}
	moves := slices.DeleteFunc(c.pair(before, after), func(m move) bool { return !c.wanted(m.from) && !c.wanted(m.to) })
	affected := make([]bool, len(moves))
	err = parallel.Each(ctx, len(moves), nil, func(i int) error {
		affected[i] = c.affects(detector, moves[i])
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	var todo []move
	for i, m := range moves {
		if affected[i] {
			todo = append(todo, m)
		}
	}
	report, ranges, err := c.planAll(ctx, todo)
	report.Problems = append(report.Problems, newOverlaps(c.Head, after, ranges)...).Sorted()
	report.Skipped = slices.DeleteFunc(found.Misnamed, func(p diag.Problem) bool { return !c.wanted(p.File) })
	slices.SortFunc(report.Clusters, func(a, b Cluster) int { return cmp.Or(b.Risk.Compare(a.Risk), strings.Compare(a.Path, b.Path)) })
	return report, err
}

func (c Comparison) discover() (before []string, after netconfig.Found, err error) {
	var wg sync.WaitGroup
	// A base that cannot be searched must not block the commit that fixes it.
	wg.Go(func() { before, _ = netconfig.Discover(c.Base, ".") })
	after, err = netconfig.Survey(c.Head, ".")
	wg.Wait()
	for _, name := range c.Paths {
		if err == nil && !slices.ContainsFunc(slices.Concat(before, after.Clusters), func(dir string) bool { return within(dir, name) }) {
			err = diag.Problem{
				Position: diag.Position{File: name},
				Message:  "holds no cluster",
				Fix:      "name a directory with a " + netconfig.FileName + " in or below it",
			}
		}
	}
	return before, after, err
}

func within(dir, parent string) bool {
	if dir == "" {
		return false
	}
	return parent == "." || dir == parent || strings.HasPrefix(dir, parent+"/")
}

func (c Comparison) wanted(dir string) bool {
	return len(c.Paths) == 0 || slices.ContainsFunc(c.Paths, func(parent string) bool { return within(dir, parent) })
}

// affects reports whether the cluster has to be rendered.
func (c Comparison) affects(detector *changeDetector, m move) bool {
	return m.from != m.to || c.changesRender(detector, m.to)
}

// changesRender may err towards true. The cluster's approvals are a part of its render.
func (c Comparison) changesRender(detector *changeDetector, dir string) bool {
	if !detector.mayChange(dir) {
		return false
	}
	before, errBefore := netconfig.Load(c.Base, dir)
	after, errAfter := netconfig.Load(c.Head, dir)
	sameSettings := errBefore == nil && errAfter == nil && reflect.DeepEqual(before.Spec, after.Spec)
	if !sameSettings || detector.changesObjects(dir, after.Spec) {
		return true
	}
	approvedBefore, errBefore := before.ApprovalFiles(c.Base)
	approvedAfter, errAfter := after.ApprovalFiles(c.Head)
	return errBefore != nil || errAfter != nil || !reflect.DeepEqual(approvedBefore, approvedAfter)
}

func (c Comparison) planAll(ctx context.Context, moves []move) (Result, settingsByDir, error) {
	report, ranges := Result{Clusters: []Cluster{}}, settingsByDir{}
	diffs := &differ{}
	var mu sync.Mutex
	err := parallel.Each(ctx, len(moves), c.Progress, func(i int) error {
		result := c.planCluster(moves[i])
		if c.Diff && len(result.cluster.Changes) > 0 && result.cluster.Status != Removed {
			result.cluster.Diff = diffs.between(result.before.Objects, result.after.Objects)
		}
		mu.Lock()
		defer mu.Unlock()
		report.Problems = append(report.Problems, diag.From(result.err)...)
		if len(result.cluster.Changes) > 0 {
			report.Clusters = append(report.Clusters, result.cluster)
		}
		if movesRanges(result.before.Settings, result.after.Settings) {
			ranges[moves[i].to] = result.after.Settings
		}
		return nil
	})
	return report, ranges, err
}

// outcome is one cluster's plan, with the renders that it came from.
type outcome struct {
	cluster       Cluster
	before, after manifest.Render
	err           error
}

func (c Comparison) planCluster(m move) outcome {
	if m.to == "" {
		cluster := newCluster(m.from, Removed, plan.Plan{})
		cluster.note("cluster:present->none",
			"Removes the cluster from Git. Its CNI keeps running, and a controller that follows this path stalls and writes nothing new.")
		return outcome{cluster: cluster}
	}
	after, err := renderIn(c.Head, m.to)
	if err != nil {
		return outcome{err: err}
	}
	before, status := c.running(m)
	defects, tolerated := after.NewDefects(before.Objects)
	if len(defects) > 0 {
		return outcome{err: defects}
	}
	p := planBetween(before, after)
	if added := newApprovals(before, after); len(added) > 0 {
		p.Changes = append(p.Changes, added...)
		slices.SortStableFunc(p.Changes, func(a, b plan.Change) int { return b.Risk.Compare(a.Risk) })
	}
	cluster := newCluster(m.to, status, p)
	cluster.customAgent = customAgentIn(after.Objects)
	cluster.findRules(before.finder(), after.finder())
	cluster.pending = c.approvalsFor(cluster, before, after)
	switch {
	case status == Mended && before.Objects == nil:
		cluster.note("config:invalid->valid",
			"Fixes a cluster that has no valid commit in the recent history, so this plan takes it for new. The controller compares with what runs.")
	case status == Mended:
		cluster.note("config:invalid->valid",
			"Fixes a cluster that is invalid in the base. This plan starts from its last valid commit.")
	}
	if m.from != m.to && m.from != "" {
		cluster.note("cluster:present->moved",
			"Moves the cluster from "+m.from+". Its controller stalls until spec.source.path of its NetworkSync names the new directory.")
	}
	if before.Objects != nil {
		cluster.Settings = changedSettings(before.Settings, after.Settings)
	}
	if rooms := capacity(after.Objects); !slices.Equal(rooms, capacity(before.Objects)) {
		cluster.Capacity = rooms
	}
	checks := Check(c.Head, m.to, after.Render)
	cluster.Warnings = slices.Concat(cluster.Warnings, after.Warnings, tolerated, checks).Sorted()
	return outcome{cluster: cluster, before: *before.Render, after: *after.Render, err: after.brokenExpectations().Err()}
}

// running returns the render that the cluster's controller would have in force at the base.
func (c Comparison) running(m move) (rendered, Status) {
	nothing := rendered{Render: &manifest.Render{}}
	if m.from == "" {
		return nothing, Added
	}
	if before, ok := acceptedIn(c.Base, m.from); ok {
		if m.from != m.to {
			return before, Renamed
		}
		return before, Changed
	}
	if c.Earlier != nil {
		for _, tree := range c.Earlier() {
			if before, ok := acceptedIn(tree, m.from); ok {
				return before, Mended
			}
		}
	}
	return nothing, Mended
}
