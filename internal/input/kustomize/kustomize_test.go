package kustomize_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
)

func TestKustomize(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Kustomize")
}

const input = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: ns, labels: {role: app}, annotations: {old: "yes"}}
spec:
  replicas: 1
  strategy: {rollingUpdate: {maxUnavailable: 10%}}
  template:
    spec:
      containers:
        - name: main
          image: example.com/app:v1
          env: [{name: A, value: "1"}, {name: B, value: "on"}]
          envFrom: [{configMapRef: {name: generated}}, {configMapRef: {name: own-1}}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: ns}, data: {a: "1", text: "two\nlines\n"}}
---
{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: pool}, spec: {allowedUses: [Workload, Tunnel]}}
`

const component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"

// fields holds entries of a kustomization, any selection of which is valid.
var fields = map[string][]string{
	"resources":  {"many.yaml", "nested", "list.yaml"},
	"components": {"inner"},
	"patches": {
		`{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, namespace: ns, annotations: {old: null}}, spec: {strategy: {rollingUpdate: {maxUnavailable: 2}}}}'}`,
		`{path: two.yaml}`,
		`{target: {labelSelector: role=app}, patch: '[{"op": "add", "path": "/metadata/annotations/new", "value": "x"}]'}`,
		`{target: {annotationSelector: new}, patch: '[{"op": "add", "path": "/metadata/labels/seen", "value": "x"}]'}`,
		`{target: {kind: ConfigMap, name: "own-.5"}, patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: any}, $patch: delete}'}`,
		`{target: {kind: ConfigMap, namespace: ns}, patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: any}, data: {all: "true"}}'}`,
		`{target: {kind: ConfigMap, name: own-1}, patch: '[{"op": "replace", "path": "/metadata/name", "value": "renamed"}]'}`,
		`{target: {group: crd.projectcalico.org}, patch: '{apiVersion: a/v1, kind: IPPool, metadata: {name: any}, spec: {allowedUses: [Workload]}}'}`,
	},
	"labels":   {"{pairs: {team: a}}", "{pairs: {pod: b}, includeTemplates: true}"},
	"images":   {"{name: example.com/app, newName: example.org/app}", "{name: example.org/app, newTag: v2}", "{name: example.com/ap, newTag: never}"},
	"replicas": {"{name: app, count: 3}"},
	"configMapGenerator": {
		"{name: generated, namespace: ns, literals: [a=b], files: [settings.env, key=two.yaml]}",
		"{name: config, namespace: ns, behavior: merge, envs: [settings.env]}",
	},
	"replacements": {"{path: replacement.yaml}"},
}

