package rollout

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// DryRunFor returns what the controller would ask the API server before it began on those stages.
func (m Machine) DryRunFor(s state.State, stages []plan.Stage) DryRun {
	return step{provider: m.Provider}.dryRunOf(s, stages, directionOf(s, stages[len(stages)-1].Objects))
}

// dryRunOf lists each version of an object that the stages bring. One that is already in force
// is left out, written or not: that it is stuck is no reason to refuse another commit.
func (t step) dryRunOf(s state.State, stages []plan.Stage, direction direction) DryRun {
	dryRun := DryRun{Target: stages[len(stages)-1].Objects}
	if direction == abandons {
		// Like a rollback, it must get through whatever else is broken.
		return dryRun
	}
	listed, key := map[string]bool{}, sha256.New()
	for _, o := range s.InForce() {
		listed[o.Hash] = true
	}
	namespaces := ourNamespaces(dryRun.Target)
	isUnrelated := func(o manifest.Object) bool { return !namespaces[o.ID.Namespace] || !t.provider.CarriesTraffic(o) }
	for _, stage := range stages {
		for _, o := range stage.Objects {
			if listed[o.Hash] || direction == reverts && isUnrelated(o) {
				continue
			}
			listed[o.Hash] = true
			writeState := s.Item(o.ID).State
			dryRun.Writes = append(dryRun.Writes, Write{Object: o, Adopt: writeState == state.NotOwned || writeState == state.Intended})
			key.Write([]byte(o.Hash))
		}
	}
	// A request to sync asks again.
	key.Write([]byte(t.obs.Source.Request))
	dryRun.Key = hex.EncodeToString(key.Sum(nil))
	return dryRun
}

// awaitDryRun keeps asking for a dry run until it has passed. An answer stands for as long as its question does.
func (t step) awaitDryRun(dryRun DryRun, p *plan.Plan) Admission {
	var a Admission
	switch result := t.obs.DryRun; {
	case result == nil || result.Key != dryRun.Key:
		a = Admission{Plan: p, Undecided: true, Hold: &Condition{Reason: v1alpha1.ReasonProgressing, Message: "waiting for the API server's dry run"}}
	case result.Err != nil:
		a = refused(p, result.Err)
	default:
		return Admission{Plan: p}
	}
	a.dryRun = &dryRun
	return a
}
