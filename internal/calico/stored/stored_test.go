package stored_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func TestStored(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Stored objects")
}

const (
	calicoPolicy     = "apiVersion: crd.projectcalico.org/v1, kind: NetworkPolicy"
	kubernetesPolicy = "apiVersion: networking.k8s.io/v1, kind: NetworkPolicy"
	stagedKubernetes = "apiVersion: crd.projectcalico.org/v1, kind: StagedKubernetesNetworkPolicy"
)

func withSpec(kind, spec string) *unstructured.Unstructured {
	GinkgoHelper()
	data, err := yaml.YAMLToJSON([]byte("{" + kind + ", metadata: {name: a}, spec: {" + spec + "}}"))
	Expect(err).NotTo(HaveOccurred())
	o, err := manifest.FromJSON(data)
	Expect(err).NotTo(HaveOccurred())
	return o.Unstructured()
}

var _ = DescribeTable("Comparing specs", func(kind, a, b string, changed ...string) {
	Expect(stored.SpecChanges(withSpec(kind, a), withSpec(kind, b))).To(HaveExactElements(changed))
},
	Entry("ignores Calico's defaults and empty values", calicoPolicy, "", "tier: default, types: [Egress, Ingress], selector: '', egress: []"),
	Entry("ignores how ports and protocols are spelt", calicoPolicy,
		"egress: [{protocol: '6', destination: {ports: ['80', '90:90', '1:2']}}]",
		"egress: [{protocol: 6, source: {}, destination: {ports: [80, 90, '1:2']}}]"),
	Entry("counts the types that Calico's API would fill in, where Felix assumes both", calicoPolicy, "", "types: [Ingress]", "types"),
	Entry("counts an order of zero, and a field that it does not know", calicoPolicy, "", "order: 0, novel: 1", "novel", "order"),
	Entry("counts an empty rule", calicoPolicy, "", "ingress: [{}]", "ingress"),
	Entry("ignores Kubernetes' defaults", kubernetesPolicy,
		"egress: [{ports: [{port: 53}], to: []}]", "podSelector: {}, policyTypes: [Ingress, Egress], egress: [{ports: [{port: 53, protocol: TCP}]}]"),
	Entry("counts policyTypes that outlast their rules", kubernetesPolicy, "", "policyTypes: [Ingress, Egress]", "policyTypes"),
	Entry("counts an empty selector in a peer", kubernetesPolicy,
		"ingress: [{from: [{podSelector: {}}]}]", "ingress: [{from: [{podSelector: {}, namespaceSelector: {}}]}]", "ingress"),
	Entry("counts a label with an empty value", stagedKubernetes, "", "stagedAction: Set, podSelector: {matchLabels: {a: ''}}", "podSelector"),
)
