package kubespray

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
)

func (c *cluster) workloads() {
	c.cni()
	c.nodeSelector()
	c.typha()
	c.images()

	c.Set("autoScaling.mode", v1alpha1.AutoScalingStatic, importer.Origin{})
	c.resources("calico_node", "node")
	policy := c.get("enable_network_policy")
	c.SetOptional("kubeControllers.enabled", policy.bool(), policy.Origin)
	if policy.bool() {
		c.resources("calico_policy_controller", "kubeControllers")
	} else {
		c.Note(policy.Origin, "is false, but the CNI configuration here always has Kubernetes policy on",
			"check the NetworkPolicies in the cluster first")
	}
	if on := c.get("calico_apiserver_enabled"); on.bool() {
		c.Note(on.Origin, "is left out, as spec.apiServer needs a certificate that only the cluster has", "import cluster carries it over")
	}
	if on := c.get("kube_network_plugin_multus"); on.bool() {
		c.Note(on.Origin, "is left to Kubespray, as spec.multus would run a second DaemonSet beside its own", "")
	}
}

func (c *cluster) resources(prefix, component string) {
	for _, kind := range []string{"cpu", "memory"} {
		for suffix, section := range map[string]string{"_requests": "resources", "_limit": "limits"} {
			v := c.get(prefix + "_" + kind + suffix)
			if amount, err := resource.ParseQuantity(v.text()); v.text() != "" && (err != nil || !amount.IsZero()) {
				c.Set("autoScaling."+section+"."+component+"."+kind, v.text(), v.Origin)
			}
		}
	}
}

func (c *cluster) cni() {
	c.Set("cni.bandwidth", true, importer.Origin{})
	name, forwarding, log := c.get("calico_cni_name"), c.get("calico_allow_ip_forwarding"), c.get("calico_cni_log_file_path")
	c.Set("cni.networkName", name.text(), name.Origin)
	c.Set("cni.allowIPForwarding", forwarding.bool(), forwarding.Origin)
	if _, isSwitch := boolean(log.text()); isSwitch || log.text() == "" {
		c.Note(log.Origin, "turns the CNI log file off, which no setting here does", "the plugin will log to its default file")
	} else {
		c.Set("cni.logFilePath", log.text(), log.Origin)
	}
	for feature, v := range c.get("calico_feature_control").fields() {
		if v.defined() {
			c.SetOptional("cni.featureControl."+feature, v.bool(), v.Origin)
		}
	}
}

// nodeSelector reads text that Kubespray pastes into its manifest as YAML.
func (c *cluster) nodeSelector() {
	v := c.get("calico_ds_nodeselector")
	if v.defined() && len(v.node.Content) == 0 {
		v.node = parseYAML(v.text())
	}
	labels := map[string]string{}
	if v.defined() && v.node.Decode(&labels) != nil {
		c.Fail(v.Origin, "is not a node selector", `write "label: value"`)
	}
	c.SetNodeSelector(labels, v.Origin)
}

func (c *cluster) typha() {
	on := c.get("typha_enabled")
	c.Set("typha.enabled", on.bool(), on.Origin)
	if !on.bool() {
		return
	}
	replicas, limit, metrics := c.get("typha_replicas"), c.get("typha_max_connections_lower_limit"), c.get("typha_prometheusmetricsenabled")
	c.Set("typha.replicas", replicas.number(), replicas.Origin)
	c.Set("typha.maxConnectionsLowerLimit", limit.number(), limit.Origin)
	if metrics.bool() {
		c.Set("metrics.typha.enabled", true, metrics.Origin)
		c.copyChanged("typha_prometheusmetricsport", "metrics.typha.port")
	}
	if secure := c.get("typha_secure"); secure.bool() {
		c.Set("typha.tls", v1alpha1.TyphaTLS{ServerSecretName: "typha-server", ClientSecretName: "typha-client"}, secure.Origin)
		c.NeedTyphaCA(secure.Origin)
	}
}

func (c *cluster) images() {
	quay := c.get("quay_image_repo")
	if quay.changed() {
		c.Set("images.mirrors.quay.io", quay.text(), quay.Origin)
	}
	images := map[string]string{"node": "node", "cni": "cni", "policy": "kube-controllers", "typha": "typha", "apiserver": "apiserver"}
	for name, image := range images {
		if v := c.get("calico_" + name + "_image_repo"); v.changed() && v.text() != quay.text()+"/calico/"+image {
			c.Set("images.mirrors.quay.io/calico/"+image, v.text(), v.Origin)
		}
	}
}
