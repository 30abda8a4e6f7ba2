// Package enforce makes the cluster hold the objects in force: it writes what a
// rollout changed, repairs drift and prunes. It needs no Git and no render, and
// sends no request for an object whose watch shows no change.
package enforce

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

const concurrency = 4

// Mode says what may be written.
type Mode int

// The modes, from the most writes to none.
const (
	Correct Mode = iota
	// Report writes commits, but leaves drift.
	Report
	Suspended
)

// Enforcer remembers what it last found of each object. It is for one goroutine.
type Enforcer struct {
	applier *apply.Applier
	view    *cluster.View
	known   map[manifest.ID]knowledge
	// leftovers are the stale objects that were found and not deleted.
	leftovers map[manifest.ID]cluster.Sighting
}

type knowledge struct {
	// hash is that of the object that was compared, and empty before that.
	hash     string
	sighting cluster.Sighting
	drifted  bool
	fight    drift.Fight
}

// New returns an enforcer that checks every object on its first pass.
func New(applier *apply.Applier, view *cluster.View) *Enforcer {
	return &Enforcer{applier: applier, view: view, leftovers: map[manifest.ID]cluster.Sighting{}}
}

// Audit makes the next pass check every object, whatever the watches say.
func (e *Enforcer) Audit() {
	for id, k := range e.known {
		k.hash = ""
		e.known[id] = k
	}
	clear(e.leftovers)
}

// Drifted reports whether the last pass left an object drifted.
func (e *Enforcer) Drifted(id manifest.ID) bool { return e.known[id].drifted }

// Finding is drift on one object.
type Finding struct {
	ID     manifest.ID
	Record v1alpha1.DriftRecord
}

// Result is what one pass did.
type Result struct {
	// Written holds the objects whose pending version is now in the cluster.
	Written map[manifest.ID]bool
	// Rejected lists those whose pending version the API server will not take.
	Rejected []manifest.ID
	// Found is the drift that this pass saw, corrected or not.
	Found []Finding
	// Drifted holds the objects that are, or may still be, drifted.
	Drifted map[string]bool
	// Contested names the objects whose repair waits for RetryAfter.
	Contested  []string
	RetryAfter time.Duration
	// Generations holds each workload's generation as we last saw it.
	Generations map[manifest.ID]int64
	// Unwatched says why drift on some kind would go unseen.
	Unwatched error
	Err       error
}

// task is the work on one object.
type task struct {
	object  manifest.Object
	phase   state.Phase
	known   knowledge
	write   bool
	checked *apply.Checked

	stored *unstructured.Unstructured
	err    error
}

// Enforce makes one pass over the objects in force. prechecked holds, by hash,
// dry runs that were made just now.
func (e *Enforcer) Enforce(ctx context.Context, s state.State, mode Mode, prechecked map[string]*apply.Checked) Result {
	result := Result{Written: map[manifest.ID]bool{}, Drifted: map[string]bool{}, Generations: map[manifest.ID]int64{}}
	known := make(map[manifest.ID]knowledge, len(e.known))
	blocked := false
	for _, batch := range batches(s.InForce()) {
		var tasks []*task
		for _, object := range batch {
			t := &task{object: object, phase: s.Phase(object.ID), known: e.known[object.ID], checked: prechecked[object.Hash]}
			known[object.ID] = t.known
			// After a failed write, later ones wait, since they may need it. Repairs go on.
			if pending := t.phase != state.Written; pending && mode != Suspended && !blocked {
				t.write = true
				tasks = append(tasks, t)
			} else if !pending && e.due(t, mode, &result) {
				tasks = append(tasks, t)
			}
		}
		e.run(ctx, tasks)
		for _, t := range tasks {
			known[t.object.ID] = result.add(t)
			blocked = blocked || t.err != nil && t.phase != state.Written
		}
	}
	e.known = known
	e.conclude(s, mode, &result)
	return result
}

