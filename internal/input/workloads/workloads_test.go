package workloads_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/input/workloads"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func TestWorkloads(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Workloads")
}

// files maps names to content, or to "-> target" for a link.
type files map[string]string

const settings = `apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  version: v3.31.7
  ipPools: [{name: pods, cidr: 10.244.0.0/16}]
  traffic: {workloads: [../apps]}
`

func (f files) load() (manifest.Set, diag.List, error) {
	GinkgoHelper()
	fsys := fstest.MapFS{"prod/networkconfig.yaml": {Data: []byte(settings)}}
	for name, content := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	config, err := netconfig.Load(repo.FS(fsys), "prod")
	Expect(err).NotTo(HaveOccurred())
	return workloads.Load(repo.FS(fsys), config)
}

const web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata:
      labels: {app: web}
`

func pod(name string) string {
	return `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "` + name + `", "namespace": "shop"}}`
}

const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}}"

var _ = DescribeTable("reading",
	func(f files, want ...string) {
		set, warnings, err := f.load()
		Expect(err).NotTo(HaveOccurred())
		Expect(warnings).To(BeEmpty())
		Expect(endpoints.Read(set).Workloads).To(WithTransform(func(all []endpoints.Workload) (names []string) {
			for _, w := range all {
				names = append(names, w.String())
			}
			return names
		}, Equal(want)))
	},
	Entry("takes documents, lists and JSON at any depth, and passes over the rest", files{
		"apps/a.yml": web + "---\n" + secret + "\n---\njust: values\n", "apps/README.md": "{{", "apps/.github/ci.yaml": "{{",
		"apps/b/c/d.JSON": `{"kind": "List", "items": [` + pod("a") + ",\n\t" + pod("b") + "]}",
	}, "Deployment/default/web", "Pod/shop/a", "Pod/shop/b"),
	Entry("takes a file of any name, and a Job without one", files{
		"apps": "{apiVersion: batch/v1, kind: Job, metadata: {generateName: migrate-}, spec: {template: {}}}",
	}, "Job/default/migrate-"),
	Entry("follows links, but not in a circle", files{"apps/a.yaml": "-> ../a", "a": pod("a"), "apps/again": "-> ."}, "Pod/shop/a"),
	Entry("stays out of clusters", files{"apps/a.yaml": pod("a"), "apps/edge/networkconfig.yaml": settings, "apps/edge/b.yaml": web}, "Pod/shop/a"),
	Entry("builds a kustomization, whose Secrets and names are no concern", files{
		"base/kustomization.yaml": "resources: [web.yaml, secret.yaml]\n", "base/web.yaml": web, "base/secret.yaml": secret,
		"apps/unlisted.yaml":      pod("unlisted"),
		"apps/kustomization.yaml": "resources: [../base]\nnamespace: shop\nnamePrefix: eu-\ncommonLabels: {a: b}\nsecretGenerator: [{name: s, envs: [absent]}]\n",
	}, "Deployment/shop/eu-web"),
)

var _ = It("gives a kustomization's labels to the pods", func() {
	set, _, _ := files{"apps/web.yaml": web, "apps/kustomization.yaml": "resources: [web.yaml]\ncommonLabels: {tier: front}\n"}.load()
	Expect(endpoints.Read(set).Workloads[0].Labels).To(Equal(map[string]string{"app": "web", "tier": "front"}))
})

var _ = It("reads quoted numbers as bare ones, except in labels", func() {
	const text = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: '2', ordinals: {start: '1'},
  template: {metadata: {labels: {port: "80"}}, spec: {containers: [{ports: [{name: sql, containerPort: '5432'}]}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {port: "80"}, ports: [{port: '80', targetPort: '5432'}]}}`
	bare, _, err := files{"apps/a.yaml": strings.ReplaceAll(text, "'", "")}.load()
	Expect(err).NotTo(HaveOccurred())
	quoted, _, err := files{"apps/a.yaml": text}.load()
	Expect(err).NotTo(HaveOccurred())
	Expect(quoted).To(Equal(bare))
	Expect(endpoints.Read(quoted).Workloads).To(HaveEach(HaveField("Labels", HaveKeyWithValue("port", "80"))))
})

var _ = It("gives the same slice for the same content, and another once a file changes", func() {
	first, _, _ := files{"apps/a.yaml": pod("a")}.load()
	again, _, _ := files{"apps/a.yaml": pod("a")}.load()
	other, _, _ := files{"apps/a.yaml": pod("b")}.load()
	Expect(&again[0]).To(BeIdenticalTo(&first[0]))
	Expect(other[0].ID.Name).To(Equal("b"))
})

var _ = DescribeTable("an error",
	func(f files, want string) { Expect(f.load()).Error().To(MatchError(ContainSubstring(want))) },
	Entry("for a missing path", files{}, "prod/networkconfig.yaml:6: spec.traffic.workloads[0]: apps does not exist"),
	Entry("for a cluster's directory", files{"apps/networkconfig.yaml": settings}, "apps is a cluster's directory"),
	Entry("for a link out of the repository", files{"apps/a.yaml": "-> ../../a"}, "apps/a.yaml: leaves the repository"),
	Entry("for bad YAML", files{"apps/a.yaml": "a: b\n\tc: d\n"}, "apps/a.yaml:2: invalid YAML"),
	Entry("for a label that is a number", files{"apps/a.yaml": strings.Replace(web, "app: web", "v: 1", 1)},
		"apps/a.yaml:7: spec.template.metadata.labels"),
	Entry("for a port out of range", files{"apps/a.yaml": web + "    spec:\n      containers:\n        - ports: [{containerPort: 70000}]\n"},
		"write a port from 1 to 65535"),
	Entry("for a workload without pods", files{"apps/a.yaml": strings.Replace(web, "template", "templte", 1)}, "spec.template: is missing"),
	Entry("for a workload without a name", files{"apps/a.yaml": strings.Replace(web, "name: web", "", 1)}, "apps/a.yaml:1: an object needs"),
)

var _ = It("refuses more than the limit", func() {
	f, filler := files{}, "#"+strings.Repeat("x", workloads.MaxBytes/4-1)
	for _, name := range []string{"b", "c", "d", "e"} {
		f["apps/"+name+".yaml"] = filler
	}
	f["apps/a.yaml"] = web
	Expect(f.load()).Error().To(MatchError(ContainSubstring("more than 32 MiB")))
})

var _ = DescribeTable("a warning",
	func(f files, want string) {
		_, warnings, err := f.load()
		Expect(err).NotTo(HaveOccurred())
		Expect(warnings).To(MatchError(ContainSubstring(want)))
	},
	Entry("for nothing at all", files{"apps/a.yaml": secret}, "apps holds no Namespace, workload or Service"),
	Entry("for a chart", files{"apps/Chart.yaml": "name: a", "apps/templates/a.yaml": "{{"}, "is a Helm chart"),
	Entry("for an old apiVersion", files{"apps/a.yaml": strings.Replace(web, "apps/v1", "extensions/v1beta1", 1)}, "Deployment of apps/v1?"),
	Entry("for two of one name", files{"apps/a.yaml": web, "apps/b.yaml": web + "  replicas: 2\n"}, "replaces the one at apps/a.yaml:1"),
)
