package live

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// workload is a DaemonSet or a Deployment.
type workload struct {
	id       manifest.ID
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Replicas       *int32                         `json:"replicas"`
		UpdateStrategy appsv1.DaemonSetUpdateStrategy `json:"updateStrategy"`
		Template       corev1.PodTemplateSpec         `json:"template"`
	} `json:"spec"`
}

// workloadIn returns nil if there is no such workload.
func workloadIn(objects manifest.Set, id manifest.ID) *workload {
	w := &workload{id: id}
	if object, ok := objects.Get(id); !ok || object.Decode(w) != nil {
		return nil
	}
	return w
}

func idOf(kind schema.GroupKind, namespace, name string) manifest.ID {
	return manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

func configMap(objects manifest.Set, name string) map[string]string {
	data, _ := objects.ConfigMapData(namespace, name)
	return data
}

func origin(id manifest.ID, name string) importer.Origin {
	return importer.Origin{Position: diag.Position{File: id.String()}, Name: name}
}

func (w *workload) at(name string) importer.Origin { return origin(w.id, name) }

func (w *workload) pod() *corev1.PodSpec { return &w.Spec.Template.Spec }

func (w *workload) containers() []corev1.Container {
	return slices.Concat(w.pod().InitContainers, w.pod().Containers)
}

// container returns nil if there is none of that name, or no workload.
func (w *workload) container(name string) *corev1.Container {
	if w != nil {
		for _, c := range w.containers() {
			if c.Name == name {
				return &c
			}
		}
	}
	return nil
}

// volumeAt returns the volume from which a container gets a file.
func (w *workload) volumeAt(container *corev1.Container, file string) corev1.Volume {
	for _, mount := range container.VolumeMounts {
		if file == mount.MountPath || strings.HasPrefix(file, strings.TrimSuffix(mount.MountPath, "/")+"/") {
			if i := slices.IndexFunc(w.pod().Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }); i >= 0 {
				return w.pod().Volumes[i]
			}
		}
	}
	return corev1.Volume{}
}

// flag returns the value of a container's -name=value argument.
func flag(container *corev1.Container, name string) string {
	for _, arg := range slices.Concat(container.Command, container.Args) {
		if value, ok := strings.CutPrefix(strings.TrimLeft(arg, "-"), name+"="); ok {
			return value
		}
	}
	return ""
}

// variable is one entry of a container's environment.
type variable struct {
	value string
	// valueFrom says where the value comes from, if that is neither the manifest nor a ConfigMap.
	valueFrom string
}

type environment map[string]variable

func (e environment) get(name string) string { return e[name].value }

func (e environment) isTrue(name string) bool { return strings.EqualFold(e.get(name), "true") }

// environmentOf resolves a container's variables as the kubelet does. The container may be nil.
func environmentOf(objects manifest.Set, container *corev1.Container) environment {
	env := environment{}
	if container == nil {
		return env
	}
	for _, source := range container.EnvFrom {
		if source.SecretRef != nil {
			env[source.Prefix+"*"] = variable{valueFrom: "the Secret " + source.SecretRef.Name}
		} else if source.ConfigMapRef != nil {
			for key, value := range configMap(objects, source.ConfigMapRef.Name) {
				env[source.Prefix+key] = variable{value: value}
			}
		}
	}
	for _, v := range container.Env {
		switch from := cmp.Or(v.ValueFrom, &corev1.EnvVarSource{}); {
		case v.ValueFrom == nil:
			env[v.Name] = variable{value: v.Value}
		case from.ConfigMapKeyRef != nil:
			env[v.Name] = variable{value: configMap(objects, from.ConfigMapKeyRef.Name)[from.ConfigMapKeyRef.Key]}
		case from.SecretKeyRef != nil:
			env[v.Name] = variable{valueFrom: "the Secret " + from.SecretKeyRef.Name}
		default:
			env[v.Name] = variable{valueFrom: "the pod's own fields"}
		}
	}
	return env
}
