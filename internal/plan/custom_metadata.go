package plan

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// metadataTopic starts the subject of an object's labels and annotations. Another CNI
// may take any of them as a setting, or select by them.
const metadataTopic = "metadata/"

// releaseLabels change with each version of a chart.
var releaseLabels = []string{"helm.sh/chart", "chart", "app.kubernetes.io/version"}

// withMetadata gives labels and annotations an ID of their own, since the object's leaves them out.
func (d *difference) withMetadata() []*difference {
	after := metadataEntries(d.after)
	changed := slices.DeleteFunc(changedKeys(metadataEntries(d.before), after), func(key string) bool {
		// An adoption leaves those that others have set.
		_, inGit := after[key]
		return d.live[d.id] && !inGit
	})
	if !modified(d) || len(changed) == 0 {
		return []*difference{d}
	}
	metadata := d.setting(metadataTopic+d.subject, metadataValue(d.before), metadataValue(d.after))
	metadata.id, metadata.name = d.id, diag.Enumerate(changed, 8)+" of "+d.name
	if sameContent(d) {
		return []*difference{metadata}
	}
	return []*difference{d, metadata}
}

func hasMetadata(d *difference) bool { return len(metadataEntries(d.after)) > 0 }

func metadataValue(o manifest.Object) string {
	if o.JSON == nil {
		return none
	}
	return digest(metadataEntries(o))
}

// metadataEntries returns the labels and annotations that may matter, by how a summary names them.
func metadataEntries(o manifest.Object) map[string]string {
	isBuiltIn := slices.Contains([]string{"", "apps", "batch", "rbac.authorization.k8s.io"}, o.ID.Group)
	runsTheCNI := isBuiltIn && !o.Own && !o.ID.Is(manifest.Namespace)
	entries, metadata := map[string]string{}, metadataOf(o)
	for key, value := range metadata.Labels {
		if !runsTheCNI || !slices.Contains(releaseLabels, key) {
			entries["label "+key] = value
		}
	}
	for key, value := range metadata.Annotations {
		entries["annotation "+key] = value
	}
	return entries
}
