package render_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig/netconfigtest"
	"github.com/calico-gitops/calico-gitops/render"
)

// Results are remembered for the life of the process, so compare runs at one
// -benchtime, such as 1000x, and one benchmark a process.

func benchmarkClusters(b *testing.B, withYAML bool, next func(i int) files) {
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		tree := next(i).tree()
		b.StartTimer()
		rendered, err := render.Cluster(tree, "prod")
		if err != nil {
			b.Fatal(err)
		}
		if withYAML {
			rendered.Objects.YAML()
		}
	}
}

// fleetMember has its own CIDR, MTU and resources, and one of 72 combinations of modes.
func fleetMember(i int) files {
	return cluster(fmt.Sprintf(
		"version: %s, mtu: %d, typha: {enabled: %t}, dataplane: %s, autoScaling: {mode: %s, resources: {node: {cpu: %dm}}}, ipPools: [{name: pods, cidr: 10.%d.%d.0/22, encapsulation: %s}]",
		[]string{"v3.31.7", "v3.32.1"}[i%2], 1300+i%5000, i/2%2 == 0, []string{"iptables", "ebpf"}[i/4%2],
		[]string{"cluster-proportional", "vpa", "static"}[i/8%3], 100+i, i/64%256, i%64*4, []string{"VXLAN", "IPIP", "None"}[i/24%3]))
}

func BenchmarkFleet(b *testing.B) { benchmarkClusters(b, true, fleetMember) }

func BenchmarkFleetWithPatchedNode(b *testing.B) {
	benchmarkClusters(b, true, func(i int) files {
		return fleetMember(i).kustomized(mergePatch(node, "{containers: [{name: calico-node, env: [{name: SITE, value: eu}]}]}"))
	})
}

func BenchmarkFleetOfRandomSettings(b *testing.B) {
	benchmarkClusters(b, true, func(i int) files {
		return files{"prod/networkconfig.yaml": string(netconfigtest.Random(rand.New(rand.NewPCG(1, uint64(i)))))}
	})
}

func poolChange(i int) files {
	return cluster(fmt.Sprintf(`ipPools: [{name: pods, nodeSelector: "zone != '%d'"}]`, i))
}

func BenchmarkPoolChange(b *testing.B) { benchmarkClusters(b, false, poolChange) }

func BenchmarkPoolChangeWithKustomization(b *testing.B) {
	benchmarkClusters(b, false, func(i int) files {
		return poolChange(i).kustomized(mergePatch(node, "{priorityClassName: network}") + "labels: [{pairs: {team: network}}]\n")
	})
}

func BenchmarkPoolChangeWithVendoredCRDs(b *testing.B) {
	data, err := os.ReadFile(os.Getenv("CALICO_UPSTREAM_DATA") + "/calico-v3.31.7/crds.yaml")
	if err != nil {
		b.Skip("needs Calico's crds.yaml under CALICO_UPSTREAM_DATA")
	}
	benchmarkClusters(b, false, func(i int) files {
		return cluster(fmt.Sprintf(`crds: ../crds, ipPools: [{name: pods, nodeSelector: "zone != '%d'"}]`, i)).with(files{"crds/v3.31.7/crds.yaml": string(data)})
	})
}

// Every policy is new in every round, and gets a label from Kustomize.
func BenchmarkOwnPolicies(b *testing.B) {
	for _, count := range []int{100, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			benchmarkClusters(b, false, func(round int) files {
				var policies strings.Builder
				for i := range count {
					fmt.Fprintf(&policies, "---\napiVersion: crd.projectcalico.org/v1\nkind: GlobalNetworkPolicy\nmetadata: {name: p%d-%d}\nspec: {order: %d, selector: app == 'a'}\n", count, i, round)
				}
				return cluster("").kustomized("resources: [policies.yaml]\nlabels: [{pairs: {team: network}}]").with(files{"prod/policies.yaml": policies.String()})
			})
		})
	}
}

func BenchmarkExampleFleet(b *testing.B) {
	tree := repo.FS(os.DirFS("../overlays"))
	for b.Loop() {
		if _, err := render.Cluster(tree, "prod-us"); err != nil {
			b.Fatal(err)
		}
	}
}