func randomComponent(r *rand.Rand) kustomize.Files {
	kustomization := component + "commonAnnotations: {owner: a}\n"
	for _, name := range []string{"resources", "components", "patches", "labels", "images", "replicas", "configMapGenerator", "replacements"} {
		// The last two take a whole build, which most rounds must do without.
		odds := map[string]int{"configMapGenerator": 5, "replacements": 5}[name] + 2
		entries := slices.DeleteFunc(slices.Clone(fields[name]), func(string) bool { return r.IntN(odds) != 0 })
		kustomization += name + ": [" + strings.Join(entries, ", ") + "]\n"
	}
	var many strings.Builder
	for i := range 30 {
		fmt.Fprintf(&many, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: own-%d, namespace: ns, annotations: {n: %d}}}\n", i, i)
	}
	return kustomize.Files{
		"c/kustomization.yaml": []byte(kustomization),
		"c/many.yaml":          []byte(many.String()),
		"c/list.yaml":          []byte("{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: &m {name: ns, annotations: {}}}]}"),
		"c/settings.env":       []byte("C=d\n"),
		"c/replacement.yaml":   []byte("{source: {kind: IPPool}, targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.hostname], options: {create: true}}]}"),
		"c/two.yaml": []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: ns}, data: {a: null}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, namespace: ns}, spec: {template: {spec: {containers: [{name: main, env: [{name: B, value: "2"}]}]}}}}`),
		"c/inner/kustomization.yaml":  []byte(component + "labels: [{pairs: {team: inner, inner: a}}]"),
		"c/nested/kustomization.yaml": []byte("resources: [objects.yaml]\nlabels: [{pairs: {app: web}, includeSelectors: true}]\n" + []string{"", "", "namespace: web"}[r.IntN(3)]),
		"c/nested/objects.yaml": []byte("{apiVersion: v1, kind: Service, metadata: {name: web}}\n---\n" + []string{"", "",
			"{apiVersion: v1, kind: A, metadata: {name: local, annotations: {config.kubernetes.io/local-config: 'true'}}}"}[r.IntN(3)]),
	}
}

func apply(files kustomize.Files) (*kustomize.Result, error) {
	fs := fstest.MapFS{}
	for name, data := range files {
		fs[name] = &fstest.MapFile{Data: data}
	}
	layer, err := kustomize.Load(repo.FS(fs), "c", kustomize.Shared)
	if err != nil {
		return nil, err
	}
	return kustomize.Apply(manifesttest.Parse([]byte(input)), layer)
}

var _ = Describe("applying a component", func() {
	It("gives the bytes that Kustomize gives for the files as they were written, whatever is remembered", func() {
		for seed := range uint64(manifesttest.Seeds(80)) {
			files := randomComponent(rand.New(rand.NewPCG(5, seed)))
			result, err := apply(files)
			Expect(err).NotTo(HaveOccurred(), "%s", files["c/kustomization.yaml"])

			files["input.yaml"], files["kustomization.yaml"] = manifesttest.Parse([]byte(input)).YAML(), []byte("resources: [input.yaml]\ncomponents: [c]")
			plain, err := files.Build()
			Expect(err).NotTo(HaveOccurred())
			Expect(strings.Split(string(result.Objects().YAML()), "---\n")).To(
				Equal(strings.Split(string(manifest.NewSet(plain...).YAML()), "---\n")), "%s", files["c/kustomization.yaml"])
		}
	})

	It("survives input on which Kustomize panics", func() {
		_, err := kustomize.Files{
			"kustomization.yaml": []byte("resources: [a.yaml]"),
			"a.yaml":             []byte("{apiVersion: v1, kind: A, metadata: {name: a, annotations: {internal.config.kubernetes.io/previousNames: 'a,b'}}}"),
		}.Build()
		Expect(err).To(MatchError(HavePrefix("Kustomize cannot handle this input")))
		Expect(apply(kustomize.Files{"c/kustomization.yaml": []byte("labels: [{pairs: {after: panic}}]")})).NotTo(BeNil())
	})

	It("bounds components that each include the next one twice", func() {
		files := kustomize.Files{"c/kustomization.yaml": []byte("components: [../0]"), "30/kustomization.yaml": nil}
		for i := range 30 {
			files[fmt.Sprintf("%d/kustomization.yaml", i)] = fmt.Appendf(nil, "components: [../%[1]d, ../%[1]d]", i+1)
		}
		_, err := apply(files)
		Expect(err).To(MatchError(ContainSubstring("too many")))
	})
})

func FuzzKustomization(f *testing.F) {
	for seed := range uint64(5) {
		files := randomComponent(rand.New(rand.NewPCG(5, seed)))
		f.Add(files["c/kustomization.yaml"], files["c/two.yaml"])
	}
	f.Add([]byte("resources: [two.yaml]\nlabels: [{pairs: {a: b}}]"), []byte("{apiVersion: v1, kind: A, metadata: {name: a, labels: [a]}}"))
	f.Fuzz(func(t *testing.T, kustomization, file []byte) {
		_, err := apply(kustomize.Files{
			"c/kustomization.yaml": kustomization, "c/two.yaml": file, "c/list.yaml": file, "c/many.yaml": nil, "c/settings.env": nil,
			"c/replacement.yaml": nil, "c/inner/kustomization.yaml": nil, "c/nested/kustomization.yaml": nil,
		})
		for _, problem := range diag.From(err) {
			if problem.File == "" {
				t.Errorf("a problem without a place: %v", problem)
			}
		}
	})
}
