package plan

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// edit cannot fail, since no change here touches an object's identity.
func edit(o manifest.Object, change func(*unstructured.Unstructured)) manifest.Object {
	edited, _ := o.Edit(func(u *unstructured.Unstructured) error {
		change(u)
		return nil
	})
	return edited
}

// setField sets a field to any value that has a JSON form; nil removes it.
func setField(u *unstructured.Unstructured, value any, path ...string) {
	var plain any
	if _ = kjson.Unmarshal(encode(value), &plain); plain == nil {
		unstructured.RemoveNestedField(u.Object, path...)
		return
	}
	_ = unstructured.SetNestedField(u.Object, plain, path...)
}

// withSpec sets fields of an object's spec, if the set holds the object.
func withSpec(set manifest.Set, id manifest.ID, fields map[string]any) manifest.Set {
	o, ok := set.Get(id)
	if !ok || len(fields) == 0 {
		return set
	}
	return set.With(edit(o, func(u *unstructured.Unstructured) {
		for field, value := range fields {
			setField(u, value, "spec", field)
		}
	}))
}

// poolModes returns the fields that give a pool this encapsulation.
func poolModes(encapsulation v1alpha1.Encapsulation) map[string]any {
	ipip, vxlan := calico.Modes(encapsulation)
	return map[string]any{"ipipMode": ipip, "vxlanMode": vxlan}
}

// editAgent changes the node agent, if the set has one.
func editAgent(set manifest.Set, change func(*unstructured.Unstructured)) manifest.Set {
	agent, ok := set.NodeAgent()
	if !ok {
		return set
	}
	return set.With(edit(agent, change))
}

// editContainer changes one of the node agent's containers. A change that returns false removes it.
func editContainer(set manifest.Set, name string, change func(container *unstructured.Unstructured) (keep bool)) manifest.Set {
	return editAgent(set, func(u *unstructured.Unstructured) {
		for _, list := range []string{"initContainers", "containers"} {
			path := []string{"spec", "template", "spec", list}
			if containers, found, _ := unstructured.NestedSlice(u.Object, path...); found {
				setField(u, slices.DeleteFunc(containers, func(item any) bool {
					container, _ := item.(map[string]any)
					return container["name"] == name && !change(&unstructured.Unstructured{Object: container})
				}), path...)
			}
		}
	})
}

// withVariable gives a variable of the node agent a value, wherever it comes from.
func withVariable(set manifest.Set, container, name, value string) manifest.Set {
	o, _ := set.NodeAgent()
	env := workloadOf(o).container(container).Env
	i := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == name })
	if i >= 0 && env[i].ValueFrom != nil && env[i].ValueFrom.ConfigMapKeyRef != nil {
		ref := env[i].ValueFrom.ConfigMapKeyRef
		if config, ok := set.Get(manifest.ID{Kind: manifest.ConfigMap.Kind, Namespace: o.ID.Namespace, Name: ref.Name}); ok {
			return set.With(edit(config, func(u *unstructured.Unstructured) { setField(u, value, "data", ref.Key) }))
		}
	}
	env = append(slices.DeleteFunc(env, func(v corev1.EnvVar) bool { return v.Name == name }), corev1.EnvVar{Name: name, Value: value})
	return editContainer(set, container, func(c *unstructured.Unstructured) bool {
		setField(c, env, "env")
		return true
	})
}

func withMTU(set manifest.Set, mtu int) manifest.Set {
	return withVariable(set, "install-cni", "CNI_MTU", strconv.Itoa(mtu))
}

// withBackendOf keeps the backend of old, with the probes that suit it.
func withBackendOf(set manifest.Set, old *view) manifest.Set {
	was := old.agent.container(nodeContainer)
	set = withVariable(set, nodeContainer, "CALICO_NETWORKING_BACKEND", string(old.Backend))
	return editContainer(set, nodeContainer, func(c *unstructured.Unstructured) bool {
		setField(c, was.LivenessProbe, "livenessProbe")
		setField(c, was.ReadinessProbe, "readinessProbe")
		return true
	})
}

