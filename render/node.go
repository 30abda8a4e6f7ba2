package render

import (
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func (g generator) backend() {
	g.configKey("backend", "calico_backend").set(g.Backend)
	node := g.nodeContainer("backend")
	switch {
	case g.Backend == v1alpha1.BackendNone && !g.canal():
		node.setEnv("CLUSTER_TYPE", "k8s")
	case g.Backend == v1alpha1.BackendBIRD:
		// Without BIRD these checks never pass.
		for _, bird := range g.birds() {
			addCheck(node.at("livenessProbe", "exec", "command"), bird+"-live")
			addCheck(node.at("readinessProbe", "exec", "command"), bird+"-ready")
		}
	}
}

// addCheck adds a flag to the command of one of calico-node's probes.
func addCheck(command cursor, check string) {
	var words []string
	for _, word := range command.items() {
		words = append(words, word.text())
	}
	command.push(calico.HealthFlag(words, check))
}

// birds names the BIRD daemons that have routes to carry.
func (g generator) birds() []string {
	var birds []string
	if g.families().v4 {
		birds = append(birds, "bird")
	}
	if g.families().v6 {
		birds = append(birds, "bird6")
	}
	return birds
}

// mtu sets the one value that the CNI plugin and every tunnel read.
func (g generator) mtu() { g.configKey("mtu", "veth_mtu").set(strconv.Itoa(int(g.MTU))) }

func (g generator) addresses() {
	node, has := g.nodeContainer("addresses"), g.families()
	if has.v4 {
		node.setEnv("IP_AUTODETECTION_METHOD", g.IPAutodetection.IPv4)
	}
	if has.v6 {
		node.setEnv("FELIX_IPV6SUPPORT", "true")
		node.setEnv("IP6", "autodetect")
		node.setEnv("IP6_AUTODETECTION_METHOD", g.IPAutodetection.IPv6)
	}
	if has.v6 && !has.v4 {
		node.setEnv("IP", "none")
		// A BGP router ID is otherwise the node's IPv4 address.
		node.setEnv("CALICO_ROUTER_ID", "hash")
	}
	if g.IPAM == v1alpha1.IPAMHostLocal {
		node.setEnv("USE_POD_CIDR", "true")
		if g.Typha.Enabled {
			g.typhaContainer("addresses").setEnv("USE_POD_CIDR", "true")
		}
	}
}

func (g generator) datastore() {
	if !g.etcd() {
		return
	}
	g.configKey("etcd", "etcd_endpoints").set(strings.Join(g.Datastore.Endpoints, ","))
	if g.Datastore.SecretName == "" {
		return
	}
	setSecret(g.patch("etcd", g.agentID()), "etcd-certs", g.Datastore.SecretName)
	if g.KubeControllers.Enabled {
		setSecret(g.patch("etcd", kubeControllersID), "etcd-certs", g.Datastore.SecretName)
	}
}

// apiEndpoint lets the host-network pods reach the API server before any Service works.
func (g generator) apiEndpoint() {
	if endpoint := g.Cluster.APIEndpoint; endpoint != nil {
		g.add("v1", "ConfigMap", kubeSystem, "kubernetes-services-endpoint", map[string]any{"data": map[string]string{
			"KUBERNETES_SERVICE_HOST": endpoint.Host,
			"KUBERNETES_SERVICE_PORT": strconv.Itoa(int(endpoint.Port)),
		}})
	}
}

func (g generator) underlay() {
	agent := g.patch("underlay", g.agentID())
	if g.Underlay.ClearNetworkUnavailable {
		agent.at("metadata", "annotations", manifest.ClearNetworkUnavailableAnnotation).set("true")
	}
	if g.Underlay.SNATToUpstreamDNS {
		var cidrs []string
		for _, pool := range g.podPools() {
			cidrs = append(cidrs, pool.CIDR)
		}
		slices.Sort(cidrs)
		agent.container("add-snat-rule-to-upstream-dns").setEnv("POD_CIDRS", strings.Join(cidrs, " "))
	}
}

func (g generator) flannel() {
	if !g.canal() {
		return
	}
	// Load allows canal one IPv4 pool. Flannel needs its range even while it is disabled.
	type backend struct{ Type string }
	config := struct {
		Backend backend
		Network string
	}{backend{"vxlan"}, g.IPPools[0].CIDR}
	g.configKey("flannel", "net-conf.json").set(indentJSON(config))
	g.configKey("flannel", "canal_iface").set(g.Canal.Interface)
	if !g.IPPools[0].NATOutgoing {
		g.stopMasquerading()
	}
}

// flushMasquerade empties flannel's chain, which flannel itself leaves behind. A node has it in at most one of the two.
const flushMasquerade = "for program in iptables-nft iptables-legacy; do $program --wait --table nat --flush FLANNEL-POSTRTG 2>/dev/null; done; true"

func (g generator) stopMasquerading() {
	agent := g.patch("flannel", g.agentID())
	g.configKey("flannel", "masquerade").set("false")
	// The flag would win over the variable.
	for _, argument := range agent.container("kube-flannel").at("command").items() {
		if argument.text() == "--ip-masq" {
			argument.set("--ip-masq=false")
		}
	}
	agent.pod().at("initContainers").push(corev1.Container{
		Name: "stop-masquerading", Image: agent.container("calico-node").at("image").text(), ImagePullPolicy: corev1.PullIfNotPresent,
		Command:         []string{"/bin/sh", "-c", flushMasquerade},
		SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
		VolumeMounts:    []corev1.VolumeMount{{Name: "xtables-lock", MountPath: "/run/xtables.lock"}},
	})
}

func (g generator) node() {
	agent := g.patch("node", g.agentID())
	agent.at("spec", "updateStrategy", "rollingUpdate", "maxUnavailable").set(intstr.Parse(g.Node.MaxUnavailable))
	agent.pod().at("nodeSelector").setAll(g.Node.NodeSelector)
	for _, name := range sortedKeys(g.Node.Env) {
		agent.container("calico-node").setEnv(name, g.Node.Env[name])
	}
}

// hostPaths leaves a base's own paths alone, unless a setting moves them.
func (g generator) hostPaths() {
	const topic = "host-paths"
	for _, dir := range calico.HostPaths {
		moved := path.Clean(dir.Of(g.Node.HostPaths))
		if moved == dir.Default() {
			continue
		}
		pod := g.patch(topic, g.agentID()).pod()
		pod.at("volumes").named(dir.Volume).at("hostPath", "path").set(moved)
		if dir.Setting == "cniConf" {
			// The configuration that it writes names the kubeconfig beside it.
			pod.at("initContainers").named("install-cni").setEnv("CNI_NET_DIR", moved)
		}
	}
}
