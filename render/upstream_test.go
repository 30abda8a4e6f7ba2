package render_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
)

var _ = Describe("beside Calico's own manifest", func() {
	var upstream, ours rendered
	BeforeEach(func() {
		upstream = rendered{&manifest.Render{Objects: manifesttest.Parse(manifesttest.UpstreamFile(Skip, "v3.31.7", "calico-typha.yaml"))}}
		ours = cluster("backend: bird, dataplane: ebpf").render()
	})

	It("has every object, with the fields that cannot change once it exists", func() {
		for _, name := range upstream.names() {
			if !strings.HasSuffix(name, "policy.networking.k8s.io") {
				for _, field := range []string{"spec.selector", "roleRef", "subjects", "spec.scope", "spec.names"} {
					Expect(ours.field(name, field)).To(Equal(upstream.field(name, field)), name)
				}
			}
		}
	})

	It("grants every right", func() {
		for _, role := range upstream.Objects.Filter(func(o manifest.Object) bool { return o.ID.Kind == "ClusterRole" }) {
			rules := manifesttest.Decode[rbacv1.ClusterRole](ours.object("ClusterRole/" + role.ID.Name)).Rules
			for _, right := range manifesttest.Rights(manifesttest.Decode[rbacv1.ClusterRole](role).Rules) {
				Expect(manifesttest.Allows(rules, right)).To(BeTrue(), "%s may not %v", role.ID, right)
			}
		}
	})

	It("has the same commands, mounts, probes and variables", func() {
		// The first two are fields of objects here; the others stand in the ConfigMap in another layout.
		elsewhere := MatchRegexp("^CALICO_IPV.POOL_|^FELIX_DEFAULTENDPOINTTOHOSTACTION$|^CNI_NETWORK_CONFIG$")
		for _, name := range []string{node, typha, kubeControllers} {
			Expect(upstream.pod(name).Volumes).To(ConsistOf(ours.pod(name).Volumes))
			for _, want := range manifesttest.Containers(upstream.pod(name)) {
				got := ours.container(name, want.Name)
				Expect(got).To(And(HaveField("Image", want.Image), HaveField("Command", want.Command), HaveField("Lifecycle", want.Lifecycle),
					HaveField("LivenessProbe", want.LivenessProbe), HaveField("VolumeMounts", ConsistOf(want.VolumeMounts)), HaveField("EnvFrom", want.EnvFrom)))
				if want.ReadinessProbe != nil {
					Expect(got.ReadinessProbe.ProbeHandler).To(Equal(want.ReadinessProbe.ProbeHandler))
				}
				for variable, value := range upstream.env(name, want.Name) {
					Expect(variable).To(Or(elsewhere, WithTransform(func(string) map[string]string { return ours.env(name, want.Name) }, HaveKeyWithValue(variable, value))))
				}
			}
		}
		Expect(ours.cniPlugins()).To(Equal(upstream.cniPlugins()))
	})

	It("warns of an AS number that Calico's own CRDs are too narrow for", func() {
		vendored := files{"crds/v3.31.7/crds.yaml": string(manifesttest.UpstreamFile(Skip, "v3.31.7", "crds.yaml"))}
		const bgp = "bgp: {asNumber: 4200000001, peers: [{name: a, peerIP: 10.0.0.1, asNumber: 65000}, {name: b, peerIP: 10.0.0.2, asNumber: 4200000002}]}"
		Expect(cluster("crds: ../crds, " + bgp).with(vendored).render().Warnings).To(
			ConsistOf(HaveField("Field", "spec.bgp.asNumber"), HaveField("Field", "spec.bgp.peers[1].asNumber")))
		Expect(cluster(bgp).render().Warnings).To(BeEmpty())
	})

	It("takes the repository's CRDs in place of the open ones", func() {
		r := cluster("crds: ../crds").with(files{"crds/v3.31.7/crds.yaml": string(manifesttest.UpstreamFile(Skip, "v3.31.7", "crds.yaml"))}).render()
		const name = "CustomResourceDefinition/ippools.crd.projectcalico.org"
		Expect(r.field(name, "spec")).To(Equal(upstream.field(name, "spec")))
		Expect(r.object(name).Unstructured().GetAnnotations()).NotTo(HaveKey(manifest.OpenSchemaAnnotation))
		Expect(ours.object(name).Unstructured().GetAnnotations()).To(HaveKey(manifest.OpenSchemaAnnotation))
	})
})

var _ = Describe("v3.32", func() {
	const calico = manifest.CalicoGroup
	allows := func(account, verb, group, resource string) bool {
		rules := manifesttest.RulesOf(cluster("version: v3.32.1").render().Objects, "kube-system", account)
		return manifesttest.Allows(rules, manifesttest.Right{Verb: verb, Group: group, Resource: resource})
	}

	DescribeTable("grants what the release added",
		func(account, verb, group, resource string) {
			Expect(allows(account, verb, group, resource)).To(BeTrue())
		},
		Entry(nil, "calico-node", "watch", "policy.networking.k8s.io", "clusternetworkpolicies"),
		Entry(nil, "calico-node", "watch", "kubevirt.io", "virtualmachineinstancemigrations"),
		Entry(nil, "calico-node", "create", calico, "ipamconfigurations"),
		Entry(nil, "calico-cni-plugin", "get", "kubevirt.io", "virtualmachines"),
		Entry(nil, "calico-kube-controllers", "update", calico, "kubecontrollersconfigurations/status"),
		Entry(nil, "calico-kube-controllers", "delete", calico, "stagedglobalnetworkpolicies"),
		Entry(nil, "calico-kube-controllers", "watch", "apps", "daemonsets"),
		Entry(nil, "calico-kube-controllers", "watch", "kubevirt.io", "virtualmachineinstances"),
		Entry(nil, "calico-kube-controllers", "watch", "apiextensions.k8s.io", "customresourcedefinitions"),
	)

	It("lets no pod delete the CRDs", func() {
		Expect(allows("calico-kube-controllers", "delete", "apiextensions.k8s.io", "customresourcedefinitions")).To(BeFalse())
	})
})
