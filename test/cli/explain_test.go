package cli_test

import (
	"encoding/json"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const settingsHeader = "apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\nspec:\n"

// mixedFleet has a cluster with a profile, a dual-stack one and a Gardener one.
func mixedFleet() string {
	dir := GinkgoT().TempDir()
	writeFiles(dir, map[string]string{
		".git/HEAD":          "",
		"profiles/prod.yaml": settingsHeader + "  version: v3.31.7\n  mtu: 1440\n  ipPools: [{name: pods, encapsulation: IPIP}]\n",
		"overlays/eu/networkconfig.yaml": settingsHeader + "  extends: [../../profiles/prod.yaml]\n  ipPools:\n  - name: pods\n    cidr: 10.1.0.0/16\n" +
			"  node: {env: {NOTE: \"a\\tb\\e[31m\"}}\n  felix: {extra: {maxIpsetSize: '7'}}\n",
		"overlays/us/networkconfig.yml": settingsHeader + "  version: v3.32.1\n  dataplane: ebpf\n  wireguard: {enabled: true}\n  autoScaling: {mode: vpa}\n" +
			"  ipPools: [{name: old, cidr: 10.2.0.0/16, disabled: true}, {name: six, cidr: 'fd00::/48'}]\n",
		"shoots/garden/networkconfig.yaml": "apiVersion: extensions.gardener.cloud/v1alpha1\nkind: Network\nspec:\n  type: calico\n  podCIDR: 10.3.0.0/16\n" +
			"  providerConfig:\n    overlay: {enabled: false}\n",
	})
	return dir
}

var _ = Describe("explain", func() {
	var dir string
	BeforeEach(func() { dir = mixedFleet() })

	It("shows every value with its file and line, or as a default", func() {
		out := run(dir, "explain", "overlays/eu")
		Expect(out.Code).To(BeZero(), out.Stderr)
		Expect(out.Stdout).To(And(
			MatchRegexp(`(?m)^spec.mtu +1440 +profiles/prod.yaml:5$`),
			MatchRegexp(`(?m)^spec.ipPools\[0\].cidr +10.1.0.0/16 +overlays/eu/networkconfig.yaml:7$`),
			MatchRegexp(`(?m)^spec.ipPools\[0\].allowedUses +\[Workload, Tunnel\] +default$`),
			MatchRegexp(`(?m)^spec.backend +bird +default$`),
			MatchRegexp(`(?m)^spec.bgp +\(not set\) +default$`),
			ContainSubstring(`a\tb\x1b[31m`)))
	})

	DescribeTable("narrows to a field",
		func(cluster, field, want string) {
			Expect(run(dir, "explain", cluster, field).Stdout).To(MatchRegexp(`^FIELD +VALUE +FROM\n` + want + `\n$`))
		},
		Entry("by its full path", "overlays/eu", "spec.ipPools[0].encapsulation", `\S+ +IPIP +profiles/prod.yaml:6`),
		Entry("by a pool's name", "overlays/eu/networkconfig.yaml", "ipPools[pods].encapsulation", `\S+ +IPIP +profiles/prod.yaml:6`),
		Entry("without those that only start alike", "overlays/eu", "IPAM", `spec.ipam +calico-ipam +default`),
		Entry("inside an absent block", "overlays/eu", "bgp.asNumber", `spec.bgp +\(not set\) +default`),
		Entry("with the Gardener field behind it", "shoots/garden", "backend",
			`spec.backend +none +shoots/garden/networkconfig.yaml:7 \(Gardener's spec.providerConfig.overlay.enabled\)`),
	)

	It("gives typed values in JSON, from any working directory", func() {
		Expect(run(filepath.Join(dir, "overlays/eu"), "explain", ".", "felix.extra", "-o", "json").Stdout).To(MatchJSON(`{"settings": [
			{"field": "spec.felix.extra.maxIpsetSize", "value": 7, "default": false, "file": "overlays/eu/networkconfig.yaml", "line": 9}]}`))
		Expect(run(dir, "explain", "overlays/eu", "typha.enabled", "-o", "json").Stdout).To(MatchJSON(
			`{"settings": [{"field": "spec.typha.enabled", "value": true, "default": true}]}`))
	})

	DescribeTable("fails with the way out",
		func(want string, args ...string) {
			Expect(run(dir, append([]string{"explain"}, args...)...)).To(And(
				HaveField("Code", 1), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(want))))
		},
		Entry("for a misspelt field", "did you mean typha.enabled?", "overlays/eu", "typha.enbaled"),
		Entry("for a field without its block", "did you mean ipPools.pods.encapsulation?", "overlays/eu", "encapsulation"),
		Entry("for a missing cluster", "did you mean overlays/eu?", "overlays/eur"),
		Entry("for an unknown format", "use text or json", "overlays/eu", "-o", "xml"),
	)
})

var _ = Describe("fleet", func() {
	var dir string
	BeforeEach(func() { dir = mixedFleet() })

	It("lists every cluster in one table", func() {
		Expect(run(dir, "fleet")).To(Equal(result{Stdout: "" +
			"CLUSTER  VERSION  ENCAPSULATION    POOLS                            BACKEND  DATAPLANE  AUTOSCALING           NOTE\n" +
			"eu       v3.31.7  IPIP             10.1.0.0/16                      bird     iptables   cluster-proportional  out of support\n" +
			"us       v3.32.1  VXLAN+WireGuard  10.2.0.0/16(disabled),fd00::/48  vxlan    ebpf       vpa                   -\n" +
			"garden   v3.31.7  None             10.3.0.0/16                      none     iptables   cluster-proportional  out of support\n"}))
	})

	It("gives JSON for the clusters below a path", func() {
		Expect(run(dir, "fleet", "shoots", "-o", "json").Stdout).To(MatchJSON(`{"clusters": [{
			"name": "garden", "path": "shoots/garden", "version": "v3.31.7", "imageVersion": "v3.31.7", "outOfSupport": true,
			"provider": "calico", "datastore": "kubernetes",
			"backend": "none", "ipam": "host-local", "dataplane": "iptables", "wireguard": false, "autoScaling": "cluster-proportional",
			"pools": [{"name": "default-ipv4-ippool", "cidr": "10.3.0.0/16", "encapsulation": "None", "disabled": false}]}]}`))
	})

	It("still lists the others when one is invalid, and tells namesakes apart", func() {
		writeFiles(dir, map[string]string{"shoots/eu/networkconfig.yaml": ""})
		out := run(dir, "fleet")
		Expect(out.Code).To(Equal(1))
		Expect(out.Stdout).To(And(MatchRegexp(`(?m)^overlays/eu +v3.31.7`), MatchRegexp(`(?m)^shoots/eu +invalid`)))
		Expect(out.Stderr).To(HavePrefix("shoots/eu/networkconfig.yaml: is empty"))

		var listed struct{ Clusters []struct{ Errors []any } }
		Expect(json.Unmarshal([]byte(run(dir, "fleet", "shoots", "-o", "json").Stdout), &listed)).To(Succeed())
		Expect(listed.Clusters).To(HaveExactElements(HaveField("Errors", HaveLen(1)), HaveField("Errors", BeEmpty())))
	})

	It("fails where there is no cluster", func() {
		Expect(run(dir, "fleet", "profiles")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("networkconfig.yaml"))))
	})
})
