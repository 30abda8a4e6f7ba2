package render

import (
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
)

// bpfHealthzPort keeps Felix's own kube-proxy off the port of the real one, and
// off those of the control plane. Before v3.32 it cannot be turned off.
const bpfHealthzPort = 10266

func (g generator) felix() {
	spec := g.felixSpec()
	if !g.etcd() {
		g.addCalico("FelixConfiguration", "default", spec)
		return
	}
	node := g.nodeContainer("felix")
	for _, name := range sortedKeys(spec) {
		// Load has refused the fields that are unknown, or have no variable.
		if field, ok := calico.LookupFelix(g.Version, name); ok {
			value, _ := field.EnvValue(mustJSON(spec[name]))
			node.setEnv(field.Env, value)
		}
	}
}

// felixSpec returns the fields of FelixConfiguration. The switches are declared
// even when off, so that a release's new default or a hand edit cannot flip them.
func (g generator) felixSpec() map[string]any {
	typed := g.Felix
	typed.Extra = nil
	spec := toJSONValue(typed).(map[string]any)

	spec["nftablesMode"] = "Disabled"
	if g.Dataplane == v1alpha1.DataplaneNftables || g.ebpf() && g.Cluster.KubeProxy == v1alpha1.KubeProxyNftables {
		spec["nftablesMode"] = "Enabled"
	}
	spec["bpfEnabled"] = g.ebpf()
	if g.ebpf() {
		// Felix would delete the rules of a running kube-proxy, which puts them back.
		alone := g.Cluster.KubeProxy == v1alpha1.KubeProxyNone
		spec["bpfKubeProxyIptablesCleanupEnabled"] = alone
		if !alone {
			spec["bpfKubeProxyHealthzPort"] = bpfHealthzPort
		}
	}
	spec["wireguardEnabled"] = g.WireGuard.Enabled && g.families().v4
	spec["wireguardEnabledV6"] = g.WireGuard.Enabled && g.families().v6
	spec["prometheusMetricsEnabled"] = g.Metrics.Felix.Enabled
	if g.Metrics.Felix.Enabled {
		spec["prometheusMetricsPort"] = g.Metrics.Felix.Port
	}
	if g.Underlay.SNATToUpstreamDNS && g.Felix.ChainInsertMode == "" {
		// The sidecar's rule must stay ahead of Felix's.
		spec["chainInsertMode"] = "Append"
	}
	for field, value := range g.Felix.Extra {
		spec[field] = toJSONValue(value)
	}
	return spec
}
