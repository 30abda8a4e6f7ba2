package netconfig

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico"
)

// A decision is a setting, and the Gardener field behind it (nil for Gardener's default).
type decision struct {
	text string
	from *value
}

func (g *gardener) addRouting() {
	backend, encapsulation := g.routingByFields()
	if overlay := g.config.below("overlay"); overlay != nil {
		backend, encapsulation = g.routingByOverlay(overlay)
	}
	g.backend = backend.text
	g.set("backend", backend.text, backend.from)
	if g.ipv4 {
		g.set("ipPools.default-ipv4-ippool.encapsulation", encapsulation.text, encapsulation.from)
	}
	if g.ipv6 {
		g.set("ipPools.default-ipv6-ippool.encapsulation", "None", nil)
	}
	// Gardener runs a sidecar for this wherever Calico owns the condition.
	if backend.text != "none" {
		g.set("underlay.clearNetworkUnavailable", "true", backend.from)
	}
	g.addUnderlay()
	g.warnOverridden(backend, encapsulation)
}

// routingByFields resolves a file without an overlay block.
func (g *gardener) routingByFields() (backend, encapsulation decision) {
	given, vxlan := g.config.below("backend"), g.config.below("vxlan.enabled")
	pool, mode := g.config.below("ipv4.pool"), g.config.below("ipv4.mode")
	backend = decision{"bird", nil}
	if g.ipv6 {
		backend = decision{"none", g.network.get("ipFamilies")}
	} else if given != nil {
		backend = decision{given.text, given}
	}
	encapsulation = decision{"IPIP", cmp.Or(pool, mode)}
	if pool.is("vxlan") || pool == nil && vxlan.is("true") {
		encapsulation = decision{"VXLAN", cmp.Or(pool, vxlan)}
	}
	none := backend.text == "none"
	tunnelRequested := mode != nil || vxlan.is("true")
	switch {
	case !g.ipv4 || mode.is("Never") || mode.is("Off"):
		return backend, decision{"None", mode}
	// Under the backend none, Gardener turns Felix's IPIP off, whatever the pool says.
	case none && (encapsulation.text == "IPIP" || !tunnelRequested):
		return backend, decision{"None", backend.from}
	// Felix programs VXLAN whatever the backend, and here that has a backend of its own.
	case none:
		backend = decision{"vxlan", encapsulation.from}
	}
	if mode.is("CrossSubnet") {
		encapsulation.text += "CrossSubnet"
	}
	return backend, encapsulation
}

func (g *gardener) routingByOverlay(overlay *value) (backend, encapsulation decision) {
	from := cmp.Or(overlay.get("enabled"), overlay)
	switch vxlan := g.config.below("vxlan.enabled"); {
	case from.is("true") && vxlan.is("true"):
		return decision{"vxlan", vxlan}, decision{"VXLAN", vxlan}
	case from.is("true"):
		return decision{"bird", from}, decision{"IPIP", from}
	case from == overlay:
		g.warn(overlay, "has no enabled, which turns the overlay off, as in Gardener", "write enabled: true or false")
	}
	if routes := overlay.get("createPodRoutes"); routes.is("true") {
		return decision{"bird", routes}, decision{"None", from}
	}
	return decision{"none", from}, decision{"None", from}
}

// warnOverridden warns about each field that asks for something else than what was decided.
func (g *gardener) warnOverridden(backend, encapsulation decision) {
	const fix = "remove it, or set the encapsulation and the backend in a NetworkConfig that extends this file"
	overridden := func(path string, agrees func(text string) bool, what string, by decision) {
		if v := g.config.below(path); v != nil && !agrees(v.text) {
			g.warn(v, v.text+" is overridden: "+cmp.Or(by.from, g.config).field+" makes the "+what+" "+by.text, fix)
		}
	}
	plain := func(mode string) bool { return mode == "Never" || mode == "Off" }
	overridden("backend", func(text string) bool { return text == backend.text }, "backend", backend)
	overridden("ipv4.pool", func(text string) bool {
		return encapsulation.text == "None" || strings.HasPrefix(encapsulation.text, strings.ToUpper(text))
	}, "encapsulation", encapsulation)
	overridden("ipv4.mode", func(mode string) bool {
		sameTunnel := plain(mode) == (encapsulation.text == "None")
		sameCrossSubnet := (mode == "CrossSubnet") == strings.HasSuffix(encapsulation.text, "CrossSubnet")
		return sameTunnel && sameCrossSubnet
	}, "encapsulation", encapsulation)
	if mode := g.config.below("ipv6.mode"); mode != nil && !plain(mode.text) {
		g.ignored(mode, "since the IPv6 pool is never encapsulated", fix)
	}
	g.ignored(g.config.below("ipip"), "since it is deprecated", "use ipv4.mode")
}

func (g *gardener) addUnderlay() {
	overlay, snat := g.config.below("overlay"), g.config.below("snatToUpstreamDNS")
	if overlay == nil || g.on("overlay.enabled") {
		for _, v := range []*value{snat.below("enabled"), overlay.below("createPodRoutes")} {
			if v.is("true") {
				g.ignored(v, "unless overlay.enabled is false", "remove it")
			}
		}
		return
	}
	g.set("underlay.cleanupRoutes", "true", overlay)
	g.set("underlay.snatToUpstreamDNS", strconv.FormatBool(snat == nil || g.on("snatToUpstreamDNS.enabled")), cmp.Or(snat, overlay))
	if nodes := g.network.below("nodes"); g.ipv4 && nodes != nil && !calico.IsIPv6(nodes.text) {
		g.set("underlay.noSNATToNodes", "true", overlay)
	}
}

func (g *gardener) addIPAM() {
	given, vxlan := g.config.below("ipam.type"), g.config.below("vxlan.enabled")
	ipam := decision{"host-local", given}
	switch {
	case given.is("calico-ipam") && g.ipv6:
		g.fail(given, "calico-ipam cannot work with IPv6 in "+joinField(g.network.field, "ipFamilies")+" under Gardener",
			"remove it, and set spec.ipam in a NetworkConfig that extends this file")
	case given.is("calico-ipam"):
		ipam.text = given.text
	case vxlan.is("true") && g.ipv4:
		ipam = decision{"calico-ipam", vxlan}
		if given != nil {
			g.ignored(given, "since "+vxlan.field+" makes the IPAM calico-ipam", "set it to calico-ipam")
		}
		if g.config.below("overlay") != nil && !g.on("overlay.enabled") {
			g.warn(vxlan, "makes no tunnel with the overlay off, but changes the IPAM to calico-ipam, as in Gardener, "+
				"whose addresses cloud routes do not reach", "remove it, or set ipam.type to calico-ipam")
		}
	}
	g.set("ipam", ipam.text, ipam.from)
	if ipam.text == "calico-ipam" && g.backend == "none" {
		g.set("kubeControllers.enabled", "false", ipam.from)
	}
	if cidr := g.config.below("ipam.cidr"); cidr != nil && !cidr.is(usePodCIDR) {
		g.warn(cidr, "is ignored: one fixed range would give the pods of all nodes the same addresses, so each node uses its own",
			"set it to "+usePodCIDR)
	}
}

const usePodCIDR = "usePodCIDR"

func canonicalIPAMCIDR(text string) (string, error) {
	if strings.EqualFold(text, usePodCIDR) {
		return usePodCIDR, nil
	}
	if _, err := checkLooseCIDR(text); err != nil {
		return "", invalidValue(text, "is not allowed", "write "+usePodCIDR)
	}
	return text, nil
}
