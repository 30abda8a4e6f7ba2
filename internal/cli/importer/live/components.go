package live

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	typhaContainer       = "calico-typha"
	controllersContainer = "calico-kube-controllers"
)

// sidecars are the containers beside calico-node, and the switches that render them.
var sidecars = map[string]string{
	"cleanup-routes":                "underlay.cleanupRoutes",
	"add-snat-rule-to-upstream-dns": "underlay.snatToUpstreamDNS",
	"log-mtu-issues":                "node.logMTUIssues",
	"bird-exporter":                 "metrics.birdExporter.enabled",
}

func (c *cluster) readNode() {
	for name, field := range sidecars {
		if c.agent.container(name) != nil {
			c.SetOptional(field, true, c.agent.at(name))
		}
	}
	if exporter := c.agent.container("bird-exporter"); exporter != nil {
		address := cmp.Or(flag(exporter, "web.listen-address"), ":9324")
		c.SetOptional("metrics.birdExporter.port", address[strings.LastIndex(address, ":")+1:], c.agent.at(exporter.Name))
	}
	for family, name := range map[string]string{"ipv4": "IP_AUTODETECTION_METHOD", "ipv6": "IP6_AUTODETECTION_METHOD"} {
		c.SetAutodetection(family, c.env.get(name), c.agent.at(name))
		c.handled[name] = c.env[name].valueFrom == ""
	}
	if security := c.agent.container(nodeContainer).SecurityContext; security == nil || !ptr.Deref(security.Privileged, false) {
		c.SetOptional("node.privileged", false, c.agent.at("securityContext"))
	}
	if update := c.agent.Spec.UpdateStrategy.RollingUpdate; update != nil && update.MaxUnavailable != nil {
		c.SetOptional("node.maxUnavailable", update.MaxUnavailable.String(), c.agent.at("maxUnavailable"))
	}
	c.SetNodeSelector(c.agent.pod().NodeSelector, c.agent.at("nodeSelector"))
	if c.isOurs() {
		clears := c.agent.Metadata.Annotations[manifest.ClearNetworkUnavailableAnnotation] == "true"
		c.Set("underlay.clearNetworkUnavailable", clears, c.agent.at(manifest.ClearNetworkUnavailableAnnotation))
	}
}

// typha finds the Deployment by its pods' label, since installers differ in its name.
func (c *cluster) typha() *workload {
	for _, object := range c.objects.OfKind(manifest.Deployment) {
		w := workloadIn(c.objects, object.ID)
		if w.container(typhaContainer) != nil && w.Spec.Template.Labels["k8s-app"] == "calico-typha" {
			return w
		}
	}
	return nil
}

func (c *cluster) readTypha() {
	const serviceName = "FELIX_TYPHAK8SSERVICENAME"
	typha, inUse := c.typha(), !slices.Contains([]string{"", "none"}, c.env.get(serviceName))
	c.Set("typha.enabled", inUse, c.agent.at(serviceName))
	if typha == nil || !inUse {
		return
	}
	c.Set("typha.name", typha.id.Name, typha.at(""))
	if c.deployment(replicaScaler) == nil {
		c.Set("typha.replicas", ptr.Deref(typha.Spec.Replicas, 1), typha.at("replicas"))
	}
	env := environmentOf(c.objects, typha.container(typhaContainer))
	if limit := env.get("TYPHA_MAXCONNECTIONSLOWERLIMIT"); limit != "" {
		c.SetOptional("typha.maxConnectionsLowerLimit", limit, typha.at("TYPHA_MAXCONNECTIONSLOWERLIMIT"))
	}
	if env.isTrue("TYPHA_PROMETHEUSMETRICSENABLED") {
		c.Set("metrics.typha.enabled", true, typha.at("TYPHA_PROMETHEUSMETRICSENABLED"))
		c.SetOptional("metrics.typha.port", cmp.Or(env.get("TYPHA_PROMETHEUSMETRICSPORT"), "9093"), typha.at("TYPHA_PROMETHEUSMETRICSPORT"))
	}
	if env.get("TYPHA_SERVERCERTFILE") != "" {
		c.readTyphaTLS(typha, env)
	}
}

