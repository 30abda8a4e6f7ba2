package cli_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var updatePlanExample = flag.Bool("update-plan-example", false, "rewrite the plan in README.md")

// gitIn runs the real git, to make repositories as users do.
func gitIn(dir string, args ...string) string {
	GinkgoHelper()
	if _, err := exec.LookPath("git"); err != nil {
		Skip("git is not on PATH")
	}
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_SYSTEM="+os.DevNull)
	out, err := cmd.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(out))
	return strings.TrimSpace(string(out))
}

func commitFiles(dir string, files map[string]string) {
	GinkgoHelper()
	writeFiles(dir, files)
	gitIn(dir, "add", "-A")
	gitIn(dir, "commit", "-q", "--allow-empty", "-m", "Change")
}

func committedRepository(files map[string]string) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	gitIn(dir, "init", "-q", "-b", "main")
	commitFiles(dir, files)
	return dir
}

const sharedProfile = "profiles/shared.yaml"

func sharedSettings(pool string) string {
	return settingsHeader + "  version: v3.31.7\n  ipPools: [{name: pods" + pool + "}]\n"
}

func memberOf(cidr, pool string, lines ...string) string {
	return settingsHeader + "  extends: [../../profiles/shared.yaml]\n  ipPools: [{name: pods, cidr: " + cidr + pool + "}]\n" + strings.Join(lines, "")
}

// ipipFleet has three clusters on one IPIP profile, of which pinned sets the encapsulation itself.
func ipipFleet() string {
	return committedRepository(map[string]string{
		sharedProfile:                        sharedSettings(", encapsulation: IPIP"),
		"overlays/canary/networkconfig.yaml": memberOf("10.1.0.0/16", ""),
		"overlays/prod/networkconfig.yaml":   memberOf("10.2.0.0/16", ""),
		"overlays/pinned/networkconfig.yaml": memberOf("10.3.0.0/16", ", encapsulation: IPIP"),
	})
}

type plannedCluster struct {
	Name, Path, Status, Risk string
	Changes                  []struct {
		ID, Risk, Summary string
		Approved          bool
	}
}

// planned returns "name status risk" for each cluster of the JSON plan, and the exit code.
func planned(dir string, args ...string) ([]string, int) {
	GinkgoHelper()
	got := run(dir, append([]string{"plan", "-o", "json"}, args...)...)
	var report struct{ Clusters []plannedCluster }
	Expect(json.Unmarshal([]byte(got.Stdout), &report)).To(Succeed(), got.Stderr)
	Expect(report.Clusters).NotTo(BeNil(), "clusters is a list even when it is empty")
	var clusters []string
	for _, c := range report.Clusters {
		clusters = append(clusters, c.Name+" "+c.Status+" "+c.Risk)
	}
	return clusters, got.Code
}

func expectPlan(dir string, code int, clusters []string, args ...string) {
	GinkgoHelper()
	got, exit := planned(dir, args...)
	Expect(got).To(Equal(clusters))
	Expect(exit).To(Equal(code))
}

