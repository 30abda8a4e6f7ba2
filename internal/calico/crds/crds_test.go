package crds_test

import (
	"bytes"
	"maps"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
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
			upstream, err := (crds.Variant{Version: version}).Vendored("crds.yaml", manifesttest.UpstreamFile(Skip, version, "crds.yaml"))
			Expect(err).NotTo(HaveOccurred())
			open := (crds.Variant{Version: version}).Open()
			Expect(open).To(HaveLen(len(upstream)))
			for i := range upstream {
				want := manifesttest.Decode[apiextensionsv1.CustomResourceDefinition](upstream[i]).Spec
				got := manifesttest.Decode[apiextensionsv1.CustomResourceDefinition](open[i]).Spec
				Expect(defaultsOf(got.Versions[0].Schema.OpenAPIV3Schema, "")).To(Equal(defaultsOf(want.Versions[0].Schema.OpenAPIV3Schema, "")))
				got.Versions[0].Schema, want.Versions[0].Schema = nil, nil
				Expect(got).To(Equal(want))
			}
		})

		if native := (crds.Variant{Version: version, API: v1alpha1.DatastoreAPINative}); calico.HasNativeCRDs(version) {
			It("that are open and native have the names, defaults and subresources of "+version, func() {
				upstream, err := native.Vendored("crds.yaml", manifesttest.UpstreamFile(Skip, version, "calico-v3-crds.yaml"))
				Expect(err).NotTo(HaveOccurred())
				Expect(native.Open()).To(HaveLen(len(upstream)))
				for i, open := range native.Open() {
					want := manifesttest.Decode[apiextensionsv1.CustomResourceDefinition](upstream[i]).Spec
					got := manifesttest.Decode[apiextensionsv1.CustomResourceDefinition](open).Spec
					Expect(defaultsOf(got.Versions[0].Schema.OpenAPIV3Schema, "")).To(Equal(defaultsOf(want.Versions[0].Schema.OpenAPIV3Schema, "")), open.ID.Name)
					// The rest only serves kubectl.
					got.Versions[0].Schema, want.Versions[0].Schema = nil, nil
					want.Names.ShortNames, want.Versions[0].AdditionalPrinterColumns = nil, nil
					if want.Versions[0].Subresources != nil && want.Versions[0].Subresources.Status == nil {
						want.Versions[0].Subresources = nil
					}
					Expect(got).To(Equal(want))
				}
			})
		}

		It("that are open prune nothing in "+version, func() {
			objects := manifesttest.Parse([]byte(`
{apiVersion: crd.projectcalico.org/v1, kind: IPAMBlock, metadata: {name: a}, spec: {allocations: [null, 0], anything: {a: b}}}
---
{apiVersion: crd.projectcalico.org/v1, kind: KubeControllersConfiguration, metadata: {name: a}, spec: {controllers: {loadBalancer: {a: b}, node: {}}}, status: {a: b}}`))
			Expect(manifesttest.NewSchemas((crds.Variant{Version: version}).Open()).Violations(objects)).To(BeEmpty())
		})
	}

	Describe("from a file", func() {
		whole := (crds.Variant{Version: "v3.32.1"}).Open()

		It("leave out Kubernetes' own policy API and what a cluster wrote, however the file was saved", func() {
			file := append([]byte("\ufeff---\n"), bytes.ReplaceAll(whole.YAML(), []byte("\nmetadata:\n"), []byte("\nstatus: {}\nmetadata:\n  creationTimestamp: null\n"))...)
			file = append(file, "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: clusternetworkpolicies.policy.networking.k8s.io}}\n"...)
			Expect((crds.Variant{Version: "v3.32.1"}).Vendored("crds.yaml", bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n")))).To(Equal(whole))
		})

		DescribeTable("are refused",
			func(data []byte, want string) {
				_, err := (crds.Variant{Version: "v3.32.1"}).Vendored("crds.yaml", data)
				Expect(err).To(MatchError(And(HavePrefix("crds.yaml"), ContainSubstring(want), ContainSubstring("vendor-crds"))))
			},
			Entry("when empty", nil, "lacks a whole CRD for BGPConfiguration"),
			Entry("when a kind is missing", whole[:len(whole)-1].YAML(), "lacks a whole CRD for Tier"),
			Entry("when cut short", bytes.TrimSuffix(whole.YAML(), []byte("    storage: true\n")), "lacks a whole CRD for Tier"),
			Entry("when of another release", (crds.Variant{Version: "v3.31.7"}).Open().YAML(), "is not the file of v3.32.1"),
			Entry("when they are a web page", []byte("404: Not Found"), "apiVersion"),
			Entry("when they are a whole manifest", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"), "ConfigMap/a is not a CRD"),
		)
	})
})

func FuzzVendored(f *testing.F) {
	f.Add((crds.Variant{Version: "v3.31.7"}).Open()[:2].YAML())
	f.Add([]byte("[status, a]\n---\nstatus: status"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if set, err := (crds.Variant{Version: "v3.31.7"}).Vendored("crds.yaml", data); err == nil && len(set.OfKind(manifest.CRD)) < len(crds.Kinds()) {
			t.Errorf("accepted %d CRDs", len(set))
		}
	})
}
