// Package manifesttest checks rendered objects in tests.
package manifesttest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Decode returns an object as a T, and panics if it is none.
func Decode[T any](object manifest.Object) T {
	var typed T
	if err := object.Decode(&typed); err != nil {
		panic(err)
	}
	return typed
}

// Template returns the pod template of a DaemonSet or a Deployment.
func Template(workload manifest.Object) corev1.PodTemplateSpec {
	return Decode[appsv1.Deployment](workload).Spec.Template
}

// Containers returns a pod's init containers and containers.
func Containers(pod corev1.PodSpec) []corev1.Container {
	return slices.Concat(pod.InitContainers, pod.Containers)
}

// Unresolved lists every reference to something that the set lacks: accounts,
// ConfigMap keys, volumes, ports, roles, selectors and autoscalers' targets.
func Unresolved(set manifest.Set) []string {
	r := &resolver{set: set, templates: map[manifest.ID]corev1.PodTemplateSpec{}}
	for _, object := range set {
		if object.ID.IsWorkload() {
			r.templates[object.ID] = Template(object)
		}
	}
	for _, r.object = range set {
		switch r.object.ID.Kind {
		case "DaemonSet", "Deployment":
			r.workload()
		case "Service":
			r.service()
		case "RoleBinding", "ClusterRoleBinding":
			r.binding()
		case "PodDisruptionBudget", "NetworkPolicy", "VerticalPodAutoscaler", "APIService":
			r.checkReferences()
		}
		if namespace := r.object.ID.Namespace; namespace != "" && namespace != "kube-system" {
			r.need(manifest.ID{Kind: "Namespace", Name: namespace})
		}
	}
	return r.failures
}

type resolver struct {
	set       manifest.Set
	templates map[manifest.ID]corev1.PodTemplateSpec
	object    manifest.Object
	failures  []string
}

func (r *resolver) check(ok bool, format string, args ...any) {
	if !ok {
		r.failures = append(r.failures, r.object.ID.String()+": "+fmt.Sprintf(format, args...))
	}
}

func (r *resolver) need(id manifest.ID) { r.check(r.set.Has(id), "%s is missing", id) }

// inSameNamespace names an object in the namespace of the one being checked.
func (r *resolver) inSameNamespace(group, kind, name string) manifest.ID {
	return manifest.ID{Group: group, Kind: kind, Namespace: r.object.ID.Namespace, Name: name}
}

func (r *resolver) workload() {
	pod := r.templates[r.object.ID].Spec
	r.need(r.inSameNamespace("", "ServiceAccount", pod.ServiceAccountName))
	r.check(len(r.selected(Decode[appsv1.Deployment](r.object).Spec.Selector.MatchLabels)) == 1, "does not select just its own pods")
	for _, ref := range manifest.ConfigRefs(&pod) {
		data, ok := r.set.ConfigMapData(r.object.ID.Namespace, ref.Name)
		_, hasKey := data[ref.Key]
		found := ok && (ref.Key == "" || hasKey)
		r.check(ref.Optional || found, "ConfigMap %s or its key %q is missing", ref.Name, ref.Key)
	}
	unused := map[string]bool{}
	for _, volume := range pod.Volumes {
		r.check(!unused[volume.Name], "volume %s is there twice", volume.Name)
		unused[volume.Name] = true
	}
	for _, container := range Containers(pod) {
		for _, mount := range container.VolumeMounts {
			_, ok := unused[mount.Name]
			r.check(ok, "volume %s is missing", mount.Name)
			unused[mount.Name] = false
		}
		for i, variable := range container.Env {
			first := slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name })
			r.check(first == i, "variable %s is set twice", variable.Name)
		}
		if container.Name == "autoscaler" {
			r.autoscaler(pod, container)
		}
	}
	for name, isUnused := range unused {
		r.check(!isUnused, "volume %s is never mounted", name)
	}
	if r.object.ID.IsNodeAgent() {
		if typha := Env(r.set, r.object, "calico-node")["FELIX_TYPHAK8SSERVICENAME"]; typha != "none" {
			r.need(r.inSameNamespace("", "Service", typha))
		}
	}
}

