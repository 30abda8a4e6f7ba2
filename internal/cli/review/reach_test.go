package review

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/base"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/render"
)

func configMap(name, value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: kube-system}, data: {k: " + value + "}}\n"
}

// tangledFleet has a cluster for each way in which one can depend on a file.
func tangledFleet() files {
	const profile, component = "extends: [../../profiles/prod.yaml]", "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
	fleet := files{
		"profiles/root.yaml":                   settings("version: v3.31.7, mtu: 1400, ipPools: [{name: pods, cidr: 10.244.0.0/16}]"),
		"profiles/prod.yaml":                   settings("extends: [root.yaml]"),
		"profiles/small.yaml":                  settings("extends: [root.yaml], mtu: 1300"),
		"profiles/quota.yaml":                  settings("components: [../components/quota]"),
		"profiles/current.yaml":                "-> prod.yaml",
		"components/quota/kustomization.yaml":  component + "resources: [quota.yaml, ../../shared/far.yaml]\n",
		"components/quota/quota.yaml":          configMap("quota", "a"),
		"shared/far.yaml":                      configMap("far", "a"),
		"shared/nested/kustomization.yml":      "resources: [../deep.yaml]\n",
		"shared/deep.yaml":                     configMap("deep", "a"),
		"shared/note.txt":                      "a",
		"c/plain/networkconfig.yaml":           settings(profile),
		"c/heir/networkconfig.yml":             settings("extends: [../plain/networkconfig.yaml]"),
		"c/override/networkconfig.yaml":        settings(profile + ", mtu: 1200"),
		"c/linked/networkconfig.yaml":          settings("extends: [../../profiles/current.yaml]"),
		"c/component/networkconfig.yaml":       settings("extends: [../../profiles/prod.yaml, ../../profiles/quota.yaml]"),
		"c/own-base/networkconfig.yaml":        settings(profile + ", base: ../../base"),
		"c/kustomized/networkconfig.yaml":      settings(profile),
		"c/kustomized/kustomization.yaml":      "resources: [../../shared/nested]\nconfigMapGenerator: [{name: note, namespace: kube-system, files: [n=../../shared/note.txt]}]\n",
		"c/kustomized/unused-by-anything.yaml": "a: b",
	}
	Expect(fs.WalkDir(base.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		if data, err := fs.ReadFile(base.FS, name); err == nil {
			fleet["base/"+name] = string(data)
		}
		return err
	})).To(Succeed())
	return fleet
}

var _ = DescribeTable("a change renders the clusters that it reaches, and no other",
	func(file, old, replacement string, want ...string) {
		before := tangledFleet()
		after := maps.Clone(before)
		after[file] = strings.Replace(before[file], old, replacement, 1)
		rendered := 0
		c := Comparison{Base: before.tree(), Head: after.tree(), Progress: func(_, total int) { rendered = total }}
		report, err := c.Compare(context.Background())
		Expect(err).NotTo(HaveOccurred())
		Expect(report.Problems).To(BeEmpty())
		Expect(mapped(report.Clusters, func(c Cluster) string { return c.Name })).To(ConsistOf(want))
		Expect(rendered).To(Equal(len(want)))

		dirs, _ := netconfig.Discover(c.Head, ".")
		for _, dir := range slices.DeleteFunc(dirs, func(dir string) bool { return slices.Contains(want, strings.TrimPrefix(dir, "c/")) }) {
			was, err := render.Cluster(c.Base, dir)
			Expect(err).NotTo(HaveOccurred())
			is, err := render.Cluster(c.Head, dir)
			Expect(err).NotTo(HaveOccurred())
			Expect(is.Objects.Equal(was.Objects)).To(BeTrue(), "%s was passed over", dir)
		}
	},
	Entry("a profile's profile", "profiles/root.yaml", "1400", "1380", "plain", "heir", "linked", "component", "own-base", "kustomized"),
	Entry("a cluster that another extends", "c/plain/networkconfig.yaml", "]", "], mtu: 1380", "plain", "heir"),
	Entry("a link that points elsewhere", "profiles/current.yaml", "prod", "small", "linked"),
	Entry("a component's file", "components/quota/quota.yaml", "k: a", "k: b", "component"),
	Entry("a file outside the component that lists it", "shared/far.yaml", "k: a", "k: b", "component"),
	Entry("a file behind two kustomizations", "shared/deep.yaml", "k: a", "k: b", "kustomized"),
	Entry("a generator's file", "shared/note.txt", "a", "b", "kustomized"),
	Entry("a first kustomization", "c/plain/kustomization.yaml", "", "resources: [../../shared/far.yaml]", "plain"),
	Entry("the repository's own base", "base/node/daemonset.yaml", "periodSeconds: 10", "periodSeconds: 20", "own-base"),
	Entry("a file that nothing names", "c/kustomized/unused-by-anything.yaml", "b", "c"),
	Entry("a profile that nothing extends", "profiles/small.yaml", "1300", "1280"),
)
