package operator

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// copiedSettings maps an Installation's fields to the settings that take them as they are.
var copiedSettings = map[string]string{
	"calicoNetwork.mtu": "mtu", "logging.cni.logSeverity": "cni.logLevel",
	"cni.binDir": "node.hostPaths.cniBin", "cni.confDir": "node.hostPaths.cniConf",
	"nodeUpdateStrategy.rollingUpdate.maxUnavailable": "node.maxUnavailable",
}

// harmlessValues are those that need no setting, since a render does the same.
var harmlessValues = map[string]string{
	"nonPrivileged": "Disabled", "fipsMode": "Disabled", "controlPlaneReplicas": "2", "nodeUpdateStrategy.type": "RollingUpdate",
	"calicoNetwork.hostPorts": "Enabled", "calicoNetwork.multiInterfaceMode": "None", "calicoNetwork.linuxPolicySetupTimeoutSeconds": "0",
	"calicoNetwork.bpfNetworkBootstrap": "Disabled", "calicoNetwork.kubeProxyManagement": "Disabled",
	"logging.cni.logFileMaxSize": "100Mi", "logging.cni.logFileMaxAgeDays": "30", "logging.cni.logFileMaxCount": "10",
}

func (s *source) readInstallation() {
	s.refuseUnsupported()
	for from, setting := range copiedSettings {
		if f := s.spec.at(from); f.text() != "" {
			s.Set(setting, f.text(), f.Origin)
		}
	}
	for name, value := range harmlessValues {
		if f := s.spec.at(name); f.isSet() && strings.EqualFold(f.node.Value, value) {
			f.skip()
		}
	}
	s.readNetwork()
	s.readAutodetection("ipv4", "calicoNetwork.nodeAddressAutodetectionV4")
	s.readAutodetection("ipv6", "calicoNetwork.nodeAddressAutodetectionV6")
	s.readWorkloads()
}

func (s *source) provider() field { return s.spec.at("kubernetesProvider") }

func (s *source) refuseUnsupported() {
	refuseUnless := func(name, why string, supported ...string) {
		if f := s.spec.at(name); f.isSet() && !slices.ContainsFunc(supported, f.is) {
			s.Fail(f.Origin, f.text()+" is not supported: "+why, "leave this cluster to the operator")
		}
	}
	const ownCNI = "Calico must be the cluster's CNI"
	refuseUnless("variant", "only open-source Calico is rendered", "Calico")
	refuseUnless("cni.type", ownCNI, "Calico")
	refuseUnless("cni.ipam.type", ownCNI, "Calico", "HostLocal")
	refuseUnless("calicoNetwork.windowsDataplane", "only Linux nodes are served", "Disabled")
	refuseUnless("calicoNetwork.linuxDataplane", "no such data plane is rendered", "Iptables", "Nftables", "BPF")
	switch provider := s.provider(); {
	case slices.ContainsFunc([]string{"EKS", "AKS", "GKE"}, provider.is) && !s.spec.at("cni.type").isSet():
		s.Fail(provider.Origin, provider.text()+" makes the cloud's own CNI the default, and "+ownCNI, "leave this cluster to the operator")
	case slices.ContainsFunc([]string{"OpenShift", "DockerEnterprise", "GKE"}, provider.is):
		s.Note(provider.Origin, "gives the operator further defaults for "+provider.text()+", such as directories and ports", "compare the render with what runs")
	}
}

