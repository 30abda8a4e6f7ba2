package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// take returns a variable and removes it, so that what is left is what nothing understood.
func take(env map[string]string, name string) string {
	value := env[name]
	delete(env, name)
	return value
}

// readAgent reads calico-node's image and variables.
func (v *view) readAgent(env map[string]string) {
	v.Version = cmp.Or(imageVersion(v.agent.container(nodeContainer).Image), imageVersion(v.agent.container(cniContainer).Image))
	v.Provider, v.Datastore = v1alpha1.ProviderCalico, v1alpha1.DatastoreKubernetes
	if v.agent.ID.Name == "canal" {
		v.Provider = v1alpha1.ProviderCanal
		v.readFlannel()
	}
	if !strings.EqualFold(take(env, "DATASTORE_TYPE"), "kubernetes") {
		v.Datastore = v1alpha1.DatastoreEtcd
	}
	v.readAPI(env)
	// Any other text, a typo included, starts BIRD.
	v.Backend = v1alpha1.Backend(take(env, "CALICO_NETWORKING_BACKEND"))
	if v.Backend != v1alpha1.BackendVXLAN && v.Backend != v1alpha1.BackendNone {
		v.Backend = v1alpha1.BackendBIRD
	}
	v.ipv4, v.ipv6 = env["IP"] != none, cmp.Or(env["IP6"], none) != none
	v.readCreationPools(env)
	maps.Copy(v.settings, map[string]string{
		"version": v.Version, "provider": string(v.Provider), "datastore": string(v.Datastore), "backend": string(v.Backend),
		"ipAutodetection/ipv4": cmp.Or(take(env, "IP_AUTODETECTION_METHOD"), "first-found"),
		"ipAutodetection/ipv6": cmp.Or(take(env, "IP6_AUTODETECTION_METHOD"), "first-found"),
		"ipFamilies":           v.families(),
	})
	for name, value := range env {
		v.settings[subjectOf("env", name)] = digest(value)
	}
}

// readAPI goes by the objects, unless calico-node is told to use the native CRDs.
func (v *view) readAPI(env map[string]string) {
	api := v.set.CalicoAPI()
	if strings.EqualFold(env[calico.APIGroupVariable], string(v1alpha1.DatastoreAPINative)) {
		delete(env, calico.APIGroupVariable)
		api = v1alpha1.DatastoreAPINative
	}
	v.settings["datastoreAPI"] = string(api)
}

func (v *view) readFlannel() {
	var conf map[string]any
	content := v.config.data(v.agent.ID.Namespace, "canal-config")["net-conf.json"]
	if json.Unmarshal([]byte(content), &conf) != nil {
		v.settings["flannel/config"] = digest(content)
	}
	for field, value := range conf {
		v.settings[subjectOf("flannel", field)] = text(value)
	}
}

// What the node agent's pod may gain or lose with no effect on traffic but a restart.
var (
	optionalContainers = []string{"upgrade-ipam", ebpfBootstrap, "mount-bpffs", "bird-exporter", "log-mtu-issues", "hostpath-init"}
	optionalHostPaths  = []string{"/var/lib/cni/networks", "/sys/fs/", bpfFS, "/proc", "/sys/kernel/security"}
)

// readPod records what is left of the node agent's pod without the fields that
// are known only to restart it, and those that are read for their meaning.
func (v *view) readPod() {
	pod := *v.agent.pod()
	for _, dir := range calico.HostPaths {
		v.settings[subjectOf("hostPath", dir.Setting)] = dir.In(&pod)
	}
	hostPaths := map[string]string{}
	for _, volume := range pod.Volumes {
		if volume.HostPath != nil && !slices.Contains(optionalHostPaths, volume.HostPath.Path) {
			hostPaths[volume.Name] = volume.HostPath.Path
		}
	}
	for _, c := range v.agent.containers() {
		if !slices.Contains(optionalContainers, c.Name) {
			v.settings[subjectOf("container", c.Name)] = v.containerDigest(c, hostPaths)
			v.readMountedFiles(c)
			v.readExternalVariables(c)
		}
	}
	if v.NeedsBIRD() && v.agent.maxUnavailable().StrVal == "100%" {
		v.settings["pod/maxUnavailable"] = "all"
	}
	if !checksFelix(v.agent.container(nodeContainer).ReadinessProbe) {
		v.settings["pod/readiness"] = "unchecked"
	}
	if slices.Contains(pod.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists}) {
		pod.Tolerations = nil
	}
	pod.InitContainers, pod.Containers, pod.Volumes, pod.ImagePullSecrets = nil, nil, nil, nil
	pod.PriorityClassName, pod.TerminationGracePeriodSeconds = "", nil
	var fields map[string]any
	_ = json.Unmarshal(encode(pod), &fields)
	for field, value := range fields {
		v.settings[subjectOf("pod", field)] = digest(value)
	}
}

