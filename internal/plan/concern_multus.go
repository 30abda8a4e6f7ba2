package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	// requireMultus leaves a CNI file on each node, with which no pod starts while Multus is away.
	requireMultus = "require-multus"
	// removeMultus takes that file away again.
	removeMultus = "remove-multus"
)

var multusID = manifest.ID{Group: "apps", Kind: "DaemonSet", Namespace: "kube-system", Name: "multus"}

// multusConcern has nodes require Multus only after it has been seen to run, and only for as long as it is wanted.
type multusConcern struct{ *migration }

func (m multusConcern) order(s *schedule) {
	wanted := multusHas(m.New, requireMultus)
	mayBeRequired := multusHas(m.old.set, requireMultus) || multusHas(m.old.set, removeMultus)
	switch {
	case wanted && !mayBeRequired && !m.start.set.Has(multusID):
		s.prepare.label = label{"start-multus", "Starts Multus before any node requires it."}
		s.prepare.takes.add(hasID(multusID))
		s.prepare.edit(editMultus(withoutRequirement))
		s.prepare.gate = true
	case !wanted && mayBeRequired:
		s.prepare.label = label{"stop-multus", "Removes Multus's CNI files from the nodes."}
		s.stillNeeded.add(hasID(multusID))
		s.prepare.edit(editMultus(m.removingFiles))
		s.lastRoll.gate = true
	}
}

func multusHas(set manifest.Set, container string) bool {
	o, ok := set.Get(multusID)
	return ok && workloadOf(o).container(container).Name != ""
}

func editMultus(change func(*unstructured.Unstructured)) setEdit {
	return func(set manifest.Set) manifest.Set {
		o, ok := set.Get(multusID)
		if !ok {
			return set
		}
		return withObject(set, edit(o, change))
	}
}

func withoutRequirement(u *unstructured.Unstructured) {
	containers, _, _ := unstructured.NestedSlice(u.Object, podField("initContainers")...)
	setField(u, slices.DeleteFunc(containers, containerNamed(requireMultus)), podField("initContainers")...)
}

// removingFiles replaces every container, and runs only New's calico-node image, since Multus's may be what is broken.
func (m multusConcern) removingFiles(u *unstructured.Unstructured) {
	shell := func(name, script string) corev1.Container {
		return corev1.Container{
			Name: name, Image: m.new.agent.container(nodeContainer).Image, ImagePullPolicy: corev1.PullIfNotPresent,
			Command: []string{"/bin/sh", "-ec", script},
		}
	}
	// multus.d may hold the user's own files too.
	remove := shell(removeMultus, "cd /host/etc/cni/net.d; rm -f 00-multus.conf 00-multus.conflist 05-require-multus.conf multus.d/multus.kubeconfig")
	remove.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	remove.VolumeMounts = []corev1.VolumeMount{{Name: "cni-net-dir", MountPath: "/host/etc/cni/net.d"}}
	setField(u, []corev1.Container{remove}, podField("initContainers")...)
	setField(u, []corev1.Container{shell("wait", "trap exit TERM; sleep 2147483647 & wait")}, podField("containers")...)
	setField(u, m.new.agent.pod().ImagePullSecrets, podField("imagePullSecrets")...)
	u.SetAnnotations(labels.Merge(u.GetAnnotations(), labels.Set{manifest.CleanupAnnotation: "true"}))
	// Until a node's turn, it might start no pod.
	setField(u, "100%", "spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
}
