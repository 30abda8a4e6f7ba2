package traffic_test

import (
	"fmt"
	"testing"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// applications returns that many policies, ten to a namespace, each of which admits one client.
func applications(count int) objects {
	var list objects
	for i := range count {
		list = append(list, calico("NetworkPolicy", fmt.Sprintf("team-%d/app-%d", i/10, i), fmt.Sprintf(`selector: app == 'app-%d', types: [Ingress],
 ingress: [{action: Allow, protocol: TCP, source: {namespaceSelector: env == 'prod', selector: app == 'client-%[1]d'}, destination: {ports: [80]}}]`, i)))
		if i%10 == 0 {
			list = append(list, object("v1", "Namespace", fmt.Sprintf("team-%d, labels: {env: prod}", i/10), ""))
		}
	}
	return list
}

var forEveryPod = map[string]manifest.Object{
	"default deny": denyIngress,
	"one port":     global("scan", "order: 1, types: [Ingress], ingress: [{action: Allow, protocol: TCP, source: {nets: [192.0.2.0/24]}, destination: {ports: [9]}}, {action: Pass}]"),
}

func BenchmarkCompare(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		list := applications(count)
		run := func(name string, before, after traffic.Cluster) {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for b.Loop() {
					for id, impact := range traffic.Compare(before, after).Impacts {
						if impact.Unknown != "" {
							b.Fatal(id, impact.Unknown)
						}
					}
				}
			})
		}
		run("one policy", cluster(list[2:]...), cluster(list...))
		run("every policy", cluster(), cluster(list...))
		for name, added := range forEveryPod {
			run(name, cluster(list...), cluster(append(objects{added}, list...)...))
		}
	}
}
