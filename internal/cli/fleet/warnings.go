package fleet

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var likeKustomization = regexp.MustCompile(`(?i)^[kc]ustomi[sz](e|ations?)(\.ya?ml)?$`)

// ignoredKustomization warns of a kustomization that is misnamed or has lost its content.
// A render cannot: it lists no directory, so that a new file is no change of its inputs.
func (p Location) ignoredKustomization() diag.List {
	entries, _ := p.Tree.ReadDir(p.Name)
	var misnamed diag.List
	for _, entry := range entries {
		at := diag.Position{File: path.Join(p.Name, entry.Name)}
		if !likeKustomization.MatchString(entry.Name) {
			continue
		}
		data, err := p.Tree.ReadFile(at.File)
		switch {
		case err != nil:
		case !slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name):
			misnamed = append(misnamed, diag.Problem{Position: at, Message: "is not read", Fix: "rename it to " + kustomize.FileName})
		case len(bytes.TrimSpace(data)) == 0:
			return diag.List{{Position: at, Message: "is empty, so what it once added is pruned", Fix: "restore it, or delete it"}}
		default:
			// The others may be files that this one lists.
			return nil
		}
	}
	return misnamed
}

// outdatedApprovals warns of the approvals for which the controller would hold the cluster.
func (p Location) outdatedApprovals(r *manifest.Render) (warnings diag.List) {
	approvals := r.Settings.Approvals
	held := plan.Outdated(r)
	for _, change := range held.Changes {
		if change.ApprovedBy != "" {
			warnings = append(warnings, diag.Problem{Position: diag.Position{File: change.ApprovedBy},
				Message: change.Subject + " has changed since this approval, so the controller holds the cluster",
				Fix:     "run `calico-gitops plan --base BRANCH --approve`, or prune the approval"})
		}
	}
	if len(held.Outdated) == 0 {
		return warnings
	}
	config, err := netconfig.Load(p.Tree, p.Name)
	if err != nil {
		return diag.From(err)
	}
	for _, id := range held.Outdated {
		field := fmt.Sprintf("spec.approvals[%d]", slices.Index(approvals, id))
		at, _ := config.Origin(field)
		warnings = append(warnings, diag.Problem{Position: at, Field: field,
			Message: diag.Quote(id) + " is not the ID of a change that leads to these settings, so the controller holds the cluster",
			Fix:     "remove it; `calico-gitops plan --base BRANCH --approve` writes the right ones"})
	}
	return warnings
}
