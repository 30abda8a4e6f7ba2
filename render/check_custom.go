package render

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// finishCustom marks the node agent of another CNI, so that the objects alone tell the planner and the controller which it is.
func (f *finisher) finishCustom() {
	for _, object := range f.objects {
		if object.ID.IsNodeAgent() || strings.HasSuffix(object.ID.Group, "projectcalico.org") {
			f.fail(object.ID, "use spec.provider calico or canal; `calico-gitops import cluster` writes the settings", "belongs to Calico")
			return
		}
	}
	agent, found := f.findCustomAgent()
	if !found {
		return
	}
	f.customAgent = agent
	f.patch("agent", agent).at("metadata", "annotations", manifest.NodeAgentAnnotation).set("true")
	f.checkWorkloads()
}

func (f *finisher) findCustomAgent() (manifest.ID, bool) {
	all := f.objects.OfKind(manifest.DaemonSet)
	candidates := all
	switch name := f.Custom.Agent; {
	case name != "":
		candidates = all.Filter(func(o manifest.Object) bool { return o.ID.Name == name })
	case len(all) > 1:
		candidates = all.Filter(mountsCNIDirectory)
	}
	if len(candidates) == 1 {
		return candidates[0].ID, true
	}
	problem := diag.Problem{
		Position: origin(f.config, "spec.custom"), Field: "spec.custom",
		Message: "gives no DaemonSet, so nothing would run the network", Fix: "use the CNI's own chart, not that of an operator, and delete no agent with a patch",
	}
	if len(all) > 0 {
		var names []string
		for _, daemonSet := range all {
			names = append(names, daemonSet.ID.Name)
		}
		problem.Field, problem.Message = "spec.custom.agent", "must name the DaemonSet that gives nodes their network"
		problem.Fix = "set it to one of " + diag.Enumerate(names, 6)
	}
	f.problems = append(f.problems, problem)
	return manifest.ID{}, false
}

func mountsCNIDirectory(daemonSet manifest.Object) bool {
	return slices.ContainsFunc(workloadOf(daemonSet).pod().Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && strings.Contains(v.HostPath.Path, "/cni")
	})
}

// configReadThroughAPI lists what a workload reads although its pod does not say so, as Cilium's agent does.
func (f *finisher) configReadThroughAPI(id manifest.ID) []manifest.ConfigRef {
	if id != f.customAgent {
		return nil
	}
	return []manifest.ConfigRef{{Name: manifest.CiliumConfig, Optional: true}}
}
