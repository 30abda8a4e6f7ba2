package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// judge answers for an admission webhook. It may panic with http.ErrAbortHandler, as if it were down.
type judge func(*admissionv1.AdmissionRequest) (allowed bool)

// admitWith puts a webhook before the controller's writes of Deployments, and returns once it is asked.
func admitWith(e *harness.Env, decide judge) {
	GinkgoHelper()
	var asked atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		asked.Store(true)
		allowed := review.Request.UserInfo.Username != testbed.ControllerUser || decide(review.Request)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: allowed, Result: &metav1.Status{Message: "frozen for the audit"}}
		_ = json.NewEncoder(w).Encode(review)
	}))
	DeferCleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	e.KubectlApply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: audit}
webhooks:
  - name: audit.example.com
    clientConfig: {url: %q, caBundle: %s}
    rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30
`, server.URL, base64.StdEncoding.EncodeToString(ca)))
	DeferCleanup(func() { e.Kubectl("delete", "validatingwebhookconfiguration", "audit") })
	Eventually(func() bool {
		e.Kubectl("create", "deployment", "probe", "--image=pause", "--dry-run=server")
		return asked.Load()
	}).Should(BeTrue())
}

// bothCPUs changes calico-node and kube-controllers, which is written after it.
const bothCPUs = "autoScaling: {mode: static, resources: {node: {cpu: 300m}, kubeControllers: {cpu: 21m}}}"

var _ = Describe("An admission webhook", func() {
	var e *harness.Env

	BeforeEach(func() {
		e = newEnv(2)
		e.Install("autoScaling: {mode: static}")
	})

	It("that hangs in a commit's dry run holds up neither a repair nor the next commit", func() {
		released := make(chan struct{})
		var hanging, answered atomic.Int32
		admitWith(e, func(request *admissionv1.AdmissionRequest) bool {
			if strings.Contains(string(request.Object.Raw), `"21m"`) {
				hanging.Add(1)
				<-released
				answered.Add(1)
			}
			return true
		})
		defer close(released)
		e.Commit(settings(bothCPUs))
		token := e.Request()
		Expect(e.Await(v1alpha1.ReasonProgressing)).To(ContainSubstring("dry run"))
		e.Delete(harness.Pool)
		Eventually(e.Exists).WithArguments(harness.Pool).Should(BeTrue())
		Expect(e.Status().LastHandledReconcileAt).NotTo(Equal(token))

		e.Configure("autoScaling: {mode: static, resources: {node: {cpu: 310m}}}")
		e.AwaitReady()
		Expect([]int32{hanging.Load(), answered.Load()}).To(Equal([]int32{1, 0}))
	})

	It("that is slow in a dry run is waited for, and the commit goes ahead", func() {
		released := make(chan struct{})
		admitWith(e, func(*admissionv1.AdmissionRequest) bool {
			<-released
			return true
		})
		e.Commit(settings(bothCPUs))
		e.Request()
		message := e.Await(v1alpha1.ReasonProgressing)
		close(released)
		Expect(message).To(ContainSubstring("dry run"))
		e.AwaitReady()
	})

	DescribeTable("that passes the dry run has the half-written commit rolled back",
		func(refuse judge, cause string) {
			good := e.Head
			var broken, mended atomic.Bool
			admitWith(e, func(request *admissionv1.AdmissionRequest) bool {
				broken.CompareAndSwap(false, !*request.DryRun)
				return !broken.Load() || mended.Load() || refuse(request)
			})
			e.Configure(bothCPUs)
			Expect(e.Await(v1alpha1.ReasonApplyFailed)).To(ContainSubstring(cause))
			Expect(e.Field(harness.CalicoNode, nodeCPU)).To(Equal("300m"))
			cutDeadline(e)
			Expect(e.Await(v1alpha1.ReasonRolledBack)).To(And(ContainSubstring("calico-kube-controllers"), ContainSubstring(cause)))
			Expect(e.Status().LastAppliedRevision).To(HaveSuffix(good))
			Expect(cpuOfPods(e)).To(ConsistOf("250m", "250m"))
			Expect(e.Status().Drift).To(BeEmpty())

			mended.Store(true)
			out, code := e.CLI("sync", "--retry", "--wait")
			Expect(code).To(BeZero(), out)
			Expect(e.Field(harness.KubeControllers, nodeCPU)).To(Equal("21m"))
		},
		Entry("if it denies the write", judge(func(*admissionv1.AdmissionRequest) bool { return false }), "frozen for the audit"),
		Entry("if it goes down", judge(func(*admissionv1.AdmissionRequest) bool { panic(http.ErrAbortHandler) }), "failed calling webhook"),
	)

	It("that denies a write halts the commit where told to, until it lets the write through", func() {
		var mended atomic.Bool
		admitWith(e, func(request *admissionv1.AdmissionRequest) bool { return *request.DryRun || mended.Load() })
		e.SetSpec(`{"rollout":{"onFailure":"Halt"}}`)
		e.Configure(bothCPUs)
		e.Await(v1alpha1.ReasonApplyFailed)
		cutDeadline(e)
		Expect(e.Await(v1alpha1.ReasonHalted)).To(ContainSubstring("frozen for the audit"))
		mended.Store(true)
		e.AwaitReady()
	})
})
