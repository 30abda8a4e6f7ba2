package cli_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the command line", func() {
	DescribeTable("refuses",
		func(want string, args ...string) {
			Expect(run(GinkgoT().TempDir(), args...)).To(And(
				HaveField("Code", 1), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(want))))
		},
		Entry("a misspelt command", "did you mean validate?", "valdate"),
		Entry("an empty command, as an unset variable gives", `unknown command ""`, ""),
		Entry("an unknown command after --", "unknown command", "--", "nonsense"),
		Entry("help on an unknown command", "unknown command", "help", "nonsense"),
		Entry("help on an unknown source", "did you mean kubespray?", "help", "import", "kubspray"),
		Entry("an unknown shell", "unknown command", "completion", "nonsense"),
		Entry("a stray argument", `unexpected argument "prod"; see calico-gitops suspend --help`, "suspend", "prod"),
		Entry("an argument too many", "see calico-gitops render --help", "render", "a", "b"),
		Entry("an argument too few", "write calico-gitops import kubespray INVENTORY;", "import", "kubespray"),
		Entry("a negative time to wait", "--timeout: -1s is negative", "sync", "--wait", "--timeout", "-1s"),
		Entry("an unknown flag", "see calico-gitops fleet --help", "fleet", "--nonsense"),
		Entry("two things to compare with", "pass one of them", "plan", "--base", "main", "--live"),
		Entry("a download without time", "not above zero", "vendor-crds", "--timeout", "0"),
		Entry("a chart's download without time", "not above zero", "vendor-chart", "net", "--timeout", "0"),
	)

	DescribeTable("answers",
		func(want string, args ...string) {
			Expect(runOK(GinkgoT().TempDir(), args...).Stdout).To(MatchRegexp(want))
		},
		Entry("no command with the commands, in groups", `(?s)Start a repository:\n  init .*Check and review it:\n  validate .*Run it in a cluster:\n  install `),
		Entry("help on a command", "--extra-vars", "help", "import", "kubespray"),
		Entry("a call for a completion script", "bash completion", "completion", "bash"),
		Entry("a shell that completes a command", "^validate", "__complete", "val"),
		Entry("a shell that completes a format", "^text\nmarkdown\njson\n", "__complete", "plan", "-o", ""),
	)

	DescribeTable("names files from the working directory where there is no repository",
		func(command string) {
			dir := GinkgoT().TempDir()
			writeFiles(dir, map[string]string{"networkconfig.yaml": "spec: ["})
			Expect(run(dir, command, ".").Stderr).To(HavePrefix("networkconfig.yaml:1: "))
		},
		EntryDescription("%s"),
		Entry(nil, "validate"), Entry(nil, "render"), Entry(nil, "explain"), Entry(nil, "fleet"),
	)

	DescribeTable("says what to do where it finds no cluster",
		func(file, path, want string) {
			dir := GinkgoT().TempDir()
			writeFiles(dir, map[string]string{file: ""})
			Expect(run(dir, "validate", path)).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring(want))))
		},
		Entry("a profile", "profiles/prod.yaml", "profiles/prod.yaml", "is not in a cluster's directory; name a cluster that uses it"),
		Entry("a misspelt file", "a/network-config.yaml", "a", "rename network-config.yaml to networkconfig.yaml"),
		Entry("a directory with part of the name", "config/a", ".", "start one with `calico-gitops init`"),
		Entry("only the schema", "networkconfig.schema.json", ".", "start one with `calico-gitops init`"),
	)

	It("vendors no CRDs for the clusters of a repository inside this one", func() {
		dir := GinkgoT().TempDir()
		writeFiles(dir, map[string]string{".git/HEAD": "", "other/.git": "", "other/networkconfig.yaml": ""})
		Expect(run(dir, "vendor-crds", "--from", "crds.yaml").Stderr).To(ContainSubstring("no directory here holds a networkconfig.yaml"))
	})
})
