package drift

import (
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Finding is drift on one object.
type Finding struct {
	ID        manifest.ID
	Record    v1alpha1.DriftRecord
	Corrected bool
}

// Report is what is known of the written objects. Its lists name objects, in apply order.
type Report struct {
	// Found is the drift that was seen since the last report, corrected or not.
	Found []Finding
	// Drifted lists the objects whose drift is not corrected.
	Drifted []string
	// Contested lists those of them whose repair is backing off.
	Contested []string
	// Overridden lists those of them in which admission overrides what we declare.
	Overridden []string
	// Unknown lists the objects whose comparison has failed or hangs.
	Unknown []string
	// Incomplete means that some object has never been compared.
	Incomplete bool
	Warnings   []string
}
