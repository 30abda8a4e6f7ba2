//go:build linux

package calico_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const (
	v331 = "v3.31.7"
	v332 = "v3.32.1"
	v333 = "v3.33.0"
	// These stand, in settings, for the address of the lab's etcd and the port of its API server.
	etcdURL = "http://etcd.lab.example:2379"
	apiPort = "16443"
)

// settings are the fields of a NetworkConfig's spec, as YAML.
type settings map[string]string

var (
	// defaults leaves out all that it can, and so has the proportional autoscalers.
	defaults = settings{
		"version": v331,
		"cluster": clusterWith(""),
		"felix":   "{usageReportingEnabled: false}",
	}.encapsulation("VXLAN")
	// vxlan has no autoscaler, which would restart Calico at a time of its own.
	vxlan     = defaults.with("autoScaling", "{mode: static}").with("typha", "{replicas: 1}")
	bgp       = vxlan.encapsulation("None")
	hostLocal = bgp.with("ipam", "host-local")
	cloud     = hostLocal.with("backend", "none")
	reflected = bgp.with("bgp", `{nodeToNodeMeshEnabled: false, routeReflectors: {nodeSelector: "has(reflector)"}}`)
	canal     = bgp.with("provider", "canal")
	native    = vxlan.with("datastore", "{api: projectcalico.org/v3}")
	// ebpf leaves out connect-time load balancing, whose programs would attach to the machine's root cgroup.
	ebpf = vxlan.with("dataplane", "ebpf").with("cluster", clusterWith(apiEndpoint)).
		with("felix", "{usageReportingEnabled: false, extra: {bpfConnectTimeLoadBalancing: Disabled, bpfHostNetworkedNATWithoutCTLB: Enabled}}")
	ebpfAlone = ebpf.with("cluster", clusterWith(apiEndpoint+", kubeProxy: none"))
	// lean is for tunnels that many kernels lack, so that their specs can run in a slow guest kernel.
	lean = vxlan.with("typha", "{enabled: false}").with("kubeControllers", "{hostNetwork: true}")
)

const apiEndpoint = "apiEndpoint: {host: " + lab.ControlPlaneIP + ", port: " + apiPort + "}"

func clusterWith(fields string) string {
	return fmt.Sprintf("{nodeCIDRs: [%s, %s], serviceCIDRs: [%s], %s}", lab.NodeCIDR, lab.SecondNodeCIDR, testbed.ServiceCIDR, fields)
}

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

func (s settings) render() manifest.Set {
	GinkgoHelper()
	rendered, err := render.Cluster(repo.FS(fstest.MapFS{"networkconfig.yaml": {Data: []byte(s.file())}}), ".")
	Expect(err).NotTo(HaveOccurred())
	return rendered.Objects
}

// kubeProxy returns the mode that goes with the settings.
func (s settings) kubeProxy() v1alpha1.KubeProxy {
	switch {
	case strings.Contains(s["cluster"], "kubeProxy: none"):
		return v1alpha1.KubeProxyNone
	case s["dataplane"] == "nftables":
		return v1alpha1.KubeProxyNftables
	}
	return v1alpha1.KubeProxyIptables
}

var imageField = regexp.MustCompile(`(?m)^[ -]+image: (\S+)$`)

func skipWithoutImage(reference string) {
	if !lab.HasImage(reference) {
		Skip("CALICO_BIN_DIR has no folder or archive for " + reference)
	}
}

// skipUnlessPossible skips a spec that needs an image or a kind of tunnel that this machine lacks.
func (s settings) skipUnlessPossible() {
	GinkgoHelper()
	for _, match := range imageField.FindAllSubmatch(s.render().YAML(), -1) {
		skipWithoutImage(string(match[1]))
	}
	for word, link := range map[string]string{"IPIP": "ipip", "VXLAN": "vxlan", "wireguard": "wireguard"} {
		if strings.Contains(s.file(), word) && !lab.Supports(link) {
			Skip("this kernel has no " + link)
		}
	}
}
