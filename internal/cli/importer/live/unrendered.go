package live

import (
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// calicoWorkloadName matches the names of workloads that belong with Calico.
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
					"has other numbers than those that are rendered", importer.FixWithPatch)
			}
			continue
		}
		for _, container := range live.containers() {
			if ours := rendered.container(container.Name); ours != nil {
				c.noteUnrenderedVariables(live, container.Name, environmentOf(c.objects, &container), environmentOf(render, ours))
			} else if plan.LosesContainer(container.Name) {
				c.Note(live.at(container.Name), "is a container that is not rendered", importer.FixWithPatch)
			}
		}
		lost := plan.LostPodFields(&live.Spec.Template, &rendered.Spec.Template)
		if live.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
			lost = append(lost, "updateStrategy: OnDelete")
		}
		for _, field := range lost {
			c.Note(live.at(field), "is not rendered", importer.FixWithPatch)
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
			c.Note(from, "is a variable that comes from "+v.valueFrom, importer.FixWithPatch)
		case plan.LosesVariable(name, v.value, ours.get(name)):
			c.Note(from, "is a variable that is not rendered with this value", importer.FixWithPatch)
		}
	}
}

// noteUnrenderedObjects lists what Calico's objects say and the render does not.
func (c *cluster) noteUnrenderedObjects(render manifest.Set) {
	for _, object := range c.objects {
		id := object.ID
		rendered, kept := render.Get(id)
		isDefault := id.Name == "default"
		isSingleton := isDefault && !id.Is(manifest.IPPool) && !id.Is(manifest.BGPPeer) && id.Kind != "BGPFilter"
		switch {
		case id.Group != manifest.CalicoGroup, id.Kind == "ClusterInformation":
		case isDefault && id.Kind == "FelixConfiguration":
		// It is carried over field by field.
		case isDefault && id.Kind == "KubeControllersConfiguration" && !kept:
		// It stays Calico's own.
		case !kept && !isSingleton:
			c.Note(origin(id, ""), "has no place in the settings, and stays in the cluster as it is",
				"to keep it in Git, add it to a kustomization.yaml beside the file")
		default:
			c.noteUnrenderedFields(object, rendered)
		}
	}
}

func (c *cluster) noteUnrenderedFields(live, rendered manifest.Object) {
	want := flattenSpec(rendered)
	for field, value := range flattenSpec(live) {
		other, kept := want[field]
		// Only this kind is rendered with values that were not read from it.
		replaced := kept && live.ID.Kind == "KubeControllersConfiguration" && other != value
		empty := slices.Contains([]string{"", "0", "false", "[]", "<nil>"}, value)
		dropped := !kept && !empty && !isCalicoDefault(live.ID.Kind, field, value)
		if replaced || dropped {
			c.Note(origin(live.ID, field), "is not among the settings", importer.FixWithPatch)
		}
	}
}

// flattenSpec flattens an object's spec. A list counts as one value.
func flattenSpec(object manifest.Object) map[string]string {
	leaves := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		fields, ok := value.(map[string]any)
		if !ok {
			leaves[path] = fmt.Sprint(value)
		}
		for name, field := range fields {
			walk(strings.TrimPrefix(path+"."+name, "."), field)
		}
	}
	if object.JSON != nil {
		walk("", object.Unstructured().Object["spec"])
	}
	return leaves
}
