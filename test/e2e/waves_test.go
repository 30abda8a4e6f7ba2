package e2e_test

import (
	"encoding/json"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const soak = 3 * time.Second

// waves is three clusters, each on a control plane of its own, that follow one repository.
type waves struct {
	canary, staging, prod *harness.Env
	reports               string
}

func (w waves) all() []*harness.Env { return []*harness.Env{w.canary, w.staging, w.prod} }

func startWaves() waves {
	GinkgoHelper()
	w := waves{canary: newEnv(2), staging: harness.New(harness.StartCluster(), 1, gitserver.Options{}), prod: harness.New(harness.StartCluster(), 1, gitserver.Options{})}
	server, err := gitserver.Start(gitserver.Options{Username: "reporter", Password: "only-for-reports"})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	status, err := server.NewRepo("status")
	Expect(err).NotTo(HaveOccurred())
	w.reports = status.URL

	names := []string{"canary", "staging", "prod"}
	files := map[string]string{"shared.yaml": harness.Config(), "credentials/username": "reporter", "credentials/password": "only-for-reports\n"}
	for _, name := range names {
		files["overlays/"+name+"/networkconfig.yaml"] = extendsShared("")
		files["overlays/"+name+"/kustomization.yaml"] = harness.QuickReadiness
	}
	w.commit(files)
	for i, e := range w.all() {
		e.Repo = w.canary.Repo
		e.Kubectl("create", "secret", "generic", "reports", "--namespace", harness.Namespace, "--from-file", filepath.Join(e.Repo.Dir, "credentials"))
		e.Start()
		e.CreateSync("calico", func(spec *v1alpha1.NetworkSyncSpec) {
			spec.Source.Path, spec.Source.Interval.Duration = "overlays/"+names[i], time.Second
			spec.Reports = &v1alpha1.Reports{URL: w.reports, SecretRef: &v1alpha1.SecretRef{Name: "reports"}, Heartbeat: metav1.Duration{Duration: 2 * time.Second}}
			if i > 0 {
				spec.Rollout.After = &v1alpha1.After{Clusters: names[i-1 : i], Soak: metav1.Duration{Duration: soak}}
			}
		})
	}
	w.awaitReady()
	return w
}

func extendsShared(more string) string {
	return "{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {extends: [../../shared.yaml], " + more + "}}"
}

func (w waves) commit(files map[string]string) string {
	GinkgoHelper()
	hash := w.canary.Commit(files)
	w.staging.Head, w.prod.Head = hash, hash
	return hash
}

func (w waves) change(lines ...string) string {
	return w.commit(map[string]string{"shared.yaml": harness.Config(lines...)})
}

func (w waves) awaitReady() {
	GinkgoHelper()
	for _, e := range w.all() {
		e.AwaitReady()
	}
}

// states runs a command that shows the fleet.
func (w waves) states(args ...string) (map[string]fleet.State, int) {
	GinkgoHelper()
	out, code := w.canary.CLI(append(args, "-o", "json")...)
	var view fleet.View
	Expect(json.Unmarshal([]byte(out), &view)).To(Succeed(), out)
	states := map[string]fleet.State{}
	for _, row := range view.Clusters {
		states[row.Name] = row.State
	}
	return states, code
}

func (w waves) expectLive(code int, canary, staging, prod fleet.State, flags ...string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		states, exit := w.states(append([]string{"fleet", "--live", "--reports", w.reports, "--credentials", "credentials"}, flags...)...)
		g.Expect(states).To(Equal(map[string]fleet.State{"canary": canary, "staging": staging, "prod": prod}))
		g.Expect(exit).To(Equal(code))
	}).Should(Succeed())
}

func waitsWith(why string) OmegaMatcher {
	return And(HaveField("Reason", v1alpha1.ReasonWaitingForClusters), HaveField("Message", ContainSubstring(why)))
}

// expectStoppedAtCanary reverts the change once the later waves have said why they wait.
func (w waves) expectStoppedAtCanary(since time.Time, good ...string) {
	GinkgoHelper()
	w.canary.Await(v1alpha1.ReasonRolledBack)
	Eventually(w.staging.Condition(v1alpha1.ConditionReady)).Should(waitsWith("canary has rolled a change back"))
	Eventually(w.prod.Condition(v1alpha1.ConditionReady)).Should(waitsWith("staging has not run this change"))
	w.expectLive(2, fleet.Stuck, fleet.Waiting, fleet.Waiting)
	w.change(good...)
	w.awaitReady()
	Expect(append(w.staging.WritesSince(since), w.prod.WritesSince(since)...)).To(BeEmpty())
}

func firstWrite(e *harness.Env, since time.Time) time.Time {
	GinkgoHelper()
	for _, r := range e.RequestsSince(since) {
		if r.Resource == "daemonsets" && r.Verb == "patch" && !dryRun(r) {
			return r.Time
		}
	}
	Fail("calico-node was not written")
	return time.Time{}
}

