package crds_test

import (
	"bytes"
	"maps"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
)

func TestCRDs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "CRDs")
}

func defaultsOf(schema *apiextensionsv1.JSONSchemaProps, path string) map[string]string {
	defaults := map[string]string{}
	if schema.Default != nil {
		defaults[path] = string(schema.Default.Raw)
	}
	if schema.Items != nil {
		maps.Copy(defaults, defaultsOf(schema.Items.Schema, path+"[]"))
	}
	for name, property := range schema.Properties {
		maps.Copy(defaults, defaultsOf(&property, path+"."+name))
	}
	return defaults
}

var _ = Describe("CRDs", func() {
	for _, version := range calico.Versions() {
		It("that are open have the names, defaults and subresources of "+version, func() {
			upstream, err := crds.Vendored("crds.yaml", manifesttest.UpstreamFile(Skip, version, "crds.yaml"), version)
			Expect(err).NotTo(HaveOccurred())
			open := crds.Open(version)
			Expect(open).To(HaveLen(len(upstream)))
			for i := range upstream {
				want := manifesttest.Decode[apiextensionsv1.CustomResourceDefinition](upstream[i]).Spec
				got := manifesttest.Decode[apiextensionsv1.CustomResourceDefinition](open[i]).Spec
				Expect(defaultsOf(got.Versions[0].Schema.OpenAPIV3Schema, "")).To(Equal(defaultsOf(want.Versions[0].Schema.OpenAPIV3Schema, "")))
				got.Versions[0].Schema, want.Versions[0].Schema = nil, nil
				Expect(got).To(Equal(want))
			}
		})

		It("that are open prune nothing in "+version, func() {
			objects := manifesttest.Parse([]byte(`
{apiVersion: crd.projectcalico.org/v1, kind: IPAMBlock, metadata: {name: a}, spec: {allocations: [null, 0], anything: {a: b}}}
---
{apiVersion: crd.projectcalico.org/v1, kind: KubeControllersConfiguration, metadata: {name: a}, spec: {controllers: {loadBalancer: {a: b}, node: {}}}, status: {a: b}}`))
			Expect(manifesttest.NewSchemas(crds.Open(version)).Violations(objects)).To(BeEmpty())
		})
	}

	Describe("from a file", func() {
		whole := crds.Open("v3.32.1")

		It("leave out Kubernetes' own policy API and what a cluster wrote, however the file was saved", func() {
			file := append([]byte("\ufeff---\n"), bytes.ReplaceAll(whole.YAML(), []byte("\nmetadata:\n"), []byte("\nstatus: {}\nmetadata:\n  creationTimestamp: null\n"))...)
			file = append(file, "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: clusternetworkpolicies.policy.networking.k8s.io}}\n"...)
			Expect(crds.Vendored("crds.yaml", bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n")), "v3.32.1")).To(Equal(whole))
		})

		DescribeTable("are refused",
			func(data []byte, want string) {
				_, err := crds.Vendored("crds.yaml", data, "v3.32.1")
				Expect(err).To(MatchError(And(HavePrefix("crds.yaml"), ContainSubstring(want), ContainSubstring("vendor-crds"))))
			},
			Entry("when empty", nil, "lacks a whole CRD for BGPConfiguration"),
			Entry("when a kind is missing", whole[:len(whole)-1].YAML(), "lacks a whole CRD for Tier"),
			Entry("when cut short", bytes.TrimSuffix(whole.YAML(), []byte("    storage: true\n")), "lacks a whole CRD for Tier"),
			Entry("when of another release", crds.Open("v3.31.7").YAML(), "is not the file of v3.32.1"),
			Entry("when they are a web page", []byte("404: Not Found"), "apiVersion"),
			Entry("when they are a whole manifest", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"), "ConfigMap/a is not a CRD"),
		)
	})
})

func FuzzVendored(f *testing.F) {
	f.Add(crds.Open("v3.31.7")[:2].YAML())
	f.Add([]byte("[status, a]\n---\nstatus: status"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if set, err := crds.Vendored("crds.yaml", data, "v3.31.7"); err == nil && len(set.OfKind(manifest.CRD)) < len(crds.Kinds()) {
			t.Errorf("accepted %d CRDs", len(set))
		}
	})
}
