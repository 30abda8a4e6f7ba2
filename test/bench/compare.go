package main

import (
	"context"
	"fmt"
	"math"
	"slices"
)

const (
	comparedNodes = 3
	// A p99 needs many samples, and only our repairs are quick enough to take them.
	editsPerSample     = 15
	peerEditsPerSample = 2
)

// goal is a line of the comparison. Its zero limits are no limits.
type goal struct {
	figure
	// p99 compares that in place of the median.
	p99 bool
	// faster is the least ratio of their figure to ours.
	faster float64
	// atMost holds for every one of our samples.
	atMost *float64
}

// goalsAgainst holds the ratios to one of the other sides.
func goalsAgainst(peer side) []goal {
	pool, unchanged, edit, editP99, install := 30.0, 20.0, 0.0, 10.0, 2.0
	if _, isArgo := peer.(argoCD); isArgo {
		pool, unchanged, edit, editP99, install = 15, 0, 20, 0, 0
	}
	return []goal{
		{figure: figure{poolField, elapsed}, faster: pool},
		{figure: figure{poolField, requests}, atMost: new(5.0)},
		{figure: figure{poolField, cpuTime}},
		{figure: figure{noChange, elapsed}, faster: unchanged},
		{figure: figure{noChange, requests}, atMost: new(2.0)},
		{figure: figure{otherCluster, elapsed}, faster: unchanged},
		{figure: figure{otherCluster, requests}, atMost: new(2.0)},
		{figure: figure{idling, requests}, atMost: new(0.0)},
		{figure: figure{handEdit, elapsed}, faster: edit},
		{figure: figure{handEdit, elapsed}, p99: true, faster: editP99},
		{figure: figure{handEdit, requests}, atMost: new(3.0)},
		{figure: figure{firstInstall, elapsed}, faster: install},
		{figure: figure{firstInstall, requests}},
		{figure: figure{idling, resident}, atMost: new(80.0)},
		{figure: figure{wholeTurn, resident}},
	}
}

// compare runs the chosen rows, and prints their tables.
func (r *rig) compare(ctx context.Context) error {
	if slices.ContainsFunc(controllerRows, r.wants) {
		if err := r.compareControllers(ctx); err != nil {
			return err
		}
		r.stopCluster()
	}
	commands := map[string]func(context.Context) error{
		"render": r.compareRender, "plan": r.comparePlan, "rule": r.compareRuleChange, "shared": r.compareSharedPolicy,
		"large": r.measureLargeRepository, "policies": r.measureNewPolicies, "kustomize": r.measureFullBuilds, "relabel": r.measureRelabelling,
	}
	for _, row := range allRows {
		if measure := commands[row]; measure != nil && r.wants(row) {
			if err := measure(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rig) compareControllers(ctx context.Context) error {
	var peers []side
	if r.fluxDir != "" {
		peers = append(peers, flux{rig: r}, flux{rig: r, crdsApart: true})
	}
	if r.argoDir != "" {
		peers = append(peers, argoCD{r})
	}
	us := ours{rig: r}
	sides, found := append([]side{us}, peers...), map[side]results{}
	for _, s := range sides {
		found[s] = results{}
	}
	for round := 1; round <= r.rounds; round++ {
		for _, s := range sides {
			label := fmt.Sprintf("Round %d of %d, %s", round, r.rounds, s)
			if err := r.takeTurn(ctx, label, s, scenario{nodes: comparedNodes}, found[s], func(t *turn) error { return t.playRows(ctx) }); err != nil {
				return err
			}
		}
		// No side always has the warmer control plane.
		slices.Reverse(sides)
	}
	for _, peer := range peers {
		r.print(comparison(goalsAgainst(peer), found[us], peer.String(), found[peer]).String())
	}
	if len(peers) == 0 {
		r.print(ownFigures(goalsAgainst(nil), found[us]).String())
	}
	return nil
}

func (t *turn) playRows(ctx context.Context) error {
	edits := t.samples * peerEditsPerSample
	if _, isOurs := t.side.(ours); isOurs {
		edits = t.samples * editsPerSample
	}
	for _, row := range []struct {
		name string
		play func() error
	}{
		{"pool", func() error { return repeat(ctx, t.samples, t.changePool) }},
		{"unchanged", func() error { return repeat(ctx, t.samples, t.syncUnchanged, t.changeOther) }},
		{"edit", func() error { return t.editByHand(ctx, edits) }},
		{"memory", func() error { return t.rest(ctx) }},
	} {
		if t.wants(row.name) {
			if err := row.play(); err != nil {
				return err
			}
		}
	}
	return nil
}

// comparison leaves out the goals that were not measured.
func comparison(goals []goal, ours results, other string, theirs results) table {
	t := table{{"Work: median (range)", "calico-gitops", other, "Ratio", "Samples", "Goal"}}
	for _, g := range goals {
		if len(ours[g.figure]) > 0 {
			t = append(t, g.row(ours[g.figure], theirs[g.figure]))
		}
	}
	return t
}

// ownFigures is a comparison without the columns of another side.
func ownFigures(goals []goal, ours results) table {
	t := comparison(goals, ours, "", nil)
	for i, row := range t {
		t[i] = []string{row[0], row[1], row[len(row)-1]}
	}
	return t
}

func (g goal) row(ours, theirs series) []string {
	name, ourCell, theirCell, ratio := g.String(), ours.String(), theirs.String(), theirs.median()/ours.median()
	if g.p99 {
		name, ourCell, theirCell, ratio = name+", p99", number(ours.p99()), number(theirs.p99()), theirs.p99()/ours.p99()
	}
	return []string{name, ourCell, theirCell, number(ratio), fmt.Sprintf("%d, %d", len(ours), len(theirs)), g.verdict(ours, ratio)}
}

func (g goal) verdict(ours series, ratio float64) string {
	switch {
	case g.atMost != nil:
		return judge("at most "+number(*g.atMost), ours.highest() <= *g.atMost)
	case g.faster == 0:
		return ""
	case math.IsNaN(ratio):
		return "ratio " + number(g.faster) + ": not compared"
	}
	return judge("ratio "+number(g.faster), ratio >= g.faster)
}

func judge(goal string, met bool) string {
	if met {
		return goal + ": met"
	}
	return goal + ": **not met**"
}
