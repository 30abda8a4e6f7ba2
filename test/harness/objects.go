package harness

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2" //nolint:staticcheck // The usual way to use Ginkgo.
	. "github.com/onsi/gomega"    //nolint:staticcheck // The usual way to use Gomega.
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// Ref names an object.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// Objects that most specs look at.
var (
	CalicoNode      = Ref{"apps/v1", "DaemonSet", "kube-system", "calico-node"}
	Typha           = Ref{"apps/v1", "Deployment", "kube-system", "calico-typha"}
	KubeControllers = Ref{"apps/v1", "Deployment", "kube-system", "calico-kube-controllers"}
	CalicoConfig    = Ref{"v1", "ConfigMap", "kube-system", "calico-config"}
	StateSecret     = Ref{"v1", "Secret", Namespace, "calico-gitops-state"}
	Felix           = Calico("FelixConfiguration", "default")
	Pool            = Calico("IPPool", "pods")
)

// Calico names one of Calico's cluster-wide objects.
func Calico(kind, name string) Ref { return Ref{"crd.projectcalico.org/v1", kind, "", name} }

// Object returns an object with nothing but its identity.
func (r Ref) Object() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion(r.APIVersion)
	u.SetKind(r.Kind)
	u.SetNamespace(r.Namespace)
	u.SetName(r.Name)
	return u
}

// Get returns an object, or nil.
func (e *Env) Get(ref Ref) *unstructured.Unstructured {
	GinkgoHelper()
	u := ref.Object()
	if err := e.Cluster.Client.Get(e.Ctx, client.ObjectKeyFromObject(u), u); err != nil {
		Expect(client.IgnoreNotFound(err) == nil || meta.IsNoMatchError(err)).To(BeTrue(), "%v", err)
		return nil
	}
	return u
}

// Exists reports whether an object does.
func (e *Env) Exists(ref Ref) bool {
	GinkgoHelper()
	return e.Get(ref) != nil
}

// Field returns what a JSONPath such as .spec.cidr finds, or "".
func (e *Env) Field(ref Ref, path string) string {
	GinkgoHelper()
	u := e.Get(ref)
	if u == nil {
		return ""
	}
	query := jsonpath.New("").AllowMissingKeys(true)
	Expect(query.Parse("{" + path + "}")).To(Succeed())
	var out strings.Builder
	Expect(query.Execute(&out, u.Object)).To(Succeed())
	return out.String()
}

// Patch edits an object as another field manager: a strategic merge where the
// kind has one, else a JSON merge.
func (e *Env) Patch(ref Ref, manager, patch string) {
	GinkgoHelper()
	kind := types.StrategicMergePatchType
	if strings.Contains(ref.APIVersion, "projectcalico") {
		kind = types.MergePatchType
	}
	Expect(e.Cluster.Client.Patch(e.Ctx, ref.Object(), client.RawPatch(kind, []byte(patch)), client.FieldOwner(manager))).To(Succeed())
}

// Create creates an object with a spec given as JSON.
func (e *Env) Create(ref Ref, spec string) {
	GinkgoHelper()
	u := ref.Object()
	u.Object["spec"] = json.RawMessage(spec)
	Expect(e.Cluster.Client.Create(e.Ctx, u)).To(Succeed())
}

// Delete deletes an object.
func (e *Env) Delete(ref Ref) {
	GinkgoHelper()
	Expect(e.Cluster.Client.Delete(e.Ctx, ref.Object())).To(Succeed())
}

// Pods returns the pods in kube-system with that k8s-app label.
func (e *Env) Pods(app string) []corev1.Pod {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(e.Cluster.Client.List(e.Ctx, &pods, client.InNamespace("kube-system"), client.MatchingLabels{"k8s-app": app})).To(Succeed())
	return pods.Items
}

// PodNames changes whenever one of those pods is replaced.
func (e *Env) PodNames(app string) []string {
	GinkgoHelper()
	var names []string
	for _, pod := range e.Pods(app) {
		names = append(names, pod.Name)
	}
	return names
}

// Events returns the controller's events, each as "Reason: note".
func (e *Env) Events() []string {
	GinkgoHelper()
	var events eventsv1.EventList
	Expect(e.Cluster.Client.List(e.Ctx, &events, client.InNamespace(Namespace))).To(Succeed())
	var lines []string
	for _, event := range events.Items {
		if event.Regarding.Kind == "NetworkSync" {
			lines = append(lines, event.Reason+": "+event.Note)
		}
	}
	return lines
}

// RequestsSince returns the controller's requests, without watches and leases.
func (e *Env) RequestsSince(since time.Time) []testbed.Request {
	GinkgoHelper()
	requests, err := e.Cluster.Requests(testbed.ControllerUser)
	Expect(err).NotTo(HaveOccurred())
	return slices.DeleteFunc(requests, func(r testbed.Request) bool {
		return r.Time.Before(since) || r.Verb == "watch" || r.Resource == "leases"
	})
}

// WritesSince returns, as "verb resource/name", what the controller has changed
// outside its own namespace.
func (e *Env) WritesSince(since time.Time) []string {
	GinkgoHelper()
	var writes []string
	for _, r := range e.RequestsSince(since) {
		if r.Verb != "get" && r.Verb != "list" && r.Namespace != Namespace && !strings.Contains(r.URI, "dryRun=All") {
			writes = append(writes, r.Verb+" "+r.Resource+"/"+r.Name)
		}
	}
	return writes
}
