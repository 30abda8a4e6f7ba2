package render

import (
	"strconv"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var (
	// typhaID is typha's Deployment as the base names it.
	typhaID           = deployment("calico-typha")
	kubeControllersID = deployment("calico-kube-controllers")
)

func (g generator) typha() {
	if !g.Typha.Enabled {
		return
	}
	typha := g.patch("typha", typhaID)
	if g.Typha.Replicas > 0 {
		typha.at("spec", "replicas").set(g.Typha.Replicas)
	}
	if limit := g.Typha.MaxConnectionsLowerLimit; limit > 0 {
		g.typhaContainer("typha").setEnv("TYPHA_MAXCONNECTIONSLOWERLIMIT", strconv.Itoa(int(limit)))
	}
	if tls := g.Typha.TLS; tls != nil {
		setSecret(typha, "typha-server", tls.ServerSecretName)
		g.typhaContainer("typha").setEnv("TYPHA_CLIENTCN", tls.ClientCN)
		setSecret(g.patch("typha", g.agentID()), "typha-client", tls.ClientSecretName)
		g.nodeContainer("typha").setEnv("FELIX_TYPHACN", tls.ServerCN)
	}
}

// typhaName renames the Deployment, and tells its autoscalers. The Service and the labels keep theirs.
func (g generator) typhaName() {
	const topic = "typha-name"
	name := g.Typha.Name
	if !g.Typha.Enabled || name == typhaID.Name {
		return
	}
	g.retarget(topic, typhaReplicaScaler, "typha-cpha", "deployment", name)
	g.retarget(topic, typhaScaler.deployment(), "typha-cpva", "deployment", name)
	if vpa := vpaID("calico-typha"); g.objects.Has(vpa) {
		g.patch(topic, vpa).at("spec", "targetRef", "name").set(name)
	}
	g.patch(topic, typhaID).at("metadata", "name").set(name)
}

// retarget points a proportional autoscaler, and the first rule of its Role, at another workload.
func (g generator) retarget(topic string, autoscaler manifest.ID, role, kind, name string) {
	if !g.objects.Has(autoscaler) {
		return
	}
	g.patch(topic, autoscaler).container("autoscaler").at("command").setFlag("--target", kind+"/"+name)
	roleID := manifest.ID{Group: rbacv1.GroupName, Kind: "Role", Namespace: kubeSystem, Name: role}
	g.patch(topic, roleID).at("rules", "0", "resourceNames").set([]string{name})
}

func (g generator) kubeControllers() {
	if !g.KubeControllers.Enabled {
		return
	}
	if g.KubeControllers.HostNetwork {
		g.patch("kube-controllers", kubeControllersID).pod().at("hostNetwork").set(true)
	}
	const defaultPort = 9094
	var port int32
	if g.Metrics.KubeControllers.Enabled {
		port = g.Metrics.KubeControllers.Port
	}
	switch auto := g.KubeControllers.AutoHostEndpoints; {
	case g.etcd() && auto:
		g.patch("kube-controllers", kubeControllersID).container("calico-kube-controllers").setEnv("AUTO_HOST_ENDPOINTS", "enabled")
	case !g.etcd() && (auto || port != defaultPort || g.cannotRenamePolicies()):
		// Otherwise the object is Calico's to create.
		g.addCalico("KubeControllersConfiguration", "default", g.kubeControllersSpec(port))
	}
}

// cannotRenamePolicies holds where kube-controllers would wait for a DaemonSet named calico-node, and block its other controllers meanwhile.
func (g generator) cannotRenamePolicies() bool { return g.canal() && g.minor() >= 32 }

func enabledOrDisabled(on bool) string {
	if on {
		return "Enabled"
	}
	return "Disabled"
}

func (g generator) kubeControllersSpec(metricsPort int32) map[string]any {
	controllers := map[string]any{
		"loadBalancer": map[string]string{"assignIPs": "AllServices"},
		"node": map[string]any{
			"hostEndpoint": map[string]string{"autoCreate": enabledOrDisabled(g.KubeControllers.AutoHostEndpoints), "createDefaultHostEndpoint": "Enabled"},
			// Spelt as v3.31 rewrites it. v3.32 does not fill it in, and then collects no leaked address.
			"leakGracePeriod": "15m0s",
			"syncLabels":      "Enabled",
		},
	}
	switch renames := enabledOrDisabled(!g.cannotRenamePolicies()); {
	case g.minor() >= 33:
		controllers["migration"] = map[string]string{"policyNameMigrator": renames}
	case g.minor() == 32:
		controllers["policyMigration"] = map[string]string{"enabled": renames}
	}
	return map[string]any{
		"controllers":           controllers,
		"healthChecks":          "Enabled",
		"logSeverityScreen":     "Info",
		"prometheusMetricsPort": metricsPort,
	}
}

func (g generator) apiServer() {
	if !g.APIServer.Enabled {
		return
	}
	server := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "calico-apiserver", Name: "calico-apiserver"}
	setSecret(g.patch("apiserver", server), "calico-apiserver-certs", g.APIServer.SecretName)
	api := manifest.ID{Group: manifest.APIService.Group, Kind: manifest.APIService.Kind, Name: "v3.projectcalico.org"}
	g.patch("apiserver", api).at("spec", "caBundle").set([]byte(g.APIServer.CABundle))
}

