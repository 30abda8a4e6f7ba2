package importer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
)

// TunnelMTUFields are the fields of FelixConfiguration that spec.mtu stands for.
var TunnelMTUFields = []string{"ipipMTU", "vxlanMTU", "vxlanMTUV6", "wireguardMTU", "wireguardMTUV6"}

// SetFelix gives a field of FelixConfiguration its value. A later call wins.
func (d *Draft) SetFelix(field string, value any, from Origin) {
	d.felix[field] = setting{value: value, from: from}
}

// SetFelixText is SetFelix for a value as Felix reads it from its environment.
func (d *Draft) SetFelixText(name, text string, from Origin) {
	var value any = text
	switch field, known := calico.LookupFelix(d.Version(), name); {
	case !known:
	case field.Kind == calico.FelixBool:
		value = slices.Contains([]string{"true", "1", "yes", "y", "t"}, strings.ToLower(text))
	case field.Kind == calico.FelixList:
		value = strings.Split(text, ",")
	case field.Kind == calico.FelixDuration:
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			unit := "s"
			if strings.HasSuffix(field.Env, "MILLIS") {
				unit = "ms"
			}
			value = text + unit
		}
	}
	d.SetFelix(name, value, from)
}

// Felix returns what a field of FelixConfiguration has been set to, as text, or "".
func (d *Draft) Felix(field string) string {
	if s, ok := d.felix[field]; ok {
		return fmt.Sprint(s.value)
	}
	return ""
}

// SetNodeEnv carries over a variable of calico-node. As in Felix, it masks the field that it stands for.
func (d *Draft) SetNodeEnv(name, value string, from Origin) {
	field, isFelix := calico.FelixFieldByEnv(d.Version(), name)
	settingPath, hasSetting := netconfig.SettingForEnv(d.Version(), name)
	switch {
	case LooksSecret(name, value):
		d.Note(from, "looks like a secret, and secrets are never copied", "patch it in as a reference to a Secret")
	case isFelix && hasSetting && value == "":
		// Felix passes over an empty variable.
	case isFelix && hasSetting:
		d.SetFelixText(field.Name, value, from)
	case strings.HasPrefix(settingPath, "spec.ipAutodetection."):
		d.SetAutodetection(strings.TrimPrefix(settingPath, "spec.ipAutodetection."), value, from)
	default:
		delete(d.felix, field.Name)
		d.SetOptional("node.env."+name, value, from)
	}
}

// moveFelixToSettings moves each Felix setting to the one field of the file that may hold it.
func (d *Draft) moveFelixToSettings() {
	bpf := d.Felix("bpfEnabled") == "true"
	besideNftables := fmt.Sprint(d.settings["cluster.kubeProxy"].value) == string(v1alpha1.KubeProxyNftables)
	for name, s := range d.felix {
		text := d.Felix(name)
		switch settingPath, hasSetting := netconfig.SettingForFelixField(name); {
		case text == "":
		case name == "healthHost" || name == "healthPort":
			d.SetOptional("node.env.FELIX_"+strings.ToUpper(name), text, s.from)
		case !hasSetting:
			d.SetOptional("felix.extra."+name, s.value, s.from)
		case !bpf && (name == "bpfExternalServiceMode" || name == "bpfLogLevel"):
			// Calico writes these whatever the data plane, and they do nothing without eBPF.
		case strings.HasPrefix(settingPath, "spec.felix."), strings.HasPrefix(settingPath, "spec.metrics."):
			d.SetOptional(strings.TrimPrefix(settingPath, "spec."), s.value, s.from)
		case settingPath == "spec.wireguard.enabled" && text == "true":
			d.Set("wireguard.enabled", true, s.from)
		case name == "bpfEnabled" && bpf:
			d.Set("dataplane", v1alpha1.DataplaneEBPF, s.from)
		case name == "nftablesMode" && strings.EqualFold(text, "Enabled") && !bpf:
			d.Set("dataplane", v1alpha1.DataplaneNftables, s.from)
		case name == "nftablesMode" && strings.EqualFold(text, "Enabled") && !besideNftables:
			d.SetOptional("felix.extra."+name, s.value, s.from)
		}
	}
}

// noteOverriddenFelix lists the Felix settings that follow from other fields here, where they did not in the source.
func (d *Draft) noteOverriddenFelix(spec *v1alpha1.NetworkConfigSpec) {
	anyPool := func(match func(v1alpha1.IPPool) bool) bool { return slices.ContainsFunc(spec.IPPools, match) }
	hasFamily := func(ipv6 bool) bool {
		return anyPool(func(p v1alpha1.IPPool) bool {
			return calico.IsIPv6(p.CIDR) == ipv6 && !calico.IsForLoadBalancers(p)
		})
	}
	list := func(name string, overridden bool, instead string) {
		if overridden {
			d.Note(d.felix[name].from, fmt.Sprintf("sets Felix's %s to %s", name, d.Felix(name)), "here "+instead)
		}
	}
	for name, uses := range map[string]func(v1alpha1.Encapsulation) bool{"ipipEnabled": calico.IsIPIP, "vxlanEnabled": calico.IsVXLAN} {
		used := anyPool(func(p v1alpha1.IPPool) bool { return uses(p.Encapsulation) })
		list(name, used && d.Felix(name) == "false", "it follows from the pools, which use that encapsulation")
	}
	for _, name := range TunnelMTUFields {
		list(name, !slices.Contains([]string{"", "0", fmt.Sprint(spec.MTU)}, d.Felix(name)), "pods and tunnels all take spec.mtu")
	}
	const bothFamilies = "WireGuard covers both IP families"
	wireguardV4, wireguardV6 := d.Felix("wireguardEnabled") == "true", d.Felix("wireguardEnabledV6") == "true"
	list("wireguardEnabled", wireguardV4 && !wireguardV6 && hasFamily(true), bothFamilies)
	list("wireguardEnabledV6", wireguardV6 && !wireguardV4 && hasFamily(false), bothFamilies)
	list("ipv6Support", d.Felix("ipv6Support") == fmt.Sprint(!hasFamily(true)), "it follows from the pools")
	list("healthEnabled", d.Felix("healthEnabled") == "false", "the probes need it")
}
