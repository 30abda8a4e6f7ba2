package plan

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	nodeContainer = "calico-node"
	cniContainer  = "install-cni"
	typhaName     = "calico-typha"
	ebpfBootstrap = "ebpf-bootstrap"
	bpfFS         = "/sys/fs/bpf"
)

var controllersID = manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "kube-system", Name: "calico-kube-controllers"}

// workload is the part of a DaemonSet or Deployment that the planner reads.
type workload struct {
	ID   manifest.ID `json:"-"`
	Spec struct {
		Replicas       *int32
		Selector       metav1.LabelSelector
		Template       corev1.PodTemplateSpec
		Strategy       appsv1.DeploymentStrategy
		UpdateStrategy appsv1.DaemonSetUpdateStrategy
	}
}

// workloadOf reads what it can. A field of the wrong type stays empty, and the
// API server refuses the object.
func workloadOf(o manifest.Object) *workload {
	w := &workload{ID: o.ID}
	decode(o, w)
	return w
}

func (w *workload) pod() *corev1.PodSpec { return &w.Spec.Template.Spec }

func (w *workload) hash() string { return w.Spec.Template.Annotations[manifest.ConfigHashAnnotation] }

// maxUnavailable is that of a DaemonSet.
func (w *workload) maxUnavailable() intstr.IntOrString {
	if update := w.Spec.UpdateStrategy.RollingUpdate; update != nil && update.MaxUnavailable != nil {
		return *update.MaxUnavailable
	}
	return intstr.FromInt32(1)
}

func (w *workload) containers() []corev1.Container {
	return slices.Concat(w.pod().InitContainers, w.pod().Containers)
}

// container returns the named container, or an empty one.
func (w *workload) container(name string) corev1.Container {
	for _, c := range w.containers() {
		if c.Name == name {
			return c
		}
	}
	return corev1.Container{}
}

// env returns a container's variables, with the values that set's ConfigMaps give them.
func (w *workload) env(c corev1.Container, set *configMaps) map[string]string {
	env := map[string]string{}
	for _, from := range c.EnvFrom {
		if from.ConfigMapRef == nil {
			env["envFrom"] += digest(from)
			continue
		}
		for key, value := range set.data(w.ID.Namespace, from.ConfigMapRef.Name) {
			env[from.Prefix+key] = value
		}
	}
	for _, v := range c.Env {
		switch from := v.ValueFrom; {
		case from == nil:
			env[v.Name] = v.Value
		case from.ConfigMapKeyRef != nil:
			env[v.Name] = set.data(w.ID.Namespace, from.ConfigMapKeyRef.Name)[from.ConfigMapKeyRef.Key]
		case from.FieldRef != nil:
			env[v.Name] = from.FieldRef.FieldPath
		default:
			env[v.Name] = digest(from)
		}
	}
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	return env
}

// reads identifies everything that the workload's pods take from a set's ConfigMaps.
func (w *workload) reads(set manifest.Set) string {
	return set.ConfigHash(w.ID.Namespace, manifest.ConfigRefs(w.pod()))
}

// uses reports whether the workload refers to a ConfigMap.
func (w *workload) uses(id manifest.ID) bool {
	return id.Is(manifest.ConfigMap) && id.Namespace == w.ID.Namespace &&
		slices.ContainsFunc(manifest.ConfigRefs(w.pod()), func(ref manifest.ConfigRef) bool { return ref.Name == id.Name })
}

// configMaps decodes a set's ConfigMaps once each.
type configMaps struct {
	set     manifest.Set
	decoded map[manifest.ID]map[string]string
}

func configMapID(namespace, name string) manifest.ID {
	return manifest.ID{Kind: manifest.ConfigMap.Kind, Namespace: namespace, Name: name}
}

func configMapsOf(set manifest.Set) *configMaps {
	return &configMaps{set: set, decoded: map[manifest.ID]map[string]string{}}
}

func (c *configMaps) data(namespace, name string) map[string]string {
	id := configMapID(namespace, name)
	if _, done := c.decoded[id]; !done {
		var content struct{ Data map[string]string }
		if o, ok := c.set.Get(id); ok {
			decode(o, &content)
		}
		c.decoded[id] = content.Data
	}
	return c.decoded[id]
}

// isTypha goes by the selector, because the Deployment's name is a setting.
func isTypha(o manifest.Object) bool {
	if !o.ID.Is(manifest.Deployment) {
		return false
	}
	var deployment struct {
		Spec struct{ Selector metav1.LabelSelector }
	}
	decode(o, &deployment)
	return deployment.Spec.Selector.MatchLabels["k8s-app"] == typhaName
}

// restarts reports whether going from before to after replaces pods.
func restarts(before, after manifest.Object) bool {
	sameWorkload := before.ID.IsWorkload() && before.ID == after.ID
	return sameWorkload && before.Hash != after.Hash && !bytes.Equal(templateOf(before), templateOf(after))
}

// templateOf returns a workload's pod template, which is as canonical as the object's JSON.
func templateOf(o manifest.Object) json.RawMessage {
	var content struct {
		Spec struct{ Template json.RawMessage }
	}
	decode(o, &content)
	return content.Spec.Template
}
