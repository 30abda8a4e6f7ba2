package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// felixSettings are those of Felix's effective settings on which stages and advice depend.
type felixSettings struct {
	nftablesMode             string
	wireGuardV4, wireGuardV6 bool
	// These are 0 for the default.
	wireGuardPortV4, wireGuardPortV6 int32
	// These are 0 where Felix does not listen.
	healthPort, metricsPort int
	// tunnelsOn lists the IPv4 tunnels that Felix is told to run, whatever the pools say.
	tunnelsOn []v1alpha1.Encapsulation
	// routeRefreshInterval is spelt as felixValue does.
	routeRefreshInterval string
	vxlanPort            string
	cleansUpKubeProxy    bool
}

func (f felixSettings) forcesOn(tunnel v1alpha1.Encapsulation) bool {
	return slices.Contains(f.tunnelsOn, tunnel)
}

// felixFieldValues holds Felix's settings by field, spelt as felixValue does.
type felixFieldValues map[string]string

// isTrue takes every spelling that Felix and typha do.
func isTrue(value string) bool { return matches(value, []string{"true", "1", "yes", "y", "t"}) }

func (f felixFieldValues) isTrue(field string) bool { return isTrue(f[field]) }

// portIf returns a port, or 0 if its switch is off.
func (f felixFieldValues) portIf(enabled, port string) int {
	if !f.isTrue(enabled) {
		return 0
	}
	return number(f[port])
}

// tunnelsSetTo lists the tunnels whose switch is set, and has that value.
func (f felixFieldValues) tunnelsSetTo(value bool) []v1alpha1.Encapsulation {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(TunnelSwitches)), func(tunnel v1alpha1.Encapsulation) bool {
		return f[TunnelSwitches[tunnel]] != strconv.FormatBool(value)
	})
}

func (f felixFieldValues) settings() felixSettings {
	return felixSettings{
		nftablesMode:         f["nftablesMode"],
		wireGuardV4:          f.isTrue("wireguardEnabled"),
		wireGuardV6:          f.isTrue("wireguardEnabledV6"),
		wireGuardPortV4:      int32(number(f["wireguardListeningPort"])),
		wireGuardPortV6:      int32(number(f["wireguardListeningPortV6"])),
		healthPort:           f.portIf("healthEnabled", "healthPort"),
		metricsPort:          f.portIf("prometheusMetricsEnabled", "prometheusMetricsPort"),
		tunnelsOn:            f.tunnelsSetTo(true),
		routeRefreshInterval: f["routeRefreshInterval"],
		vxlanPort:            f["vxlanPort"],
		cleansUpKubeProxy:    f.isTrue("bpfKubeProxyIptablesCleanupEnabled"),
	}
}

// felixDefaults lets a setting that one installer spells out equal one that another leaves out.
var felixDefaults = felixFieldValues{
	"bpfConnectTimeLoadBalancing": "TCP", "bpfEnabled": "false", "bpfExternalServiceMode": "Tunnel",
	"bpfHostNetworkedNATWithoutCTLB": "Enabled", "bpfKubeProxyHealthzPort": "10256", "bpfKubeProxyIptablesCleanupEnabled": "true",
	"bpfLogLevel": "Off", "chainInsertMode": "Insert", "defaultEndpointToHostAction": "Drop", "floatingIPs": "Disabled",
	"healthEnabled": "false", "healthHost": "localhost", "healthPort": "9099", "ignoreLooseRPF": "false", "ipipMTU": "0",
	"iptablesBackend": "Auto", "ipv6Support": "true", "logSeverityScreen": "Info", "natOutgoingExclusions": "IPPoolsOnly",
	"prometheusMetricsEnabled": "false", "prometheusMetricsPort": "9091", "serviceLoopPrevention": "Drop",
	"usageReportingEnabled": "true", "vxlanMTU": "0", "vxlanMTUV6": "0", "vxlanPort": "4789", "vxlanVNI": "4096",
	"wireguardEnabled": "false", "wireguardEnabledV6": "false", "wireguardMTU": "0", "wireguardMTUV6": "0",
}

// felixFields finds a field by its variable's name, without the prefix.
var felixFields = sync.OnceValue(func() map[string]string {
	fields := map[string]string{}
	for field := range felixDefaults {
		fields[strings.ToUpper(field)] = field
	}
	for _, version := range calico.Versions() {
		for _, field := range calico.FelixFields(version) {
			fields[strings.TrimPrefix(field.Env, "FELIX_")] = field.Name
		}
	}
	return fields
})

// felixField gives a variable the name of the field that it masks.
func felixField(name string) string { return cmp.Or(felixFields()[strings.ToUpper(name)], name) }

// felixWords are the values that variables spell in any case.
var felixWords = []string{
	"true", "false", "Accept", "Return", "Drop", "Reject", "Insert", "Append", "Auto", "Legacy", "NFT", "Enabled", "Disabled",
	"Tunnel", "DSR", "TCP", "Off", "Debug", "Info", "Warning", "Error", "Fatal",
}