// batches splits a set by kind. Kinds depend on each other; objects of one kind do not.
func batches(objects manifest.Set) []manifest.Set {
	var all []manifest.Set
	start := 0
	for i := range objects {
		if i+1 == len(objects) || !objects[i+1].ID.Is(objects[i].ID.GroupKind()) {
			all, start = append(all, objects[start:i+1]), i+1
		}
	}
	return all
}

// due reports whether a written object needs a look, and sets whether it may be repaired.
func (e *Enforcer) due(t *task, mode Mode, result *Result) bool {
	t.write = mode == Correct && t.known.fight.Wait(time.Now()) == 0
	moved, err := e.view.Moved(t.object.ID, t.object.Version, t.known.sighting)
	if err != nil {
		result.Unwatched = err
	}
	return moved || t.known.hash != t.object.Hash || t.known.drifted && t.write
}

func (e *Enforcer) run(ctx context.Context, tasks []*task) {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, t := range tasks {
		group.Go(func() error {
			t.err = e.do(ctx, t)
			return nil
		})
	}
	_ = group.Wait()
	newKinds := false
	for _, t := range tasks {
		if t.err == nil && t.stored != nil && t.object.ID.Is(manifest.CRD) {
			t.err, newKinds = e.applier.AwaitServed(ctx, t.object), true
		}
	}
	if newKinds {
		e.view.Warm(ctx)
	}
}

func (e *Enforcer) do(ctx context.Context, t *task) (err error) {
	if t.checked == nil {
		if t.checked, err = e.applier.Check(ctx, t.object, t.phase == state.Intended); err != nil {
			return err
		}
	}
	if t.write && (t.phase != state.Written || t.checked.Differs()) {
		t.stored, err = e.applier.Write(ctx, t.checked)
	}
	return err
}

// add notes what a task did, and returns what is now known of its object.
func (r *Result) add(t *task) knowledge {
	k := t.known
	isDrift := t.phase == state.Written && t.checked != nil && t.checked.Differs()
	if isDrift {
		r.Found = append(r.Found, Finding{ID: t.object.ID, Record: v1alpha1.DriftRecord{
			Object: t.object.ID.String(), Manager: t.checked.Manager, Deleted: t.checked.Live == nil, Fields: t.checked.Fields,
		}})
	}
	if t.err != nil {
		r.Err = errors.Join(r.Err, t.err)
		if t.phase != state.Written && apply.Rejected(t.err) {
			// Nothing was written, so what is known still holds.
			r.Rejected = append(r.Rejected, t.object.ID)
			return k
		}
		k.hash, k.drifted = "", k.drifted || isDrift
		return k
	}
	k.hash, k.drifted = t.object.Hash, isDrift && t.stored == nil
	switch {
	case t.stored != nil:
		k.sighting = cluster.Sight(t.stored)
	case t.checked.Live != nil:
		k.sighting = cluster.Sight(t.checked.Live)
	default:
		k.sighting.Stamp = cluster.Stamp{}
	}
	if isDrift && t.stored != nil {
		k.fight = k.fight.Repaired(time.Now())
	}
	if t.phase != state.Written {
		r.Written[t.object.ID] = true
	}
	return k
}

// conclude adds what holds for objects whether or not this pass touched them.
func (e *Enforcer) conclude(s state.State, mode Mode, result *Result) {
	for _, object := range s.InForce() {
		k := e.known[object.ID]
		if result.Written[object.ID] {
			// Start its watch now, not at the next pass.
			_, _ = e.view.Moved(object.ID, object.Version, k.sighting)
		}
		if object.ID.IsWorkload() {
			result.Generations[object.ID] = k.sighting.Generation
		}
		if !k.drifted {
			continue
		}
		result.Drifted[object.ID.String()] = true
		if mode == Correct && k.hash != "" {
			result.Contested = append(result.Contested, object.ID.String())
			wait := max(time.Millisecond, k.fight.Wait(time.Now()))
			if result.RetryAfter == 0 || wait < result.RetryAfter {
				result.RetryAfter = wait
			}
		}
	}
	slices.Sort(result.Contested)
}
