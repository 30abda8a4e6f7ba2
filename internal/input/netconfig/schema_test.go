package netconfig_test

import (
	"encoding/json"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

var _ = Describe("the JSON Schema", Ordered, func() {
	var schema spec.Schema
	BeforeAll(func() { Expect(json.Unmarshal(netconfig.JSONSchema(), &schema)).To(Succeed()) })

	check := func(file string) error {
		roots, err := yamlfile.Parse(clusterFile, []byte(file))
		Expect(err).NotTo(HaveOccurred())
		var document any
		Expect(roots[0].Decode(&document)).To(Succeed())
		return validate.AgainstSchema(&schema, document, strfmt.Default)
	}

	It("accepts random valid files", func() {
		for seed := range uint64(50) {
			Expect(check(random(seed))).To(Succeed(), "seed %d", seed)
		}
	})

	DescribeTable("agrees with the reader",
		func(lines string, valid bool) {
			_, err := with(lines).load()
			Expect([]bool{check(with(lines)[clusterFile]) == nil, err == nil}).To(HaveEach(valid))
		},
		EntryDescription("%s: %t"),
		Entry(nil, "mtu: null\nbgp: null\nbackend: null\nnode: {env: {A: null}}", true),
		Entry(nil, "ipPools: [{name: b, remove: true}]", true),
		Entry(nil, "mtu: '1440'\ntypha: {enabled: 'no'}\nbackend: BIRD\nversion: 3.32.1", true),
		Entry(nil, "cluster: {kubernetesVersion: 1.34}\nautoScaling: {resources: {node: {cpu: 1}}}", true),
		Entry(nil, "mut: 1440", false),
		Entry(nil, "mtu: 70000", false),
		Entry(nil, "backend: flannel", false),
		Entry(nil, "ipPools: [{cidr: 10.1.0.0/16}]", false),
		Entry(nil, extra("bpfEnabled: true"), false),
	)
})

var _ = It("sets every field but paths and approvals in some random file", func() {
	index := regexp.MustCompile(`\[\d+\]`)
	used := map[string]bool{}
	for seed := range uint64(300) {
		settings, err := alone(random(seed)).mustLoad().Explain("")
		Expect(err).NotTo(HaveOccurred())
		for _, setting := range settings {
			field := index.ReplaceAllString(setting.Field, "")
			used[field] = used[field] || !setting.Default
			for end := strings.LastIndexByte(field, '.'); end > 0 && !setting.Default; end = strings.LastIndexByte(field[:end], '.') {
				used[field[:end]] = true
			}
		}
	}
	var unused []string
	for field, set := range used {
		if !set {
			unused = append(unused, field)
		}
	}
	Expect(unused).To(ConsistOf("spec.base", "spec.crds", "spec.components", "spec.approvals", "spec.approvalsFrom", "spec.traffic.workloads"))
})