// felixValue gives a variable's value and a field's one spelling.
func felixValue(value string) string {
	if i := slices.IndexFunc(felixWords, func(word string) bool { return strings.EqualFold(word, value) }); i >= 0 {
		return felixWords[i]
	}
	if d, err := time.ParseDuration(value); err == nil {
		return strconv.FormatFloat(d.Seconds(), 'f', -1, 64)
	}
	return value
}

// readFelix merges Felix's settings as Felix does: a variable masks the object.
func (v *view) readFelix(env map[string]string) {
	felix := maps.Clone(felixDefaults)
	for field, value := range v.spec(felixID) {
		if value != "" {
			felix[field] = felixValue(text(value))
		}
	}
	v.readTypha(env)
	for name := range env {
		if field, ok := strings.CutPrefix(name, "FELIX_"); ok {
			felix[felixField(field)] = felixValue(take(env, name))
		}
	}
	v.Dataplane = v1alpha1.DataplaneIptables
	if felix["nftablesMode"] == "Enabled" {
		v.Dataplane = v1alpha1.DataplaneNftables
	}
	if felix.isTrue("bpfEnabled") {
		v.Dataplane = v1alpha1.DataplaneEBPF
	}
	delete(felix, "bpfEnabled")
	for field, value := range calico.FelixDefaults(imageVersion(v.agent.container(nodeContainer).Image)) {
		felix[field] = cmp.Or(felix[field], value)
	}
	v.felix, v.tunnelsOff = felix.settings(), felix.tunnelsSetTo(false)
	v.forcesVXLAN = v.felix.forcesOn(v1alpha1.EncapsulationVXLAN)
	v.WireGuard = v.felix.wireGuardV4 || v.felix.wireGuardV6
	v.settings["dataplane"], v.settings["wireguard"] = string(v.Dataplane), onOff(v.WireGuard)
	for field, value := range felix {
		v.settings[subjectOf("felix", field)] = value
		// To Felix that word is the zero value and not the default, but an ID cannot tell it from an absent field.
		if value == none {
			v.settings[subjectOf("felixNone", field)] = "zero"
		}
	}
	o, _ := v.set.Get(felixID)
	for name, value := range felixAnnotations(o) {
		v.settings[subjectOf("felixAnnotation", name)] = digest(value)
	}
}

// felixAnnotations returns the settings that a FelixConfiguration gives as annotations, which override its spec.
func felixAnnotations(o manifest.Object) map[string]string {
	settings := map[string]string{}
	for key, value := range metadataOf(o).Annotations {
		if name, ok := strings.CutPrefix(key, "config.projectcalico.org/"); ok {
			settings[name] = value
		}
	}
	return settings
}

func changedFelixAnnotations(before, after manifest.Set) []string {
	was, _ := before.Get(felixID)
	now, _ := after.Get(felixID)
	return changedKeys(felixAnnotations(was), felixAnnotations(now))
}

// harmlessInFelix holds for logging, metrics and reporting.
var harmlessInFelix = named(harmlessFelixFields...)

var harmlessFelixFields = []string{"log*", "prometheus*", "usageReporting*", "reporting*", "bpfLogLevel", "iptablesLock*"}

// uncheckedFelixFields are those of them whose values Felix uses as they are, and so can fail on.
var uncheckedFelixFields = []string{"logPrefix", "logFilePath", "usageReportingInterval*", "iptablesLock*"}

// stopsFelix holds for a prefix that breaks out of its quotes in a rule, and for an interval too short for Felix's timer.
func stopsFelix(d *difference) bool {
	switch d.name {
	case "logPrefix":
		return strings.ContainsAny(d.to, "\"\\\r\n")
	case "usageReportingInterval":
		seconds, err := strconv.ParseFloat(d.to, 64)
		return err == nil && seconds < 1
	}
	return false
}

func changesFelixField(d *difference) bool { return d.differs("felix/" + d.name) }

func (v *view) readTypha(env map[string]string) {
	service := cmp.Or(take(env, "FELIX_TYPHAK8SSERVICENAME"), none)
	v.Typha, v.typhaService = service != none, service
	v.settings["typha"], v.settings["typhaService"] = onOff(v.Typha), service
	var tls []string
	for _, name := range []string{"FELIX_TYPHACN", "FELIX_TYPHACAFILE", "FELIX_TYPHACERTFILE", "FELIX_TYPHAKEYFILE"} {
		if value := take(env, name); value != "" {
			tls = append(tls, value)
		}
	}
	if len(tls) == 0 {
		return
	}
	for _, volume := range v.agent.pod().Volumes {
		if volume.Secret != nil {
			tls = append(tls, volume.Secret.SecretName)
		}
	}
	v.typhaTLS = digest(tls)
	v.settings["typhaTLS"] = v.typhaTLS
}
