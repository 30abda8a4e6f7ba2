package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

const (
	renderRuns = 3
	// kustomizeSample is how many clusters stand for the loop over all. It holds
	// each version, encapsulation and mode, and a kustomization in every tenth.
	kustomizeSample = 10
	planRuns        = 15
	// heldExitCode is plan's answer to a change that needs an approval.
	heldExitCode = 2
)

// command is a program, run in a repository.
type command struct {
	dir      string
	args     []string
	exitCode int
}

// usage is what one run of a command took.
type usage struct {
	elapsed, cpu time.Duration
	stdout       string
}

func (c command) run(ctx context.Context) (usage, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, &stdout, &stderr
	start := time.Now()
	err := cmd.Run()
	took := time.Since(start)
	if cmd.ProcessState.ExitCode() != c.exitCode {
		return usage{}, fmt.Errorf("%s: want exit code %d: %w: %.2000s", strings.Join(c.args, " "), c.exitCode, err, &stderr)
	}
	return usage{elapsed: took, cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), stdout: stdout.String()}, nil
}

func (r results) addUsage(w work, u usage) {
	r.add(w, elapsed, milliseconds(u.elapsed))
	r.add(w, cpuTime, milliseconds(u.cpu))
}

// fleetRepo holds that many clusters, and a last commit that changes the first.
func (r *rig) fleetRepo(clusters, history int) (*gitserver.Repo, error) {
	repo, err := r.newRepo(merge(r.crds, r.members(clusters)), history)
	if err == nil {
		_, err = repo.Commit("Turn NAT off", r.member(0, false))
	}
	return repo, err
}

// renderAll times one process that writes every cluster's objects to disk.
func (r *rig) renderAll(ctx context.Context, repo *gitserver.Repo, clusters int, into results) error {
	r.progress("Rendering %d clusters", clusters)
	out := filepath.Join(r.dir, r.unique("rendered"))
	took, err := command{dir: repo.Dir, args: []string{r.binary, "render", "--all", "--out", out, "overlays"}}.run(ctx)
	if written, _ := os.ReadDir(out); err == nil && len(written) != clusters {
		err = fmt.Errorf("render wrote %d files for %d clusters", len(written), clusters)
	}
	into.addUsage(renderFleet, took)
	return errors.Join(err, os.RemoveAll(out))
}

// kustomizeLoop builds a sample of the clusters one by one, and scales the time up to all of them.
func (r *rig) kustomizeLoop(ctx context.Context, kustomize string, repo *gitserver.Repo, first int, into results) error {
	var total usage
	for i := range kustomizeSample {
		r.progress("kustomize build %d of %d", i+1, kustomizeSample)
		plain := filepath.Join(r.dir, r.unique("plain"))
		export := command{dir: repo.Dir, args: []string{r.binary, "render", "--as-kustomize", "--out", plain, memberDir((first + i) % r.size)}}
		if _, err := export.run(ctx); err != nil {
			return err
		}
		took, err := command{dir: plain, args: []string{kustomize, "build", "--output", plain + ".yaml"}}.run(ctx)
		if err != nil {
			return err
		}
		total.elapsed += took.elapsed * time.Duration(r.size) / kustomizeSample
		total.cpu += took.cpu * time.Duration(r.size) / kustomizeSample
	}
	into.addUsage(renderFleet, total)
	return nil
}

func (r *rig) compareRender(ctx context.Context) error {
	repo, err := r.fleetRepo(r.size, 0)
	if err != nil {
		return err
	}
	ours, theirs := results{}, results{}
	note := fmt.Sprintf("%d clusters. Each kustomize figure is a sample of %d builds, scaled up.\n", r.size, kustomizeSample)
	kustomize, missing := exec.LookPath("kustomize")
	if missing != nil {
		note = fmt.Sprintf("%d clusters. There is no kustomize on PATH to compare with.\n", r.size)
	}
	for run := range renderRuns {
		err := r.renderAll(ctx, repo, r.size, ours)
		if err == nil && missing == nil {
			err = r.kustomizeLoop(ctx, kustomize, repo, run*kustomizeSample, theirs)
		}
		if err != nil {
			return err
		}
	}
	goals := []goal{{figure: figure{renderFleet, elapsed}, faster: 20}, {figure: figure{renderFleet, cpuTime}}}
	r.print(note + "\n" + comparison(goals, ours, "kustomize build", theirs).String())
	return nil
}

// plan times the plan of the last commit, with the working tree as its head.
func (r *rig) plan(ctx context.Context, repo *gitserver.Repo, into results) error {
	r.progress("Planning")
	took, err := command{dir: repo.Dir, args: []string{r.binary, "plan", "--base", "HEAD~1"}, exitCode: heldExitCode}.run(ctx)
	if err == nil && !strings.Contains(took.stdout, "natOutgoing/"+poolName) {
		err = fmt.Errorf("the plan lacks the change:\n%s", took.stdout)
	}
	into.addUsage(planOne, took)
	return err
}

func (r *rig) comparePlan(ctx context.Context) error {
	small, smallErr := r.fleetRepo(1, 0)
	large, largeErr := r.fleetRepo(r.size, 0)
	if err := errors.Join(smallErr, largeErr); err != nil {
		return err
	}
	alone, among := results{}, results{}
	err := repeat(ctx, planRuns,
		func(ctx context.Context) error { return r.plan(ctx, small, alone) },
		func(ctx context.Context) error { return r.plan(ctx, large, among) })
	if err != nil {
		return err
	}
	took := figure{planOne, elapsed}
	r.print(growth("1 cluster", alone, fmt.Sprintf("%d clusters", r.size), among).String())
	r.print(judge("A plan's ratio, at most 3", among[took].median() <= 3*alone[took].median()) + "\n")
	return nil
}
