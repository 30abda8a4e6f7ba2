package live

import (
	"cmp"
	"encoding/json"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
)

// calicoPlugin is the part of the calico plugin's configuration that settings stand for.
type calicoPlugin struct {
	LogLevel    string `json:"log_level"`
	LogFilePath string `json:"log_file_path"`
	MTU         int    `json:"mtu"`
	IPAM        struct {
		Type   v1alpha1.IPAM `json:"type"`
		Subnet string        `json:"subnet"`
	} `json:"ipam"`
	Policy struct {
		Type string `json:"type"`
	} `json:"policy"`
	Container struct {
		AllowIPForwarding bool `json:"allow_ip_forwarding"`
	} `json:"container_settings"`
	FeatureControl map[string]bool `json:"feature_control"`
}

// renderedKeys are those that a render writes, by their parent in the calico plugin.
var renderedKeys = map[string][]string{
	"": {"type", "log_level", "log_file_path", "mtu", "ipam", "policy", "container_settings", "feature_control", "kubernetes",
		"datastore_type", "calico_api_group", "nodename", "etcd_endpoints", "etcd_ca_cert_file", "etcd_cert_file", "etcd_key_file"},
	"ipam":       {"type", "subnet", "ranges", "assign_ipv4", "assign_ipv6"},
	"kubernetes": {"kubeconfig"},
}

func (c *cluster) cniOrigin(key string) importer.Origin {
	return c.agent.at("CNI configuration: " + key)
}

func (c *cluster) readCNI() {
	env := environmentOf(c.objects, c.agent.container("install-cni"))
	// 1500 is install-cni's own fallback.
	text := strings.ReplaceAll(env.get("CNI_NETWORK_CONFIG"), "__CNI_MTU__", cmp.Or(env.get("CNI_MTU"), "1500"))
	var list struct {
		Name, CNIVersion string
		Plugins          []json.RawMessage
	}
	var plugin calicoPlugin
	hasPlugins := json.Unmarshal([]byte(text), &list) == nil && len(list.Plugins) > 0
	startsWithCalico := hasPlugins && typeOf(list.Plugins[0]) == "calico"
	if !startsWithCalico || json.Unmarshal(list.Plugins[0], &plugin) != nil {
		c.Fail(c.agent.at("CNI_NETWORK_CONFIG"), "install-cni has no readable CNI configuration that starts with the calico plugin",
			"Calico beside another network plugin is not supported, except as Canal")
		return
	}
	c.Set("cni.networkName", list.Name, c.cniOrigin("name"))
	if list.CNIVersion != "" {
		c.SetOptional("cni.version", list.CNIVersion, c.cniOrigin("cniVersion"))
	}
	c.readHostPaths()
	c.readPlugin(plugin)
	c.listUnknownKeys("", list.Plugins[0])
	for _, other := range list.Plugins[1:] {
		if name := typeOf(other); name == "bandwidth" {
			c.Set("cni.bandwidth", true, c.cniOrigin(name))
		} else if name != "portmap" {
			c.Note(c.cniOrigin(name), "is a plugin that is not rendered", importer.FixWithPatch)
		}
	}
}

func (c *cluster) readHostPaths() {
	for _, dir := range calico.HostPaths {
		if found := dir.In(c.agent.pod()); found != "" {
			c.SetOptional("node.hostPaths."+dir.Setting, found, c.agent.at(dir.MountPath))
		}
	}
}

func typeOf(plugin json.RawMessage) string {
	var typed struct{ Type string }
	_ = json.Unmarshal(plugin, &typed)
	return typed.Type
}

func (c *cluster) readPlugin(plugin calicoPlugin) {
	c.Set("ipam", plugin.IPAM.Type, c.cniOrigin("ipam.type"))
	if plugin.IPAM.Type == v1alpha1.IPAMCalico && !c.usesEtcd() {
		c.readIPAMConfig()
	}
	if subnet := strings.ToLower(plugin.IPAM.Subnet); subnet != "" && !strings.HasPrefix(subnet, "usepodcidr") {
		c.Note(c.cniOrigin("ipam.subnet"), "is a fixed range", "here each node uses its podCIDR")
	}
	if plugin.Policy.Type != "k8s" {
		c.Note(c.cniOrigin("policy"), "is off, and here it is always on", "check the NetworkPolicies in the cluster first")
	}
	for field, value := range map[string]string{"logLevel": plugin.LogLevel, "logFilePath": plugin.LogFilePath} {
		if value != "" {
			c.SetOptional("cni."+field, value, c.cniOrigin(field))
		}
	}
	c.Set("cni.allowIPForwarding", plugin.Container.AllowIPForwarding, c.cniOrigin("container_settings"))
	for feature, on := range plugin.FeatureControl {
		c.SetOptional("cni.featureControl."+feature, on, c.cniOrigin("feature_control"))
	}
	// Without an MTU of their own, pods get the smallest of the tunnels'.
	mtu := plugin.MTU
	for _, field := range importer.TunnelMTUFields {
		if tunnel, _ := strconv.Atoi(c.Felix(field)); plugin.MTU == 0 && tunnel > 0 {
			mtu = min(cmp.Or(mtu, tunnel), tunnel)
		}
	}
	c.Set("mtu", mtu, c.cniOrigin("mtu"))
}

func (c *cluster) listUnknownKeys(parent string, object json.RawMessage) {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal(object, &keys)
	for key, value := range keys {
		isRendered := slices.Contains(renderedKeys[parent], key) || key == "nodename_file" && c.namesNodeFile(value)
		if !isRendered {
			c.Note(c.cniOrigin(strings.TrimPrefix(parent+"."+key, ".")), "is not among the settings", importer.FixWithPatch)
		} else if parent == "" && renderedKeys[key] != nil {
			c.listUnknownKeys(key, value)
		}
	}
}

// namesNodeFile reports whether a value is the file to which calico-node writes its node's name.
func (c *cluster) namesNodeFile(value json.RawMessage) bool {
	lib := c.agent.volumeAt(c.agent.container(nodeContainer), "/var/lib/calico").HostPath
	return lib != nil && string(value) == strconv.Quote(path.Join(lib.Path, "nodename"))
}

func sameJSON(a, b string) bool {
	if a == b {
		return true
	}
	var first, second any
	bothValid := json.Unmarshal([]byte(a), &first) == nil && json.Unmarshal([]byte(b), &second) == nil
	return bothValid && reflect.DeepEqual(first, second)
}