func (v *view) containerDigest(c corev1.Container, hostPaths map[string]string) string {
	env := v.agent.env(c, v.config)
	switch c.Name {
	case nodeContainer:
		env = nil
	case cniContainer:
		maps.DeleteFunc(env, func(name, _ string) bool {
			readElsewhere := slices.Contains([]string{"CNI_NETWORK_CONFIG", "CNI_MTU", "ETCD_ENDPOINTS"}, name)
			return readElsewhere || strings.HasPrefix(name, "KUBERNETES_SERVICE_")
		})
	}
	// The ranges to masquerade follow the pools, which are judged themselves.
	delete(env, "POD_CIDRS")
	mounts := map[string][]any{}
	for _, mount := range c.VolumeMounts {
		if path, ok := hostPaths[mount.Name]; ok {
			mounts[mount.MountPath] = []any{path, mount.ReadOnly, mount.SubPath, mount.MountPropagation}
		}
	}
	return digest([]any{c.Command, c.Args, c.Lifecycle, c.SecurityContext, env, mounts})
}

// harmlessMounts hold certificates, or what is judged elsewhere: flannel's configuration and the CNI plugins' image.
var harmlessMounts = []string{"/typha-client", "/calico-secrets", "/etc/ssl*", "/etc/pki*", "/etc/kube-flannel", "/opt/cni/bin"}

// readMountedFiles records what a container mounts besides host paths. That can replace Felix's configuration file or BIRD's templates.
func (v *view) readMountedFiles(c corev1.Container) {
	mounts := map[string][]any{}
	for _, mount := range c.VolumeMounts {
		for _, volume := range v.agent.pod().Volumes {
			if volume.Name != mount.Name || volume.HostPath != nil || matches(path.Clean(mount.MountPath), harmlessMounts) {
				continue
			}
			refs := manifest.ConfigRefs(&corev1.PodSpec{Volumes: []corev1.Volume{volume}})
			mounts[mount.MountPath] = []any{volume.VolumeSource, mount.SubPath, v.set.ConfigHash(v.agent.ID.Namespace, refs)}
		}
	}
	if len(mounts) > 0 {
		v.settings[subjectOf("pod/files", c.Name)] = digest(mounts)
	}
}

// readExternalVariables records the variables that a container takes from ConfigMaps outside the set, whose values are not known.
func (v *view) readExternalVariables(c corev1.Container) {
	isExternal := func(name string) bool {
		return name != "kubernetes-services-endpoint" && !v.set.Has(configMapID(v.agent.ID.Namespace, name))
	}
	var sources []any
	for _, from := range c.EnvFrom {
		if from.ConfigMapRef != nil && isExternal(from.ConfigMapRef.Name) {
			sources = append(sources, from)
		}
	}
	for _, variable := range c.Env {
		if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil && isExternal(from.ConfigMapKeyRef.Name) {
			sources = append(sources, variable)
		}
	}
	if len(sources) > 0 {
		v.settings[subjectOf("pod/configMaps", c.Name)] = digest(sources)
	}
}

// checksFelix reports whether a readiness probe asks Felix, by command or, as Canal's does, by HTTP.
func checksFelix(probe *corev1.Probe) bool {
	if probe == nil || probe.Exec == nil {
		return probe != nil && probe.HTTPGet != nil
	}
	return strings.Contains(strings.Join(probe.Exec.Command, " "), "-felix-ready")
}