func (r *resolver) autoscaler(pod corev1.PodSpec, container corev1.Container) {
	flags := map[string]string{}
	for _, argument := range container.Command {
		name, value, _ := strings.Cut(argument, "=")
		flags[name] = value
	}
	kind, name, _ := strings.Cut(flags["--target"], "/")
	target := r.inSameNamespace("apps", map[string]string{"deployment": "Deployment", "daemonset": "DaemonSet"}[kind], name)
	r.need(target)
	rules := RulesOf(r.set, r.object.ID.Namespace, pod.ServiceAccountName)
	if configMap, horizontal := flags["--configmap"]; horizontal {
		data, _ := r.set.ConfigMapData(r.object.ID.Namespace, configMap)
		r.check(len(data) == 1 && json.Valid([]byte(data["ladder"])), "ConfigMap %s does not hold just a ladder", configMap)
		r.check(Allows(rules, Right{"get", "", "configmaps", configMap}), "may not read %s", configMap)
		r.check(Allows(rules, Right{"update", "apps", kind + "s/scale", name}), "may not scale %s", target)
		return
	}
	r.check(Allows(rules, Right{"patch", "apps", kind + "s", name}), "may not patch %s", target)
	data, _ := r.set.ConfigMapData(r.object.ID.Namespace, pod.Volumes[0].ConfigMap.Name)
	var config map[string]any
	err := json.Unmarshal([]byte(data[strings.TrimPrefix(flags["--config-file"], container.VolumeMounts[0].MountPath+"/")]), &config)
	r.check(err == nil, "its config file is missing or not JSON")
	for name := range config {
		r.container(target, name)
	}
}

func (r *resolver) container(workload manifest.ID, name string) {
	has := slices.ContainsFunc(r.templates[workload].Spec.Containers, func(c corev1.Container) bool { return c.Name == name })
	r.check(has, "%s has no container %s", workload, name)
}

// selected returns the pods in the object's namespace that have these labels.
func (r *resolver) selected(selector map[string]string) []corev1.PodSpec {
	var pods []corev1.PodSpec
	for id, template := range r.templates {
		if id.Namespace == r.object.ID.Namespace && labels.SelectorFromSet(selector).Matches(labels.Set(template.Labels)) {
			pods = append(pods, template.Spec)
		}
	}
	r.check(len(pods) > 0, "selects no pod")
	return pods
}

func (r *resolver) service() {
	spec := Decode[corev1.Service](r.object).Spec
	for _, pod := range r.selected(spec.Selector) {
		for _, port := range spec.Ports {
			named := func(p corev1.ContainerPort) bool { return p.Name == port.TargetPort.StrVal }
			r.check(port.TargetPort.Type == intstr.Int || slices.ContainsFunc(pod.Containers[0].Ports, named),
				"no port is named %s", port.TargetPort.StrVal)
		}
	}
}

func (r *resolver) binding() {
	binding := Decode[rbacv1.RoleBinding](r.object)
	if !strings.HasPrefix(binding.RoleRef.Name, "system:") {
		r.need(roleOf(binding))
	}
	for _, subject := range binding.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			r.need(manifest.ID{Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name})
		}
	}
}

// checkReferences checks the kinds that only point at something.
func (r *resolver) checkReferences() {
	type reference struct {
		Kind      string `json:"kind"`
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	}
	spec := Decode[struct {
		Spec struct {
			Selector       *metav1.LabelSelector `json:"selector"`
			PodSelector    *metav1.LabelSelector `json:"podSelector"`
			Service        *reference            `json:"service"`
			TargetRef      *reference            `json:"targetRef"`
			ResourcePolicy struct {
				ContainerPolicies []struct {
					ContainerName string `json:"containerName"`
				} `json:"containerPolicies"`
			} `json:"resourcePolicy"`
		} `json:"spec"`
	}](r.object).Spec
	switch {
	case spec.Selector != nil:
		r.selected(spec.Selector.MatchLabels)
	case spec.PodSelector != nil:
		r.selected(spec.PodSelector.MatchLabels)
	case spec.Service != nil:
		r.need(manifest.ID{Kind: "Service", Namespace: spec.Service.Namespace, Name: spec.Service.Name})
	case spec.TargetRef != nil:
		r.container(r.inSameNamespace("apps", spec.TargetRef.Kind, spec.TargetRef.Name),
			spec.ResourcePolicy.ContainerPolicies[0].ContainerName)
	}
}

// Env returns the variables that a container of a workload gets from values and from the set's ConfigMaps.
func Env(set manifest.Set, workload manifest.Object, container string) map[string]string {
	env := map[string]string{}
	for _, c := range Containers(Template(workload).Spec) {
		if c.Name != container {
			continue
		}
		for _, variable := range c.Env {
			env[variable.Name] = variable.Value
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				data, _ := set.ConfigMapData(workload.ID.Namespace, from.ConfigMapKeyRef.Name)
				env[variable.Name] = data[from.ConfigMapKeyRef.Key]
			}
		}
	}
	return env
}
