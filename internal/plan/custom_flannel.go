package plan

import (
	"cmp"
	"encoding/json"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const kernelVXLANPort = "8472"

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
	{"flannel", all(named("Backend.Port"), either(all(from(none), not(to(kernelVXLANPort))), all(not(from(kernelVXLANPort)), to(none)))), Forbidden,
		"Changes flannel's port from {from} to {to}. Without one, flannel keeps whichever a node has, so nodes would differ and no rollback would help. Set flannel.backendPort to " + kernelVXLANPort + " in a commit between the two."},
	{"flannel", named("Backend.Port"), implied, ""},
	{"flannel", not(from(none)), Forbidden, "Edits flannel's range from {from} to {to}, which the nodes' pod ranges fix. Build a new cluster."},
	// A second family shows as a change of the ConfigMap.
	{"flannel", nil, implied, ""},
}

func (v *view) readFlannelNetwork() {
	var conf struct {
		Network, IPv6Network string
		Backend              struct {
			Type string
			Port json.Number
		}
	}
	for _, ref := range manifest.ConfigRefs(v.agent.pod()) {
		// What cannot be read shows as a range that has gone.
		_ = json.Unmarshal([]byte(v.config.data(v.agent.ID.Namespace, ref.Name)["net-conf.json"]), &conf)
	}
	v.settings["flannel/Network"], v.settings["flannel/IPv6Network"], v.settings["flannel/Backend.Type"] = conf.Network, conf.IPv6Network, conf.Backend.Type
	if conf.Backend.Type == "vxlan" {
		port := conf.Backend.Port.String()
		v.settings["flannel/Backend.Port"] = port
		v.customPaths = []Path{{Kind: probe.NodeUDP, For: "flannel's VXLAN", Port: int32(number(cmp.Or(port, kernelVXLANPort)))}}
	}
}
