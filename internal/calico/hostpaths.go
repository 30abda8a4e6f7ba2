package calico

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// HostPath is a directory that calico-node shares with the node's other programs.
type HostPath struct {
	// Setting is its field of spec.node.hostPaths.
	Setting string
	// Volume is its name in the base, and MountPath where every installer's containers have it.
	Volume, MountPath string
	// Of reads the setting.
	Of func(v1alpha1.HostPaths) string
}

// HostPaths lists those that Kubernetes distributions move.
var HostPaths = []HostPath{
	{"cniBin", "cni-bin-dir", "/host/opt/cni/bin", func(p v1alpha1.HostPaths) string { return p.CNIBin }},
	{"cniConf", "cni-net-dir", "/host/etc/cni/net.d", func(p v1alpha1.HostPaths) string { return p.CNIConf }},
	{"cniLog", "cni-log-dir", "/var/log/calico/cni", func(p v1alpha1.HostPaths) string { return p.CNILog }},
	{"calicoLib", "var-lib-calico", "/var/lib/calico", func(p v1alpha1.HostPaths) string { return p.CalicoLib }},
	{"calicoRun", "var-run-calico", "/var/run/calico", func(p v1alpha1.HostPaths) string { return p.CalicoRun }},
}

// In returns where a pod has the directory on its node, or "" if it does not mount it.
func (h HostPath) In(pod *corev1.PodSpec) string {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, mount := range container.VolumeMounts {
			i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.HostPath != nil })
			if i >= 0 && path.Clean(mount.MountPath) == h.MountPath {
				return path.Clean(pod.Volumes[i].HostPath.Path)
			}
		}
	}
	return ""
}

// Default is where the directory is unless the setting says otherwise.
func (h HostPath) Default() string { return strings.TrimPrefix(h.MountPath, "/host") }
