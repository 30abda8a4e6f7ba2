package install_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// fleet is a served repository with one cluster, prod.
type fleet struct {
	*gitserver.Repo
	server *gitserver.Server
}

func newFleet() fleet {
	GinkgoHelper()
	server := must(gitserver.Start(gitserver.Options{}))
	DeferCleanup(server.Close)
	f := fleet{must(server.NewRepo("fleet")), server}
	f.commit("Add prod", "")
	return f
}

// commit sets prod to the least there is, and more lines of spec.
func (f fleet) commit(subject, spec string) string {
	GinkgoHelper()
	return must(f.Commit(subject, map[string]string{"prod/networkconfig.yaml": `apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  version: v3.31.7
  ipPools: [{name: pods, cidr: 10.244.0.0/16}]
` + spec}))
}

func startController(args ...string) {
	GinkgoHelper()
	account := must(cluster.ServiceAccountKubeconfig(ctx, namespace, namespace))
	DeferCleanup(must(testbed.StartController(account, GinkgoWriter, args...)).Stop)
}

func editSync(spec string) {
	GinkgoHelper()
	kubectl("-n", namespace, "patch", "nsync", "calico", "--type=merge", "-p", `{"spec":`+spec+`}`)
}

var _ = Describe("operating a running controller", Ordered, func() {
	const pool = "ippools.crd.projectcalico.org/pods"
	var (
		git     fleet
		settled string
	)
	status := func() string { return exits(0, "status") }

	BeforeAll(func() {
		emptyCluster(twoNodes...)
		git = newFleet()
		exits(0, "install", "--url", git.URL, "--path", "prod", "--probes=false")
		// So that only sync fetches.
		editSync(`{"source":{"interval":"1h"}}`)
		startController("--leader-elect")
	})

	It("sync --wait shows progress, and succeeds only when the pods are ready", func() {
		cluster.SetPodBehaviour(func(*corev1.Pod) testbed.Behaviour { return testbed.Hold })
		waiting := start("sync", "--wait")
		Eventually(waiting).Should(gbytes.Say(`Progressing.*calico-node 0/2`))
		Expect(exits(1, "sync", "--wait", "--timeout=1s")).To(MatchRegexp("not done after 1s|did not answer within 1s"))
		Expect(waiting).NotTo(gexec.Exit())
		cluster.SetPodBehaviour(nil)
		Eventually(waiting).Should(gexec.Exit(0))
		Expect(waiting).To(gbytes.Say("Succeeded"))
	})

	It("status shows the revision, the pods, the pool and the history", func() {
		Expect(status()).To(And(
			ContainSubstring("READY (Succeeded)"),
			MatchRegexp(`Applied: +main@sha1:`+must(git.Git("rev-parse", "HEAD"))[:10]),
			MatchRegexp(`calico-node +2 +2 +2`),
			MatchRegexp(`pods +10.244.0.0/16`),
			MatchRegexp(`Succeeded .* Add prod`),
		))
		var printed v1alpha1.NetworkSync
		Expect(json.Unmarshal([]byte(exits(0, "status", "-o", "json")), &printed)).To(Succeed())
		Expect(printed.Kind).To(Equal("NetworkSync"))
		Expect(printed.Status.LastAppliedRevision).To(Equal(networkSync().Status.LastAppliedRevision))
	})

	It("sync --wait fails for a refused commit, which status --watch shows as it happens", func() {
		watch := start("status", "--watch")
		Eventually(watch).Should(gbytes.Say("READY"))
		git.commit("Misspell \x1b[2J", "  mtuu: 1400\n")
		Expect(exits(1, "sync", "--wait")).To(And(ContainSubstring("InvalidConfig"), ContainSubstring("networkconfig.yaml:6"), Not(ContainSubstring("\x1b"))))
		Eventually(watch).Should(gbytes.Say(`STALLED \(InvalidConfig\)`))
		Eventually(watch.Interrupt()).Should(gexec.Exit(0))
	})

	It("status gives the lines that approve a held change", func() {
		git.commit("Lower the MTU", "  mtu: 1400\n")
		Expect(exits(1, "sync", "--wait")).To(ContainSubstring("ApprovalRequired"))
		_, lines, _ := strings.Cut(status(), "commit this to prod/networkconfig.yaml:\n    spec:\n")
		lines, _, _ = strings.Cut(lines, "\n\n")
		settled = "  mtu: 1400\n" + strings.TrimPrefix(lines, "    ") + "\n"
		git.commit("Approve it", settled)
		exits(0, "sync", "--wait")
	})

	It("sync --wait fails when Git cannot be read", func() {
		git.server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
		Expect(exits(1, "sync", "--wait")).To(ContainSubstring("GitUnavailable"))
		git.server.Intercept(nil)
		exits(0, "sync", "--wait")
	})

	It("sync --wait fails, and names the right, for a commit that needs more rights", func() {
		must(git.Commit("Add an object elsewhere", map[string]string{
			"prod/kustomization.yaml": "resources: [extra.yaml]\n",
			"prod/extra.yaml":         "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra, namespace: default}}\n",
		}))
		Expect(exits(1, "sync", "--wait")).To(And(ContainSubstring("PreflightFailed"), MatchRegexp(`"configmaps".*namespace "default".*docs/security.md`)))
		must(git.Commit("Take it back", nil, "prod/kustomization.yaml", "prod/extra.yaml"))
		exits(0, "sync", "--wait")
	})

	It("suspend lets an edit by hand stay, and resume repairs it", func() {
		Expect(exits(0, "suspend")).To(HavePrefix("Suspended."))
		Expect(exits(0, "suspend")).To(HavePrefix("Already"))
		Eventually(status).Should(ContainSubstring("(Suspended)"))
		kubectl("patch", pool, "--type=merge", "-p", `{"spec":{"natOutgoing":false}}`)
		Eventually(status).Should(MatchRegexp(`IPPool/pods changed by kubectl-patch .*NOT REPAIRED\n +spec.natOutgoing: want true, found false`))
		Expect(exits(1, "sync")).To(ContainSubstring("calico-gitops resume"))

		Expect(exits(0, "resume")).To(HavePrefix("Resumed."))
		Eventually(kubectl).WithArguments("get", pool, "-o=jsonpath={.spec.natOutgoing}").Should(Equal("true"))
		exits(0, "sync", "--wait")
	})

	It("sync --wait fails for a rollback, and --retry tries the change again", func() {
		editSync(`{"rollout":{"progressDeadline":"3s"}}`)
		cluster.SetPodBehaviour(func(pod *corev1.Pod) testbed.Behaviour {
			if pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue() == 777 {
				return testbed.CrashLoop
			}
			return testbed.Ready
		})
		git.commit("Ask for more CPU", settled+"  autoScaling: {mode: static, resources: {node: {cpu: 777m}}}\n")
		Expect(exits(1, "sync", "--wait")).To(MatchRegexp("the sync failed: (RolledBack|Halted)"))

		editSync(`{"rollout":{"progressDeadline":"10m"}}`)
		cluster.SetPodBehaviour(nil)
		exits(1, "sync", "--wait")
		exits(0, "sync", "--wait", "--retry")
		Expect(kubectl("-n", "kube-system", "get", "daemonset", "calico-node", "-o=jsonpath={..requests.cpu}")).To(ContainSubstring("777m"))
	})

	It("the manual's repair by hand restores Calico, and leaves the controller nothing to undo", func() {
		exits(0, "suspend")
		Eventually(status).Should(ContainSubstring("(Suspended)"))
		kubectl("-n", "kube-system", "set", "image", "daemonset/calico-node", "calico-node=broken")
		kubectl("-n", "kube-system", "delete", "configmap", "calico-config")
		Eventually(status).Should(ContainSubstring("DriftDetected"))
		applyYAML(string(must(exec.Command(binary, "render", git.Dir+"/prod").Output())), "--force-conflicts", "--field-manager=calico-gitops")
		Eventually(status).ShouldNot(ContainSubstring("DriftDetected"))
		exits(0, "resume")
		exits(0, "sync", "--wait")
	})

	It("uninstalling leaves Calico running", func() {
		calico := func(field string) string {
			return kubectl("-n", "kube-system", "get", "daemonset/calico-node", "clusterrole/calico-node", pool, "-o=jsonpath={.items[*].metadata."+field+"}")
		}
		before := calico("uid")
		kubectl("-n", namespace, "delete", "nsync", "calico")
		kubectl("delete", "--timeout=2m", "-f", fileWith(exits(0, "install", "--export")))
		Expect(calico("uid")).To(Equal(before))
		Expect(calico("ownerReferences")).To(BeEmpty(), "the garbage collector would come for them")
		Expect(calico("deletionTimestamp")).To(BeEmpty())
	})
})

