package enforce

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

const (
	// admissionManager stands in status where a field manager would.
	admissionManager = "(admission)"
	// maxReported is more errors and warnings than status shows.
	maxReported = 20
)

// Drifted reports whether an object's drift is known and not corrected.
func (e *Enforcer) Drifted(id manifest.ID) bool {
	r, ok := e.objects[id]
	return ok && r.drifted
}

func (e *Enforcer) startComparisons() {
	// What was found at the start may yet turn out to be no drift, but a stored state that is outdated.
	allCompared := !slices.ContainsFunc(e.asked.drift.Objects, e.awaitsFirstComparison)
	for _, o := range e.asked.drift.Objects {
		r := e.recordOf(o.ID)
		changed, position, err := e.view.Changed(o.ID, o.Version, r.observed)
		if err != nil {
			e.unwatched = err
		}
		// A watch that has stood still since the last comparison has nothing new to show.
		changed = changed && r.hash == o.Hash && position != r.position
		repairing := e.asked.drift.Repairs(o.ID) && (allCompared || changed)
		wantsRepair := repairing && r.drifted && r.err == nil
		mayRepair := repairing && r.fight.Wait(time.Now()) == 0
		if wantsRepair && !mayRepair {
			e.reached(time.Now().Add(r.fight.Wait(time.Now())))
		}
		u, due := e.urgencyOf(o, r, changed || wantsRepair && mayRepair)
		if !due {
			continue
		}
		// An edit by hand does not wait for its turn in an audit.
		if job := e.runner.status(o.ID); job.exists && (!job.queued || job.urgency == u) {
			continue
		}
		e.startComparison(o, u, mayRepair, position)
	}
}

// briefFailures is how often a request may get no answer before that is taken to last.
const briefFailures = 5

// awaitsFirstComparison is false also for an object whose comparison hangs or keeps failing.
func (e *Enforcer) awaitsFirstComparison(o manifest.Object) bool {
	r := e.recordOf(o.ID)
	if r.hash == o.Hash {
		return false
	}
	lasts := r.failures >= briefFailures || r.err != nil && outcomeOf(r.err) != rollout.Failed
	return !lasts && !e.runner.status(o.ID).hangs
}

// urgencyOf says whether an object needs a comparison now, and how badly.
func (e *Enforcer) urgencyOf(o manifest.Object, r *record, changed bool) (u urgency, due bool) {
	switch {
	case apply.NoNamespace(r.err) && e.view.LacksNamespace(o.ID.Namespace):
		return again, false
	case r.err != nil:
		return again, e.reached(r.retryAt)
	case changed:
		return prompt, true
	}
	return bulk, r.due || r.hash != o.Hash
}

// startComparison never repairs what our own field manager has written, unless that can be this process's own doing.
func (e *Enforcer) startComparison(o manifest.Object, u urgency, mayRepair bool, position watch.Position) {
	r := e.recordOf(o.ID)
	inDoubt, x := r.inDoubt(), exchange{object: o, servedBy: e.servedBy[o.GVK().GroupKind()]}
	action, options := compare, apply.Options{Mutated: e.asked.drift.Mutated[o.ID], Tolerated: e.asked.drift.Tolerated[o.ID]}
	if mayRepair {
		action = repair
	}
	e.runner.add(&job{id: o.ID, action: action, hash: o.Hash, urgency: u, run: func(ctx context.Context, mayWrite func() bool) func() {
		x := e.send(ctx, x, options, func(c *apply.Checked) bool {
			isDrift := c.Differs() && (!c.OtherVersion || inDoubt)
			return mayRepair && isDrift && mayWrite()
		})
		return func() {
			r.position = position
			e.noteComparison(x)
		}
	}})
}

func (e *Enforcer) noteComparison(x exchange) {
	r := e.recordOf(x.object.ID)
	differs := x.checked != nil && x.checked.Differs()
	r.otherVersion = differs && x.checked.OtherVersion && !r.inDoubt()
	if differs && !r.otherVersion && !apply.NoNamespace(x.err) {
		e.found = append(e.found, drift.Finding{ID: x.object.ID, Corrected: x.stored != nil, Record: v1alpha1.DriftRecord{
			Object: x.object.ID.String(), Manager: x.checked.Manager, Deleted: x.checked.Live == nil, Fields: x.checked.Fields,
		}})
	}
	if x.err != nil {
		r.noteFailedWrite(x)
		r.err, r.backoff = x.err, r.after(x.err)
		if x.checked != nil {
			r.drifted = differs && !apply.NoNamespace(x.err)
		}
		return
	}
	e.noteCRD(x)
	r.noteVersion(x)
	r.drifted = differs && x.stored == nil && !r.otherVersion
	if !r.drifted {
		r.resolveDoubt()
	}
	if x.stored != nil {
		r.fight = r.fight.Repaired(time.Now())
	}
	e.noteOverrides(r, x)
	if len(r.tolerated) > 0 && !r.drifted {
		e.found = append(e.found, drift.Finding{ID: x.object.ID, Record: v1alpha1.DriftRecord{
			Object: x.object.ID.String(), Manager: x.checked.Manager, Fields: r.tolerated,
		}})
	}
}

