package kustomize_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
)

const policyKind = "apiVersion: networking.k8s.io/v1, kind: NetworkPolicy"

func policyIn(namespace, name string) string {
	return fmt.Sprintf("---\n{%s, metadata: {name: %s, namespace: %s, labels: {a: b}}, spec: {podSelector: {matchLabels: {a: b}}}}\n", policyKind, name, namespace)
}

func labelling(target, label string) string {
	return fmt.Sprintf(`{target: %s, patch: '[{"op": "add", "path": "/metadata/labels/%s", "value": "x"}]'}`, target, label)
}

// policyFields are entries that reach policies in each of the ways in which a full build can.
var policyFields = map[string][]string{
	"patches": {
		labelling("{kind: NetworkPolicy, namespace: old}", "by-former-namespace"),
		labelling("{kind: NetworkPolicy, namespace: a}", "by-namespace"),
		labelling("{name: p1.*}", "by-name"),
		`{patch: '{` + policyKind + `, metadata: {name: p2, namespace: b, labels: {by: id}}}'}`,
		`{target: {name: p3}, patch: '[{"op": "replace", "path": "/metadata/name", "value": "p1-renamed"}]'}`,
		`{target: {name: p4}, patch: '{` + policyKind + `, metadata: {name: any}, $patch: delete}'}`,
	},
	"labels":             {"{pairs: {team: a}}"},
	"configMapGenerator": {"{name: generated, namespace: ns, literals: [a=b]}"},
	"replacements": {
		"{source: {kind: IPPool}, targets: [{select: {kind: Deployment}, fieldPaths: [metadata.labels.role]}]}",
		"{source: {kind: IPPool}, targets: [{select: {name: p5}, fieldPaths: [metadata.labels.a]}]}",
		"{source: {kind: NetworkPolicy, name: stays}, targets: [{select: {kind: Deployment}, fieldPaths: [metadata.labels.role]}]}",
	},
}

// policiesInTwoNamespaces includes one directory twice.
func policiesInTwoNamespaces(fields string, count int) kustomize.Files {
	policies := "{apiVersion: projectcalico.org/v3, kind: NetworkSet, metadata: {name: set}}\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}\n"
	for i := range count {
		policies += policyIn("old", fmt.Sprint("p", i))
	}
	return kustomize.Files{
		"c/kustomization.yaml":        []byte(component + "resources: [a, b, own.yaml]\n" + fields),
		"c/own.yaml":                  []byte(policyIn("old", "stays")),
		"c/a/kustomization.yaml":      []byte("namespace: a\nresources: [../shared]\ncommonLabels: {in: a}"),
		"c/b/kustomization.yaml":      []byte("namespace: b\nresources: [../shared]"),
		"c/shared/kustomization.yaml": []byte("resources: [policies.yaml]"),
		"c/shared/policies.yaml":      []byte(policies),
	}
}

func expectBytesOfKustomize(files kustomize.Files) {
	GinkgoHelper()
	fields := string(files["c/kustomization.yaml"])
	result, err := apply(files)
	Expect(err).NotTo(HaveOccurred(), fields)

	files["input.yaml"], files["kustomization.yaml"] = manifesttest.Parse([]byte(input)).YAML(), []byte("resources: [input.yaml]\ncomponents: [c]")
	plain, err := files.Build()
	Expect(err).NotTo(HaveOccurred(), fields)
	Expect(string(result.Objects().YAML())).To(Equal(string(manifest.NewSet(plain...).YAML())), fields)
}

var _ = It("a field that is patched again and again gets the bytes that Kustomize gives it", func() {
	values := []string{"2024-01-02", `"2024-01-02"`, "2024-01-02T03:04:05Z", "word", `"word"`, "7", `"7"`, "1.50", "true", `"true"`, "on", `"on"`, "0x10", `""`}
	patches := []string{
		`{target: {kind: NetworkPolicy}, patch: '{` + policyKind + `, metadata: {name: any}, spec: {field: %s}}'}`,
		`{target: {kind: NetworkPolicy}, patch: '{` + policyKind + `, metadata: {name: any, annotations: {field: %s}}}'}`,
		`{target: {kind: NetworkPolicy}, patch: '{` + policyKind + `, metadata: {name: any}, spec: {other: %s}}'}`,
		`{target: {kind: NetworkPolicy}, patch: '- {op: add, path: /spec/field, value: %s}'}`,
	}
	for seed := range uint64(manifesttest.Seeds(400)) {
		random := rand.New(rand.NewPCG(8, seed))
		entries := make([]string, 2+random.IntN(4))
		for i := range entries {
			entries[i] = fmt.Sprintf(patches[random.IntN(len(patches))], values[random.IntN(len(values))])
		}
		expectBytesOfKustomize(kustomize.Files{
			"c/kustomization.yaml": []byte(component + "resources: [own.yaml]\npatches: [" + strings.Join(entries, ",\n  ") + "]"),
			"c/own.yaml":           []byte(policyIn("a", "p")),
		})
	}
})

var _ = Describe("policies beside a full build", func() {
	It("get the bytes that Kustomize gives them", func() {
		for seed := range uint64(manifesttest.Seeds(40)) {
			random, fields := rand.New(rand.NewPCG(7, seed)), ""
			for _, name := range []string{"patches", "labels", "configMapGenerator", "replacements"} {
				entries := slices.DeleteFunc(slices.Clone(policyFields[name]), func(string) bool { return random.IntN(3) != 0 })
				fields += name + ": [" + strings.Join(entries, ", ") + "]\n"
			}
			expectBytesOfKustomize(policiesInTwoNamespaces(fields, 12))
		}
	})

	It("are refused where a namespace makes two of them one", func() {
		files := policiesInTwoNamespaces("", 60)
		files["c/shared/policies.yaml"] = append(files["c/shared/policies.yaml"], policyIn("other", "p0")...)
		Expect(apply(files)).Error().To(MatchError(And(ContainSubstring("c/a/kustomization.yaml:1"), ContainSubstring("ID conflict"))))
	})
})
