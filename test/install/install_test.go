package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/config"
)

// No controller runs in these specs, so nothing fetches it.
const fleetURL = "https://git.example.com/fleet.git"

func installing(flags ...string) []string {
	return append([]string{"install", "--url", fleetURL, "--path", "overlays/prod"}, flags...)
}

func fileWith(content string) string {
	GinkgoHelper()
	file := filepath.Join(GinkgoT().TempDir(), "objects.yaml")
	Expect(os.WriteFile(file, []byte(content), 0o600)).To(Succeed())
	return file
}

func applyYAML(content string, flags ...string) {
	GinkgoHelper()
	kubectl(append([]string{"apply", "--server-side", "--validate=false", "-f", fileWith(content)}, flags...)...)
}

// example returns the first YAML block below a heading of the manual.
func example(page, heading string) []byte {
	GinkgoHelper()
	match := regexp.MustCompile("(?s)## " + heading + ".*?```yaml\n(.*?)```").FindSubmatch(must(os.ReadFile("../../docs/" + page)))
	Expect(match).NotTo(BeNil())
	return match[1]
}

var _ = Describe("install", func() {
	BeforeEach(func() { emptyCluster(twoNodes...) })

	It("sets a cluster up in one command, and changes nothing when run again", func() {
		command := installing("--branch", "main", "--secret", "git-auth", "--image", "registry.example.com/cg:v1", "--wait")
		Expect(exits(0, command...)).To(And(
			ContainSubstring("NetworkSync/calico-gitops/calico created"),
			ContainSubstring("The controller is running"),
			ContainSubstring("the Secret git-auth does not exist"),
		))
		Expect(networkSync().Spec.Source).To(And(
			HaveField("URL", fleetURL), HaveField("Path", "overlays/prod"), HaveField("Ref.Branch", "main"), HaveField("SecretRef.Name", "git-auth"),
		))
		Expect(exits(0, command...)).To(And(ContainSubstring("unchanged"), Not(MatchRegexp("created|configured"))))
		Expect(deployment().Generation).To(BeEquivalentTo(1))
	})

	It("waits without a limit for --timeout 0", func() {
		Expect(exits(0, "install", "--wait", "--timeout", "0")).To(ContainSubstring("The controller is running"))
	})

	It("says so when the cluster does not accept the credentials", func() {
		kubeconfig := must(clientcmd.LoadFromFile(cluster.Kubeconfig))
		for name := range kubeconfig.AuthInfos {
			kubeconfig.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: "expired"}
		}
		file := fileWith(string(must(clientcmd.Write(*kubeconfig))))
		for _, command := range [][]string{{"install"}, {"status"}, {"import", "cluster"}} {
			output, err := exec.Command(binary, append(command, "--kubeconfig", file)...).CombinedOutput()
			Expect(err).To(MatchError("exit status 1"))
			Expect(string(output)).To(HavePrefix("the cluster does not accept the credentials; renew them"), command[0])
		}
	})

	It("installs the same objects as config/default", func() {
		must(cluster.InstallController(ctx))
		before := deployment().Spec
		Expect(exits(0, "install")).To(And(ContainSubstring("nothing to follow"), ContainSubstring("--image"), Not(MatchRegexp("created|configured"))))
		Expect(deployment().Spec).To(Equal(before))
	})

	It("sets ports, the API server's address and tolerations, and keeps them through an upgrade", func() {
		exits(0, installing("--tag", "v1", "--image", "cg:v1", "--api-server", "https://[fd00::1]:6443", "--tolerate", "dedicated",
			"--health-port", "19440", "--metrics-port", "0", "--webhook-port", "19442")...)
		before := deployment().Spec.Template.Spec
		Expect(before.Tolerations).To(ContainElement(HaveField("Key", "dedicated")))
		Expect(before.Containers[0]).To(And(
			HaveField("Args", ContainElements("--health-probe-bind-address=127.0.0.1:19440", "--webhook-bind-address=:19442")),
			HaveField("Args", Not(ContainElement(HavePrefix("--metrics")))),
			HaveField("Ports", ConsistOf(HaveField("HostPort", int32(19440)), HaveField("HostPort", int32(19442)))),
			HaveField("Env", ContainElements(
				corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", Value: "fd00::1"}, corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: "6443"},
			)),
		))

		exits(0, "install", "--image", "cg:v2")
		exits(0, installing()...)
		before.Containers[0].Image = "cg:v2"
		Expect(deployment().Spec.Template.Spec).To(Equal(before))
		Expect(networkSync().Spec.Source.Ref.Tag).To(Equal("v1"))
	})

	It("changes a port and drops the API address of an install that kubectl made", func() {
		applyYAML(exits(0, "install", "--export", "--api-server", "api.example.com"))
		exits(0, "install", "--metrics-port", "19441", "--api-server", "")
		Expect(deployment().Spec.Template.Spec.Containers[0].Env).NotTo(ContainElement(HaveField("Name", HavePrefix("KUBERNETES"))))
		Expect(deployment().Spec.Template.Spec.Containers[0].Ports).To(ConsistOf(HaveField("HostPort", int32(9440)), HaveField("HostPort", int32(19441))))
	})

	It("changes only the source of a NetworkSync that someone else wrote", func() {
		exits(0, "install")
		applyYAML(`{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkSync, metadata: {name: mine, namespace: calico-gitops}, spec: {suspend: true,
  source: {url: "` + fleetURL + `", path: old, ref: {branch: main}, interval: 5m, secretRef: {name: git-auth}}}}`)
		want := networkSync().Spec
		want.Source.Path, want.Source.Ref = "overlays/prod", v1alpha1.Ref{SemVer: "1.x"}
		exits(0, installing("--semver", "1.x")...)
		Expect(networkSync().Spec).To(Equal(want))
	})

	It("turns probes on for a new NetworkSync, and otherwise only as it is told", func() {
		probes := func(args ...string) bool {
			exits(0, args...)
			return networkSync().Spec.Probes.Enabled
		}
		Expect(probes(installing()...)).To(BeTrue())
		Expect(probes("install", "--probes=false")).To(BeFalse())
		Expect(probes(installing()...)).To(BeFalse())
		Expect(probes("install", "--probes")).To(BeTrue())
	})

	It("does not carry credentials or a ref over to another repository", func() {
		exits(0, installing("--commit", strings.Repeat("a", 40), "--secret", "git-auth")...)
		Expect(networkSync().Spec.Source.Ref.Commit).To(HaveLen(40))
		exits(0, "install", "--url", "ssh://git@other.example.com/fleet.git", "--path", "./prod/")
		Expect(networkSync().Spec.Source).To(And(HaveField("Path", "prod"), HaveField("Ref", BeZero()), HaveField("SecretRef", BeNil())))
	})

	It("exports what it would install, and writes nothing", func() {
		flags := []string{"--branch", "main", "--image", "cg:v1", "--replicas", "3"}
		exported := exits(0, installing(append(flags, "--export")...)...)
		Expect(kubectl("get", "namespaces")).NotTo(ContainSubstring(namespace))

		controller, sync, _ := strings.Cut(exported, "apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkSync")
		applyYAML(controller)
		kubectl("wait", "--for=condition=Established", "crd/networksyncs.calico-gitops.io")
		applyYAML("apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkSync" + sync)
		Expect(deployment().Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))
		Expect(exits(0, installing(flags...)...)).To(And(
			ContainSubstring("Deployment/calico-gitops/calico-gitops unchanged"), ContainSubstring("NetworkSync/calico-gitops/calico unchanged"),
		))
	})

	It("has a Kustomize example in the manual that sets the image, the API address and a port", func() {
		dir := GinkgoT().TempDir()
		Expect(os.CopyFS(dir, config.FS)).To(Succeed())
		Expect(os.CopyFS(filepath.Join(dir, "mine"), fstest.MapFS{"kustomization.yaml": {Data: example("install.md", "Install with Kustomize")}})).To(Succeed())
		kubectl("apply", "--server-side", "--validate=false", "-k", filepath.Join(dir, "mine"))
		Expect(deployment().Spec.Template.Spec.Containers[0]).To(And(
			HaveField("Image", "registry.example.com/calico-gitops:v0.1.0"),
			HaveField("Env", ContainElement(HaveField("Value", "api.example.com"))),
			HaveField("Args", And(ContainElement("--metrics-bind-address=:19441"), Not(ContainElement(HaveSuffix(":9441"))))),
			HaveField("Ports", ConsistOf(HaveField("HostPort", int32(9440)), HaveField("HostPort", int32(19441)))),
		))
	})

	It("reports every bad flag at once, writes nothing and repeats no password", func() {
		Expect(exits(1, "install", "--url", "https://me:hunter2@git.example.com/fleet.git", "--path", "../up", "--branch", "main", "--commit", "abc",
			"--semver", "soon", "--secret", "Not A Name", "--image", "https://x", "--api-server", "host:port", "--health-port", "9441",
			"--webhook-port", "80", "--tolerate", "a=b:NoSchedule", "--replicas", "-1")).To(And(
			MatchRegexp(`(?s)^--api-server: .*\n--branch, .*\n--commit: .*\n--image: .*\n--metrics-port: .*\n--path: .*\n--replicas: `+
				`.*\n--secret: .*\n--semver: .*\n--tolerate: .*\n--url: holds a password.*\n--webhook-port: `),
			Not(ContainSubstring("hunter2")),
		))
		Expect(exits(1, "install", "--url", "git@example.com:org/repo")).To(And(ContainSubstring("ssh://git@host/org/repo"), ContainSubstring("--path: missing")))
		Expect(exits(1, "install", "--path", "prod")).To(ContainSubstring("--url: missing"))
		Expect(kubectl("get", "namespaces")).NotTo(ContainSubstring(namespace))
	})
})
