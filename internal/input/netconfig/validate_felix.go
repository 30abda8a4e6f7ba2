package netconfig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// notSettable marks a field or variable that calico-node's manifest relies on, so that no setting may change it.
const notSettable = "-"

// settingsByFelixField names the setting that decides a Felix field, for those outside spec.felix.
var settingsByFelixField = map[string]string{
	"ipipEnabled": "spec.ipPools[].encapsulation", "vxlanEnabled": "spec.ipPools[].encapsulation", "ipv6Support": "spec.ipPools",
	"ipipMTU": "spec.mtu", "vxlanMTU": "spec.mtu", "vxlanMTUV6": "spec.mtu", "wireguardMTU": "spec.mtu", "wireguardMTUV6": "spec.mtu",
	"wireguardEnabled": "spec.wireguard.enabled", "wireguardEnabledV6": "spec.wireguard.enabled",
	"bpfEnabled": "spec.dataplane", "nftablesMode": "spec.dataplane", "bpfKubeProxyIptablesCleanupEnabled": "spec.cluster.kubeProxy",
	"prometheusMetricsEnabled": "spec.metrics.felix.enabled", "prometheusMetricsPort": "spec.metrics.felix.port",
	"healthEnabled": notSettable, "nodeSelector": notSettable,
}

// SettingForFelixField returns the setting that decides a field of FelixConfiguration ("-" if none may), and
// false if the field is free for spec.felix.extra.
func SettingForFelixField(name string) (string, bool) {
	if name != "extra" && specShape.field("felix").field(name) != nil {
		return "spec.felix." + name, true
	}
	owner, ok := settingsByFelixField[name]
	return owner, ok
}

// settingsByEnv names the setting behind each of calico-node's own variables. A name that ends in * is a prefix.
var settingsByEnv = [][2]string{
	{"DATASTORE_TYPE", "spec.datastore"}, {"FELIX_DATASTORETYPE", "spec.datastore"},
	{"ETCD_*", "spec.datastore"}, {"WAIT_FOR_DATASTORE", "spec.datastore"},
	{"CALICO_NETWORKING_BACKEND", "spec.backend"}, {"USE_POD_CIDR", "spec.ipam"}, {"CLUSTER_TYPE", "spec.provider"},
	{"IP", "spec.ipPools"}, {"IP6", "spec.ipPools"}, {"NO_DEFAULT_POOLS", "spec.ipPools"},
	{"CALICO_IPV4POOL_*", "spec.ipPools"}, {"CALICO_IPV6POOL_*", "spec.ipPools"},
	{"IP_AUTODETECTION_METHOD", "spec.ipAutodetection.ipv4"}, {"IP6_AUTODETECTION_METHOD", "spec.ipAutodetection.ipv6"},
	{"FELIX_TYPHAK8S*", "spec.typha"}, {"FELIX_TYPHAADDR", "spec.typha"},
	{"FELIX_TYPHAC*", "spec.typha.tls"}, {"FELIX_TYPHAKEYFILE", "spec.typha.tls"},
	{"KUBERNETES_SERVICE_*", "spec.cluster.apiEndpoint"},
	{"NODENAME", notSettable}, {"CALICO_K8S_NODE_REF", notSettable}, {"CALICO_MANAGE_CNI", notSettable},
	{"CALICO_CNI_SERVICE_ACCOUNT", notSettable}, {"CALICO_API_GROUP", notSettable},
}

// SettingForEnv returns the setting that decides a variable of calico-node ("-" if none may), and
// false if the variable is free for spec.node.env.
func SettingForEnv(version, name string) (string, bool) {
	if field, ok := calico.FelixFieldByEnv(version, name); ok {
		return SettingForFelixField(field.Name)
	}
	name = strings.ToUpper(name)
	for _, entry := range settingsByEnv {
		if prefix, open := strings.CutSuffix(entry[0], "*"); name == prefix || open && strings.HasPrefix(name, prefix) {
			return entry[1], true
		}
	}
	return "", false
}

