package live

import (
	"iter"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const fixWithPatch = "if you need it, patch it in with a kustomization.yaml beside the file"

// What other installers have, and a render does not need or provides in another way.
var (
	ignoredContainers = []string{"upgrade-ipam", "ebpf-bootstrap", "mount-bpffs", "network-unavailable-condition-ensurer"}
	ignoredHostPaths  = []string{"/sys/fs", "/sys/fs/bpf", "/sys/kernel/security", "/proc", "/var/lib/cni/networks", "/run/flannel"}
	ignoredVariables  = regexp.MustCompile(`^(CNI_NETWORK_CONFIG|CNI_MTU|CALICO_IPV[46]POOL_.*|NO_DEFAULT_POOLS|CLUSTER_TYPE|CALICO_MANAGE_CNI|` +
		`CALICO_NETWORKING_BACKEND|CALICO_K8S_NODE_REF|NODEIP|POD_CIDR|AUTO_HOST_ENDPOINTS|(ETCD_|TYPHA_|FELIX_TYPHA)\w*(CA|CERT|KEY)_?FILE)$`)
	ignoredMetadata = regexp.MustCompile(`gardener\.cloud/|^checksum/|^origin$|^kubespray\.|^calico-gitops\.io/|/restartedAt$`)
	// calicoWorkloadName are the names of workloads that belong with Calico.
	calicoWorkloadName = regexp.MustCompile(`calico|typha|multus|canal`)
)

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
			} else if !slices.Contains(ignoredContainers, container.Name) {
				c.Note(live.at(container.Name), "is a container that is not rendered", fixWithPatch)
			}
		}
		for _, field := range unrenderedPodFields(live, rendered) {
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
		case container == nodeContainer && c.handled[name], ignoredVariables.MatchString(name):
		case v.valueFrom == ours[name].valueFrom && strings.EqualFold(v.value, ours[name].value):
		case v.valueFrom != "":
			c.Note(from, "is a variable that comes from "+v.valueFrom, fixWithPatch)
		case v.value == "", name == "LOG_LEVEL" && v.value == "info":
		case name == "ENABLED_CONTROLLERS" && isSubset(v.value, ours.get(name)):
		default:
			c.Note(from, "is a variable that is not rendered with this value", fixWithPatch)
		}
	}
}

func isSubset(list, of string) bool {
	return !slices.ContainsFunc(strings.Split(list, ","), func(item string) bool { return !slices.Contains(strings.Split(of, ","), item) })
}

// unrenderedPodFields names the parts of a pod template, other than containers, that the render lacks.
func unrenderedPodFields(live, rendered *workload) []string {
	theirs, ours := live.pod(), rendered.pod()
	var lost []string
	add := func(isLost bool, field string) {
		if isLost {
			lost = append(lost, field)
		}
	}
	for _, volume := range theirs.Volumes {
		if hostPath := volume.HostPath; hostPath != nil {
			ignored := slices.Contains(ignoredHostPaths, path.Clean(hostPath.Path))
			add(!ignored && !hasHostPath(ours, hostPath.Path), "volumes: "+volume.Name)
		} else {
			add(!hasVolume(ours, volume), "volumes: "+volume.Name)
		}
	}
	for _, toleration := range theirs.Tolerations {
		covered := slices.ContainsFunc(ours.Tolerations, func(t corev1.Toleration) bool {
			coversEffect := t.Effect == "" || t.Effect == toleration.Effect
			return t.Key == toleration.Key || (t.Key == "" && coversEffect)
		})
		add(toleration.Key != "" && !covered, "tolerations: "+toleration.Key)
	}
	for field, pair := range map[string][2]map[string]string{
		"nodeSelector": {theirs.NodeSelector, ours.NodeSelector},
		"labels":       {live.Spec.Template.Labels, rendered.Spec.Template.Labels},
		"annotations":  {live.Spec.Template.Annotations, rendered.Spec.Template.Annotations},
	} {
		for key, value := range pair[0] {
			ignored := key == "beta.kubernetes.io/os" || (field != "nodeSelector" && ignoredMetadata.MatchString(key))
			add(!ignored && pair[1][key] != value, field+": "+key)
		}
	}
	add(theirs.Affinity != nil && !reflect.DeepEqual(theirs.Affinity, ours.Affinity), "affinity")
	add(len(theirs.TopologySpreadConstraints) > len(ours.TopologySpreadConstraints), "topologySpreadConstraints")
	hasOwnPriority := theirs.PriorityClassName != "" && !strings.HasPrefix(theirs.PriorityClassName, "gardener-")
	add(hasOwnPriority && theirs.PriorityClassName != ours.PriorityClassName, "priorityClassName")
	add(len(theirs.ImagePullSecrets) > len(ours.ImagePullSecrets), "imagePullSecrets")
	add(live.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType, "updateStrategy: OnDelete")
	return lost
}

func hasHostPath(pod *corev1.PodSpec, dir string) bool {
	return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && path.Clean(v.HostPath.Path) == path.Clean(dir)
	})
}

func hasVolume(pod *corev1.PodSpec, volume corev1.Volume) bool {
	return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool {
		sameSecret := v.Secret != nil && volume.Secret != nil && v.Secret.SecretName == volume.Secret.SecretName
		return v.Name == volume.Name || sameSecret
	})
}