var _ = Describe("operating without a controller", Ordered, ContinueOnFailure, func() {
	BeforeAll(func() { emptyCluster() })

	It("says how to start when there is no NetworkSync", func() {
		for _, command := range []string{"status", "sync", "suspend", "resume"} {
			Expect(exits(1, command)).To(ContainSubstring("calico-gitops install --url"))
		}
		Expect(exits(1, "status", "-o", "xml")).To(ContainSubstring("use text or json"))
	})

	It("can still suspend, and looks only in the namespace that it is told", func() {
		exits(0, installing()...)
		Expect(exits(1, "suspend", "-n", "default")).To(ContainSubstring("no NetworkSync in namespace default"))
		exits(0, "suspend")
		Expect(networkSync().Spec.Suspend).To(BeTrue())
		exits(0, "resume")
	})

	It("warns that the status is stale, and does not wait for ever", func() {
		Expect(cluster.Client.Create(ctx, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "calico-gitops"},
			Spec:       coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: time.Now().Add(-time.Hour)}},
		})).To(Succeed())
		Expect(exits(0, "status")).To(And(ContainSubstring("no status yet"), ContainSubstring("No controller has led since")))
		Expect(exits(1, "sync", "--wait", "--timeout=1s")).To(ContainSubstring("did not answer within 1s"))
	})

	It("prints no password that someone put into the URL", func() {
		const url = "https://me:hunter2@git.example.com/fleet.git"
		editSync(fmt.Sprintf(`{"source":{"url":%q}}`, url))
		kubectl("-n", namespace, "annotate", "nsync", "calico", corev1.LastAppliedConfigAnnotation+"="+url)
		Expect(exits(0, "status") + exits(0, "status", "-o", "json")).To(And(ContainSubstring("git.example.com"), Not(ContainSubstring("hunter2"))))
	})

	It("acts on the NetworkSync that is in force, not on a second one", func() {
		kubectl("-n", namespace, "patch", "nsync", "calico", "--subresource=status", "--type=merge", "-p", `{"status":{"lastAttemptedRevision":"main"}}`)
		applyYAML(`{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkSync, metadata: {name: another, namespace: calico-gitops},
  spec: {source: {url: "` + fleetURL + `", path: prod}}}`)
		Expect(exits(0, "status")).To(HavePrefix("NetworkSync calico "))
	})

	It("redraws a terminal, with the warning on the screen", func() {
		if _, err := exec.LookPath("script"); err != nil || runtime.GOOS != "linux" {
			Skip("this needs script, from util-linux, for a terminal")
		}
		command := fmt.Sprintf("exec %q status --watch --kubeconfig %q", binary, cluster.Kubeconfig)
		terminal := must(gexec.Start(exec.Command("script", "--quiet", "--flush", "--command", command, os.DevNull), nil, GinkgoWriter))
		defer func() { terminal.Terminate().Wait() }()
		Eventually(terminal).Should(gbytes.Say(`\x1b\[2JNo controller has led`))
		exits(0, "suspend")
		Eventually(terminal).Should(gbytes.Say(`(?s)\x1b\[2J.*SUSPENDED`))
		exits(0, "resume")
	})

	It("keeps watching through a restart of the API server", func() {
		watch := start("status", "--watch", "-o", "json")
		Eventually(watch).Should(gbytes.Say(`"kind": "NetworkSync"`))
		Expect(cluster.RestartAPIServer(ctx)).To(Succeed())
		exits(0, "suspend")
		Eventually(watch).Should(gbytes.Say(`"suspend": true`))
	})
})
