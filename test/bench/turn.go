package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// aftermath is how long after a piece of work its late requests, such as events, still count for it.
const aftermath = 150 * time.Millisecond

// scenario is the world of one turn.
type scenario struct {
	nodes    int
	policies int
	// clusters and commits are added to the repository, beside what the turn needs.
	clusters, commits int
	unrelated         files
}

// turn is one side running one cluster, from its first install on.
type turn struct {
	*rig
	side      side
	label     string
	dir       string
	client    client.WithWatch
	repo      *gitserver.Repo
	processes processes
	resources []*unstructured.Unstructured

	own, other settings
	edits      int
	results    results
	windows    []window
}

// window is the time whose requests belong to a piece of work.
type window struct {
	work     work
	from, to time.Time
	results  results
}

// takeTurn empties the cluster, lets a side install Calico, and runs play.
func (r *rig) takeTurn(ctx context.Context, label string, s side, world scenario, into results, play func(*turn) error) error {
	t := &turn{rig: r, side: s, label: label, dir: filepath.Join(r.dir, r.unique("turn")), own: settings{policies: world.policies}, results: into}
	defer func() {
		for _, process := range t.processes {
			process.Kill()
		}
	}()
	err := t.prepare(ctx, world)
	if err == nil {
		err = t.install(ctx)
	}
	if err == nil {
		err = play(t)
	}
	if err != nil {
		return fmt.Errorf("%s: %w%s", label, err, t.logs())
	}
	return t.countRequests()
}

func (t *turn) prepare(ctx context.Context, world scenario) error {
	t.progress("%s: preparing", t.label)
	own, err := t.side.files(ownDir, t.own)
	if err := errors.Join(err, os.Mkdir(t.dir, 0o700), t.emptyCluster(ctx)); err != nil {
		return err
	}
	if t.repo, err = t.newRepo(merge(own, t.members(world.clusters), world.unrelated), world.commits); err != nil {
		return err
	}
	t.resources = t.side.resources(t.repo.URL)
	if t.client, err = client.NewWithWatch(t.cluster.Config, client.Options{}); err != nil {
		return err
	}
	if err := t.addNodes(ctx, world.nodes); err != nil {
		return err
	}
	programs, err := t.side.programs(ctx, t.dir)
	if err != nil {
		return err
	}
	for _, p := range programs {
		process, err := launch(ctx, p, t.dir)
		if err != nil {
			return err
		}
		t.processes = append(t.processes, process)
	}
	return sleep(ctx, time.Second)
}

func (t *turn) logs() (text string) {
	logs, _ := filepath.Glob(filepath.Join(t.dir, "*.log")) // the pattern is valid
	for _, log := range logs {
		text += fmt.Sprintf("\n%s ends:\n%s", filepath.Base(log), logTail(log))
	}
	return text
}

// measure times timed. Requests and CPU time are counted on, through finish and the aftermath.
func (t *turn) measure(ctx context.Context, w work, timed, finish func() error) error {
	t.progress("%s: %s %d", t.label, w, len(t.results[figure{w, elapsed}])+1)
	cpu, sent, start := t.processes.cpu(), t.git.BytesSent(), time.Now()
	err := timed()
	took := time.Since(start)
	if err == nil && finish != nil {
		err = finish()
	}
	if err == nil {
		err = sleep(ctx, aftermath)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", w, err)
	}
	t.windows = append(t.windows, window{work: w, from: start, to: time.Now(), results: t.results})
	t.results.add(w, elapsed, milliseconds(took))
	t.results.add(w, gitBytes, float64(t.git.BytesSent()-sent))
	t.results.add(w, cpuTime, milliseconds(t.processes.cpu()-cpu))
	return nil
}

func (t *turn) countRequests() error {
	all, err := t.cluster.Requests(t.side.user())
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("the audit log has no request from %s", t.side.user())
	}
	for _, w := range t.windows {
		w.results.add(w.work, requests, float64(w.count(all)))
	}
	return err
}

func (w window) count(all []testbed.Request) (count int) {
	for _, request := range all {
		if request.Verb != "watch" && request.Resource != "leases" && !request.Time.Before(w.from) && request.Time.Before(w.to) {
			count++
		}
	}
	return count
}

// commit pushes a cluster's settings, and tells nobody.
func (t *turn) commit(dir string, s settings) (hash string, err error) {
	content, err := t.side.files(dir, s)
	if err != nil {
		return "", err
	}
	return t.repo.Commit("Change "+dir, content)
}

// trigger asks a resource for a sync, and returns what shows that it is done.
func (t *turn) trigger(ctx context.Context, resource *unstructured.Unstructured) (condition, error) {
	patch, isHandled := t.side.request(time.Now().Format(time.RFC3339Nano))
	return isHandled, t.patch(ctx, resource, patch)
}

func (t *turn) patch(ctx context.Context, resource *unstructured.Unstructured, patch string) error {
	return t.client.Patch(ctx, resource.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(patch)))
}

// source is the resource that reads Git, and applier the one that applies.
func (t *turn) source() *unstructured.Unstructured  { return t.resources[0] }
func (t *turn) applier() *unstructured.Unstructured { return t.resources[len(t.resources)-1] }

// settle waits until every resource that applies is done with a commit.
func (t *turn) settle(ctx context.Context, hash string) error {
	return t.watching(ctx, func(observers ...*observer) (err error) {
		for _, o := range observers {
			err = errors.Join(err, o.until(ctx, t.side.hasApplied(hash)))
		}
		return err
	}, t.resources[min(1, len(t.resources)-1):]...)
}

// watching runs f with an observer of each object.
func (t *turn) watching(ctx context.Context, f func(...*observer) error, objects ...*unstructured.Unstructured) error {
	observers := make([]*observer, len(objects))
	for i, object := range objects {
		var err error
		if observers[i], err = t.observe(ctx, object); err != nil {
			return err
		}
		defer observers[i].Stop()
	}
	return f(observers...)
}

func repeat(ctx context.Context, times int, steps ...func(context.Context) error) error {
	for range times {
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