func (c *cluster) readTyphaTLS(typha *workload, env environment) {
	secretAt := func(w *workload, container, file string) string {
		return ptr.Deref(w.volumeAt(w.container(container), file).Secret, corev1.SecretVolumeSource{}).SecretName
	}
	from := typha.at("TYPHA_SERVERCERTFILE")
	tls := v1alpha1.TyphaTLS{
		ServerSecretName: secretAt(typha, typhaContainer, env.get("TYPHA_SERVERCERTFILE")), ServerCN: c.env.get("FELIX_TYPHACN"),
		ClientSecretName: secretAt(c.agent, nodeContainer, c.env.get("FELIX_TYPHACERTFILE")), ClientCN: env.get("TYPHA_CLIENTCN"),
	}
	if tls.ServerSecretName == "" || tls.ClientSecretName == "" {
		c.Note(from, "the certificates of typha and Felix are not in Secrets, so the file has no TLS between them",
			"put them into two Secrets, and set spec.typha.tls")
		return
	}
	c.Set("typha.tls", tls, from)
	if secretAt(typha, typhaContainer, env.get("TYPHA_CAFILE")) != tls.ServerSecretName {
		c.NeedTyphaCA(typha.at("TYPHA_CAFILE"))
	}
}

func (c *cluster) readKubeControllers() {
	controllers := c.deployment(controllersContainer)
	if controllers.container(controllersContainer) == nil {
		c.SetOptional("kubeControllers.enabled", false, c.agent.at(""))
		return
	}
	c.Set("kubeControllers.enabled", true, controllers.at(""))
	c.SetOptional("kubeControllers.hostNetwork", controllers.pod().HostNetwork, controllers.at("hostNetwork"))
	c.readControllersConfiguration(environmentOf(c.objects, controllers.container(controllersContainer)), controllers.at(""))
}

// readControllersConfiguration lets the variables of kube-controllers win over its object.
func (c *cluster) readControllersConfiguration(env environment, controllers importer.Origin) {
	var spec struct {
		Port        *int32 `json:"prometheusMetricsPort"`
		Controllers struct {
			Node struct {
				HostEndpoint struct {
					AutoCreate string `json:"autoCreate"`
				} `json:"hostEndpoint"`
			} `json:"node"`
		} `json:"controllers"`
	}
	object, _ := c.calicoSpec("KubeControllersConfiguration", "default", &spec)
	auto := cmp.Or(env.get("AUTO_HOST_ENDPOINTS"), spec.Controllers.Node.HostEndpoint.AutoCreate)
	c.Set("kubeControllers.autoHostEndpoints", strings.EqualFold(auto, "Enabled"), controllers)
	if from := origin(object.ID, "prometheusMetricsPort"); spec.Port != nil && *spec.Port == 0 {
		c.SetOptional("metrics.kubeControllers.enabled", false, from)
	} else if spec.Port != nil {
		c.SetOptional("metrics.kubeControllers.port", *spec.Port, from)
	}
}

func (c *cluster) readAddOns() {
	if multus := workloadIn(c.objects, idOf(manifest.DaemonSet, namespace, "multus")); multus != nil {
		c.Set("multus.enabled", true, multus.at(""))
		if plugins := multus.container("install-cni-plugins"); plugins != nil {
			c.SetOptional("multus.cniPluginsImage", plugins.Image, multus.at(plugins.Name))
		}
	}
	server := workloadIn(c.objects, idOf(manifest.Deployment, "calico-apiserver", "calico-apiserver"))
	if server == nil {
		return
	}
	var service struct {
		Spec struct {
			CABundle []byte `json:"caBundle"`
		} `json:"spec"`
	}
	object, ok := c.objects.Get(idOf(manifest.APIService, "", apiServiceName))
	i := slices.IndexFunc(server.pod().Volumes, func(v corev1.Volume) bool { return v.Secret != nil })
	hasBundle := ok && object.Decode(&service) == nil && len(service.Spec.CABundle) > 0
	bundleHoldsKey := strings.Contains(string(service.Spec.CABundle), "PRIVATE KEY")
	if i < 0 || !hasBundle || bundleHoldsKey {
		c.Note(server.at(""), "lacks a Secret for its certificate, or a caBundle of certificates in its APIService, and stays as it is",
			"set spec.apiServer by hand")
		return
	}
	c.SetOptional("apiServer", v1alpha1.APIServer{
		Enabled:    true,
		SecretName: server.pod().Volumes[i].Secret.SecretName,
		CABundle:   string(service.Spec.CABundle),
	}, server.at(""))
}
