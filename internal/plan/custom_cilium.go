package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const ciliumContainer = "cilium-agent"

var ciliumProfile = cniProfile{
	name: "cilium", container: ciliumContainer, read: (*view).readCilium,
	settings:     manifest.CiliumConfig,
	harmlessKeys: []string{"debug", "debug-verbose", "log-opt", "*prometheus-serve-addr", "enable-metrics", "metrics", "hubble-metrics*"},
	restartsFreely: func(v *view, id manifest.ID) bool {
		// Connections under a layer-7 policy end with the pod that runs their proxy.
		config := v.config.data(v.agent.ID.Namespace, manifest.CiliumConfig)
		runsProxy := config["enable-l7-proxy"] != "false" && config["external-envoy-proxy"] != "true"
		wipesState := config["clean-cilium-state"] == "true" || config["clean-cilium-bpf-state"] == "true"
		return id.Name == "cilium-operator" || id == v.agent.ID && !runsProxy && !wipesState
	},
}

// ciliumDefaults holds the settings that a running cluster cannot change freely.
var ciliumDefaults = map[string]string{
	"ipam": "cluster-pool", "cluster-pool-ipv4-cidr": "", "cluster-pool-ipv6-cidr": "", "cluster-pool-ipv4-mask-size": "", "cluster-pool-ipv6-mask-size": "",
	"max-connected-clusters": "255", "datapath-mode": "veth",
}

var ciliumRules = []rule{
	{"cilium", all(named("version"), skipsMinor), Forbidden, "Goes from Cilium {from} to {to}. Cilium moves one minor version at a time, up or down; go through each."},
	{"cilium", named("ipam"), Forbidden, "Changes Cilium's ipam.mode from {from} to {to}, which strands every running pod. Build a new cluster."},
	{"cilium", all(named("cluster-pool-*-cidr"), dropsRange), Forbidden, "Edits or removes a range of {name} ({from}), which strands its pods. Keep it, and add another."},
	{"cilium", all(named("cluster-pool-*-mask-size"), modified), Forbidden, "Changes {name} from {from} to {to}, which the nodes' ranges fix. Keep {from}."},
	{"cilium", named("max-connected-clusters"), Forbidden, "Changes clustermesh.maxConnectedClusters from {from} to {to}, and with it the meaning of every identity. Keep {from}."},
	{"cilium", named("datapath-mode"), Forbidden, "Changes bpf.datapathMode from {from} to {to}, which running pods cannot follow. Give it to new nodes only, with a CiliumNodeConfig."},
	// The rest shows as a change of the ConfigMap or of the DaemonSet.
	{"cilium", nil, implied, ""},
}

func (v *view) readCilium() {
	config := v.config.data(v.agent.ID.Namespace, manifest.CiliumConfig)
	for key, fallback := range ciliumDefaults {
		v.settings["cilium/"+key] = cmp.Or(config[key], fallback)
	}
	v.settings["cilium/version"] = manifest.ParseImage(v.agent.container(ciliumContainer).Image).Tag
	if cmp.Or(config["routing-mode"], "tunnel") == "tunnel" {
		protocol, port := "VXLAN", "8472"
		if config["tunnel-protocol"] == "geneve" {
			protocol, port = "Geneve", "6081"
		}
		v.customPaths = []Path{{Kind: probe.NodeUDP, For: "Cilium's " + protocol, Port: int32(cmp.Or(number(config["tunnel-port"]), number(port)))}}
	}
}

func skipsMinor(d *difference) bool {
	from, fromErr := semver.NewVersion(d.from)
	to, toErr := semver.NewVersion(d.to)
	return fromErr == nil && toErr == nil && max(from.Minor(), to.Minor())-min(from.Minor(), to.Minor()) > 1
}

func dropsRange(d *difference) bool {
	kept := strings.Fields(d.to)
	return modified(d) && slices.ContainsFunc(strings.Fields(d.from), func(cidr string) bool { return !slices.Contains(kept, cidr) })
}

var patchVersion = regexp.MustCompile(`(:v?\d+\.\d+)\.\d+(@sha256:\w+)?$`)

// withoutPatchVersion leaves an image whose tag is no plain version as it is.
func withoutPatchVersion(image string) string { return patchVersion.ReplaceAllString(image, "$1") }
