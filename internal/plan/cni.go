package plan

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// readCNI reads the network configuration that install-cni writes on each node.
func (v *view) readCNI() {
	env := v.agent.env(v.agent.container(cniContainer), v.config)
	content := strings.ReplaceAll(env["CNI_NETWORK_CONFIG"], "__CNI_MTU__", cmp.Or(env["CNI_MTU"], "1500"))
	var list struct {
		Name, CNIVersion string
		Plugins          []map[string]any
	}
	v.IPAM = v1alpha1.IPAMCalico
	if json.Unmarshal([]byte(content), &list) != nil {
		v.settings["cni/config"] = digest(content)
	}
	v.settings["cni/name"], v.settings["cni/cniVersion"] = list.Name, list.CNIVersion
	for i, plugin := range list.Plugins {
		if plugin["type"] == "calico" && i > 0 {
			// The others work on the interface that Calico's has made.
			v.settings["cni/order"] = strconv.Itoa(i)
		}
		if plugin["type"] != "calico" {
			v.settings[subjectOf("cni", text(plugin["type"]))] = digest(plugin)
			continue
		}
		for field, value := range plugin {
			switch field {
			case "mtu":
				v.MTU = number(text(value))
			case "ipam":
				ipam, _ := value.(map[string]any)
				v.IPAM = v1alpha1.IPAM(text(ipam["type"]))
				v.settings["cni/ipam"] = digest(strings.ToLower(text(ipam)))
			default:
				v.settings[subjectOf("cni", field)] = text(value)
			}
		}
	}
	v.settings["ipam"], v.settings["mtu"] = string(v.IPAM), mtuValue(v.MTU)
}

func mtuValue(mtu int) string {
	if mtu == 0 {
		return "auto"
	}
	return strconv.Itoa(mtu)
}
