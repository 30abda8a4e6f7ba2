package enforce

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// exchange is one object's dry run and write, as far as they got.
type exchange struct {
	object manifest.Object
	// servedBy is until when to wait for the object's kind, whose CRD is new.
	servedBy time.Time
	checked  *apply.Checked
	// sent means that a write was sent, and stored is set if it worked.
	sent      bool
	stored    *cluster.ObservedVersion
	admission apply.Admission
	err       error
}

// send checks an object, unless that has been done, and writes it if needed and allowed.
func (e *Enforcer) send(ctx context.Context, x exchange, options apply.Options, shouldWrite func(*apply.Checked) bool) exchange {
	if time.Now().Before(x.servedBy) {
		x.err = e.applier.AwaitServed(ctx, x.object.GVK().GroupKind(), x.servedBy)
	}
	if x.checked == nil && x.err == nil {
		x.checked, x.err = e.applier.Check(ctx, x.object, options)
	}
	if x.err != nil {
		return x
	}
	x.admission = x.checked.Admission
	if x.sent = shouldWrite(x.checked); !x.sent {
		return x
	}
	stored, err := e.applier.Write(ctx, x.checked)
	if x.err = err; err != nil {
		return x
	}
	x.stored, x.admission = new(cluster.Observed(stored)), apply.AdmissionOf(x.object, stored)
	return x
}

func (e *Enforcer) startWrites() {
	asked := make(map[manifest.ID]string, len(e.asked.apply.Writes))
	for _, w := range e.asked.apply.Writes {
		asked[w.ID] = w.Hash
	}
	maps.DeleteFunc(e.writes, func(id manifest.ID, a *attempt) bool { return asked[id] != a.Hash })
	for _, w := range e.asked.apply.Writes {
		if !w.Adopt {
			e.view.KeepWatching(w.ID, w.Version)
		}
		if e.runner.status(w.ID).exists {
			continue
		}
		last, tried := e.writes[w.ID]
		switch {
		case !tried && e.isUntouched(w.Object):
			// An undo of what never landed needs no request, which admission might not let through.
			e.writes[w.ID] = &attempt{Result: rollout.Result{Hash: w.Hash, Outcome: rollout.Done}}
			e.runner.wake(0)
		case !tried:
			e.startWrite(w, backoff{})
		case last.Outcome == rollout.Done, last.Outcome == rollout.NoNamespace && e.view.LacksNamespace(w.ID.Namespace):
		case e.reached(last.retryAt):
			e.startWrite(w, last.backoff)
		}
	}
	if len(asked) == 0 && e.dryRun == nil {
		e.prechecked = nil
	}
}

// isUntouched reports whether the cluster is known to hold this very version.
func (e *Enforcer) isUntouched(o manifest.Object) bool {
	r, known := e.objects[o.ID]
	if !known || r.hash != o.Hash || !r.inSync() {
		return false
	}
	changed, position, err := e.view.Changed(o.ID, o.Version, r.observed)
	return err == nil && !changed && position.ResourceVersion != ""
}

func (e *Enforcer) startWrite(w rollout.Write, before backoff) {
	x := exchange{object: w.Object, servedBy: e.servedBy[w.GVK().GroupKind()], checked: e.takePrechecked(w.Object)}
	options := apply.Options{Adopt: w.Adopt, SeemsNew: x.checked == nil && before.failures == 0 && e.seemsNew(w)}
	e.runner.add(&job{id: w.ID, action: write, hash: w.Hash, urgency: before.or(bulk), run: func(ctx context.Context, mayWrite func() bool) func() {
		x := e.send(ctx, x, options, func(c *apply.Checked) bool { return c.Changes() && mayWrite() })
		return func() {
			err := e.noteWrite(w, x)
			e.writes[w.ID] = &attempt{Result: rollout.Result{Hash: w.Hash, Outcome: outcomeOf(err), Err: err}, backoff: before.after(err)}
		}
	}})
}

// seemsNew is true of an object that is not ours yet, and that no watch has seen.
func (e *Enforcer) seemsNew(w rollout.Write) bool {
	if !w.Adopt {
		return false
	}
	exists, _, _ := e.view.Changed(w.ID, w.Version, cluster.ObservedVersion{}) // a kind that cannot be watched has no objects yet
	return !exists
}

// takePrechecked returns the object's dry run from before the rollout, if nothing has changed the object since.
func (e *Enforcer) takePrechecked(o manifest.Object) *apply.Checked {
	checked, ok := e.prechecked[o.Hash]
	delete(e.prechecked, o.Hash)
	// A move of ownership is for one resource version, which any new status ends.
	if !ok || checked.MovesOwnership() {
		return nil
	}
	var observed cluster.ObservedVersion
	if checked.Live != nil {
		observed = *checked.Live
	}
	if changed, _, err := e.view.Changed(o.ID, o.Version, observed); changed || err != nil {
		return nil
	}
	return checked
}

// noteWrite returns why the write is not done.
func (e *Enforcer) noteWrite(w rollout.Write, x exchange) error {
	r := e.recordOf(w.ID)
	dryRunRejected := apply.Rejected(x.err) && x.checked != nil && !x.sent
	switch {
	case x.err == nil:
		e.noteCRD(x)
		r.noteVersion(x)
		r.resolveDoubt()
		r.drifted, r.otherVersion = false, false
		e.noteOverrides(r, x)
	case w.MayBeThere && dryRunRejected && !x.checked.Differs():
		// Admission lets no dry run through, but the object has all that is declared. What else it has shows later.
		r.hash, r.inDoubtSince = "", time.Now()
	default:
		r.noteFailedWrite(x)
		return x.err
	}
	return nil
}

// CreatingKinds reports whether new CRDs are being written.
// A watch on such a kind would fail until the API server serves it.
func (e *Enforcer) CreatingKinds() bool {
	isNewCRD := func(w rollout.Write) bool {
		last, tried := e.writes[w.ID]
		goesWell := !e.runner.status(w.ID).hangs && (!tried || last.Err == nil)
		return w.Adopt && w.ID.Is(manifest.CRD) && goesWell
	}
	return slices.ContainsFunc(e.asked.apply.Writes, isNewCRD)
}

// establishTimeout is how long the API server may take to serve a new CRD's kind.
const establishTimeout = 15 * time.Second

func (e *Enforcer) noteCRD(x exchange) {
	if x.stored != nil && x.object.ID.Is(manifest.CRD) {
		e.servedBy[apply.Defines(x.object)] = time.Now().Add(establishTimeout)
	}
}

func (e *Enforcer) observeWrites() map[manifest.ID]rollout.Result {
	results := make(map[manifest.ID]rollout.Result, len(e.writes))
	for _, w := range e.asked.apply.Writes {
		if a, tried := e.writes[w.ID]; tried {
			results[w.ID] = a.Result
		} else if e.runner.status(w.ID).hangs {
			results[w.ID] = rollout.Result{Hash: w.Hash, Outcome: rollout.Hanging}
		}
	}
	return results
}
