package cli_test

import (
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a command that needs a cluster", func() {
	// failure runs a command in a home that holds only these files, and outside a pod.
	failure := func(files map[string]string, args ...string) string {
		GinkgoHelper()
		home := GinkgoT().TempDir()
		writeFiles(home, files)
		result := runWithEnv(home, []string{"HOME=" + home, "KUBECONFIG=", "KUBERNETES_MASTER=", "KUBERNETES_SERVICE_HOST="}, args...)
		Expect(result).To(And(HaveField("Code", 1), HaveField("Stdout", ""), HaveField("Stderr", Not(ContainSubstring("KUBERNETES_MASTER")))))
		return strings.ReplaceAll(result.Stderr, home, "~")
	}

	DescribeTable("says where it looked for a kubeconfig, and how to name one",
		func(command string) {
			Expect(failure(nil, strings.Fields(command)...)).To(Equal(
				"this command needs a cluster, and found none in ~/.kube/config; pass --kubeconfig FILE, or set KUBECONFIG\n"))
		},
		EntryDescription("%s"),
		Entry(nil, "install"), Entry(nil, "status"), Entry(nil, "sync"), Entry(nil, "suspend"), Entry(nil, "resume"),
		Entry(nil, "rollback"), Entry(nil, "controller"), Entry(nil, "import cluster"), Entry(nil, "plan --live"),
	)

	DescribeTable("names a cluster that does not answer",
		func(command string) {
			server := httptest.NewServer(nil)
			server.Close()
			Expect(failure(map[string]string{
				".kube/config":       "{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: '" + server.URL + "'}}]}",
				"networkconfig.yaml": "{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {version: v3.31.7, ipPools: [{name: a, cidr: 10.1.0.0/16}]}}",
			}, strings.Fields(command)...)).To(And(
				HavePrefix("cannot reach the cluster at "+server.Listener.Addr().String()), HaveSuffix("check --kubeconfig and --context\n")))
		},
		EntryDescription("%s"),
		Entry(nil, "install"), Entry(nil, "status"), Entry(nil, "sync"), Entry(nil, "suspend"), Entry(nil, "import cluster"), Entry(nil, "plan --live ."),
	)

	const contexts = "contexts: [{name: prod, context: {cluster: gone}}, {name: dev, context: {}}]\n"
	DescribeTable("names what is wrong with a kubeconfig",
		func(content, want string, flags ...string) {
			Expect(failure(map[string]string{"kc": content}, append([]string{"status", "--kubeconfig", "kc"}, flags...)...)).To(MatchRegexp(want))
		},
		Entry("a wrong path", "", "^--kubeconfig: other does not exist; ", "--kubeconfig", "other"),
		Entry("an empty file", "", "found none in kc; pass"),
		Entry("bad YAML", "a: [", `"kc".*; fix it`),
		Entry("no current context", contexts, "^kc: has no current context; pass --context with one of dev, prod"),
		Entry("an unknown context", contexts, `^kc: has no context "prd"; pass --context with one of dev, prod`, "--context", "prd"),
		Entry("a current context that is gone", contexts+"current-context: old", `^kc: has no context "old"`),
		Entry("a context without its cluster", contexts, `^kc: the context "prod" names no cluster`, "--context", "prod"),
	)
})