func (s *source) readNetwork() {
	ipam, bgp := s.spec.at("cni.ipam.type"), s.spec.at("calicoNetwork.bgp")
	hostLocal := ipam.is("HostLocal")
	if hostLocal {
		s.Set("ipam", v1alpha1.IPAMHostLocal, ipam.Origin)
	}
	switch runsBGP := bgp.is("Enabled") || !bgp.isSet() && !s.provider().is("EKS"); {
	case runsBGP:
		s.Set("backend", v1alpha1.BackendBIRD, bgp.Origin)
	case !bgp.is("Disabled") && bgp.isSet():
		s.Fail(bgp.Origin, "is neither Enabled nor Disabled", "correct it")
	case hostLocal:
		s.Set("backend", v1alpha1.BackendNone, bgp.Origin)
	default:
		s.Set("backend", v1alpha1.BackendVXLAN, bgp.Origin)
	}
	switch dataplane := s.spec.at("calicoNetwork.linuxDataplane"); {
	case dataplane.is("BPF"):
		s.Set("dataplane", v1alpha1.DataplaneEBPF, dataplane.Origin)
		if !s.provider().is("DockerEnterprise") {
			s.SetFelix("bpfEnabled", true, dataplane.Origin)
			s.SetFelix("nftablesMode", "Enabled", dataplane.Origin)
		}
	case dataplane.is("Nftables"):
		s.Set("dataplane", v1alpha1.DataplaneNftables, dataplane.Origin)
		s.Set("cluster.kubeProxy", v1alpha1.KubeProxyNftables, dataplane.Origin)
	}
	forwarding := s.spec.at("calicoNetwork.containerIPForwarding")
	s.Set("cni.allowIPForwarding", forwarding.is("Enabled"), forwarding.Origin)
	if ranges := s.spec.at("serviceCIDRs"); ranges.isSet() {
		s.SetOptional("cluster.serviceCIDRs", ranges.texts(), ranges.Origin)
	}
}

func (s *source) readAutodetection(family, name string) {
	block := s.spec.at(name)
	if !block.isSet() {
		if family == "ipv4" && s.provider().is("EKS") {
			s.SetAutodetection(family, "can-reach=8.8.8.8", s.provider().Origin)
		}
		return
	}
	// As in the operator, the first that is set decides.
	var method string
	for _, argument := range [][2]string{{"interface", "interface"}, {"skipInterface", "skip-interface"}, {"canReach", "can-reach"}} {
		if text := block.at(argument[0]).text(); text != "" {
			method = cmp.Or(method, argument[1]+"="+text)
		}
	}
	if block.at("firstFound").is("true") {
		method = cmp.Or(method, "first-found")
	}
	if cidrs := block.at("cidrs").texts(); len(cidrs) > 0 {
		method = cmp.Or(method, "cidr="+strings.Join(cidrs, ","))
	}
	if block.at("kubernetes").is("NodeInternalIP") {
		method = cmp.Or(method, "kubernetes-internal-ip")
	}
	s.SetAutodetection(family, method, block.Origin)
}

func (s *source) readPools() {
	list := s.spec.at("calicoNetwork.ipPools")
	pools := list.items()
	if len(pools) == 0 {
		s.Fail(list.Origin, "lists no pool, so the operator took the range from the cluster, and a pod range is never guessed", "use import cluster")
	}
	isIPv6 := func(pool field) bool { return calico.IsIPv6(pool.at("cidr").text()) }
	onePerFamily := len(pools) == 1 || len(pools) == 2 && isIPv6(pools[0]) != isIPv6(pools[1])
	for _, pool := range pools {
		// Values stay text, so that the settings' reader checks them.
		setting := map[string]any{"cidr": pool.at("cidr").text(), "encapsulation": v1alpha1.EncapsulationIPIP}
		if setting["name"] = calico.DefaultPoolName(isIPv6(pool)); !onePerFamily {
			setting["name"] = nameOfRange(pool.at("cidr").text())
		}
		if isIPv6(pool) {
			setting["encapsulation"] = v1alpha1.EncapsulationNone
		}
		for from, to := range poolSettings {
			if text := pool.at(from).text(); text != "" {
				setting[to] = text
			}
		}
		if nat := pool.at("natOutgoing"); nat.isSet() {
			setting["natOutgoing"] = cmp.Or(switches[strings.ToLower(nat.text())], nat.text())
		}
		if uses := pool.at("allowedUses").texts(); len(uses) > 0 {
			setting["allowedUses"] = uses
		}
		s.Append("ipPools", setting, pool.Origin)
	}
}

