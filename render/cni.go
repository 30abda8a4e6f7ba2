package render

import (
	"bytes"
	"encoding/json"
	"path"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// mtuPlaceholder stands without quotes in the CNI configuration, which is
// therefore not JSON until install-cni has replaced it with a number.
const mtuPlaceholder = "__CNI_MTU__"

// baseCNIVersion is the default of spec.cni.version, with which a base keeps its own.
const baseCNIVersion = "0.3.1"

// cni edits the base's CNI configuration, so that a base's own additions stay.
func (g generator) cni() {
	key := g.configKey("cni", "cni_network_config")
	var config map[string]any
	err := json.Unmarshal([]byte(strings.ReplaceAll(key.text(), mtuPlaceholder, strconv.Quote(mtuPlaceholder))), &config)
	plugins, _ := config["plugins"].([]any)
	var plugin map[string]any
	if len(plugins) > 0 {
		plugin, _ = plugins[0].(map[string]any)
	}
	if err != nil || plugin["type"] != "calico" {
		g.missing = append(g.missing, "a cni_network_config whose first plugin is calico")
		return
	}
	before := mustJSON(config)
	config["name"] = g.CNI.NetworkName
	if g.CNI.Version != baseCNIVersion {
		config["cniVersion"] = g.CNI.Version
	}
	g.calicoPlugin(plugin)
	if g.CNI.Bandwidth {
		config["plugins"] = append(plugins, map[string]any{"type": "bandwidth", "capabilities": map[string]bool{"bandwidth": true}})
	}
	if !bytes.Equal(before, mustJSON(config)) {
		key.set(strings.ReplaceAll(indentJSON(config), strconv.Quote(mtuPlaceholder), mtuPlaceholder))
	}
}

func (g generator) calicoPlugin(plugin map[string]any) {
	plugin["log_level"], plugin["log_file_path"] = g.CNI.LogLevel, g.CNI.LogFilePath
	plugin["ipam"] = g.ipamPlugin()
	if lib := path.Clean(g.Node.HostPaths.CalicoLib); lib != "/var/lib/calico" {
		plugin["nodename_file"] = path.Join(lib, "nodename")
	}
	if g.CNI.AllowIPForwarding {
		plugin["container_settings"] = map[string]bool{"allow_ip_forwarding": true}
	}
	if len(g.CNI.FeatureControl) > 0 {
		plugin["feature_control"] = g.CNI.FeatureControl
	}
	if g.native() {
		plugin["calico_api_group"] = g.Datastore.API
	}
	if g.etcd() {
		delete(plugin, "datastore_type")
		delete(plugin, "nodename")
		for _, key := range []string{"etcd_endpoints", "etcd_ca_cert_file", "etcd_cert_file", "etcd_key_file"} {
			plugin[key] = "__" + strings.ToUpper(key) + "__"
		}
	}
}

func (g generator) ipamPlugin() map[string]any {
	ipam, has := map[string]any{"type": g.IPAM}, g.assigned()
	switch {
	case g.IPAM == v1alpha1.IPAMCalico:
		if has.v6 {
			// Calico wants these as strings.
			ipam["assign_ipv4"], ipam["assign_ipv6"] = strconv.FormatBool(has.v4), "true"
		}
	case has.v4 && has.v6:
		ipam["ranges"] = [][]map[string]string{{{"subnet": "usePodCidrIPv6"}}, {{"subnet": "usePodCidr"}}}
	case has.v6:
		ipam["subnet"] = "usePodCidrIPv6"
	default:
		ipam["subnet"] = "usePodCidr"
	}
	return ipam
}

func indentJSON(value any) string {
	var text bytes.Buffer
	_ = json.Indent(&text, mustJSON(value), "", "  ")
	return text.String() + "\n"
}