// noteOverrides reports as drift what admission has done to declared fields, though no write could undo it.
func (e *Enforcer) noteOverrides(r *record, x exchange) {
	if fields := r.admission.Overridden; len(fields) > 0 && !r.drifted {
		e.found = append(e.found, drift.Finding{ID: x.object.ID, Record: v1alpha1.DriftRecord{
			Object: x.object.ID.String(), Manager: admissionManager, Fields: fields,
		}})
	}
}

func (e *Enforcer) observeDrift() rollout.Drift {
	objects := e.asked.drift.Objects
	found := rollout.Drift{Compared: len(objects) > 0, Mutated: map[manifest.ID][]string{}, Additions: e.observeAdditions()}
	for id, r := range e.objects {
		if len(r.admission.Mutated) > 0 {
			found.Mutated[id] = r.admission.Mutated
		}
	}
	var errs []error
	for _, o := range objects {
		found.Compared = found.Compared && (o.Own || !e.awaitsFirstComparison(o))
		switch r := e.recordOf(o.ID); {
		case apply.NoNamespace(r.err):
			found.NoNamespace = append(found.NoNamespace, o.ID)
		case r.err != nil:
			if len(errs) < maxReported {
				errs = append(errs, r.err)
			}
		case r.hash == o.Hash && r.otherVersion:
			found.OtherVersion = append(found.OtherVersion, o.ID)
		}
	}
	found.Err = errors.Join(errs...)
	return found
}

func (e *Enforcer) observeAdditions() map[manifest.ID][]string {
	additions := map[manifest.ID][]string{}
	for id := range e.asked.drift.Tolerated {
		if o, ok := e.asked.drift.Objects.Get(id); ok && e.recordOf(id).hash == o.Hash {
			additions[id] = e.recordOf(id).toleratedKeys
		}
	}
	return additions
}

// Report returns what is known of drift, and the objects that were deleted, since it was last called.
func (e *Enforcer) Report() (drift.Report, []string) {
	report, deleted := drift.Report{Found: e.found}, e.deleted
	e.found, e.deleted = nil, nil
	if e.unwatched != nil {
		report.Warnings = append(report.Warnings, fmt.Sprintf("some drift may go unseen until the hourly audit: %v", e.unwatched))
	}
	for _, o := range e.asked.drift.Objects {
		r := e.recordOf(o.ID)
		switch {
		case apply.NoNamespace(r.err):
		case r.drifted:
			report.Drifted = append(report.Drifted, o.ID.String())
			if e.asked.drift.Repairs(o.ID) && r.err == nil && r.fight.Wait(time.Now()) > 0 {
				report.Contested = append(report.Contested, o.ID.String())
			}
		case r.err != nil || e.runner.status(o.ID).hangs:
			report.Unknown = append(report.Unknown, o.ID.String())
		case r.hash != o.Hash:
			report.Incomplete = true
		case len(r.tolerated) > 0:
			report.Drifted = append(report.Drifted, o.ID.String())
		case len(r.admission.Overridden) > 0:
			report.Drifted, report.Overridden = append(report.Drifted, o.ID.String()), append(report.Overridden, o.ID.String())
		}
		if len(report.Warnings) < maxReported {
			report.Warnings = append(report.Warnings, admissionWarnings(o.ID, r.admission)...)
			report.Warnings = append(report.Warnings, additionWarnings(o.ID, r.tolerated)...)
		}
	}
	return report, deleted
}

func admissionWarnings(id manifest.ID, admission apply.Admission) []string {
	var warnings []string
	if fields := admission.Overridden; len(fields) > 0 {
		warnings = append(warnings, fmt.Sprintf("admission has overridden what Git declares for %s: %s; commit that value, or exempt the object", id, describe(fields)))
	}
	if fields := admission.Pending; len(fields) > 0 {
		warnings = append(warnings, fmt.Sprintf("admission will override what Git declares for %s at its next write: %s; commit that value, or exempt the object", id, describe(fields)))
	}
	return warnings
}

func additionWarnings(id manifest.ID, fields []v1alpha1.DriftField) []string {
	if len(fields) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s has additions from before the controller's upgrade: %s; "+
		"they stay until a commit changes it, so commit them or remove them", id, describe(fields))}
}

// describe names fields, in an order that stays the same.
func describe(fields []v1alpha1.DriftField) string { return diag.Enumerate(pathsOf(fields), 3) }

func pathsOf(fields []v1alpha1.DriftField) []string {
	paths := make([]string, len(fields))
	for i, field := range fields {
		paths[i] = field.Path
	}
	slices.Sort(paths)
	return paths
}