var (
	switches     = map[string]string{"enabled": "true", "disabled": "false"}
	poolSettings = map[string]string{
		"name": "name", "encapsulation": "encapsulation", "blockSize": "blockSize", "nodeSelector": "nodeSelector",
		"assignmentMode": "assignmentMode", "disableBGPExport": "disableBGPExport", "disableNewAllocations": "disabled",
	}
)

// nameOfRange is what the operator calls one of several pools of a family that has no name.
func nameOfRange(cidr string) string {
	address, length, _ := strings.Cut(cidr, "/")
	if parsed, err := netip.ParseAddr(address); err == nil {
		address = parsed.StringExpanded()
	}
	return strings.ToLower(strings.ReplaceAll(address, ":", ".") + "-" + length)
}

func (s *source) readWorkloads() {
	// The operator scales typha with the nodes, and nothing vertically.
	s.Set("autoScaling.mode", v1alpha1.AutoScalingStatic, s.spec[0].Origin)
	for name, setting := range map[string]string{"nodeMetricsPort": "metrics.felix", "typhaMetricsPort": "metrics.typha"} {
		if port := s.spec.at(name); port.isSet() {
			s.Set(setting+".enabled", true, port.Origin)
			s.Set(setting+".port", port.text(), port.Origin)
		}
	}
	for _, component := range s.spec.at("componentResources").items() {
		name := map[string]string{"Node": "node", "Typha": "typha", "KubeControllers": "kubeControllers"}[component.at("componentName").text()]
		for from, to := range map[string]string{"requests": "resources", "limits": "limits"} {
			for _, resource := range []string{"cpu", "memory"} {
				if f := component.at("resourceRequirements." + from + "." + resource); name != "" && f.isSet() {
					s.SetOptional("autoScaling."+to+"."+name+"."+resource, f.text(), f.Origin)
				}
			}
		}
	}
	selector, labels := s.spec.at("calicoNodeDaemonSet.spec.template.spec.nodeSelector"), map[string]string{}
	for _, key := range selector.keys() {
		labels[key] = selector.child(key).text()
	}
	s.SetNodeSelector(labels, selector.Origin)

	s.Note(s.spec[0].Origin, "has the operator issue certificates for TLS between Felix and typha", "issue your own, and set spec.typha.tls")
	for name, driver := range map[string]string{"kubeletVolumePluginPath": "CSI", "flexVolumePath": "FlexVolume"} {
		if f := s.spec.at(name); !f.is("None") {
			s.Note(f.Origin, "is not None, so the operator installs its "+driver+" driver, which is not rendered", "only application layer policy needs it")
		}
	}
}

// readImages needs the other settings, which decide on the images.
func (s *source) readImages() error {
	for _, secret := range s.spec.at("imagePullSecrets").items() {
		s.Append("images.pullSecrets", secret.at("name").text(), secret.Origin)
		s.Note(secret.Origin, "is a Secret in the operator's namespace", "copy it to kube-system")
	}
	part := func(name, standard string) string {
		if f := s.spec.at(name); !f.is("UseDefault") {
			return cmp.Or(f.text(), standard)
		}
		return standard
	}
	const ours = "quay.io/calico"
	theirs, prefix, from := path.Join(part("registry", "quay.io"), part("imagePath", "calico")), part("imagePrefix", ""), s.spec.at("registry").Origin
	if prefix == "" {
		if theirs != ours {
			s.SetOptional("images.mirrors."+ours, theirs, from)
		}
		return nil
	}
	rendered, err := s.Render()
	if err != nil {
		return err
	}
	for _, object := range rendered.Objects.Filter(func(o manifest.Object) bool { return o.ID.IsWorkload() }) {
		var workload appsv1.Deployment
		if err := object.Decode(&workload); err != nil {
			return err
		}
		pod := workload.Spec.Template.Spec
		for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
			if repository := manifest.ParseImage(container.Image).Repository; path.Dir(repository) == ours {
				s.SetOptional("images.mirrors."+repository, path.Join(theirs, prefix+path.Base(repository)), from)
			}
		}
	}
	return nil
}