var _ = Describe("Three waves", Ordered, func() {
	var w waves
	BeforeAll(func() { w = startWaves() })

	It("take a good change in order, each after the soak of the one before", func() {
		start, before := time.Now(), w.canary.Head
		hash := w.change(cpu("300m"))
		Expect(expectCLI(w.prod, 0, "sync", "--wait", "--revision", "HEAD")).To(ContainSubstring("waits for staging"))
		w.awaitReady()
		for i, e := range w.all()[1:] {
			healthySince := w.all()[i].Status().HealthyRuns[0].Since.Time
			Expect(firstWrite(e, start)).To(BeTemporally(">=", healthySince.Add(soak)))
		}
		w.expectLive(0, fleet.Ready, fleet.Ready, fleet.Ready, "--revision", hash)
		w.expectLive(0, fleet.Ready, fleet.Ready, fleet.Ready, "--revision", before)
		w.expectLive(2, fleet.Behind, fleet.Behind, fleet.Behind, "--revision", "0123456789")
		Expect(expectCLI(w.prod, 1, "sync", "--wait", "--revision", before)).To(ContainSubstring("which it has gone past"))
	})

	It("stop at a canary whose pods do not get ready", func() {
		w.canary.SetSpec(`{"rollout":{"progressDeadline":"5s"}}`)
		behave("calico-node", "400m", testbed.Hold)
		start := time.Now()
		w.change(cpu("400m"))
		w.expectStoppedAtCanary(start, cpu("300m"))
		w.canary.SetSpec(`{"rollout":{"progressDeadline":"10m"}}`)
	})

	It("stop at a canary that loses packets", func() {
		fail := simulateProbes(w.canary)
		w.canary.SetSpec(`{"probes":{"enabled":true}}`)
		start := time.Now()
		w.change(cpu("500m"))
		Eventually(w.canary.Pods).WithArguments("calico-node").Should(ContainElement(Satisfy(func(pod corev1.Pod) bool {
			return pod.Spec.Containers[0].Resources.Requests.Cpu().String() == "500m"
		})))
		fail(probe.PodUDP)
		w.canary.Await(v1alpha1.ReasonRollingBack)
		fail("")
		w.expectStoppedAtCanary(start, cpu("300m"))
		w.canary.SetSpec(`{"probes":null}`)
	})

	It("take a change that reaches only the last, once the others have seen it", func() {
		w.commit(map[string]string{"overlays/prod/networkconfig.yaml": extendsShared("felix: {logSeverityScreen: Warning}")})
		w.awaitReady()
	})

	It("are held by a silent canary, but not from a revert", func() {
		w.canary.Controller.Kill()
		w.commit(map[string]string{"overlays/prod/networkconfig.yaml": extendsShared("")})
		w.prod.AwaitReady()
		Expect(w.prod.Field(harness.Felix, ".spec.logSeverityScreen")).NotTo(Equal("Warning"))

		start := time.Now()
		w.change(cpu("600m"))
		Eventually(w.staging.Condition(v1alpha1.ConditionReady)).Should(waitsWith("canary has been silent since"))
		w.expectLive(2, fleet.Silent, fleet.Waiting, fleet.Waiting)
		Expect(append(w.staging.WritesSince(start), w.prod.WritesSince(start)...)).To(BeEmpty())
		w.canary.Start()
		w.awaitReady()
	})

	It("are listed from a kubeconfig, with one that cannot be reached", func() {
		merged := clientcmdapi.NewConfig()
		for name, e := range map[string]*harness.Env{"canary": w.canary, "prod": w.prod, "gone": w.staging} {
			own, err := clientcmd.LoadFromFile(e.Cluster.Kubeconfig)
			Expect(err).NotTo(HaveOccurred())
			current := own.Contexts[own.CurrentContext]
			merged.Clusters[name], merged.AuthInfos[name] = own.Clusters[current.Cluster], own.AuthInfos[current.AuthInfo]
			merged.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
		}
		stopped, err := gitserver.Start(gitserver.Options{TLS: true})
		Expect(err).NotTo(HaveOccurred())
		stopped.Close()
		merged.Clusters["gone"].Server = stopped.URL
		file := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(clientcmd.WriteToFile(*merged, file)).To(Succeed())

		states, code := w.states("status", "--all-contexts", "--kubeconfig", file, "--revision", "HEAD", "--timeout", "1m")
		Expect(states).To(Equal(map[string]fleet.State{"canary": fleet.Ready, "prod": fleet.Ready, "gone": fleet.Unknown}))
		Expect(code).To(Equal(2))
	})
})

var _ = It("An approval file lets two commits through together, and pruning it applies nothing", func() {
	const approvalsFrom = "approvalsFrom: ../../approvals"
	e := newQuickEnv(1)
	e.Install(approvalsFrom)
	for _, mtu := range []string{"1400", "1380"} {
		before := e.Head
		e.Commit(settings(approvalsFrom, "mtu: "+mtu))
		expectCLI(e, 0, "plan", "--base", before, "--approve")
		e.Commit(nil)
	}
	e.Trigger()
	e.AwaitReady()

	e.Configure(approvalsFrom, "mtu: 1400")
	Expect(e.Await(v1alpha1.ReasonApprovalRequired)).To(HavePrefix("approve mtu:1380->1400 with a file in approvals"))
	Expect(expectCLI(e, 0, "status")).To(ContainSubstring("plan --live overlays/prod --approve"))
	expectCLI(e, 0, "plan", "--live", harness.Path, "--approve")
	e.Push(nil)
	e.AwaitReady()

	start := e.AwaitIdle()
	Expect(expectCLI(e, 0, "prune-approvals", "--applied", "HEAD")).NotTo(ContainSubstring("kept"))
	e.Push(nil)
	e.AwaitReady()
	Expect(e.WritesSince(start)).To(BeEmpty())
})
