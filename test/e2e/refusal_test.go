package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func settings(lines ...string) map[string]string {
	return map[string]string{harness.File: harness.Config(lines...)}
}

// patched is a commit with a harmless change beside a patch, so that a partial write would show.
func patched(kind, name, operations string) map[string]string {
	files := settings("felix: {logSeverityScreen: Warning}")
	files[kustomization] = "patches:\n- target: {kind: " + kind + ", name: " + name + "}\n  patch: '" + operations + "'\n"
	return files
}

// with is a commit with objects of the user's own.
func with(objects string, lines ...string) map[string]string {
	files := settings(lines...)
	files[kustomization], files[harness.Path+"/objects.yaml"] = "resources: [objects.yaml]\n", objects
	return files
}

var _ = Describe("A refused commit", Ordered, ContinueOnFailure, func() {
	var e *harness.Env

	BeforeAll(func() {
		e = newEnv(1)
		e.AddNode(testbed.Node{Name: "node-2", IP: "192.168.50.10"})
		e.Install()
	})

	refused := func(start time.Time, reason, text string) {
		GinkgoHelper()
		applied := e.Status().LastAppliedRevision
		Expect(e.Await(reason)).To(ContainSubstring(text))
		Expect(e.Condition(v1alpha1.ConditionStalled)().Reason).To(Equal(reason))
		Expect(e.Status().LastAttemptedRevision).To(And(HaveSuffix(e.Head), Not(Equal(applied))))
		Eventually(e.Events).Should(ContainElement(And(HavePrefix(reason+": "), ContainSubstring(text))))
		Expect(e.WritesSince(start)).To(BeEmpty())

		e.Push(settings(), "overlays")
		e.AwaitReady()
		Expect(e.Condition(v1alpha1.ConditionStalled)()).To(BeZero())
	}

	DescribeTable("writes nothing, says why, and clears with the next good one",
		func(files map[string]string, reason, text string) {
			start := time.Now()
			e.Push(files, "overlays")
			refused(start, reason, text)
		},
		Entry("an empty file", map[string]string{harness.File: ""}, v1alpha1.ReasonInvalidConfig, "empty"),
		Entry("a renamed directory", map[string]string{"overlays/other/networkconfig.yaml": harness.Config()}, v1alpha1.ReasonInvalidConfig, harness.Path),
		Entry("bad YAML", settings("mtu: [1440"), v1alpha1.ReasonInvalidConfig, harness.File+":"),
		Entry("an unknown key", settings("tpyha: {}"), v1alpha1.ReasonInvalidConfig, "typha"),
		Entry("a duplicate key", settings("mtu: 1400", "mtu: 1410"), v1alpha1.ReasonInvalidConfig, harness.File+":5"),
		Entry("an unknown version", settings("version: v3.99.0"), v1alpha1.ReasonInvalidConfig, "v3.99.0"),
		Entry("a CIDR with host bits", settings("ipPools: [{name: pods, cidr: 192.167.0.0/12}]"), v1alpha1.ReasonInvalidConfig, "192.160.0.0/12"),
		Entry("a pool over another", settings("ipPools: [{name: pods, cidr: 10.244.0.0/16}, {name: b, cidr: 10.244.8.0/24}]"), v1alpha1.ReasonInvalidConfig, "overlaps"),
		Entry("a pool over the service range", settings("cluster: {serviceCIDRs: [10.244.0.0/20]}"), v1alpha1.ReasonInvalidConfig, "overlaps"),
		Entry("a pool over a live node", settings("ipPools: [{name: pods, cidr: 10.244.0.0/16}, {name: b, cidr: 192.168.0.0/16}]"), v1alpha1.ReasonPreflightFailed, "node-2 (192.168.50.10)"),
		Entry("a broken expectation", with(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed, namespace: default},
  spec: {podSelector: {}}}`, "traffic: {expect: [{name: db, from: default/app=web, to: default/app=db, port: 5432, verdict: Allow}]}"),
			v1alpha1.ReasonInvalidConfig, "("+harness.Path+"/objects.yaml:1)"),
		Entry("a path out of the repository", settings("extends: [../../../x.yaml]"), v1alpha1.ReasonInvalidConfig, "leaves the repository"),
		Entry("a cycle", settings("extends: [networkconfig.yaml]"), v1alpha1.ReasonInvalidConfig, "cycle"),
		Entry("a remote base", map[string]string{harness.File: harness.Config(), kustomization: "resources: [http://127.0.0.1:1/base]\n"}, v1alpha1.ReasonInvalidConfig, "remote"),
		Entry("a render without calico-node", map[string]string{harness.File: harness.Config(), kustomization: "patches:\n- patch: |\n" +
			"    {$patch: delete, apiVersion: apps/v1, kind: DaemonSet, metadata: {name: calico-node, namespace: kube-system}}\n"}, v1alpha1.ReasonInvalidConfig, "calico-node"),
		Entry("a CIDR edited in place", settings("ipPools: [{name: pods, cidr: 10.245.0.0/16}]"), v1alpha1.ReasonForbiddenChange, "add a pool with another name"),
		Entry("a block size edited in place", settings(pool("blockSize: 24")), v1alpha1.ReasonForbiddenChange, "from 26 to 24"),
		Entry("a pool removed before it was disabled", settings("ipPools: [{name: b, cidr: 10.245.0.0/16}]"), v1alpha1.ReasonForbiddenChange, "disabled: true"),
		Entry("a datastore switch", settings(`datastore: {type: etcd, endpoints: ["http://127.0.0.1:1"]}`), v1alpha1.ReasonForbiddenChange, "datastore"),
		Entry("an unapproved encapsulation", settings(pool("encapsulation: IPIP")), v1alpha1.ReasonApprovalRequired, "encapsulation/pods:VXLAN->IPIP"),
		Entry("an outdated approval", settings(`approvals: ["encapsulation/pods:VXLAN->IPIP"]`), v1alpha1.ReasonApprovalRequired, "remove the outdated"),
		Entry("VPAs without their CRD", settings("autoScaling: {mode: vpa}"), v1alpha1.ReasonPreflightFailed, "verticalpodautoscalers.autoscaling.k8s.io"),
		Entry("a missing PriorityClass", patched("Deployment", "calico-typha", `[{"op":"add","path":"/spec/template/spec/priorityClassName","value":"gold"}]`),
			v1alpha1.ReasonPreflightFailed, "PriorityClass/gold"),
		Entry("a value that the API server rejects", patched("Deployment", "calico-typha", `[{"op":"add","path":"/spec/minReadySeconds","value":-1}]`),
			v1alpha1.ReasonPreflightFailed, "minReadySeconds"),
		Entry("a kind that the controller may not manage", with("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: default}}"),
			v1alpha1.ReasonPreflightFailed, "grant the controller"),
	)

	It("includes a symlink out of the repository", func() {
		start := time.Now()
		Expect(os.Symlink("../../../outside.yaml", filepath.Join(e.Repo.Dir, harness.Path, "link.yaml"))).To(Succeed())
		e.Configure("extends: [link.yaml]")
		refused(start, v1alpha1.ReasonInvalidConfig, "leaves the repository")
	})

	It("includes an immutable field, for which nothing is deleted and recreated", func() {
		const fixed = "{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed, namespace: kube-system}, immutable: true, data: {key: %s}}"
		e.Push(with(fmt.Sprintf(fixed, "one")))
		e.AwaitReady()
		start := time.Now()
		e.Push(with(fmt.Sprintf(fixed, "two")))
		refused(start, v1alpha1.ReasonPreflightFailed, "nothing is ever deleted and recreated")
	})

	It("does not stop drift repair, even after a restart", func() {
		e.Configure("mtu: nonsense")
		e.Restart()
		e.Trigger()
		e.Await(v1alpha1.ReasonInvalidConfig)
		e.Delete(harness.Pool)
		Eventually(e.Exists).WithArguments(harness.Pool).Should(BeTrue())
	})
})

var _ = Describe("The first sync", func() {
	It("writes nothing, not even CRDs, when any object would be refused", func() {
		e := newEnv(1)
		e.Commit(settings("autoScaling: {mode: vpa}"))
		e.Start()
		e.CreateSync("calico", nil)
		Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(ContainSubstring("Vertical Pod Autoscaler"))
		Expect(e.WritesSince(time.Time{})).To(BeEmpty())

		By("refusing host-local pools that miss the nodes' pod ranges")
		e.Configure("ipam: host-local", "backend: bird", "ipPools: [{name: pods, cidr: 10.42.0.0/16, encapsulation: IPIP}]")
		Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(ContainSubstring("node-1 (10.244.1.0/24)"))
		Expect(e.WritesSince(time.Time{})).To(BeEmpty())

		By("only warning under calico-ipam, and of a pool with too few blocks")
		e.AddNode(testbed.Node{Name: "node-2"})
		e.AddNode(testbed.Node{Name: "node-3"})
		e.Configure("ipPools: [{name: pods, cidr: 10.42.0.0/25}]")
		e.AwaitReady()
		Expect(e.Status().Warnings).To(ContainElements(ContainSubstring("kube-proxy"), ContainSubstring("2 blocks for 3 nodes")))
		addBlock(e, "10.42.0.0/26")
		Eventually(func() []v1alpha1.PoolStatus { return e.Status().Pools }).Should(HaveExactElements(
			v1alpha1.PoolStatus{Name: "pods", CIDR: "10.42.0.0/25", BlocksUsed: 1, BlocksFree: 1, Addresses: 1}))
	})
})

var _ = Describe("A source that fails", Ordered, ContinueOnFailure, func() {
	const password = "planted-Passw0rd"
	var e *harness.Env
	var secret *corev1.Secret
	var start time.Time
	var metrics string

	BeforeAll(func() {
		metrics = freeAddress()
		e = harness.New(cluster, 1, gitserver.Options{TLS: true, Username: "bot", Password: password})
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: harness.Namespace, Name: "git"},
			Data:       map[string][]byte{"username": []byte("bot"), "password": []byte(password), "ca.crt": e.Git.CA()},
		}
		e.Commit(settings())
		e.Start("--log-level=debug", "--metrics-bind-address="+metrics, "--metrics-secure=false")
		e.CreateSync("calico", func(spec *v1alpha1.NetworkSyncSpec) { spec.Source.SecretRef = &v1alpha1.SecretRef{Name: "git"} })
		Expect(e.Await(v1alpha1.ReasonAuthenticationFailed)).To(ContainSubstring(`no Secret "git"`))
		Expect(cluster.Client.Create(e.Ctx, secret)).To(Succeed())
		e.AwaitReady()
		start = time.Now()
	})

	fails := func(reason string) {
		GinkgoHelper()
		e.Await(reason)
		Expect(e.Condition(v1alpha1.ConditionSourceReady)()).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", reason)))
		Expect(e.Condition(v1alpha1.ConditionHealthy)().Status).To(Equal(metav1.ConditionTrue))
		Eventually(e.Events).Should(ContainElement(HavePrefix(reason + ": ")))
		Expect(e.WritesSince(start)).To(BeEmpty())
		status, err := json.Marshal(e.Status())
		Expect(err).NotTo(HaveOccurred())
		_, served := get("http://" + metrics + "/metrics")
		Expect(served).To(ContainSubstring(reason))
		Expect(append(e.Events(), string(status), served, string(e.Log.Contents()))).NotTo(ContainElement(ContainSubstring(password)))
	}

	It("reports wrong credentials, and takes a rotated Secret without a restart", func() {
		for _, value := range []string{password + "-old", password} {
			secret.Data["password"] = []byte(value)
			Expect(cluster.Client.Update(e.Ctx, secret)).To(Succeed())
			if value != password {
				fails(v1alpha1.ReasonAuthenticationFailed)
			}
		}
		e.AwaitReady()
	})

	It("reports a ref that does not exist, and follows it once it does", func() {
		e.SetSpec(`{"source":{"ref":{"branch":null,"semver":"1.x"}}}`)
		fails(v1alpha1.ReasonRefNotFound)
		for _, args := range [][]string{{"tag", "v1.2.0"}, {"push", "origin", "v1.2.0"}} {
			Expect(e.Repo.Git(args...)).Error().NotTo(HaveOccurred())
		}
		e.Trigger()
		Expect(e.Status().LastAppliedRevision).To(Equal("v1.2.0@sha1:" + e.Head))
		e.SetSpec(`{"source":{"ref":{"branch":"main","semver":null}}}`)
		e.AwaitReady()
	})

	It("keeps a password out of everything, when the server repeats it", func() {
		e.Git.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Error(w, "cannot serve "+password+" "+r.Header.Get("Authorization"), http.StatusInternalServerError)
		})
		e.Trigger()
		fails(v1alpha1.ReasonGitUnavailable)
		e.Git.Intercept(nil)
	})

	It("keeps a password in the URL out of everything", func() {
		e.SetSpec(`{"source":{"url":"` + strings.Replace(e.Repo.URL, "://", "://bot:"+password+"@", 1) + `"}}`)
		fails(v1alpha1.ReasonAuthenticationFailed)
		out, _ := e.CLI("status")
		Expect(out).To(And(ContainSubstring("AuthenticationFailed"), Not(ContainSubstring(password))))
		e.SetSpec(`{"source":{"url":"` + e.Repo.URL + `"}}`)
		e.AwaitReady()
	})

	It("repairs drift while Git hangs, and gives up at the timeout", func() {
		polls := e.Git.Requests()
		e.Git.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
		e.SetSpec(`{"source":{"timeout":"1h"}}`)
		Eventually(e.Git.Requests).Should(BeNumerically(">", polls))
		e.Delete(harness.Pool)
		Eventually(e.Exists).WithArguments(harness.Pool).Should(BeTrue())
		Eventually(e.Status).Should(HaveField("Drift", ContainElement(HaveField("CorrectedAt", Not(BeNil())))))
		start = time.Now()

		e.SetSpec(`{"source":{"timeout":"1s"}}`)
		fails(v1alpha1.ReasonGitUnavailable)
		e.Git.Intercept(nil)
		e.SetSpec(`{"source":{"timeout":"1m"}}`)
		e.AwaitReady()
	})
})
