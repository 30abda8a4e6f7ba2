package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// workload is what DaemonSets and Deployments share.
type workload struct {
	Spec struct {
		Replicas *int32                 `json:"replicas"`
		Selector *metav1.LabelSelector  `json:"selector"`
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
	size int
}

var decodedWorkloads = memo.New(2<<20, func(w *workload) int { return w.size })

// workloadOf decodes an object whose types have been checked. The result is shared.
func workloadOf(object manifest.Object) *workload {
	w, _ := decodedWorkloads.Do(object.Hash, func() (*workload, error) {
		w := &workload{size: 4 * len(object.JSON)}
		return w, object.Decode(w)
	})
	return w
}

func (w *workload) pod() *corev1.PodSpec { return &w.Spec.Template.Spec }

func (w *workload) container(name string) *corev1.Container {
	containers := w.pod().Containers
	if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &containers[i]
	}
	return nil
}

func (f *finisher) checkWorkloads() {
	for i, object := range f.objects {
		if !object.ID.IsWorkload() {
			continue
		}
		w := workloadOf(object)
		refs := append(manifest.ConfigRefs(w.pod()), f.configReadThroughAPI(object.ID)...)
		f.checkReferences(object.ID, w, refs)
		if f.touched(object) {
			f.checkSelector(object.ID, w)
			f.checkContainers(object.ID, w)
		}
		f.objects[i].Yields = f.yields(object.ID, w)
		if hash := f.objects.ConfigHash(object.ID.Namespace, refs); hash != "" {
			f.patch("config-hash", object.ID).at("spec", "template", "metadata", "annotations", manifest.ConfigHashAnnotation).set(hash)
		}
	}
}

// checkAgent reports whether calico-node is still there.
func (f *finisher) checkAgent() bool {
	agent, ok := f.objects.Get(f.agentID())
	var node *corev1.Container
	if ok {
		node = workloadOf(agent).container("calico-node")
	}
	if node == nil {
		f.fail(f.agentID(), "remove the patch that deletes it; Calico is never uninstalled by a commit", "the render has no calico-node")
		return false
	}
	if f.touched(agent) || f.Node.Env != nil {
		f.checkNode(agent.ID, node)
	}
	config, _ := f.objects.ConfigMapData(kubeSystem, f.configID().Name)
	for _, id := range []manifest.ID{service("calico-typha"), deployment(f.Typha.Name)} {
		if config["typha_service_name"] == "calico-typha" && f.ours.Has(id) && !f.objects.Has(id) {
			f.fail(id, "set spec.typha.enabled to false instead", "is deleted, and calico-node would wait for it for ever")
		}
	}
	return true
}

func (f *finisher) checkNode(id manifest.ID, node *corev1.Container) {
	env := map[string]string{}
	for _, variable := range node.Env {
		env[variable.Name] = variable.Value
	}
	if env["NO_DEFAULT_POOLS"] == "true" && env["CALICO_IPV4POOL_CIDR"]+env["CALICO_IPV6POOL_CIDR"] != "" {
		f.fail(id, "set spec.ipPools instead", "calico-node exits when given a pool's CIDR as a variable beside NO_DEFAULT_POOLS")
	}
	// A limit in the settings has its own warning.
	if f.AutoScaling.Limits.Node.CPU == "" && !node.Resources.Limits.Cpu().IsZero() {
		f.warn(id, "remove the limit", "a CPU limit throttles calico-node until its probes fail, on a large cluster")
	}
}