func (c *checker) failOwnedBy(field, owner string) {
	if owner == notSettable {
		c.fail(field, "cannot be set, since calico-node's manifest relies on it", "remove it")
	} else {
		c.fail(field, "would override "+owner, "remove it, and set that field")
	}
}

func (c *checker) checkNodeEnv() {
	for name := range c.Node.Env {
		field := "spec.node.env." + name
		felix, _ := c.config.FelixFields.ByEnv(name)
		_, inExtra := c.Felix.Extra[felix.Name]
		switch owner, taken := SettingForEnv(c.Version, name); {
		case len(validation.IsCIdentifier(name)) > 0:
			c.fail(field, "is not a variable's name", "use letters, digits and _")
		case taken:
			c.failOwnedBy(field, owner)
		case inExtra:
			c.failOwnedBy(field, "spec.felix.extra."+felix.Name)
		}
	}
}

// mayOverride holds for the fields that eBPF only derives from kube-proxy's mode, which other installers do not.
func (c *checker) mayOverride(name string) bool {
	return c.Dataplane == v1alpha1.DataplaneEBPF && (name == "nftablesMode" || name == "bpfKubeProxyIptablesCleanupEnabled")
}

// checkFelixExtra also gives each value its canonical spelling, which only the version's table can tell.
func (c *checker) checkFelixExtra() {
	if c.Version == "" || c.unknown("spec.version") || c.config.FelixFields == nil {
		return
	}
	for name, given := range c.Felix.Extra {
		field := "spec.felix.extra." + name
		felix, exists := c.config.FelixFields.Lookup(name)
		switch owner, taken := SettingForFelixField(name); {
		case !exists:
			c.fail(field, "is not a field of FelixConfiguration in Calico "+c.Version, c.suggestFelix(name))
		case taken && !c.mayOverride(name):
			c.failOwnedBy(field, owner)
		case isReadByProbes(name):
			c.fail(field, "would hide Felix from its probes, which read only the environment", "set "+felix.Env+" in spec.node.env")
		default:
			c.checkFelixValue(field, felix, given.Raw)
		}
	}
}

func (c *checker) checkFelixValue(field string, felix calico.FelixField, raw []byte) {
	var decoded any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err := decoder.Decode(&decoded)
	if err == nil {
		decoded, err = normalizeFelix(felix.FelixType, decoded)
	}
	if err == nil {
		raw, err = json.Marshal(decoded)
	}
	if err != nil {
		c.fail(field, diag.From(err)[0].Message, diag.From(err)[0].Fix)
		return
	}
	c.Felix.Extra[felix.Name] = apiextensionsv1.JSON{Raw: raw}
	c.checkFailsafes(field, felix.Name, raw)
	_, hasEnvForm := felix.EnvValue(raw)
	c.conflict(!hasEnvForm && c.Datastore.Type == v1alpha1.DatastoreEtcd, field, "spec.datastore.type",
		"Felix is set through its environment there", "set "+felix.Env+" in spec.node.env")
}

func (c *checker) suggestFelix(name string) string {
	others := slices.DeleteFunc(calico.Versions(), func(other string) bool {
		_, has := calico.LookupFelix(other, name)
		return !has
	})
	if len(others) > 0 {
		return "remove it; only " + strings.Join(others, " or ") + " has it"
	}
	meant := nearestFelix(c.config.FelixFields, name)
	switch owner, taken := SettingForFelixField(meant); {
	case meant == "" && calico.IsNewerThanKnown(c.Version) && c.CRDs == "":
		return "if that patch has added it, set spec.crds and run `calico-gitops vendor-crds`"
	case meant == "" || owner == notSettable:
		return "check its name in Calico's reference"
	case taken:
		return "did you mean " + owner + "?"
	case isReadByProbes(meant):
		return "did you mean FELIX_" + strings.ToUpper(meant) + " in spec.node.env?"
	}
	return "did you mean " + meant + "?"
}