// withEBPFMountsOf keeps the file systems through which the Felix of old removes its eBPF programs.
func withEBPFMountsOf(set manifest.Set, old *view) manifest.Set {
	o, _ := set.NodeAgent()
	agent := workloadOf(o)
	pod, node := agent.pod(), agent.container(nodeContainer)
	has := func(name string) bool {
		return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	}
	keep := func(mount corev1.VolumeMount) {
		if i := slices.IndexFunc(old.agent.pod().Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }); i >= 0 && !has(mount.Name) {
			pod.Volumes = append(pod.Volumes, old.agent.pod().Volumes[i])
		}
	}
	for _, mount := range old.agent.container(nodeContainer).VolumeMounts {
		if mount.MountPath == bpfFS && !slices.ContainsFunc(node.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == bpfFS }) {
			node.VolumeMounts = append(node.VolumeMounts, mount)
			keep(mount)
		}
	}
	set = editContainer(set, nodeContainer, func(c *unstructured.Unstructured) bool {
		setField(c, node.VolumeMounts, "volumeMounts")
		return true
	})
	return editAgent(set, func(u *unstructured.Unstructured) {
		if bootstrap := old.agent.container(ebpfBootstrap); bootstrap.Name != "" && agent.container(ebpfBootstrap).Name == "" {
			// The old image may be what is broken.
			bootstrap.Image = node.Image
			for _, mount := range bootstrap.VolumeMounts {
				keep(mount)
			}
			containers, _, _ := unstructured.NestedSlice(u.Object, "spec", "template", "spec", "initContainers")
			setField(u, append(containers, bootstrap), "spec", "template", "spec", "initContainers")
		}
		setField(u, pod.Volumes, "spec", "template", "spec", "volumes")
	})
}

// withoutBIRDReadiness lets a node be ready before it has a BGP session.
func withoutBIRDReadiness(set manifest.Set) manifest.Set {
	return editContainer(set, nodeContainer, func(c *unstructured.Unstructured) bool {
		path := []string{"readinessProbe", "exec", "command"}
		if command, found, _ := unstructured.NestedStringSlice(c.Object, path...); found {
			setField(c, slices.DeleteFunc(command, func(flag string) bool { return strings.HasPrefix(flag, "-bird") }), path...)
		}
		return true
	})
}

// withTwoAtOnce lets two nodes restart together, so that the first has a BGP peer.
func withTwoAtOnce(set manifest.Set, facts *Facts) manifest.Set {
	o, _ := set.NodeAgent()
	nodes := 0
	if facts != nil {
		agentNodes, _ := splitNodes(set, facts.Nodes)
		nodes = len(agentNodes)
	}
	if update := workloadOf(o).Spec.UpdateStrategy.RollingUpdate; update != nil {
		if atOnce, _ := intstr.GetScaledValueFromIntOrPercent(update.MaxUnavailable, nodes, true); atOnce >= 2 {
			return set
		}
	}
	if bytes.Contains(o.JSON, []byte(`"type":"OnDelete"`)) {
		return set
	}
	return editAgent(set, func(u *unstructured.Unstructured) {
		setField(u, 2, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
	})
}

// restamp makes each config hash say what its pods read in this set. A workload
// of old that reads what it did keeps its hash, so that no pod restarts for nothing.
func restamp(set, old manifest.Set) manifest.Set {
	for _, o := range set {
		if !o.ID.IsWorkload() {
			continue
		}
		w := workloadOf(o)
		hash := w.reads(set)
		if was, _ := old.Get(o.ID); hash == w.hash() || was.Hash == o.Hash && (w.hash() == "" || hash == w.reads(old)) {
			continue
		}
		set = set.With(edit(o, func(u *unstructured.Unstructured) {
			annotations := w.Spec.Template.Annotations
			if delete(annotations, manifest.ConfigHashAnnotation); hash != "" {
				annotations = labels.Merge(annotations, labels.Set{manifest.ConfigHashAnnotation: hash})
			}
			if len(annotations) == 0 {
				annotations = nil
			}
			setField(u, annotations, "spec", "template", "metadata", "annotations")
		}))
	}
	return set
}