// checkReferences finds pods that could not start because of what a patch deleted or misspelt.
func (f *finisher) checkReferences(id manifest.ID, w *workload, refs []manifest.ConfigRef) {
	const fixDeleted = "remove the patch that deletes it, or turn the component off with its setting"
	account := manifest.ID{Kind: "ServiceAccount", Namespace: id.Namespace, Name: w.pod().ServiceAccountName}
	if f.ours.Has(account) && !f.objects.Has(account) {
		f.fail(account, fixDeleted, "is no longer rendered, but %s runs as it", id)
	}
	data := map[string]map[string]string{}
	for _, ref := range refs {
		configMap := manifest.ID{Kind: "ConfigMap", Namespace: id.Namespace, Name: ref.Name}
		object, rendered := f.objects.Get(configMap)
		readsKey := rendered && ref.Key != ""
		switch {
		case ref.Optional:
		case !rendered && f.ours.Has(configMap):
			f.fail(configMap, fixDeleted, "is no longer rendered, but %s reads it", id)
		case readsKey && (f.touched(object) || f.touched(f.items[id].Object)):
			if data[ref.Name] == nil {
				data[ref.Name], _ = f.objects.ConfigMapData(id.Namespace, ref.Name)
			}
			if _, ok := data[ref.Name][ref.Key]; !ok {
				problem := f.problem(id, "add the key, or stop reading it",
					"reads the key %s, which %s lacks", diag.Quote(ref.Key), configMap)
				problem.Position = cmp.Or(f.items[configMap].Patched, problem.Position)
				f.problems = append(f.problems, problem)
			}
		}
	}
}

func (f *finisher) checkSelector(id manifest.ID, w *workload) {
	if before, ok := f.ours.Get(id); ok && !equality.Semantic.DeepEqual(workloadOf(before).Spec.Selector, w.Spec.Selector) {
		f.fail(id, "leave spec.selector alone; label the pod template only", "has a changed selector, which is immutable")
		return
	}
	selector, err := metav1.LabelSelectorAsSelector(w.Spec.Selector)
	if err != nil || !selector.Matches(labels.Set(w.Spec.Template.Labels)) {
		f.fail(id, "keep the labels that spec.selector names", "does not select its own pods")
	}
}

func (f *finisher) checkContainers(id manifest.ID, w *workload) {
	for _, c := range slices.Concat(w.pod().InitContainers, w.pod().Containers) {
		if c.Image == "" {
			// A merge patch adds a container when it misspells the name of one.
			f.fail(id, "if a patch means an existing container, correct its name", "the container %s has no image", diag.Quote(c.Name))
		}
		for name, limit := range c.Resources.Limits {
			if request := c.Resources.Requests[name]; request.Cmp(limit) > 0 {
				f.fail(id, "lower the request or raise the limit",
					"the container %s requests %s of %s, above its limit of %s", c.Name, &request, name, &limit)
			}
		}
		for _, variable := range c.Env {
			if variable.Value != "" && variable.ValueFrom != nil {
				f.fail(id, "use the setting for it, or set the other to null in the patch",
					"the variable %s of %s has both value and valueFrom", variable.Name, c.Name)
			}
		}
		for _, mount := range c.VolumeMounts {
			if !slices.ContainsFunc(w.pod().Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				f.fail(id, "add the volume", "the container %s mounts %s, which is not a volume", c.Name, diag.Quote(mount.Name))
			}
		}
	}
}

// yields lists what the rendered autoscalers write into a workload. Declaring
// such a field too would have the two undo each other, restarting pods each time.
func (f *finisher) yields(id manifest.ID, w *workload) []manifest.Yield {
	var yields []manifest.Yield
	var s scaler
	switch {
	case id == f.agentID():
		s = nodeScaler
	case id == deployment(f.Typha.Name):
		s = typhaScaler
	default:
		return nil
	}
	if s == typhaScaler && f.objects.Has(typhaReplicaScaler) {
		yields = append(yields, manifest.Yield{Field: "replicas"})
		if w.Spec.Replicas != nil {
			f.fail(id, "set spec.typha.replicas instead, which removes the autoscaler", "sets replicas, which an autoscaler writes")
		}
	}
	config, err := s.config(f.objects)
	if err != nil {
		f.fail(configMap(s.name()), "correct the patch", "%s: %v", s.key(), manifest.TypeError(err))
	}
	for _, name := range sortedKeys(config) {
		container := w.container(name)
		if container == nil {
			f.fail(configMap(s.name()), "key it by the name of a container", "names %s, which is no container of %s", diag.Quote(name), id)
			continue
		}
		for _, resource := range sortedKeys(config[name]["requests"]) {
			yields = append(yields, manifest.Yield{Container: name, Field: resource})
			if _, declared := container.Resources.Requests[corev1.ResourceName(resource)]; declared {
				f.fail(id, "use spec.autoScaling.resources, with mode static for a fixed amount",
					"sets the %s request of %s, which an autoscaler writes", resource, name)
			}
		}
	}
	return yields
}
