package traffic_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

var _ = Describe("a flow on a named port", func() {
	serving := func(name string, ports ...endpoints.NamedPort) endpoints.Workload {
		return endpoints.Workload{Namespace: "shop", Kind: "Deployment", Name: name, Ports: ports}
	}
	http := func(port uint16) endpoints.NamedPort {
		return endpoints.NamedPort{Name: "http", Protocol: policy.TCP, Port: port}
	}
	allowing := func(port string) traffic.Cluster {
		c := cluster(kubernetes("shop/in", "podSelector: {}, ingress: [{ports: [{port: "+port+"}]}]"))
		c.Known.Workloads = []endpoints.Workload{serving("none"), serving("other", http(8080)), serving("same", http(80))}
		return c
	}

	It("names only the workloads for which the name makes a difference", func() {
		named := map[traffic.Effect][]string{}
		for _, flow := range traffic.Compare(allowing("80"), allowing("http")).Flows {
			named[flow.Effect] = append(named[flow.Effect], flow.Destinations.First...)
		}
		Expect(named[traffic.Opened]).To(ConsistOf(serving("other").String()))
		Expect(named[traffic.Cut]).To(ConsistOf(serving("none").String(), serving("other").String()))
	})
})
