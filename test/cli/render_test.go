package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
)

var _ = Describe("render and validate", func() {
	var dir string
	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		Expect(os.CopyFS(filepath.Join(dir, "overlays"), os.DirFS("../../overlays"))).To(Succeed())
	})

	config := func(spec string) string {
		return "apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\nspec:\n  version: v3.31.7\n  ipPools: [{name: pods, cidr: 10.1.0.0/16}]\n  " + spec + "\n"
	}
	printed := func(cluster string) string {
		GinkgoHelper()
		out := run(dir, "render", cluster)
		Expect(out).To(And(HaveField("Code", 0), HaveField("Stderr", "")))
		return out.Stdout
	}

	DescribeTable("warns of what a render passes over", func(spec, file, content, want string) {
		writeFiles(dir, map[string]string{"c/networkconfig.yaml": config(spec), "c/" + file: content})
		Expect(runOK(dir, "validate", "c").Stderr).To(MatchRegexp(want))
	},
		Entry("a kustomization in another case", "", "Kustomization.yaml", "labels: []", "^warning: c/Kustomization.yaml: is not read; rename it"),
		Entry("a misspelt kustomization", "", "kustomisation.yml", "labels: []", "^warning: c/kustomisation.yml: is not read"),
		Entry("an empty kustomization", "", "kustomization.yaml", "", "^warning: c/kustomization.yaml: is empty"),
		Entry("but not a directory of such a name", "", "kustomize/a.yaml", "", "^$"),
		Entry("an approval that is no ID", "approvals: [yes please]", "README", "", `^warning: c/networkconfig.yaml:6: spec.approvals\[0\]: "yes please" is not the ID`),
		Entry("an outdated approval, but not a used one", "mtu: 1400\n  approvals: ['mtu:1440->1400', 'mtu:1450->1440']", "README", "", `^warning: \S+:7: spec.approvals\[1\]: .*\n$`),
	)

	It("prints a cluster's objects, however its directory is named", func() {
		objects := printed("overlays/prod-eu")
		_, ok := manifesttest.Parse([]byte(objects)).NodeAgent()
		Expect(ok).To(BeTrue())
		for _, name := range []string{"./overlays/prod-eu/", "overlays/prod-eu/networkconfig.yaml", filepath.Join(dir, "overlays/prod-eu")} {
			Expect(printed(name)).To(Equal(objects), name)
		}
		Expect(run(filepath.Join(dir, "overlays/prod-eu"), "render", ".").Stdout).To(Equal(objects))
	})

	It("writes a file for each cluster, and goes on past a broken one", func() {
		writeFiles(dir, map[string]string{"overlays/eu/edge/networkconfig.yaml": config(""), "overlays/broken/networkconfig.yaml": config("mtu: big")})
		out := run(dir, "render", "--all", "--out", "out", "overlays")
		Expect(out).To(And(HaveField("Code", 1), HaveField("Stdout", ""), HaveField("Stderr", HavePrefix("overlays/broken/networkconfig.yaml:6: spec.mtu"))))
		for _, name := range []string{"prod-eu", "prod-us", "staging", "eu/edge"} {
			Expect(os.ReadFile(filepath.Join(dir, "out", name+".yaml"))).To(BeEquivalentTo(printed("overlays/" + name)))
		}
		Expect(filepath.Join(dir, "out/broken.yaml")).NotTo(BeAnExistingFile())
	})

	Describe("with the kustomize program", func() {
		build := func(path string) manifest.Set {
			GinkgoHelper()
			if _, err := exec.LookPath("kustomize"); err != nil {
				Skip("kustomize is not on PATH")
			}
			out, err := exec.Command("kustomize", "build", path).Output()
			Expect(err).NotTo(HaveOccurred())
			return manifesttest.Parse(out)
		}

		It("builds the base as it stands", func() {
			objects := build("../../base")
			_, ok := objects.NodeAgent()
			Expect(ok).To(BeTrue())
			Expect(manifesttest.Unresolved(objects)).To(BeEmpty())
		})

		It("gives the same objects from --as-kustomize", func() {
			Expect(run(dir, "render", "--as-kustomize", "--out", "one", "overlays/prod-us").Code).To(BeZero())
			Expect(run(dir, "render", "--as-kustomize", "--all", "--out", "all", "overlays").Code).To(BeZero())
			for out, cluster := range map[string]string{"one": "prod-us", "all/prod-eu": "prod-eu", "all/staging": "staging"} {
				Expect(string(build(filepath.Join(dir, out)).YAML())).To(Equal(printed("overlays/" + cluster)))
			}
		})
	})

	It("writes a base that spec.base can name", func() {
		Expect(run(dir, "render", "--as-kustomize", "--out", "plain", "overlays/prod-eu").Code).To(BeZero())
		writeFiles(dir, map[string]string{"own/networkconfig.yaml": config("base: ../plain/base"), "embedded/networkconfig.yaml": config("")})
		Expect(printed("own")).To(Equal(printed("embedded")))
	})

	DescribeTable("fails with one line and no output",
		func(args, want string) {
			Expect(run(dir, strings.Fields(args)...)).To(And(HaveField("Code", 1), HaveField("Stdout", ""),
				HaveField("Stderr", And(MatchRegexp(`^[^\n]*\n$`), ContainSubstring(want)))))
		},
		Entry(nil, "render", "name a cluster's directory"),
		Entry(nil, "render overlays/gone", "overlays/gone"),
		Entry(nil, "render overlays", "networkconfig.yaml"),
		Entry(nil, "render --all", "--out"),
		Entry(nil, "render --as-kustomize overlays/prod-eu", "--out"),
		Entry(nil, "render --as-kustomize --out overlays overlays/prod-eu", "is not empty"),
		Entry(nil, "validate overlays/gone", "overlays/gone: does not exist"),
		Entry(nil, "validate overlays/profiles", "networkconfig.yaml"),
	)

	It("validates every cluster below its paths, once", func() {
		Expect(run(dir, "validate")).To(Equal(result{Stdout: "3 clusters are valid.\n"}))
		Expect(run(dir, "validate", "overlays/staging", "overlays/staging/networkconfig.yaml")).To(Equal(result{Stdout: "1 cluster is valid.\n"}))
	})

	It("reports all problems at once, a shared one once, and passes with warnings alone", func() {
		writeFiles(dir, map[string]string{"overlays/slow/networkconfig.yaml": config("autoScaling: {limits: {node: {cpu: 1}}}")})
		Expect(run(dir, "validate")).To(And(HaveField("Code", 0), HaveField("Stderr", HavePrefix("warning: overlays/slow/networkconfig.yaml:6: "))))

		writeFiles(dir, map[string]string{"overlays/profiles/fleet.yaml": config("mtuu: 1400"), "overlays/prod-us/kustomization.yaml": "namePrefix: a"})
		out := run(dir, "validate")
		Expect(out.Code).To(Equal(1))
		Expect(strings.Split(out.Stderr, "\n")).To(ContainElements(HavePrefix("warning: "), HavePrefix("overlays/prod-us/kustomization.yaml:1: ")))
		Expect(strings.Count(out.Stderr, "overlays/profiles/fleet.yaml:6: spec.mtuu")).To(Equal(1))
	})

	It("checks clusters against each other, and an MTU against its tunnel", func() {
		writeFiles(dir, map[string]string{
			"fleet/a/networkconfig.yaml": config("cluster: {routingDomain: eu}"),
			"fleet/b/networkconfig.yaml": config("cluster: {routingDomain: eu}\n  mtu: 1500"),
		})
		Expect(run(dir, "validate", "fleet/b")).To(And(HaveField("Code", 0), HaveField("Stderr", HavePrefix("warning: fleet/b/networkconfig.yaml:7: spec.mtu"))))
		Expect(run(dir, "validate", "fleet")).To(And(HaveField("Code", 1), HaveField("Stderr", MatchRegexp(`(?m)^fleet/./networkconfig.yaml:5: .*overlaps`))))
	})

	It("annotates lines in GitHub Actions, and lets no file name or value forge a command", func() {
		writeFiles(dir, map[string]string{"::a,b/networkconfig.yaml": config(`"100%\n::add-mask::x ##[error]": 1`)})
		lines := strings.Split(strings.TrimSpace(runWithEnv(dir, []string{"GITHUB_ACTIONS=true"}, "validate").Stderr), "\n")
		Expect(lines).To(HaveExactElements(
			And(HavePrefix("./::a,b/networkconfig.yaml:6: "), Not(ContainSubstring("##["))),
			And(HavePrefix("::error file=%3A%3Aa%2Cb/networkconfig.yaml,line=6::spec."), ContainSubstring("100%25"))))
	})
})
