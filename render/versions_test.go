package render_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
)

// crdsWithNewField returns a release's own CRDs, as a later one might have them.
func crdsWithNewField(version string) string {
	const before = "                bpfAttachType:\n"
	const added = "                brandNew:\n                  type: string\n                  enum: [Fast, Slow]\n" +
		"                brandNewCount:\n                  type: integer\n                  maximum: 9\n"
	return strings.Replace(string(manifesttest.UpstreamFile(Skip, version, "crds.yaml")), before, added+before, 1)
}

var _ = Describe("another patch of a supported minor version", func() {
	DescribeTable("differs only in its tags",
		func(known, other string, warnings int) {
			const settings = ", dataplane: ebpf, multus: {enabled: true}, images: {mirrors: {quay.io: mirror.example.com}}"
			want, got := cluster("version: "+known+settings).render(), cluster("version: "+other+settings).render()
			Expect(string(got.Objects.YAML())).To(Equal(strings.ReplaceAll(string(want.Objects.YAML()), ":"+known, ":"+other)))
			Expect(got.Warnings).To(HaveLen(len(want.Warnings) + warnings))
			expectPlainKustomizeToAgree(cluster("version: " + other))
		},
		EntryDescription("%[2]s"),
		Entry(nil, "v3.31.7", "v3.31.0", 0),
		Entry(nil, "v3.32.1", "v3.32.4", 1),
		Entry(nil, "v3.33.0", "v3.33.1", 1),
	)

	It("lacks the Felix fields that came after it", func() {
		const field = ", felix: {extra: {logActionRateLimitBurst: 5}}"
		Expect(cluster("version: v3.31.3" + field).refusal()).To(ContainSubstring("is not a field of FelixConfiguration in Calico v3.31.3"))
		Expect(cluster("version: v3.31.4"+field).render().field(felix, "spec.logActionRateLimitBurst")).To(Equal("5"))
	})

	It("takes new Felix fields from its vendored CRDs", func() {
		vendored := files{"crds/v3.32.4/crds.yaml": crdsWithNewField("v3.32.1")}
		with := func(extra string) files {
			return cluster("version: v3.32.4, crds: ../crds, felix: {extra: {" + extra + "}}").with(vendored)
		}
		r := with("brandNew: fast, brandNewCount: '3', reportingTTL: 90s").render()
		Expect(r.field(felix, "spec")).To(ContainSubstring(`"brandNew":"Fast","brandNewCount":3`))
		Expect(r.Warnings).To(ConsistOf(MatchError(ContainSubstring("v3.32.4 is newer than calico-gitops knows"))))
		Expect(with("brandNew: medium").refusal()).To(ContainSubstring("Fast, Slow"))
		Expect(with("brandNewCount: 10").refusal()).To(ContainSubstring("brandNewCount"))
		Expect(with("brandNow: Fast").refusal()).To(ContainSubstring("did you mean brandNew?"))
		Expect(cluster("version: v3.32.4, felix: {extra: {brandNew: Fast}}").refusal()).To(ContainSubstring("set spec.crds"))
		Expect(cluster("version: v3.32.4, crds: ../crds, felix: {extra: {brandNew: Fast}}").refusal()).To(ContainSubstring("crds/v3.32.4/crds.yaml does not exist"))
	})

	It("is rendered from an own base that has only the known patch", func() {
		Expect(cluster("version: v3.31.9, base: ../base").with(ownBase()).render().node().Image).To(Equal("quay.io/calico/node:v3.31.9"))
	})
})

var _ = Describe("a minor version that only the repository has", func() {
	repository := func(settings string) files {
		copied := ownBase()
		for name, content := range ownBase() {
			if strings.HasPrefix(name, "base/versions/v3.33.0/") {
				copied[strings.Replace(name, "v3.33.0", "v3.99.0", 1)] = strings.ReplaceAll(content, "v3.33.0", "v3.99.0")
			}
		}
		return cluster("version: v3.99.0, " + settings).with(copied)
	}

	It("is rendered from its base and its CRDs, with a warning", func() {
		r := repository("base: ../base, crds: ../crds, felix: {extra: {brandNew: Slow}}").with(files{"crds/v3.99.0/crds.yaml": crdsWithNewField("v3.33.0")}).render()
		Expect(r.node().Image).To(Equal("quay.io/calico/node:v3.99.0"))
		Expect(r.container(typha, "calico-typha").Image).To(Equal("quay.io/calico/calico:v3.99.0"))
		Expect(r.field(felix, "spec.brandNew")).To(Equal(`"Slow"`))
		Expect(r.Warnings).To(ConsistOf(MatchError(ContainSubstring("judged as those of v3.33"))))
	})

	It("needs both", func() {
		Expect(repository("").refusal()).To(ContainSubstring("add versions/v3.99.0 to a spec.base"))
		Expect(repository("base: ../base").refusal()).To(ContainSubstring("needs Calico's own CRDs"))
	})
})