// installPlugins leaves alone the plugins that install-cni owns, and renames
// each into place, since a running binary cannot be overwritten.
const installPlugins = `set -e
for plugin in /usr/src/cni/bin/*; do
  name=${plugin##*/}
  case "$name" in host-local | loopback | portmap | tuning) continue ;; esac
  cp "$plugin" "/host/opt/cni/bin/.$name.new"
  mv "/host/opt/cni/bin/.$name.new" "/host/opt/cni/bin/$name"
done
`

func (g generator) multus() {
	if !g.Multus.Enabled {
		return
	}
	multus := g.patch("multus", daemonSet("multus"))
	// It waits for Calico's configuration, so it runs only where that is installed.
	multus.pod().at("nodeSelector").setAll(g.Node.NodeSelector)
	if g.canal() {
		args := multus.container("multus").at("args")
		args.setFlag("--multus-master-cni-file-name", "10-canal.conflist")
		args.setFlag("--readiness-indicator-file", "/etc/cni/net.d/10-canal.conflist")
	}
	if g.CNI.Version != baseCNIVersion {
		// It exits if its own version is later than that of Calico's configuration.
		multus.container("multus").at("args").setFlag("--cni-version", g.CNI.Version)
	}
	if image := g.Multus.CNIPluginsImage; image != "" {
		multus.pod().at("initContainers").push(map[string]any{
			"name": "install-cni-plugins", "image": image, "imagePullPolicy": "IfNotPresent",
			"command":         []string{"/bin/sh", "-c", installPlugins},
			"securityContext": map[string]bool{"privileged": true},
			"volumeMounts":    []map[string]string{{"name": "cni-bin-dir", "mountPath": "/host/opt/cni/bin"}},
		})
	}
}

func (g generator) metrics() {
	const topic = "metrics"
	expose := func(name, app string, port int32) {
		spec := g.patch(topic, service(name)).at("spec")
		spec.at("selector", "k8s-app").set(app)
		metrics := spec.at("ports").named("metrics")
		metrics.at("port").set(port)
		metrics.at("targetPort").set(port)
	}
	if felix := g.Metrics.Felix; felix.Enabled {
		expose("calico-felix-monitoring", g.agent(), felix.Port)
	}
	if typha := g.Metrics.Typha; typha.Enabled && g.Typha.Enabled {
		expose("calico-typha-monitoring", "calico-typha", typha.Port)
		g.typhaContainer(topic).setEnv("TYPHA_PROMETHEUSMETRICSPORT", strconv.Itoa(int(typha.Port)))
	}
	if bird := g.Metrics.BIRDExporter; bird.Enabled {
		expose("calico-bird-monitoring", g.agent(), bird.Port)
		args := g.patch(topic, g.agentID()).container("bird-exporter").at("args")
		args.setFlag("-bird.ipv4", strconv.FormatBool(g.families().v4))
		args.setFlag("-bird.ipv6", strconv.FormatBool(g.families().v6))
		args.setFlag("-web.listen-address", ":"+strconv.Itoa(int(bird.Port)))
	}
}
