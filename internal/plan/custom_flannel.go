package plan

import (
	"cmp"
	"encoding/json"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var flannelProfile = cniProfile{
	name: "flannel", container: "kube-flannel", read: (*view).readFlannelNetwork,
	restartsFreely: func(v *view, id manifest.ID) bool {
		// With these the kernel forwards, whether or not flanneld runs.
		backend := v.setting("flannel/Backend.Type")
		return id == v.agent.ID && (backend == "vxlan" || backend == "host-gw")
	},
}

var flannelRules = []rule{
	{"flannel", named("Backend.Type"), Forbidden, "Changes flannel's backend from {from} to {to}, and nodes with different ones cannot reach each other. Build a new cluster, or switch by hand in a downtime and adopt the result."},
	{"flannel", not(from(none)), Forbidden, "Edits flannel's range from {from} to {to}, which the nodes' pod ranges fix. Build a new cluster."},
	// A second family shows as a change of the ConfigMap.
	{"flannel", nil, implied, ""},
}

func (v *view) readFlannelNetwork() {
	var conf struct {
		Network, IPv6Network string
		Backend              struct {
			Type string
			Port int32
		}
	}
	for _, ref := range manifest.ConfigRefs(v.agent.pod()) {
		// What cannot be read shows as a range that has gone.
		_ = json.Unmarshal([]byte(v.config.data(v.agent.ID.Namespace, ref.Name)["net-conf.json"]), &conf)
	}
	v.settings["flannel/Network"], v.settings["flannel/IPv6Network"], v.settings["flannel/Backend.Type"] = conf.Network, conf.IPv6Network, conf.Backend.Type
	if conf.Backend.Type == "vxlan" {
		v.customPaths = []Path{{Kind: probe.NodeUDP, For: "flannel's VXLAN", Port: cmp.Or(conf.Backend.Port, 8472)}}
	}
}
