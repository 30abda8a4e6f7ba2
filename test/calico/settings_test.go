//go:build linux

package calico_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"github.com/calico-gitops/calico-gitops/test/calico/lab"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const (
	v331 = "v3.31.7"
	v332 = "v3.32.1"
	// etcdURL stands, in settings, for the address of the lab's etcd.
	etcdURL = "ETCD_URL"
)

// settings are the fields of a NetworkConfig's spec, as YAML.
type settings map[string]string

var (
	vxlan = settings{
		"version": v331,
		"cluster": "{nodeCIDRs: [" + lab.NodeCIDR + "], serviceCIDRs: [" + testbed.ServiceCIDR + "]}",
		"felix":   "{usageReportingEnabled: false}",
	}.encapsulation("VXLAN")
	bgp       = vxlan.encapsulation("None")
	hostLocal = bgp.with("ipam", "host-local")
	cloud     = hostLocal.with("backend", "none")
	reflected = bgp.with("bgp", `{nodeToNodeMeshEnabled: false, routeReflectors: {nodeSelector: "has(reflector)"}}`)
	// lean is for tunnels that many kernels lack, so that their specs can run in a slow guest kernel.
	lean = vxlan.with("typha", "{enabled: false}").with("autoScaling", "{mode: static}").with("kubeControllers", "{hostNetwork: true}")
)

func (s settings) with(field, value string) settings {
	changed := maps.Clone(s)
	changed[field] = value
	return changed
}

func (s settings) encapsulation(mode string) settings {
	return s.pools("{name: first, cidr: 10.244.0.0/16, encapsulation: " + mode + "}")
}

func (s settings) pools(pools ...string) settings {
	return s.with("ipPools", "["+strings.Join(pools, ", ")+"]")
}

func (s settings) file() string {
	text := "apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\nspec:\n"
	for _, field := range slices.Sorted(maps.Keys(s)) {
		text += fmt.Sprintf("  %s: %s\n", field, s[field])
	}
	return text
}

// skipUnlessPossible skips a spec that needs a release or a kind of tunnel that this machine lacks.
func (s settings) skipUnlessPossible() {
	if !lab.HasVersion(s["version"]) {
		Skip("CALICO_BIN_DIR has no folder " + s["version"])
	}
	for word, link := range map[string]string{"IPIP": "ipip", "VXLAN": "vxlan", "wireguard": "wireguard"} {
		if strings.Contains(s.file(), word) && !lab.Supports(link) {
			Skip("this kernel has no " + link)
		}
	}
}