var _ = Describe("v3.33", func() {
	DescribeTable("names only the images and programs that it has",
		func(settings string) {
			r := cluster("version: v3.33.0, " + settings).render()
			Expect(string(r.workloads().YAML())).NotTo(MatchRegexp(`calico/(cni|typha|kube-controllers|apiserver):|bin/calico-node|check-status|bin/install|- -(felix|bird)-|- -init`))
			agent, _ := r.Objects.NodeAgent()
			Expect(manifesttest.Template(agent).Spec.InitContainers[0].Name).To(Equal("cni-plugins"))
		},
		EntryDescription("with %s"),
		Entry(nil, "backend: bird, dataplane: ebpf, "+dualStack),
		Entry(nil, "provider: canal, typha: {name: other}"),
		Entry(nil, etcd),
	)

	It("grants every right that its own manifest adds", func() {
		rules := manifesttest.RulesOf(cluster("version: v3.33.0").render().Objects, "kube-system", "calico-kube-controllers")
		Expect(manifesttest.Allows(rules, manifesttest.Right{Verb: "watch", Group: "crd.projectcalico.org", Resource: "ipreservations"})).To(BeTrue())
	})

	DescribeTable("limits a policy, where v3.32 does not",
		func(spec, want string) {
			policy := files{"prod/policy.yaml": "{apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicy, metadata: {name: big}, spec: {" + spec + "}}"}
			cluster("version: v3.32.1").with(policy).kustomized("resources: [policy.yaml]").render()
			Expect(cluster("version: v3.33.0").with(policy).kustomized("resources: [policy.yaml]").refusal()).To(ContainSubstring(want))
		},
		Entry("in its rules", "ingress: ["+strings.Repeat("{action: Log}, ", 1025)+"]", "spec.ingress: has 1025 entries, and Calico allows 1024"),
		Entry("in its ports", "ingress: [{action: Allow, protocol: TCP, destination: {ports: ["+strings.Repeat("80, ", 51)+"]}}]", "ports: has 51 entries"),
		Entry("in a selector", "selector: "+strings.Repeat("has(abc) || ", 100)+"has(a)", "spec.selector: has 1206 characters"),
	)
})

var _ = Describe("a node's own directories", func() {
	It("are mounted, and named to the CNI plugin", func() {
		r := cluster("node: {hostPaths: {cniConf: /srv/cni/conf/, calicoLib: /srv/lib}}").render()
		Expect(r.pod(node).Volumes).To(ContainElements(HaveField("HostPath.Path", "/srv/cni/conf"), HaveField("HostPath.Path", "/srv/lib")))
		Expect(r.env(node, "install-cni")).To(HaveKeyWithValue("CNI_NET_DIR", "/srv/cni/conf"))
		Expect(r.calicoPlugin()).To(HaveKeyWithValue("nodename_file", "/srv/lib/nodename"))
	})

	It("are refused beside Multus, which would not follow", func() {
		Expect(cluster("node: {hostPaths: {cniBin: /srv/bin}}, multus: {enabled: true}").refusal()).To(ContainSubstring("cannot work with spec.multus.enabled"))
	})
})

var _ = It("the CNI version is the same for Calico and for Multus", func() {
	r := cluster("cni: {version: 1.0.0}, multus: {enabled: true}").render()
	Expect(r.env(node, "install-cni")["CNI_NETWORK_CONFIG"]).To(ContainSubstring(`"cniVersion": "1.0.0"`))
	Expect(r.container("DaemonSet/multus", "multus").Args).To(ContainElement("--cni-version=1.0.0"))
})

var _ = DescribeTable("an object of the user's that is rendered anyway is told how to become a patch",
	func(target, spec, setting, path, want string) {
		kind, name, _ := strings.Cut(target, "/")
		repository := func(apiVersion string) files {
			return cluster("").with(files{"prod/own.yaml": "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: " + name + "}, spec: {" + spec + "}}"})
		}
		for _, apiVersion := range []string{"projectcalico.org/v3", "crd.projectcalico.org/v1"} {
			Expect(repository(apiVersion).kustomized("resources: [own.yaml]").refusal()).To(And(
				ContainSubstring("under "+setting), ContainSubstring("apiVersion: crd.projectcalico.org/v1, and list that as `- path: FILE` under patches")))
		}
		Expect(repository("crd.projectcalico.org/v1").kustomized("patches:\n  - path: own.yaml\n").render().field(target, path)).To(Equal(want))
	},
	EntryDescription("%[1]s"),
	Entry(nil, felix, "xdpEnabled: false", "spec.felix", "spec.xdpEnabled", "false"),
	Entry(nil, pool, "cidr: 10.244.0.0/16, disableBGPExport: true", "spec.ipPools", "spec.disableBGPExport", "true"),
)

var _ = It("an Installation in an overlay gets a pointer to the import", func() {
	repository := cluster("").with(files{"prod/own.yaml": "{apiVersion: operator.tigera.io/v1, kind: Installation, metadata: {name: default}}"})
	Expect(repository.kustomized("resources: [own.yaml]").refusal()).To(MatchRegexp("^prod/own.yaml:1: .*calico-gitops import operator"))
})
