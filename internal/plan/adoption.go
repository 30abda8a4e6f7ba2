package plan

import (
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// What other installers have, and a render does not need or provides in another way.
var (
	replacedContainers = []string{"upgrade-ipam", ebpfBootstrap, "mount-bpffs", "network-unavailable-condition-ensurer"}
	replacedHostPaths  = []string{"/sys/fs", bpfFS, "/sys/kernel/security", "/proc", "/var/lib/cni/networks", "/run/flannel"}
	replacedVariables  = regexp.MustCompile(`^(CNI_NETWORK_CONFIG|CNI_MTU|CALICO_IPV[46]POOL_.*|NO_DEFAULT_POOLS|CLUSTER_TYPE|CALICO_MANAGE_CNI|` +
		`CALICO_NETWORKING_BACKEND|CALICO_K8S_NODE_REF|NODEIP|POD_CIDR|AUTO_HOST_ENDPOINTS|(ETCD_|TYPHA_|FELIX_TYPHA)\w*(CA|CERT|KEY)_?FILE)$`)
	replacedMetadata = regexp.MustCompile(`gardener\.cloud/|^checksum/|^origin$|^kubespray\.|^calico-gitops\.io/|/restartedAt$`)
)

// LosesContainer reports whether it matters that a render lacks another installer's container.
func LosesContainer(name string) bool { return !slices.Contains(replacedContainers, name) }

// LosesVariable reports whether it matters that another installer's variable gets the rendered value, which may be none.
func LosesVariable(name, value, rendered string) bool {
	switch {
	case IsReplacedVariable(name), strings.EqualFold(value, rendered), value == "":
		return false
	case name == "LOG_LEVEL":
		return value != "info"
	case name == "ENABLED_CONTROLLERS":
		return slices.ContainsFunc(strings.Split(value, ","), func(item string) bool { return !slices.Contains(strings.Split(rendered, ","), item) })
	}
	return true
}

// IsReplacedVariable reports whether a render has its own way of saying what another installer's variable does.
func IsReplacedVariable(name string) bool { return replacedVariables.MatchString(name) }

// LostPodFields names the parts of another installer's pod template, other than containers, that a render lacks.
func LostPodFields(live, rendered *corev1.PodTemplateSpec) []string {
	theirs, ours := &live.Spec, &rendered.Spec
	var lost []string
	add := func(isLost bool, field string) {
		if isLost {
			lost = append(lost, field)
		}
	}
	for _, volume := range theirs.Volumes {
		add(losesVolume(ours, volume), "volumes: "+volume.Name)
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
		"labels":       {live.Labels, rendered.Labels},
		"annotations":  {live.Annotations, rendered.Annotations},
	} {
		for key, value := range pair[0] {
			replaced := key == "beta.kubernetes.io/os" || (field != "nodeSelector" && replacedMetadata.MatchString(key))
			add(!replaced && pair[1][key] != value, field+": "+key)
		}
	}
	add(theirs.Affinity != nil && !reflect.DeepEqual(theirs.Affinity, ours.Affinity), "affinity")
	add(len(theirs.TopologySpreadConstraints) > len(ours.TopologySpreadConstraints), "topologySpreadConstraints")
	hasOwnPriority := theirs.PriorityClassName != "" && !strings.HasPrefix(theirs.PriorityClassName, "gardener-")
	add(hasOwnPriority && theirs.PriorityClassName != ours.PriorityClassName, "priorityClassName")
	add(len(theirs.ImagePullSecrets) > len(ours.ImagePullSecrets), "imagePullSecrets")
	slices.Sort(lost)
	return lost
}

func losesVolume(rendered *corev1.PodSpec, volume corev1.Volume) bool {
	if volume.HostPath != nil {
		dir := path.Clean(volume.HostPath.Path)
		isSame := func(v corev1.Volume) bool { return v.HostPath != nil && path.Clean(v.HostPath.Path) == dir }
		return !slices.Contains(replacedHostPaths, dir) && !slices.ContainsFunc(rendered.Volumes, isSame)
	}
	return !slices.ContainsFunc(rendered.Volumes, func(v corev1.Volume) bool {
		sameSecret := v.Secret != nil && volume.Secret != nil && v.Secret.SecretName == volume.Secret.SecretName
		return v.Name == volume.Name || sameSecret
	})
}

// mattersOnAdoption tells a change of meaning from another installer's way of saying the same.
func (d *difference) mattersOnAdoption(risk Risk) bool {
	switch d.topic {
	case "version", "typha", "pool", "disabled", "install":
		return true
	case "env", "pod", "container", "skew", "typhaService":
		return false
	case "cni", "flannel":
		return risk == Forbidden
	case "object":
		disruptsCalico := risk == Disruptive && strings.HasSuffix(d.id.Group, "projectcalico.org")
		return cutsOrOpensEverything(d) || beyondAnalysis(d) || disruptsCalico
	}
	return risk.Compare(Disruptive) >= 0
}

// droppedByAdoption names each setting of the previous installer that goes, or gets another value, and is no change of its own.
// It shows no variable's value, which may be a secret.
func (c *comparison) droppedByAdoption() diag.List {
	var warnings diag.List
	drop := func(what string) {
		warnings = append(warnings, diag.Problem{Message: diag.OneLine("the adoption drops " + what), Fix: "to keep it, add a setting or a patch"})
	}
	for _, d := range c.settingDifferences() {
		risk := ruleFor(d).risk
		if d.from == none || risk == implied || d.mattersOnAdoption(risk) {
			continue
		}
		switch d.topic {
		case "felix":
			drop(d.fillIn("the value {from} of Felix's {name}"))
		case "bgp":
			drop(d.fillIn("the value {from} of BGP's {name}"))
		case "cni":
			drop("the value of " + d.name + " in the CNI configuration")
		case "flannel":
			drop("the value of " + d.name + " in flannel's configuration")
		}
	}
	for _, wanted := range pick(c.New, isWorkload) {
		if live, ok := c.Old.Get(wanted.ID); ok {
			for _, what := range c.droppedFrom(workloadOf(live), workloadOf(wanted)) {
				drop(what + " of " + wanted.ID.String())
			}
		}
	}
	return warnings
}

func (c *comparison) droppedFrom(live, rendered *workload) []string {
	dropped := LostPodFields(&live.Spec.Template, &rendered.Spec.Template)
	for _, theirs := range live.containers() {
		ours := rendered.container(theirs.Name)
		if ours.Name == "" {
			if LosesContainer(theirs.Name) {
				dropped = append(dropped, "the container "+theirs.Name)
			}
			continue
		}
		was, now := live.env(theirs, c.old.config), rendered.env(ours, c.new.config)
		for _, name := range slices.Sorted(maps.Keys(was)) {
			isComparedElsewhere := theirs.Name == nodeContainer && isReadForMeaning(name)
			if !isComparedElsewhere && LosesVariable(name, was[name], now[name]) {
				dropped = append(dropped, "the variable "+name+" in the container "+theirs.Name)
			}
		}
	}
	return dropped
}

// isReadForMeaning holds for the variables of calico-node that are compared as settings, wherever each side has them.
func isReadForMeaning(variable string) bool {
	return matches(variable, []string{"FELIX_*", "DATASTORE_TYPE", "IP*_AUTODETECTION_METHOD"})
}

// followKubeProxy reads Felix's nftablesMode Auto as what it does beside that kube-proxy.
func (v *view) followKubeProxy(mode v1alpha1.KubeProxy) {
	const subject = "felix/nftablesMode"
	switch {
	case v.settings[subject] != "Auto":
	case mode != v1alpha1.KubeProxyNftables:
		v.settings[subject] = "Disabled"
	case v.runsEBPF():
		v.settings[subject] = "Enabled"
	default:
		v.Dataplane = v1alpha1.DataplaneNftables
		v.settings[subject], v.settings["dataplane"] = "Enabled", string(v.Dataplane)
	}
}
