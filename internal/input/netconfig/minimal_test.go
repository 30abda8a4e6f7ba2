package netconfig_test

import (
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig/netconfigtest"
)

func random(seed uint64) string { return string(netconfigtest.Random(rand.New(rand.NewPCG(seed, 0)))) }

var _ = Describe("a minimal file", func() {
	It("loads back to the same settings", func() {
		for seed := range uint64(400) {
			config, err := files{clusterFile: random(seed)}.load()
			Expect(err).NotTo(HaveOccurred(), "seed %d", seed)
			data, err := netconfig.Minimal(config.Spec)
			Expect(err).NotTo(HaveOccurred())
			Expect(files{clusterFile: string(data)}.mustLoad().Spec).To(Equal(config.Spec), "seed %d", seed)
		}
	})

	It("holds only what differs from the defaults, even from those that other fields decide", func() {
		spec := with("backend: bird", "ipam: calico-ipam", "typha: {enabled: false, name: calico-typha}", "bgp: {nodeToNodeMeshEnabled: true}",
			"ipPools: [{name: pods, encapsulation: IPIP, blockSize: 26, natOutgoing: false}]").mustLoad().Spec
		Expect(netconfig.Minimal(spec)).To(BeEquivalentTo(native("version: v3.31.7",
			"ipPools:", "  - name: pods", "    cidr: 10.244.0.0/16", "    encapsulation: IPIP", "    natOutgoing: false",
			"bgp: {}", "typha:", "  enabled: false")))
	})

	It("keeps any text as it is", func() {
		spec := with().mustLoad().Spec
		spec.Node.Env = map[string]string{"A": "", "B": "null", "C": "010", "D": " a\n\tb: #c\n", "E": "~", "F": "off", "G": "\n"}
		data, err := netconfig.Minimal(spec)
		Expect(err).NotTo(HaveOccurred())
		Expect(files{clusterFile: string(data)}.mustLoad().Spec).To(Equal(spec))
	})

	It("takes an empty text or a zero for the default", func() {
		spec := with().mustLoad().Spec
		spec.Backend, spec.IPPools[0].BlockSize, spec.CNI = "", 0, v1alpha1.CNI{}
		Expect(netconfig.Minimal(spec)).To(BeEquivalentTo(native("version: v3.31.7", "ipPools:", "  - name: pods", "    cidr: 10.244.0.0/16")))
	})
})
