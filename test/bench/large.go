package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const (
	pullRequests = 20_000
	// The large repository has 100 MiB in files that do not compress.
	unrelatedFiles, unrelatedFileSize, filesPerDirectory = 6400, 16 << 10, 16
	newPolicies                                          = 500
	fewPolicies, manyPolicies                            = 150, 1500
	// linearGrowthGoal is the most that ten times the policies may cost.
	linearGrowthGoal = 15
)

func unrelatedFile(i int, random *rand.ChaCha8) files {
	data := make([]byte, unrelatedFileSize)
	_, _ = random.Read(data) // never fails
	return files{fmt.Sprintf("services/%03d/%02d.yaml", i/filesPerDirectory, i%filesPerDirectory): string(data)}
}

// measureLargeRepository counts what Git sends to the controller.
func (r *rig) measureLargeRepository(ctx context.Context) error {
	defer r.stopCluster()
	random, found := rand.NewChaCha8([32]byte{}), results{}
	world := scenario{nodes: comparedNodes, unrelated: files{}}
	for i := range unrelatedFiles {
		maps.Copy(world.unrelated, unrelatedFile(i, random))
	}
	err := r.takeTurn(ctx, "A large repository", ours{rig: r}, world, found, func(t *turn) error {
		head, err := t.repo.Git("rev-parse", "HEAD")
		refs := strings.Builder{}
		refs.WriteString("# pack-refs with: peeled fully-peeled sorted \n")
		for i := range pullRequests {
			fmt.Fprintf(&refs, "%s refs/pull/%05d/head\n", head, i)
		}
		if err := errors.Join(err, os.WriteFile(filepath.Join(t.repo.Bare, "packed-refs"), []byte(refs.String()), 0o600)); err != nil {
			return err
		}
		changeService := func(ctx context.Context) error {
			hash, err := t.repo.Commit("Change a service", unrelatedFile(0, random))
			if err != nil {
				return err
			}
			return t.awaitApplied(ctx, otherCluster, hash)
		}
		return errors.Join(repeat(ctx, t.samples, t.syncUnchanged, changeService, t.changePool), t.rest(ctx))
	})
	r.print(fmt.Sprintf("A repository of 100 MiB, with %d pull-request refs:\n\n%s", pullRequests, ownFigures([]goal{
		{figure: figure{firstInstall, gitBytes}},
		{figure: figure{noChange, gitBytes}, atMost: new(2000.0)},
		{figure: figure{otherCluster, gitBytes}, atMost: new(100_000.0)},
		{figure: figure{otherCluster, elapsed}},
		{figure: figure{poolField, gitBytes}},
		{figure: figure{poolField, elapsed}},
		{figure: figure{idling, resident}, atMost: new(80.0)},
	}, found)))
	return err
}

func (r *rig) measureNewPolicies(ctx context.Context) error {
	defer r.stopCluster()
	found := results{}
	err := r.takeTurn(ctx, "New policies", ours{rig: r}, scenario{nodes: comparedNodes}, found, func(t *turn) error {
		t.own.policies = newPolicies
		hash, err := t.commit(ownDir, t.own)
		if err != nil {
			return err
		}
		return t.awaitApplied(ctx, addPolicies, hash)
	})
	r.print(ownFigures([]goal{
		{figure: figure{addPolicies, elapsed}}, {figure: figure{addPolicies, requests}, atMost: new(2.1 * newPolicies)},
	}, found).String())
	return err
}

// measureFullBuilds renders policies beside each of the entries that make Kustomize look at all objects together.
func (r *rig) measureFullBuilds(ctx context.Context) error {
	for _, entry := range []string{"namespace: team", "configMapGenerator: [{name: settings, namespace: default, literals: [a=b]}]"} {
		found := [2]results{{}, {}}
		for i, count := range []int{fewPolicies, manyPolicies} {
			repo, err := r.newRepo(merge(r.shared(), r.overlay(ownDir, settings{}), files{
				ownDir + "/kustomization.yaml":          "resources: [policies]\n",
				ownDir + "/policies/kustomization.yaml": "resources: [policies.yaml]\n" + entry + "\n",
				ownDir + "/policies/policies.yaml":      policies(count),
			}), 0)
			if err != nil {
				return err
			}
			for range flowRuns {
				took, err := command{dir: repo.Dir, args: []string{r.binary, "render", ownDir}}.run(ctx)
				if err != nil {
					return err
				}
				found[i].addUsage(renderOne, took)
			}
		}
		r.print("With `" + entry + "`:\n")
		r.printGrowth(fewPolicies, manyPolicies, found, figure{renderOne, cpuTime})
	}
	return nil
}

// measureRelabelling plans a commit that changes a label of every policy, and one that changes the label that each selects by.
func (r *rig) measureRelabelling(ctx context.Context) error {
	for _, change := range []struct {
		work     work
		old, new string
		want     string
		exitCode int
	}{
		{planLabels, "metadata: {name: app-", "metadata: {labels: {owner: network}, name: app-", "NetworkPolicy/team-0/", 0},
		{planSelectors, "app == ", "name == ", "Deployment/team-0/app-0", heldExitCode},
	} {
		found := [2]results{{}, {}}
		for i, size := range []int{r.size, 10 * r.size} {
			before, after := r.applications(size, 8000), files{}
			for name, content := range before {
				if strings.HasPrefix(name, ownDir+"/policies/") {
					after[name] = strings.ReplaceAll(content, change.old, change.new)
				}
			}
			repo, err := r.changedRepo(before, after)
			if err == nil {
				err = repeat(ctx, renderRuns, r.timePlan(r.binary, repo, planResult{change.exitCode, change.want}, change.work, found[i]))
			}
			if err != nil {
				return err
			}
		}
		r.printGrowth(r.size, 10*r.size, found, figure{change.work, elapsed})
	}
	return nil
}

func (r *rig) printGrowth(few, many int, found [2]results, judged figure) {
	r.print(growth(fmt.Sprint(few, " policies"), found[0], fmt.Sprint(many, " policies"), found[1]).String())
	isLinear := found[1][judged].median() <= linearGrowthGoal*found[0][judged].median()
	r.print(judge(fmt.Sprintf("%s, a ratio of at most %d", judged, linearGrowthGoal), isLinear) + "\n")
}
