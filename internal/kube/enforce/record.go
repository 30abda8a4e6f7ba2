package enforce

import (
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// record is what the last requests have found of one object.
type record struct {
	// hash is that of the version which the object was compared with, and empty before that.
	hash     string
	observed cluster.ObservedVersion
	// position is how far the watch had got when the last comparison that has ended began.
	position watch.Position
	// due asks for a comparison, whatever the watch says.
	due bool

	drifted, otherVersion bool
	admission             apply.Admission
	// tolerated lists the additions that stay.
	tolerated     []v1alpha1.DriftField
	toleratedKeys []string
	// inDoubtSince is when a write of ours last ended without showing what the object holds.
	inDoubtSince time.Time
	fight        drift.Fight

	// err is why the last comparison or repair failed.
	err error
	backoff
}

func (e *Enforcer) recordOf(id manifest.ID) *record {
	if e.objects[id] == nil {
		e.objects[id] = &record{}
	}
	return e.objects[id]
}

// inSync reports whether the object was found as declared, with nothing in doubt since.
func (r *record) inSync() bool {
	uncertain := r.due || r.inDoubt() || r.err != nil
	return !uncertain && !r.drifted && !r.otherVersion
}

// noteVersion takes note of an exchange that has ended without an error.
func (r *record) noteVersion(x exchange) {
	r.hash, r.admission, r.err, r.backoff = x.object.Hash, x.admission, nil, backoff{}
	r.tolerated, r.toleratedKeys = x.checked.Tolerated, x.checked.ToleratedKeys
	r.due = x.stored != nil && x.checked.MovesOwnership()
	switch {
	case x.stored != nil:
		r.observed = *x.stored
	case x.checked.Live != nil:
		r.observed = *x.checked.Live
	default:
		r.observed = cluster.Missing()
	}
}

// noteFailedWrite leaves what is known as it is, unless something may have been written.
func (r *record) noteFailedWrite(x exchange) {
	if x.sent && (!apply.Rejected(x.err) || x.checked.MovesOwnership()) {
		r.inDoubtSince = time.Now()
	}
}

// lateWrites is longer than the API server works on a request.
const lateWrites = 2 * time.Minute

// inDoubt reports whether another version in the cluster can be this process's own doing.
func (r *record) inDoubt() bool { return !r.inDoubtSince.IsZero() }

// resolveDoubt follows an exchange that has found or left the object as declared.
func (r *record) resolveDoubt() {
	if time.Since(r.inDoubtSince) > lateWrites {
		r.inDoubtSince = time.Time{}
	}
}
