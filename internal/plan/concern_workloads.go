package plan

import "github.com/calico-gitops/calico-gitops/internal/lib/manifest"

// workloadConcern puts what pods need before the pods, and the node agent's configuration with the agent.
type workloadConcern struct{ *migration }

func (w workloadConcern) order(s *schedule) {
	s.prepare.takes.add(supportsWorkloads, w.mayNeedRepair)
	s.prepare.holds.add(w.belongsToAgent, w.isReadByPolicies)
	s.withAgent.takes.add(w.belongsToAgent, w.isRunningControllers)
	s.withAgent.drops.add(func(o manifest.Object) bool { return w.new.agent.uses(o.ID) })

	// Concerns override Felix's settings for a while, and each of these phases starts from New's.
	for _, p := range []*phase{&s.prepare, &s.switchTraffic, &s.lastRoll} {
		p.takes.add(hasID(felixID))
	}
}

func supportsWorkloads(o manifest.Object) bool {
	switch o.ID.Kind {
	case "CustomResourceDefinition", "PriorityClass", "PodDisruptionBudget", "FelixConfiguration", "IPAMConfig":
		return true
	case "NetworkPolicy":
		// The base's own policies let Calico's pods through.
		return !o.Own
	}
	return o.ID.Group == ""
}

func (w workloadConcern) belongsToAgent(o manifest.Object) bool {
	return o.ID.IsNodeAgent() || w.new.agent.uses(o.ID)
}

// isReadByPolicies holds for a namespace, account or Service whose change is judged together with the policies', and so lands with it.
func (w workloadConcern) isReadByPolicies(o manifest.Object) bool {
	_, hasImpact := w.traffic().Impacts[o.ID]
	return hasImpact && o.Own && o.ID.Group == ""
}

// mayNeedRepair holds for a workload that the unfinished migration may have broken.
func (w workloadConcern) mayNeedRepair(o manifest.Object) bool {
	return w.changedSinceStart(o.ID) && w.old.set.Has(o.ID)
}

func (w workloadConcern) isRunningControllers(o manifest.Object) bool {
	return o.ID == controllersID && w.old.set.Has(o.ID)
}
