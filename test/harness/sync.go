package harness

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2" //nolint:staticcheck // The usual way to use Ginkgo.
	. "github.com/onsi/gomega"    //nolint:staticcheck // The usual way to use Gomega.
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// CreateSync creates a NetworkSync that follows the repository, and polls only when told to.
func (e *Env) CreateSync(name string, change func(*v1alpha1.NetworkSyncSpec)) {
	GinkgoHelper()
	sync := &v1alpha1.NetworkSync{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name},
		Spec: v1alpha1.NetworkSyncSpec{Source: v1alpha1.Source{
			URL: e.Repo.URL, Ref: v1alpha1.Ref{Branch: "main"}, Path: Path, Interval: metav1.Duration{Duration: time.Hour},
		}},
	}
	if change != nil {
		change(&sync.Spec)
	}
	Expect(e.Cluster.Client.Create(e.Ctx, sync)).To(Succeed())
}

// Sync returns the oldest NetworkSync.
func (e *Env) Sync() *v1alpha1.NetworkSync {
	GinkgoHelper()
	var list v1alpha1.NetworkSyncList
	Expect(e.Cluster.Client.List(e.Ctx, &list, client.InNamespace(Namespace))).To(Succeed())
	Expect(list.Items).NotTo(BeEmpty())
	return &list.Items[0]
}

// Status returns its status.
func (e *Env) Status() v1alpha1.NetworkSyncStatus {
	GinkgoHelper()
	return e.Sync().Status
}

// Pool returns a function for Eventually that reads one pool's status. Pools are listed some time after Ready.
func (e *Env) Pool(name string) func() v1alpha1.PoolStatus {
	return func() v1alpha1.PoolStatus {
		for _, pool := range e.Status().Pools {
			if pool.Name == name {
				return pool
			}
		}
		return v1alpha1.PoolStatus{}
	}
}

// PodProblems returns what the rollout waits for, or nothing before it has begun.
func (e *Env) PodProblems() []v1alpha1.PodProblem {
	if rollout := e.Status().Rollout; rollout != nil {
		return rollout.Problems
	}
	return nil
}

// SetSpec merges JSON into the spec, and returns once the controller has seen it.
func (e *Env) SetSpec(patch string) {
	GinkgoHelper()
	sync := e.Sync()
	Expect(e.Cluster.Client.Patch(e.Ctx, sync, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":%s}`, patch)))).To(Succeed())
	Eventually(e.Status).Should(HaveField("ObservedGeneration", sync.Generation))
}

// Request asks for a sync, and returns the request's token.
func (e *Env) Request() string {
	GinkgoHelper()
	token := time.Now().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.RequestedAtAnnotation, token)
	Expect(e.Cluster.Client.Patch(e.Ctx, e.Sync(), client.RawPatch(types.MergePatchType, patch))).To(Succeed())
	return token
}

// Trigger asks for a sync, and returns once status reflects it.
func (e *Env) Trigger() {
	GinkgoHelper()
	token := e.Request()
	Eventually(e.Status).Should(HaveField("LastHandledReconcileAt", token))
}

// Condition returns a function for Eventually that reads one condition.
func (e *Env) Condition(name string) func() metav1.Condition {
	return func() metav1.Condition {
		if condition := meta.FindStatusCondition(e.Status().Conditions, name); condition != nil {
			return *condition
		}
		return metav1.Condition{}
	}
}

// Await waits for Ready to have a reason, and returns its message.
func (e *Env) Await(reason string) string {
	GinkgoHelper()
	var ready metav1.Condition
	Eventually(func() string {
		ready = e.Condition(v1alpha1.ConditionReady)()
		return ready.Reason + ": " + ready.Message
	}).Should(HavePrefix(reason + ": "))
	return ready.Message
}

// AwaitReady waits until the last commit is applied and healthy.
func (e *Env) AwaitReady() {
	GinkgoHelper()
	Eventually(func() string {
		status := e.Status()
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		if ready == nil {
			return "no status"
		}
		return fmt.Sprintf("%s at %s: %s", ready.Reason, status.LastAppliedRevision, ready.Message)
	}).Should(HavePrefix("Succeeded at main@sha1:" + e.Head))
}

// Held returns the IDs that status asks to be approved.
func (e *Env) Held() []string {
	GinkgoHelper()
	e.Await(v1alpha1.ReasonApprovalRequired)
	var ids []string
	for _, change := range e.Status().Plan.Held {
		if !change.Outdated {
			ids = append(ids, change.ID)
		}
	}
	return ids
}
