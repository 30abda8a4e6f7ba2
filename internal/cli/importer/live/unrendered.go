package live

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

const fixWithPatch = "if you need it, patch it in with a kustomization.yaml beside the file"

// calicoWorkloadName are the names of workloads that belong with Calico.
var calicoWorkloadName = regexp.MustCompile(`calico|typha|multus|canal`)

// workloadPairs yields each running workload with the rendered one of the same name.
func (c *cluster) workloadPairs(render manifest.Set) iter.Seq2[*workload, *workload] {
	return func(yield func(live, rendered *workload) bool) {
		for _, object := range render.Filter(func(o manifest.Object) bool { return o.ID.IsWorkload() }) {
			if live := workloadIn(c.objects, object.ID); live != nil && !yield(live, workloadIn(render, object.ID)) {
				return
			}
		}
	}
}

// noteUnrenderedWorkloads lists what runs now and is not in the render. It names variables, and never shows their values.
func (c *cluster) noteUnrenderedWorkloads(render manifest.Set) {
	for live, rendered := range c.workloadPairs(render) {
		if slices.Contains([]string{replicaScaler, nodeScaler, typhaScaler}, live.id.Name) {
			if !maps.EqualFunc(configMap(c.objects, live.id.Name), configMap(render, live.id.Name), sameJSON) {
				c.Note(origin(idOf(manifest.ConfigMap, namespace, live.id.Name), ""),
					"has other numbers than those that are rendered", fixWithPatch)
			}
			continue
		}
		for _, container := range live.containers() {
			if ours := rendered.container(container.Name); ours != nil {
				c.noteUnrenderedVariables(live, container.Name, environmentOf(c.objects, &container), environmentOf(render, ours))
			} else if plan.LosesContainer(container.Name) {
				c.Note(live.at(container.Name), "is a container that is not rendered", fixWithPatch)
			}
		}
		lost := plan.LostPodFields(&live.Spec.Template, &rendered.Spec.Template)
		if live.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
			lost = append(lost, "updateStrategy: OnDelete")
		}
		for _, field := range lost {
			c.Note(live.at(field), "is not rendered", fixWithPatch)
		}
	}
	for _, object := range c.objects {
		id := object.ID
		isWorkloadOrVPA := id.IsWorkload() || id.Is(vpaKind)
		belongsToCalico := id.Namespace == namespace && calicoWorkloadName.MatchString(id.Name)
		if isWorkloadOrVPA && belongsToCalico && !render.Has(id) {
			c.Note(origin(id, ""), "is not rendered, and stays in the cluster as it is", "")
		}
	}
}

func (c *cluster) noteUnrenderedVariables(live *workload, container string, theirs, ours environment) {
	for name, v := range theirs {
		switch from := live.at(container + ": " + name); {
		case container == nodeContainer && c.handled[name], plan.IsReplacedVariable(name):
		case v.valueFrom == ours[name].valueFrom && strings.EqualFold(v.value, ours[name].value):
		case v.valueFrom != "":
			c.Note(from, "is a variable that comes from "+v.valueFrom, fixWithPatch)
		case plan.LosesVariable(name, v.value, ours.get(name)):
			c.Note(from, "is a variable that is not rendered with this value", fixWithPatch)
		}
	}
}