// nearestFelix returns the field that a variable's name or a typo stands for, or "".
func nearestFelix(fields calico.FelixSchema, name string) string {
	if field, ok := fields.ByEnv("FELIX_" + strings.TrimPrefix(name, "FELIX_")); ok {
		return field.Name
	}
	return diag.Nearest(name, fields.Names())
}

// isReadByProbes reports whether calico-node's probes read a field's variable.
func isReadByProbes(name string) bool { return name == "healthHost" || name == "healthPort" }

// normalizeFelix returns a decoded JSON value as the type has it.
func normalizeFelix(t *calico.FelixType, given any) (any, error) {
	list, isList := given.([]any)
	object, isObject := given.(map[string]any)
	switch {
	case t.Kind == calico.FelixList && isList:
		for i := range list {
			var err error
			if list[i], err = normalizeFelix(t.Element, list[i]); err != nil {
				return nil, err
			}
		}
		return list, nil
	case t.Kind == calico.FelixList:
		return nil, diag.Problem{Message: "is not a list", Fix: "write it in [brackets]"}
	case t.Kind == calico.FelixObject && isObject:
		return object, normalizeFelixObject(t, object)
	case t.Kind == calico.FelixObject:
		return nil, diag.Problem{Message: "is not a map", Fix: "write it as {key: value}"}
	case isList || isObject || given == nil:
		return nil, diag.Problem{Message: "is not a single value", Fix: "write one value"}
	}
	return normalizeFelixScalar(t, fmt.Sprint(given))
}

func normalizeFelixObject(t *calico.FelixType, object map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		element := t.Element
		if element == nil {
			element = t.Fields[key]
		}
		if element == nil {
			return invalidValue(key, "is an unknown key", "use "+strings.Join(slices.Sorted(maps.Keys(t.Fields)), ", "))
		}
		var err error
		if object[key], err = normalizeFelix(element, object[key]); err != nil {
			return err
		}
	}
	for _, key := range t.Required {
		if _, ok := object[key]; !ok {
			return diag.Problem{Message: "lacks " + key, Fix: "give " + strings.Join(t.Required, " and ")}
		}
	}
	return nil
}

func normalizeFelixScalar(t *calico.FelixType, text string) (any, error) {
	switch {
	case t.Kind == calico.FelixBool:
		text, err := canonicalBool(text)
		return text == "true", err
	case t.Kind == calico.FelixNumber, t.Kind == calico.FelixNumberOrText && strings.Trim(text, "0123456789") == "":
		text, err := canonicalNumber(text, t.Min, t.Max, "")
		return json.Number(text), err
	case t.Kind == calico.FelixDuration:
		return canonicalDuration(text)
	case t.Enum != nil:
		return canonicalEnum(text, t.Enum)
	case t.Pattern != "" && !regexp.MustCompile(t.Pattern).MatchString(text):
		return nil, invalidValue(text, "is not allowed", "it must match "+t.Pattern)
	}
	return text, nil
}

// checkFailsafes warns, since a list that was meant to add a port replaces the defaults.
func (c *checker) checkFailsafes(field, name string, raw []byte) {
	in, out := calico.DefaultFailsafes()
	defaults := map[string][]calico.Failsafe{"failsafeInboundHostPorts": in, "failsafeOutboundHostPorts": out}[name]
	var given []calico.Failsafe
	if defaults == nil || json.Unmarshal(raw, &given) != nil {
		return
	}
	var dropped []string
	for _, port := range defaults {
		if !slices.ContainsFunc(given, func(f calico.Failsafe) bool { return f.String() == port.String() }) {
			dropped = append(dropped, port.String())
		}
	}
	if len(dropped) > 0 {
		c.warn(field, "replaces Calico's defaults, so a host endpoint's policy can now close "+strings.Join(dropped, ", "), "list those that the nodes need too")
	}
}