var _ = Describe("plan", func() {
	var dir string
	bothSwitch := []string{"canary changed disruptive", "prod changed disruptive"}
	dropTheLine := map[string]string{sharedProfile: sharedSettings("")}
	BeforeEach(func() { dir = ipipFleet() })

	It("shows that a deleted line of a profile switches every cluster that does not override it", func() {
		writeFiles(dir, dropTheLine)
		expectPlan(dir, 2, bothSwitch, "--base", "main")
		Expect(run(dir, "plan", "--base", "main", "-o", "json").Stdout).To(ContainSubstring(`"id": "encapsulation/pods:IPIP->VXLAN"`))
		Expect(run(dir, "plan", "--base", "main").Stdout).To(And(
			HavePrefix("2 clusters: disruptive\n  overlays/canary, overlays/prod\n"), ContainSubstring("ipPools[pods].encapsulation: IPIP -> VXLAN"),
			ContainSubstring("Allow UDP 4789"), ContainSubstring("DaemonSet/kube-system/calico-node"), Not(ContainSubstring("vxlanMode")), Not(ContainSubstring("\x1b"))))
		Expect(run(dir, "plan", "--base", "main", "--diff", "--color", "always").Stdout).To(ContainSubstring("\x1b[32m+  vxlanMode: Always"))
		Expect(run(dir, "plan", "--base", "main", "-o", "markdown").Stdout).To(And(
			HavePrefix("<!-- calico-gitops plan -->\n## Calico plan: Needs approval"), ContainSubstring("### 2 clusters"), ContainSubstring("<details>")))
	})

	It("lists nothing for a comment or an unrelated file", func() {
		writeFiles(dir, map[string]string{sharedProfile: "# Why.\n" + sharedSettings(", encapsulation: IPIP"), "README.md": "Hello"})
		expectPlan(dir, 0, nil, "--base", "main")
	})

	It("limits itself to the paths that it is given, wherever it runs", func() {
		writeFiles(dir, dropTheLine)
		expectPlan(filepath.Join(dir, "overlays/pinned"), 2, bothSwitch, "--base", "main")
		expectPlan(filepath.Join(dir, "overlays"), 2, bothSwitch[1:], "--base", "main", "prod")
	})

	It("compares from the merge base, and takes the head from a commit", func() {
		gitIn(dir, "checkout", "-q", "-b", "wave")
		commitFiles(dir, map[string]string{"overlays/canary/networkconfig.yaml": memberOf("10.1.0.0/16", "", "  typha: {enabled: false}\n")})
		gitIn(dir, "checkout", "-q", "main")
		commitFiles(dir, dropTheLine)
		expectPlan(dir, 0, []string{"canary changed rolling"}, "--base", "main", "--head", "wave")
	})

	It("tells added, removed and renamed clusters apart", func() {
		gitIn(dir, "mv", "overlays/prod", "overlays/prod-eu")
		gitIn(dir, "rm", "-rq", "overlays/pinned")
		writeFiles(dir, map[string]string{
			"overlays/new/networkconfig.yaml":     memberOf("10.4.0.0/20", ""),
			"overlays/prod-eu/networkconfig.yaml": memberOf("10.2.0.0/16", "", "  mtu: 1400\n"),
		})
		expectPlan(dir, 2, []string{"prod-eu renamed disruptive", "new added rolling", "pinned removed safe"}, "--base", "main")
		Expect(run(dir, "plan", "--base", "main").Stdout).To(And(ContainSubstring("IPv4: 64 nodes, 4096 pods"), ContainSubstring("spec.source.path")))
	})

	It("reports an invalid head on its line, and still plans the other clusters", func() {
		writeFiles(dir, dropTheLine)
		writeFiles(dir, map[string]string{"overlays/prod/networkconfig.yaml": memberOf("10.2.0.0/16", "", "  mtuu: 1\n")})
		expectPlan(dir, 1, bothSwitch[:1], "--base", "main")
		got := runWithEnv(dir, []string{"GITHUB_ACTIONS=true"}, "plan", "--base", "main", "-o", "markdown")
		Expect(got.Stderr).To(ContainSubstring("::error file=overlays/prod/networkconfig.yaml,line=6::"))
		Expect(got.Stdout).To(And(ContainSubstring("Calico plan: Invalid"), ContainSubstring("networkconfig.yaml:6")))
	})

	It("lets a commit mend an invalid base, and judges it against the last valid one", func() {
		commitFiles(dir, map[string]string{sharedProfile: "spec: ["})
		writeFiles(dir, map[string]string{sharedProfile: sharedSettings(", encapsulation: IPIP")})
		expectPlan(dir, 0, []string{"canary mended safe", "pinned mended safe", "prod mended safe"}, "--base", "main")
		writeFiles(dir, dropTheLine)
		expectPlan(dir, 2, []string{"canary mended disruptive", "prod mended disruptive", "pinned mended safe"}, "--base", "main")
	})

	It("refuses a new overlap between clusters that are routed together", func() {
		const routed = "  cluster: {routingDomain: corp}\n"
		commitFiles(dir, map[string]string{"overlays/prod/networkconfig.yaml": memberOf("10.2.0.0/16", "", routed)})
		writeFiles(dir, map[string]string{"overlays/new/networkconfig.yaml": memberOf("10.2.128.0/17", "", routed)})
		got := run(dir, "plan", "--base", "main")
		Expect(got.Code).To(Equal(1))
		Expect(got.Stderr).To(HavePrefix("overlays/new/networkconfig.yaml:5: spec.ipPools[0].cidr: 10.2.128.0/17 of overlays/new overlaps 10.2.0.0/16 of overlays/prod"))
	})

	Describe("--approve", func() {
		const file = "overlays/prod/networkconfig.yaml"
		content := func() string { return filesBelow(dir)[file] }

		It("writes the IDs, and removes them once they are outdated", func() {
			writeFiles(dir, dropTheLine)
			expectPlan(dir, 0, bothSwitch, "--base", "main", "--approve")
			Expect(content()).To(Equal(memberOf("10.2.0.0/16", "", "  approvals:\n    - backend:bird->vxlan\n    - encapsulation/pods:IPIP->VXLAN\n")))
			Expect(gitIn(dir, "status", "--short")).NotTo(ContainSubstring("pinned"))

			commitFiles(dir, nil)
			writeFiles(dir, map[string]string{sharedProfile: sharedSettings(", encapsulation: IPIP")})
			expectPlan(dir, 0, bothSwitch, "--base", "main", "--approve")
			Expect(content()).To(Equal(memberOf("10.2.0.0/16", "", "  approvals:\n    - backend:vxlan->bird\n    - encapsulation/pods:VXLAN->IPIP\n")))
		})

		It("approves nothing beside a forbidden change", func() {
			forbidden := memberOf("10.9.0.0/16", "", "  mtu: 1400\n")
			writeFiles(dir, map[string]string{file: forbidden})
			expectPlan(dir, 2, []string{"prod changed forbidden"}, "--base", "main", "--approve")
			Expect(content()).To(Equal(forbidden))
		})

		It("puts a native file in front of a Gardener resource", func() {
			network := func(overlay string) string {
				return "# Ours.\napiVersion: extensions.gardener.cloud/v1alpha1\nkind: Network\nmetadata: {name: n}\nspec:\n  type: calico\n" +
					"  podCIDR: 10.2.0.0/16\n  serviceCIDR: 10.96.0.0/12\n  providerConfig: {" + overlay + "}\n"
			}
			commitFiles(dir, map[string]string{file: network("overlay: {enabled: false}")})
			writeFiles(dir, map[string]string{file: network("")})
			expectPlan(dir, 0, []string{"prod changed disruptive"}, "--base", "main", "--approve")
			Expect(content()).To(And(ContainSubstring("extends: [gardener.yaml]"), ContainSubstring("- encapsulation/default-ipv4-ippool:None->IPIP")))
			Expect(filesBelow(dir)).To(HaveKeyWithValue("overlays/prod/gardener.yaml", network("")))
		})

		It("writes nothing if one file is a link that other clusters may share", func() {
			Expect(os.Remove(filepath.Join(dir, file))).To(Succeed())
			Expect(os.Symlink("../canary/networkconfig.yaml", filepath.Join(dir, file))).To(Succeed())
			commitFiles(dir, nil)
			writeFiles(dir, dropTheLine)
			got := run(dir, "plan", "--base", "main", "--approve")
			Expect(got).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("replace the link"))))
			Expect(gitIn(dir, "status", "--short")).To(Equal("M " + sharedProfile))
		})
	})

	Describe("in a checkout", func() {
		clone := func(args ...string) string {
			gitIn(dir, "checkout", "-q", "-b", "change")
			commitFiles(dir, dropTheLine)
			commitFiles(dir, nil)
			target := filepath.Join(GinkgoT().TempDir(), "clone")
			gitIn(dir, append([]string{"clone", "-q"}, append(args, "file://"+dir, target)...)...)
			return target
		}

		It("works in a linked work tree, and passes over one inside the repository", func() {
			gitIn(dir, "worktree", "add", "-q", "-b", "other", "trees/other")
			linked := filepath.Join(dir, "trees/other")
			commitFiles(linked, dropTheLine)
			expectPlan(linked, 2, bothSwitch, "--base", "main")
			expectPlan(dir, 0, nil, "--base", "HEAD")
		})

		It("says what a shallow clone must fetch, and works once it has the merge base", func() {
			shallow := clone("--depth", "1")
			Expect(run(shallow, "plan", "--base", "origin/main").Stderr).To(ContainSubstring("git fetch origin main:refs/remotes/origin/main"))
			gitIn(shallow, "fetch", "-q", "--depth", "1", "origin", "main:refs/remotes/origin/main")
			Expect(run(shallow, "plan", "--base", "main").Stderr).To(ContainSubstring("did you mean origin/main?"))
			Expect(run(shallow, "plan", "--base", "origin/main")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("git fetch --unshallow"))))
			gitIn(shallow, "fetch", "-q", "--deepen", "2")
			expectPlan(shallow, 2, bothSwitch, "--base", "origin/main")
		})

		It("does not take a file that a partial clone lacks for an invalid base", func() {
			gitIn(dir, "config", "uploadpack.allowFilter", "true")
			got := run(clone("--filter=blob:none"), "plan", "--base", "origin/main")
			Expect(got).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("clone without --filter"))))
		})

		It("reads objects that a clone borrows from another", func() {
			borrowed := clone("--reference", dir)
			expectPlan(borrowed, 2, bothSwitch, "--base", "origin/main")
		})
	})

	DescribeTable("refuses with the way out",
		func(want string, args ...string) {
			got := run(dir, append([]string{"plan"}, args...)...)
			Expect(got).To(And(HaveField("Code", 1), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(want))))
		},
		Entry("no base", "pass --base"),
		Entry("an unknown branch", "git fetch origin nope", "--base", "nope"),
		Entry("a range", "give one branch", "--base", "main..HEAD"),
		Entry("an ancestor that does not exist", "no such ancestor", "--base", "main~5"),
		Entry("an unknown format", "text, markdown or json", "--base", "main", "-o", "yaml"),
		Entry("approving a commit", "check that commit out", "--base", "main", "--head", "main", "--approve"),
		Entry("a path without a cluster", "holds no cluster", "--base", "main", "profiles"),
	)
})

