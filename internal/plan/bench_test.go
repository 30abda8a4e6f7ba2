package plan_test

import (
	"fmt"
	"testing"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// withPolicies renders settings with that many policies, half of which need an approval.
func withPolicies(b *testing.B, settings string, count, port int) manifest.Set {
	set, err := tryRender(settings)
	if err != nil {
		b.Fatal(err)
	}
	policies := make([]manifest.Object, count)
	for i := range policies {
		kind, namespace := "GlobalNetworkPolicy", ""
		if i%2 == 0 {
			kind, namespace = "NetworkPolicy", fmt.Sprint("team-", i%500)
		}
		policies[i], err = manifest.FromJSON(fmt.Appendf(nil,
			`{"apiVersion": %q, "kind": %q, "metadata": {"name": "p-%d", "namespace": %q},
			  "spec": {"ingress": [{"action": "Allow", "protocol": "TCP", "destination": {"ports": [%d]}}]}}`,
			calicoV1, kind, i, namespace, port))
		if err != nil {
			b.Fatal(err)
		}
		policies[i].Own = true
	}
	return set.With(policies...)
}

// BenchmarkPolicies runs at two sizes: ten times the policies should take about ten times as long.
func BenchmarkPolicies(b *testing.B) {
	for _, count := range []int{5_000, 50_000} {
		run := func(name string, work func()) {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for b.Loop() {
					work()
				}
			})
		}
		empty, before := withPolicies(b, ipip, 0, 0), withPolicies(b, ipip, count, 80)
		changed, migrated := withPolicies(b, ipip, count, 443), withPolicies(b, "", count, 443)
		facts := &plan.Facts{Pools: plan.Observe(before).Pools}
		for i := range 1000 {
			facts.Nodes = append(facts.Nodes, nodeWithOS(fmt.Sprint("node-", i), "linux"))
		}
		approvals := held(plan.Make(plan.Input{Old: before, New: changed}))

		run("Observe", func() { plan.Observe(before) })
		run("Preflight", func() { _, _ = plan.Preflight(before, facts) })
		run("MakeNew", func() { plan.Make(plan.Input{Old: empty, New: before}) })
		run("MakeChangedAndApproved", func() { plan.Make(plan.Input{Old: before, New: changed, Approvals: approvals}) })
		run("MakeChangedInMigration", func() { plan.Make(plan.Input{Old: before, New: migrated, Origin: before}) })
		run("Back", func() { plan.Back(migrated, before, facts) })
	}
}
