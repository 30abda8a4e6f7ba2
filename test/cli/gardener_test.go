package cli_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("a Gardener Shoot renders",
	func(config string, present, absent []string) {
		dir := repositoryOf(map[string]string{"overlays/a/networkconfig.yaml": `apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
spec:
  kubernetes: {version: 1.34.2, verticalPodAutoscaler: {enabled: true}}
  networking:
    type: calico
    pods: 100.96.0.0/11
    nodes: 10.250.0.0/16
    providerConfig: {` + config + "}\n"})
		out := run(dir, "render", "overlays/a")
		Expect(out).To(And(HaveField("Code", 0), HaveField("Stderr", "")))
		for _, text := range present {
			Expect(out.Stdout).To(ContainSubstring(text))
		}
		for _, text := range absent {
			Expect(out.Stdout).NotTo(ContainSubstring(text))
		}
	},
	Entry("with Gardener's defaults", "",
		[]string{"ipipMode: Always", "host-local", "name: calico-typha-deploy", "cidr=10.250.0.0/16", "calico/node:v3.31.7"}, []string{"upgrade-ipam"}),
	Entry("without an overlay", "overlay: {enabled: false}",
		[]string{"calico_backend: none", "no-snat-for-node-cidr", "chainInsertMode: Append"}, []string{"Mode: Always", "calico/kube-controllers"}),
	Entry("with VXLAN, VPA and no typha", "overlay: {enabled: true}, vxlan: {enabled: true}, typha: {enabled: false}, autoScaling: {mode: vpa}",
		[]string{"vxlanMode: Always", "InPlaceOrRecreate"}, []string{"calico/typha"}),
)
