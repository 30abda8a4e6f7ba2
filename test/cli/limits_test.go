package cli_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func multiplyingAliases() string {
	text := "l0: &l0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9))
	}
	return text
}

var _ = DescribeTable("a huge input is refused within 384 MiB and a little processor time",
	func(content func() string, want string) {
		if runtime.GOOS != "linux" {
			Skip("the limits are set with Linux's ulimit")
		}
		dir := GinkgoT().TempDir()
		writeFiles(dir, map[string]string{"overlays/a/networkconfig.yaml": content()})
		cmd := exec.Command("sh", "-c", `ulimit -d 393216 && ulimit -t 20 && exec "$0" validate "$1"`, binary, dir)
		// Every thread's stack counts against the limit.
		cmd.Env = []string{"GOMAXPROCS=2"}
		out, err := cmd.CombinedOutput()
		Expect(err).To(MatchError("exit status 1"), "%.500s", out)
		Expect(strings.Split(strings.TrimSpace(string(out)), "\n")).To(HaveExactElements(ContainSubstring(want)))
	},
	Entry("aliases that multiply", multiplyingAliases, "aliases expand to more than"),
	Entry("a large file", func() string { return strings.Repeat("a: b\n", 4<<20) }, "is larger than 1 MiB"),
	Entry("deep nesting", func() string { return strings.Repeat("[", 200_000) }, "depth"),
	Entry("a file of commas", func() string { return "[" + strings.Repeat("a,", 500_000) + "]" }, "lines and list entries"),
	Entry("the most values that are parsed", func() string {
		return exampleBase + "  approvals: [" + strings.Repeat("a: ,", 249_000) + "]"
	}, "more than 5000 entries"),
)
