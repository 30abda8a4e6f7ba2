package main

import (
	"context"
	"fmt"
)

const (
	podsPerNode = 30
	// commitsPerSize makes a history of 1,000 commits, and then of 10,000.
	commitsPerSize = 10
	growthEdits    = 25
	// largeMemoryGoal is in MiB, for 1,000 nodes and their pods.
	largeMemoryGoal = 120
)

var growthFigures = []figure{
	{firstInstall, elapsed}, {firstInstall, cpuTime}, {firstInstall, requests},
	{poolField, elapsed}, {poolField, cpuTime}, {poolField, requests},
	{noChange, elapsed}, {otherCluster, elapsed}, {handEdit, elapsed},
	{idling, requests}, {idling, resident}, {wholeTurn, resident},
	{renderFleet, elapsed}, {planOne, elapsed}, {planOne, cpuTime},
	{planRule, elapsed}, {planRule, cpuTime}, {planShared, elapsed}, {planShared, cpuTime},
	{renderOne, cpuTime}, {planLabels, elapsed}, {planSelectors, elapsed},
}

// grow measures our side at two sizes, ten times apart.
func (r *rig) grow(ctx context.Context, name string) error {
	if name == "polling" {
		r.stopCluster()
		return r.pollFleet(ctx)
	}
	var labels [2]string
	plain, draining := [2]results{{}, {}}, [2]results{{}, {}}
	for i, size := range []int{r.size / 10, r.size} {
		world := scenario{nodes: comparedNodes}
		labels[i] = fmt.Sprintf("%d %s", size, name)
		switch name {
		case "nodes":
			world.nodes, labels[i] = size, fmt.Sprintf("%d nodes, %d pods", size, size*podsPerNode)
		case "policies":
			world.policies = size
		case "clusters":
			world.clusters = size
		case "history":
			world.commits, labels[i] = size*commitsPerSize, fmt.Sprintf("%d commits", size*commitsPerSize)
		}
		err := r.takeTurn(ctx, labels[i], ours{rig: r}, world, plain[i], func(t *turn) error {
			if name == "nodes" {
				return t.playWithPods(ctx, size, draining[i])
			}
			return t.playGrowth(ctx)
		})
		if err == nil && (name == "clusters" || name == "history") {
			err = r.runCommands(ctx, world, plain[i])
		}
		if err != nil {
			return err
		}
	}
	r.print(growth(labels[0], plain[0], labels[1], plain[1]).String())
	if name == "nodes" {
		// A new control plane is quicker than deleting so many pods.
		r.stopCluster()
		r.print("With a draining pool, which turns the watch on all pods on:\n\n" + growth(labels[0], draining[0], labels[1], draining[1]).String())
		memory := max(plain[1][figure{idling, resident}].highest(), draining[1][figure{idling, resident}].highest())
		r.print(judge(fmt.Sprintf("Idle, at most %d MiB", largeMemoryGoal), memory <= largeMemoryGoal) + "\n")
	}
	return nil
}

func (t *turn) playGrowth(ctx context.Context) error {
	if err := repeat(ctx, t.samples, t.changePool, t.syncUnchanged, t.changeOther); err != nil {
		return err
	}
	if err := t.editByHand(ctx, growthEdits); err != nil {
		return err
	}
	return t.rest(ctx)
}

// playWithPods fills the nodes, and plays once as they are and once while their pool drains.
func (t *turn) playWithPods(ctx context.Context, nodes int, draining results) error {
	if err := t.addPods(ctx, nodes); err != nil {
		return err
	}
	if err := t.playGrowth(ctx); err != nil {
		return err
	}
	t.results, t.label = draining, t.label+", draining"
	if err := t.drain(ctx, nodes); err != nil {
		return err
	}
	return t.playGrowth(ctx)
}

// runCommands measures the commands that read a whole repository.
func (r *rig) runCommands(ctx context.Context, world scenario, into results) error {
	repo, err := r.fleetRepo(max(world.clusters, 1), world.commits)
	if err == nil && world.clusters > 0 {
		err = r.renderAll(ctx, repo, world.clusters, into)
	}
	if err != nil {
		return err
	}
	return repeat(ctx, r.samples, func(ctx context.Context) error { return r.plan(ctx, repo, into) })
}

func growth(smallLabel string, small results, largeLabel string, large results) table {
	t := table{{"Work: median (range)", smallLabel, largeLabel, "Ratio"}}
	for _, f := range growthFigures {
		if len(small[f]) > 0 {
			t = append(t, []string{f.String(), small[f].String(), large[f].String(), number(large[f].median() / small[f].median())})
		}
	}
	return t
}
