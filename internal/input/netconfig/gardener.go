package netconfig

import (
	"cmp"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// gardenerVersion is fixed, so that a controller upgrade never upgrades Calico.
const gardenerVersion = "v3.31.7"

// gardener works out the native settings of a Gardener file, as Gardener's
// Calico extension would. Each of them points back at the field that decided it.
type gardener struct {
	*report
	// file is the whole document, and network its block with the type and the ranges.
	file, network *value
	// config is the providerConfig, which may be nil.
	config *value
	// shoot is the document if it is a Shoot, and else nil.
	shoot *value

	ipv4, ipv6 bool
	backend    string
	spec       *value
}

func translateGardener(rep *report, s *shape, file *value) *value {
	g := &gardener{report: rep, file: file, network: cmp.Or(file.get("spec"), file)}
	switch s {
	case shootShape:
		g.shoot, g.network = file, cmp.Or(g.network.get("networking"), &value{at: g.network.at, field: "spec.networking"})
		fallthrough
	case networkShape:
		if g.config = g.network.get("providerConfig"); g.network.get("type") == nil && !g.network.invalid {
			g.fail(&value{at: g.network.at, field: joinField(cmp.Or(g.network.field, "spec"), "type")}, "is required", "set it to calico")
		}
	default:
		g.config = file
	}
	if g.network.invalid {
		return nil
	}
	g.spec = g.derive("spec", nil)
	g.readFamilies()
	g.addRanges()
	g.addRouting()
	g.addIPAM()
	g.addAutodetection()
	g.addDataplane()
	g.addWorkloads()
	g.addScaling()
	return g.spec
}

// below returns the valid value at a path such as "overlay.enabled", or nil.
func (v *value) below(path string) *value {
	for key := range strings.SplitSeq(path, ".") {
		if v = v.get(key); v == nil || v.invalid {
			return nil
		}
	}
	return v
}

func (v *value) is(text string) bool { return v != nil && v.text == text }

// on reports whether a switch of the providerConfig is true.
func (g *gardener) on(path string) bool { return g.config.below(path).is("true") }

// derive makes a value that from decided. With a nil from, it is one of Gardener's own defaults.
func (g *gardener) derive(key string, from *value) *value {
	from = cmp.Or(from, g.config, g.network)
	return &value{key: key, at: from.at, field: from.field, fromGardener: true}
}

// set sets a native field, such as "typha.enabled", and returns it.
func (g *gardener) set(path, text string, from *value) *value {
	v := g.spec
	for key := range strings.SplitSeq(path, ".") {
		if v.get(key) == nil {
			v.children = append(v.children, g.derive(key, from))
		}
		v = v.get(key)
	}
	v.text = text
	return v
}

// copy sets a native field to a Gardener field's value, if it has one.
func (g *gardener) copy(path string, from *value) {
	if from != nil {
		g.set(path, from.text, from)
	}
}

// ignored warns about a field that is set, but that Gardener ignores.
func (g *gardener) ignored(v *value, why, fix string) {
	if v != nil {
		g.warn(v, "is ignored "+why+", as in Gardener", fix)
	}
}

func (g *gardener) readFamilies() {
	families := g.network.get("ipFamilies").entries()
	has := func(family string) bool {
		if len(families) == 0 {
			return family == "IPv4"
		}
		return slices.ContainsFunc(families, func(v *value) bool { return v.is(family) || v.invalid })
	}
	for field, family := range map[string]string{"ipv4": "IPv4", "ipip": "IPv4", "ipv6": "IPv6"} {
		if v := g.config.below(field); v != nil && !has(family) {
			g.fail(v, "needs "+family+" in "+joinField(g.network.field, "ipFamilies"), "add that family, or remove this field")
		}
	}
	for _, constraint := range g.shoot.below("status.constraints").entries() {
		if len(families) > 1 && constraint.get("type").is("DualStackNodesMigrationReady") && !constraint.get("status").is("True") {
			g.ignored(families[1], "until the constraint DualStackNodesMigrationReady is True",
				"finish the migration of the nodes, then save the Shoot again")
			families = families[:1]
		}
	}
	g.ipv4, g.ipv6 = has("IPv4"), slices.ContainsFunc(families, func(v *value) bool { return v.is("IPv6") })
}

// podRange returns the field with the primary family's pod range, or nil.
func (g *gardener) podRange() *value {
	pods, alias := cmp.Or(g.network.get("podCIDR"), g.network.get("pods")), g.network.get("clusterCIDR")
	if alias != nil && pods != nil && alias.text != pods.text {
		g.fail(alias, "differs from "+pods.field, "remove clusterCIDR")
	} else if alias != nil {
		g.warn(alias, "is read as podCIDR, the field's real name", "rename it")
	}
	return cmp.Or(pods, alias)
}

func (g *gardener) addRanges() {
	var pods4, pods6 *value
	for _, pods := range g.shoot.below("status.networking.pods").entries() {
		if calico.IsIPv6(pods.text) {
			pods6 = pods
		} else {
			pods4 = cmp.Or(pods4, pods)
		}
	}
	switch pods := g.podRange(); {
	case pods == nil:
	case !calico.IsIPv6(pods.text) && g.ipv4:
		pods4 = pods
	case pods.invalid || calico.IsIPv6(pods.text) && g.ipv6:
		pods6 = cmp.Or(pods6, pods)
	default:
		g.reject(pods, pods.text+" is not of a family in "+joinField(g.network.field, "ipFamilies"),
			"list its family there; the default is IPv4")
		pods4, pods6 = pods, pods
	}
	if g.ipv4 {
		g.addPool("default-ipv4-ippool", pods4)
	}
	if g.ipv6 {
		g.addPool("default-ipv6-ippool", pods6)
		nat := cmp.Or(g.config.below("ipv6.sourceNATEnabled"), g.config.below("wireguardEncryption"))
		g.copy("ipPools.default-ipv6-ippool.natOutgoing", nat)
	}
	services := cmp.Or(g.network.below("serviceCIDR"), g.network.below("services"))
	for _, cidr := range append([]*value{services}, g.shoot.below("status.networking.services").entries()...) {
		g.addReservedRange("cluster.serviceCIDRs", cidr, pods6)
	}
	g.addReservedRange("cluster.nodeCIDRs", g.network.below("nodes"), pods6)
}

// addPool leaves the range out if the file has none, for a native file to give.
func (g *gardener) addPool(name string, cidr *value) {
	g.set("ipPools."+name+".name", name, cmp.Or(cidr, g.network))
	if cidr != nil {
		g.set("ipPools."+name+".cidr", cidr.text, cidr).invalid = cidr.invalid
	}
}

// addReservedRange adds a range that pools must stay out of.
func (g *gardener) addReservedRange(path string, cidr, pods6 *value) {
	switch {
	case cidr == nil || cidr.invalid:
	case g.ipv6 && pods6 != nil && parsePrefix(cidr.text).Overlaps(parsePrefix(pods6.text)):
		g.warn(cidr, "overlaps "+pods6.field+", which Gardener allows for IPv6, so it is left out of the checks",
			"make sure that the provider keeps the two apart")
	default:
		if list := g.set(path, "", cidr); list.get(cidr.text) == nil {
			entry := g.derive(cidr.text, cidr)
			entry.text = cidr.text
			list.children = append(list.children, entry)
		}
	}
}

func (g *gardener) addAutodetection() {
	nodes, known := g.network.below("nodes"), g.shoot.below("status.networking.nodes")
	inUse := map[string]bool{"ipv4": g.ipv4, "ipv6": g.ipv6}
	for _, family := range []string{"ipv4", "ipv6"} {
		if !inUse[family] {
			continue
		}
		own := g.config.below(family + ".autoDetectionMethod")
		from, ranges := known, known.entries()
		if len(ranges) == 0 && family == "ipv4" {
			from, ranges = nodes, []*value{nodes}
		}
		if nodes == nil || len(ranges) == 0 {
			g.copy("ipAutodetection."+family, own)
			continue
		}
		method := detectionByRange(ranges, family == "ipv6")
		g.set("ipAutodetection."+family, method, from)
		if !own.is(method) {
			g.ignored(own, "since "+from.field+" makes it "+diag.Quote(method),
				"remove it, or set spec.ipAutodetection in a NetworkConfig that extends this file")
		}
	}
	g.ignored(g.config.below("ipAutodetectionMethod"), "since it is deprecated", "use ipv4.autoDetectionMethod")
}

func detectionByRange(ranges []*value, ipv6 bool) string {
	var cidrs []string
	for _, cidr := range ranges {
		if !cidr.invalid && calico.IsIPv6(cidr.text) == ipv6 {
			cidrs = append(cidrs, cidr.text)
		}
	}
	if len(cidrs) == 0 {
		return "first-found"
	}
	return "cidr=" + strings.Join(cidrs, ",")
}

func (g *gardener) addDataplane() {
	enabled, mode := g.shoot.below("spec.kubernetes.kubeProxy.enabled"), g.shoot.below("spec.kubernetes.kubeProxy.mode")
	ebpf := g.config.below("ebpfDataplane.enabled")
	switch {
	case enabled.is("false") && !ebpf.is("true"):
		g.fail(enabled, "false needs "+joinField(g.network.field, "providerConfig.ebpfDataplane.enabled"), "turn one of the two on")
	case enabled.is("false") && mode != nil:
		g.fail(mode, "cannot work with "+enabled.field+" false", "remove the mode")
	case enabled.is("false"):
		g.set("cluster.kubeProxy", "none", enabled)
	case mode != nil:
		g.set("cluster.kubeProxy", strings.ToLower(mode.text), mode)
	}
	if ebpf.is("true") {
		g.set("dataplane", "ebpf", ebpf)
	} else if mode.is("NFTables") {
		g.set("dataplane", "nftables", mode)
	}
	g.copy("cluster.kubernetesVersion", g.shoot.below("spec.kubernetes.version"))
	g.copy("mtu", g.config.below("vethMTU"))
	g.copy("wireguard.enabled", g.config.below("wireguardEncryption"))
	g.copy("felix.serviceLoopPrevention", g.config.below("serviceLoopPrevention"))
}

// gardenerConstants are where Gardener's fixed choices differ from the native defaults.
var gardenerConstants = [][2]string{
	{"version", gardenerVersion},
	{"felix.natPortRange", "32768:65535"},
	{"cni.logLevel", "error"},
	{"node.maxUnavailable", "2"},
	{"node.logMTUIssues", "true"},
	{"metrics.felix.enabled", "true"},
}

func (g *gardener) addWorkloads() {
	for _, constant := range gardenerConstants {
		g.set(constant[0], constant[1], nil)
	}
	g.set("typha.name", "calico-typha-deploy", nil)
	// A block without "enabled" is off.
	if typha := g.config.below("typha"); typha == nil || g.on("typha.enabled") {
		g.set("metrics.typha.enabled", "true", typha)
	} else if g.set("typha.enabled", "false", cmp.Or(typha.get("enabled"), typha)); typha.get("enabled") == nil {
		g.warn(typha, "has no enabled, which turns typha off, as in Gardener", "write enabled: true or false")
	}
	if exporter := g.config.below("birdExporter.enabled"); exporter.is("true") && g.backend != "bird" {
		g.warn(exporter, "is ignored, since BIRD does not run under the backend "+g.backend, "remove it")
	} else {
		g.copy("metrics.birdExporter.enabled", exporter)
	}
	g.copy("multus.enabled", g.config.below("multus.enabled"))
	if plugins := g.config.below("multus.installCNIPlugins"); plugins.is("true") {
		g.warn(plugins, "installs nothing by itself, since only Gardener builds that image",
			"set spec.multus.cniPluginsImage in a NetworkConfig that extends this file")
	}
}

func (g *gardener) addScaling() {
	scaling := g.config.below("autoScaling")
	mode, resources := scaling.get("mode"), scaling.below("resources")
	switch {
	case scaling == nil:
	case mode == nil:
		g.fail(&value{at: scaling.at, field: scaling.field + ".mode"}, "is required", "use one of cluster-proportional, vpa, static")
	case mode.is("cluster-proportional"):
		g.ignored(resources, "under the mode cluster-proportional", "remove it, or use the mode static or vpa")
	case mode.is("vpa") && g.shoot != nil && !g.shoot.below("spec.kubernetes.verticalPodAutoscaler.enabled").is("true"):
		g.ignored(mode, "without spec.kubernetes.verticalPodAutoscaler.enabled, so the mode is cluster-proportional",
			"turn that on, or remove autoScaling")
	case !mode.invalid:
		g.copy("autoScaling.mode", mode)
		if mode.is("vpa") {
			g.set("autoScaling.vpaUpdateMode", "InPlaceOrRecreate", mode)
		}
		for _, path := range []string{"node.cpu", "node.memory", "typha.cpu", "typha.memory"} {
			g.copy("autoScaling.resources."+path, resources.below(path))
		}
	}
}
