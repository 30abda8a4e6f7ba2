package render_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
)

var _ = Describe("a policy in a cluster's kustomization", func() {
	const (
		web = `apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata: {name: web}
spec:
  ingress:
    - action: Log
    - protocol: TCP
      action: Allow
`
		listed = "resources: [policies.yaml]\n"
	)
	webID := manifest.ID{Group: manifest.CalicoGroup, Kind: "GlobalNetworkPolicy", Name: "default.web"}
	asStored := strings.NewReplacer("projectcalico.org/v3", "crd.projectcalico.org/v1", "name: web", "name: default.web").Replace
	broken := strings.Replace(web, "Allow", "Accept", 1)
	holding := func(policies string) files {
		return cluster("").kustomized(listed).with(files{"prod/policies.yaml": policies})
	}
	inNamespace := func(policies string) files {
		return cluster("").kustomized("resources: [shop]").with(files{
			"prod/shop/kustomization.yaml": listed + "namespace: shop\n", "prod/shop/policies.yaml": policies,
		})
	}

	It("is patched as it is written, and then stored", func() {
		r := holding(web).kustomized(listed + `patches:
  - patch: '{apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicy, metadata: {name: web}, spec: {egress: [{action: Deny}]}}'`).render()
		Expect(r.field("GlobalNetworkPolicy/default.web", "spec.types")).To(Equal(`["Ingress","Egress"]`))
		Expect(r.object("GlobalNetworkPolicy/default.web").Own).To(BeTrue())
	})

	It("is stored alike by plain Kustomize", func() {
		copied := strings.Replace(web, "{name: web}", "{name: copied, uid: a, annotations: {projectcalico.org/metadata: '{}'}}", 1) + "status: {}\n"
		ipam := "{apiVersion: projectcalico.org/v3, kind: IPAMConfiguration, metadata: {name: default}}"
		pool := "{apiVersion: projectcalico.org/v3, kind: IPPool, metadata: {name: more}, spec: {cidr: 10.1.0.0/16, vxlanMode: always}}"
		set := "{apiVersion: projectcalico.org/v3, kind: NetworkSet, metadata: {name: a}}"
		all := strings.Join([]string{web, copied, ipam, pool, set}, "\n---\n")
		expectPlainKustomizeToAgree(holding(all))
		expectPlainKustomizeToAgree(inNamespace(all))
	})

	DescribeTable("may stand in", func(text string) { Expect(holding(text).render().Objects.Has(webID)).To(BeTrue()) },
		Entry("a List of its kind", "{apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicyList, items: [{metadata: {name: web}}]}"),
		Entry("a bare list", "- {apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicy, metadata: {name: web}}"),
	)

	It("can be traced to its lines, through a directory that sets a namespace", func() {
		repository := inNamespace("# Ours.\n" + web)
		source, locator := repository.render().Sources[webID], render.NewLocator(repository.tree())
		Expect(source).To(Equal(diag.Position{File: "prod/shop/policies.yaml", Line: 2}))
		Expect(locator.Locate(source, "spec", "ingress", "1").Line).To(Equal(8))
		Expect(locator.Locate(source, "spec", "ingress", "7", "action").Line).To(Equal(6))
		Expect(locator.Locate(diag.Position{File: "gone.yaml", Line: 3}, "spec").Line).To(Equal(3))
	})

	DescribeTable("is refused",
		func(repository files, want string) { Expect(repository.refusal()).To(HavePrefix(want)) },
		Entry("on the line of the field", holding(broken), "prod/policies.yaml:8: GlobalNetworkPolicy/web: spec.ingress[1].action: "),
		Entry("there too under a namespace", inNamespace(asStored(broken)), "prod/shop/policies.yaml:8: "),
		Entry("at the patch that broke it", holding(web).kustomized(listed+jsonPatch("GlobalNetworkPolicy/web", "{op: add, path: /spec/order, value: a}")),
			"prod/kustomization.yaml:3: GlobalNetworkPolicy/web: spec.order: "),
		Entry("beside its stored twin", holding(web+"---\n"+asStored(web)), "prod/policies.yaml:10: GlobalNetworkPolicy/default.web: is defined twice"),
		Entry("in a namespace that cannot exist", holding("{apiVersion: projectcalico.org/v3, kind: NetworkSet, metadata: {name: a, namespace: <ns>}}"),
			"prod/policies.yaml:1: NetworkSet/<ns>/a: metadata.namespace: "),
		Entry("as a kind that is not stored", holding("{apiVersion: projectcalico.org/v3, kind: Profile, metadata: {name: a}}"),
			"prod/policies.yaml:1: Profile/a: is not stored"),
		Entry("as Calico's own state", holding("{apiVersion: projectcalico.org/v3, kind: BlockAffinity, metadata: {name: a}}"),
			"prod/policies.yaml:1: BlockAffinity/a: is Calico's own state"),
		Entry("as an object that the settings render", holding("{apiVersion: projectcalico.org/v3, kind: FelixConfiguration, metadata: {name: default}}"),
			"prod/policies.yaml:1: FelixConfiguration/default: is already rendered"),
	)

	It("is warned of a tier that Git does not hold, until it does", func() {
		inTier := strings.NewReplacer("name: web", "name: guard.web", "spec:", "spec:\n  tier: guard").Replace(web)
		Expect(holding(inTier).render().Warnings).To(ConsistOf(MatchError(MatchRegexp(`^prod/policies.yaml:5: .* no Tier "guard"`))))
		Expect(holding(inTier + "---\n{apiVersion: projectcalico.org/v3, kind: Tier, metadata: {name: guard}}").render().Warnings).To(BeEmpty())
	})

	It("may keep a defect in a lenient render only in the stored form, and only while it is in force unchanged", func() {
		_, err := render.Lenient(holding(broken).tree(), "prod")
		Expect(err).To(MatchError(ContainSubstring("Accept")))

		r, err := render.Lenient(holding(asStored(broken)).tree(), "prod")
		Expect(err).NotTo(HaveOccurred())
		refused, tolerated := r.NewDefects(r.Objects)
		Expect(refused).To(BeEmpty())
		Expect(tolerated).To(And(HaveLen(1), Equal(r.Defects[webID])))
		refused, tolerated = r.NewDefects(holding(asStored(web)).render().Objects)
		Expect(refused).To(Equal(r.Defects[webID]))
		Expect(tolerated).To(BeEmpty())
	})
})

var _ = Describe("the settings", func() {
	It("are warned of a BGP filter that Git does not hold", func() {
		r := cluster("bgp: {peers: [{name: tor, peerIP: 192.0.2.1, asNumber: 64496, filters: [absent]}]}").render()
		Expect(r.Warnings).To(ContainElement(MatchError(MatchRegexp(`^prod/networkconfig.yaml:3: .* no BGPFilter "absent"`))))
	})

	DescribeTable("may have a pool in reserved address space only while it is disabled",
		func(cidr string) {
			Expect(cluster("ipPools: [{name: more, cidr: " + cidr + "}]").refusal()).To(ContainSubstring(cidr + " overlaps the reserved range"))
			Expect(cluster("ipPools: [{name: more, disabled: true, cidr: " + cidr + "}]").render().Defects).To(BeEmpty())
		},
		Entry(nil, "255.255.200.0/24"), Entry(nil, "0.1.0.0/16"),
	)
})
