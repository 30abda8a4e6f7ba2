package kubespray

import (
	"maps"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// felixTexts are the variables whose default is Felix's own, and their fields in FelixConfiguration.
var felixTexts = map[string]string{
	"calico_loglevel":                 "logSeverityScreen",
	"calico_felix_reporting_interval": "reportingInterval",
	"calico_felix_floating_ips":       "floatingIPs",
	"calico_felix_chaininsertmode":    "chainInsertMode",
	"calico_felix_mtu_iface_pattern":  "mtuIfacePattern",
	"calico_feature_detect_override":  "featureDetectOverride",
	"calico_iptables_backend":         "iptablesBackend",
	"calico_nftable_mode":             "nftablesMode",
	// Felix too waits ten seconds where this is unset.
	"calico_iptables_lock_timeout_secs":  "iptablesLockTimeout",
	"calico_felix_prometheusmetricsport": "prometheusMetricsPort",
}

// felixSwitches is the same for booleans.
var felixSwitches = map[string]string{
	"calico_bpf_enabled":                           "bpfEnabled",
	"calico_wireguard_enabled":                     "wireguardEnabled",
	"calico_usage_reporting":                       "usageReportingEnabled",
	"calico_felix_prometheusmetricsenabled":        "prometheusMetricsEnabled",
	"calico_felix_prometheusgometricsenabled":      "prometheusGoMetricsEnabled",
	"calico_felix_prometheusprocessmetricsenabled": "prometheusProcessMetricsEnabled",
}

func (c *cluster) felix() {
	texts := maps.Clone(felixTexts)
	if c.backend() == v1alpha1.BackendVXLAN {
		texts["calico_vxlan_vni"], texts["calico_vxlan_port"] = "vxlanVNI", "vxlanPort"
	}
	if c.get("calico_bpf_enabled").bool() {
		texts["calico_bpf_service_mode"], texts["calico_bpf_log_level"] = "bpfExternalServiceMode", "bpfLogLevel"
	}
	for name, field := range texts {
		if v := c.get(name); v.changed() {
			c.SetFelixText(field, v.text(), v.Origin)
		}
	}
	for name, field := range felixSwitches {
		defaultValue, _ := boolean(defaults[name])
		if v := c.get(name); v.bool() != defaultValue {
			c.SetFelix(field, !defaultValue, v.Origin)
		}
	}
	action := c.get("calico_endpoint_to_host_action")
	c.SetFelix("defaultEndpointToHostAction", action.oneOf("Return", "Accept", "Drop"), action.Origin)
	if strings.EqualFold(c.get("kube_proxy_mode").text(), "ipvs") {
		if ports := c.get("kube_apiserver_node_port_range"); ports.changed() {
			c.SetFelixText("kubeNodePortRanges", strings.Replace(ports.text(), "-", ":", 1), ports.Origin)
		}
	}
	c.env()
}

// env comes last, as calico_node_extra_envs does in Kubespray's manifest, where it wins.
func (c *cluster) env() {
	envNames := map[string]string{"calico_healthhost": "FELIX_HEALTHHOST", "calico_node_startup_loglevel": "CALICO_STARTUP_LOGLEVEL"}
	for name, env := range envNames {
		if v := c.get(name); v.changed() {
			c.SetNodeEnv(env, v.text(), v.Origin)
		}
	}
	extra := c.get("calico_node_extra_envs").fields()
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		if v := extra[name]; !v.unknown {
			c.SetNodeEnv(name, v.text(), v.Origin)
		}
	}
}