var _ = It("the README shows the plan that the binary makes for the example fleet", func() {
	const file, line = "overlays/prod-us/networkconfig.yaml", "      encapsulation: IPIPCrossSubnet\n"
	dir := GinkgoT().TempDir()
	Expect(os.CopyFS(filepath.Join(dir, "overlays"), os.DirFS("../../overlays"))).To(Succeed())
	gitIn(dir, "init", "-q", "-b", "main")
	commitFiles(dir, nil)
	before := filesBelow(dir)[file]
	Expect(before).To(ContainSubstring(line))
	writeFiles(dir, map[string]string{file: strings.Replace(before, line, "", 1)})
	got := run(dir, "plan", "--base", "main")
	Expect(got.Code).To(Equal(2), got.Stderr)

	want := "<!-- plan-example:start -->\n```console\n$ sed -i '/encapsulation:/d' " + file + "   # delete one line\n$ calico-gitops plan --base main\n" +
		got.Stderr + got.Stdout + "```\n<!-- plan-example:end -->"
	readme, err := os.ReadFile("../../README.md")
	Expect(err).NotTo(HaveOccurred())
	block := regexp.MustCompile(`(?s)<!-- plan-example:start -->.*<!-- plan-example:end -->`)
	if *updatePlanExample {
		readme = block.ReplaceAllLiteral(readme, []byte(want))
		Expect(os.WriteFile("../../README.md", readme, 0o600)).To(Succeed())
	}
	Expect(string(block.Find(readme))).To(Equal(want), "run: go test ./test/cli -ginkgo.focus=README -update-plan-example")
})
