package live

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// readFelix lays Felix's settings over each other as Felix does.
func (c *cluster) readFelix() {
	// Felix's own defaults, where they are not ours.
	c.SetFelix("defaultEndpointToHostAction", "Drop", c.agent.at(""))
	c.SetFelix("usageReportingEnabled", true, c.agent.at(""))

	id, spec := c.explicitFields("FelixConfiguration", "default")
	for field, value := range spec {
		c.SetFelix(field, value, origin(id, field))
	}
	for name, v := range c.env {
		field, isFelix := calico.FelixFieldByEnv(c.Version(), name)
		_, hasSetting := netconfig.SettingForFelixField(field.Name)
		// With etcd, a render sets every Felix field through the environment.
		renderedAsEnv := c.isOurs() && c.usesEtcd()
		switch {
		case !isFelix || v.value == "":
			continue
		case !c.isOurs() && isCalicoDefault("FelixConfiguration", field.Name, v.value):
			c.SetFelix(field.Name, "", c.agent.at(name))
		case hasSetting || (renderedAsEnv && !field.HoldsObjects()):
			c.SetFelixText(field.Name, v.value, c.agent.at(name))
		default:
			continue
		}
		c.handled[name] = true
	}
	c.readKubeProxy()
}

var proxyMode = regexp.MustCompile(`(?m)^mode: *"?(\w+)`)

// kubeProxy returns the mode of kube-proxy, or "" if no DaemonSet runs it.
func (c *cluster) kubeProxy() (v1alpha1.KubeProxy, importer.Origin) {
	named := func(o manifest.Object) bool { return strings.HasPrefix(o.ID.Name, "kube-proxy") }
	daemons := c.objects.OfKind(manifest.DaemonSet).Filter(named)
	if len(daemons) == 0 {
		return "", c.agent.at("")
	}
	for _, object := range c.objects.OfKind(manifest.ConfigMap).Filter(named) {
		data := configMap(c.objects, object.ID.Name)
		if match := proxyMode.FindStringSubmatch(cmp.Or(data["config.conf"], data["config.yaml"])); match != nil {
			return v1alpha1.KubeProxy(strings.ToLower(match[1])), origin(object.ID, "mode")
		}
	}
	return v1alpha1.KubeProxyIptables, origin(daemons[0].ID, "")
}

func (c *cluster) readKubeProxy() {
	mode, from := c.kubeProxy()
	minor, _ := calico.Minor(c.version)
	nftables := c.Felix("nftablesMode")
	followsKubeProxy := nftables == "Auto" || (nftables == "" && minor >= 32)
	ebpf := c.Felix("bpfEnabled") == "true"
	switch {
	case mode == v1alpha1.KubeProxyNftables && followsKubeProxy:
		c.SetFelix("nftablesMode", "Enabled", from)
	case mode != "" && followsKubeProxy && !ebpf:
		// Whatever an Installation asks for, Felix has followed kube-proxy.
		c.Set("dataplane", v1alpha1.DataplaneIptables, from)
	}
	host := c.env.get("KUBERNETES_SERVICE_HOST")
	if host != "" {
		c.SetOptional("cluster.apiEndpoint", map[string]string{"host": host, "port": cmp.Or(c.env.get("KUBERNETES_SERVICE_PORT"), "443")},
			c.agent.at("KUBERNETES_SERVICE_HOST"))
	}
	switch {
	case mode != "":
	case ebpf && c.Felix("bpfKubeProxyIptablesCleanupEnabled") != "false":
		mode = v1alpha1.KubeProxyNone
	case c.Felix("nftablesMode") == "Enabled":
		mode = v1alpha1.KubeProxyNftables
	default:
		return
	}
	c.SetOptional("cluster.kubeProxy", mode, from)
}

// obsoleteVariables are set by other installers, and read by nothing in a supported release.
var obsoleteVariables = []string{"FELIX_IGNORELOOSERPF", "FELIX_BPFKUBEPROXYHEALTZPORT"}

// readEnv carries over the variables of calico-node that no setting stands for.
func (c *cluster) readEnv(baseline manifest.Set) {
	ours := environmentOf(baseline, workloadIn(baseline, c.agent.id).container(nodeContainer))
	for name, v := range c.env {
		_, hasSetting := netconfig.SettingForEnv(c.Version(), name)
		covered := c.handled[name] || hasSetting || v == ours[name]
		isLiteral := v.valueFrom == "" && !strings.Contains(v.value, "$(")
		if covered || !isLiteral {
			continue
		}
		if c.handled[name] = true; !slices.Contains(obsoleteVariables, name) {
			c.SetNodeEnv(name, v.value, c.agent.at(name))
		}
	}
}
