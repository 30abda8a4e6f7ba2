package plan_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = Describe("approvals", func() {
	approved := func(before, after string, ids ...string) plan.Plan {
		return plan.Make(plan.Input{Old: objects(before), New: objects(after), Approvals: ids})
	}

	It("lets exactly the named change go ahead", func() {
		Expect(approved("mtu: 1400", "mtu: 1300", "mtu:1400->1300").Held()).To(BeEmpty())
		Expect(held(approved("mtu: 1450", "mtu: 1300", "mtu:1400->1300"))).To(ConsistOf("mtu:1450->1300"))
	})

	It("cannot allow what is forbidden", func() {
		Expect(held(approved(v332, "", "version:v3.32.1->v3.31.7"))).To(ContainElement("version:v3.32.1->v3.31.7"))
	})

	It("ignores a used approval while its value holds", func() {
		Expect(approved("mtu: 1300", "mtu: 1300", "mtu:1400->1300", plan.AdoptionID).Changes).To(BeEmpty())
	})

	It("holds on an approval whose value no longer holds, so that it cannot let the same accident through", func() {
		p := approved("mtu: 1300", "mtu: 1400", "mtu:1400->1300", "mtu:1300->1400")
		Expect(p.Outdated).To(ConsistOf("mtu:1400->1300"))
		Expect(p.Held()).To(ConsistOf(HaveField("Outdated", true)))
		Expect(approved("", "", "looks-good").Outdated).To(ConsistOf("looks-good"))
	})

	It("keeps an object's approval through a change of its annotations, but not of its content", func() {
		policy := func(metadata, action string) manifest.Set {
			return objects("").With(own(calicoV1, "GlobalNetworkPolicy", metadata, "spec: {ingress: [{action: "+action+"}]}"))
		}
		ids := held(plan.Make(plan.Input{Old: objects(""), New: policy("name: p", "Allow")}))
		next := plan.Input{Old: policy("name: p", "Allow"), New: policy("name: p, annotations: {a: b}", "Allow"), Approvals: ids}
		Expect(plan.Make(next).Held()).To(BeEmpty())
		next.New = policy("name: p", "Deny")
		Expect(plan.Make(next).Outdated).To(Equal(ids))
	})

	Context("in mid-migration", func() {
		It("needs one for a change that the migration did not hold", func() {
			p := between(ipip, "")
			next := plan.Make(plan.Input{Old: p.Stages[1].Objects, New: objects("mtu: 1300"), Origin: objects(ipip), Approvals: held(p)})
			Expect(held(next)).To(ConsistOf("mtu:auto->1300"))
		})

		It("holds the rest of a migration whose approval was withdrawn", func() {
			next := plan.Make(plan.Input{Old: between(ipip, "").Stages[0].Objects, New: objects(""), Origin: objects(ipip)})
			Expect(held(next)).To(ContainElement("encapsulation/pods:IPIP->VXLAN"))
		})

		It("holds the removal of an Allow that came with an approved Deny, but not the revert of both", func() {
			deny := globalPolicy("deny", "order: 2, types: [Ingress]")
			allow := globalPolicy("dns", "order: 1, types: [Ingress], ingress: [{action: Allow, protocol: UDP, destination: {ports: [53]}}]")
			origin, both := objects(""), objects(nodeEnv).With(deny, allow)
			approvals := slices.DeleteFunc(held(plan.Make(plan.Input{Old: origin, New: both})), func(id string) bool { return strings.Contains(id, "/dns:") })
			next := plan.Make(plan.Input{Old: both, New: objects(nodeEnv).With(deny), Origin: origin, Approvals: approvals})
			Expect(held(next)).To(ConsistOf(HavePrefix("GlobalNetworkPolicy/dns:")))
			Expect(held(plan.Make(plan.Input{Old: both, New: origin, Origin: origin}))).To(BeEmpty())
		})

		It("lets an upgrade be given up until the new kube-controllers has run", func() {
			stages := between("", v332).Stages
			risk := func(stage string) plan.Risk {
				i := slices.IndexFunc(stages, func(s plan.Stage) bool { return s.Name == stage })
				p := plan.Make(plan.Input{Old: stages[i].Objects, New: objects(""), Origin: objects(""), Facts: &plan.Facts{CalicoVersion: "v3.32.1"}})
				if len(p.Held()) == 0 {
					return plan.Safe
				}
				return p.Risk()
			}
			Expect([]plan.Risk{risk("prepare"), risk("roll-nodes"), risk("roll-typha")}).To(HaveEach(plan.Safe))
			Expect(risk("roll-components")).To(Equal(plan.Forbidden))
		})
	})
})

func FuzzApprovals(f *testing.F) {
	set, err := tryRender("")
	if err != nil {
		f.Fatal(err)
	}
	f.Add("mtu:1400->auto")
	f.Add("prune/NetworkPolicy/a/b:21-objects->none")
	f.Fuzz(func(t *testing.T, id string) {
		p := plan.Make(plan.Input{Old: set, New: set, Approvals: []string{id}})
		if len(p.Held()) != len(p.Outdated) || len(p.Stages) > 0 {
			t.Fatalf("%q gave %+v", id, p)
		}
	})
}

func BenchmarkOnePoolField(b *testing.B) {
	before, _ := tryRender("")
	after, err := tryRender("ipPools: [{name: pods, natOutgoing: false}]")
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		plan.Make(plan.Input{Old: before, New: after})
	}
}
