package harness

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2" //nolint:staticcheck // The usual way to use Ginkgo.
	. "github.com/onsi/gomega"    //nolint:staticcheck // The usual way to use Gomega.
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const (
	// Denial is what a webhook says when it denies a write.
	Denial = "frozen for the audit"
	// WebhookTimeout is the longest that the API server can be told to wait for a webhook.
	WebhookTimeout = 30 * time.Second
)

// Write is a creation or an update by the controller, as a webhook sees it.
type Write struct {
	// Ctx ends when the API server stops waiting for the answer.
	Ctx          context.Context
	Name, Object string
	DryRun       bool
}

// Validate puts a webhook before the controller's writes of a resource, until remove is called or
// the spec ends. allow may block, or panic with http.ErrAbortHandler as if it were down.
func (e *Env) Validate(resource string, allow func(Write) bool) (remove func()) {
	GinkgoHelper()
	return e.addWebhook("ValidatingWebhookConfiguration", resource, func(write Write) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: allow(write), Result: &metav1.Status{Message: Denial}}
	})
}

// Mutate is like Validate, for a webhook that applies a JSON patch.
func (e *Env) Mutate(resource, patch string) (remove func()) {
	GinkgoHelper()
	return e.addWebhook("MutatingWebhookConfiguration", resource, func(Write) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch)}
	})
}

func (e *Env) addWebhook(kind, resource string, answer func(Write) admissionv1.AdmissionResponse) (remove func()) {
	GinkgoHelper()
	var probed atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request, response := review.Request, admissionv1.AdmissionResponse{Allowed: true}
		if request.UserInfo.Username == testbed.ControllerUser {
			response = answer(Write{Ctx: r.Context(), Name: request.Name, Object: string(request.Object.Raw), DryRun: *request.DryRun})
		} else if request.Kind.Kind == "LimitRange" {
			probed.Store(true)
		}
		response.UID = request.UID
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &response})
	}))
	DeferCleanup(server.Close)
	// The webhook is also asked about LimitRanges, so that a dry run of one shows whether it is in force.
	inForce := func() bool {
		probed.Store(false)
		probe := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "probe"}}
		Expect(e.Cluster.Client.Create(e.Ctx, probe, client.DryRunAll)).To(Succeed())
		return probed.Load()
	}

	ref := Ref{"admissionregistration.k8s.io/v1", kind, "", resource}
	config := ref.Object()
	config.Object["webhooks"] = []any{map[string]any{
		"name":         "audit.example.com",
		"clientConfig": map[string]any{"url": server.URL, "caBundle": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		"rules": []any{map[string][]string{
			"apiGroups": {"*"}, "apiVersions": {"*"}, "resources": {resource, "limitranges"}, "operations": {"CREATE", "UPDATE"},
		}},
		"admissionReviewVersions": []string{"v1"},
		"sideEffects":             "None",
		"timeoutSeconds":          int(WebhookTimeout.Seconds()),
	}}
	Expect(e.Cluster.Client.Create(e.Ctx, config)).To(Succeed())
	remove = sync.OnceFunc(func() {
		e.Delete(ref)
		Eventually(inForce).Should(BeFalse())
	})
	DeferCleanup(remove)
	Eventually(inForce).Should(BeTrue())
	return remove
}
