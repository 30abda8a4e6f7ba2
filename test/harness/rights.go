package harness

import (
	"encoding/json"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2" //nolint:staticcheck // The usual way to use Ginkgo.
	. "github.com/onsi/gomega"    //nolint:staticcheck // The usual way to use Gomega.
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// Revoke takes verbs on a resource out of the controller's Role in a namespace or, with "",
// out of its ClusterRole. They come back with restore, or when the spec ends.
func (e *Env) Revoke(namespace, resource string, verbs ...string) (restore func()) {
	GinkgoHelper()
	target := schema.ParseGroupResource(resource)
	role := Ref{"rbac.authorization.k8s.io/v1", "Role", namespace, "calico-gitops"}
	if namespace == "" {
		role.Kind = "ClusterRole"
	}
	var rules []rbacv1.PolicyRule
	Expect(json.Unmarshal([]byte(e.Field(role, ".rules")), &rules)).To(Succeed())
	attributes := authorizationv1.ResourceAttributes{Namespace: namespace, Group: target.Group, Resource: target.Resource, Verb: verbs[0]}
	for _, rule := range rules {
		if slices.Contains(rule.Resources, target.Resource) && slices.Contains(rule.Verbs, verbs[0]) && len(rule.ResourceNames) > 0 {
			attributes.Name = rule.ResourceNames[0]
		}
	}
	set := func(rules []rbacv1.PolicyRule, allowed bool) {
		patch, err := json.Marshal(map[string]any{"rules": rules})
		Expect(err).NotTo(HaveOccurred())
		e.Patch(role, "kubectl-edit", string(patch))
		Eventually(e.allowed).WithArguments(attributes).Should(Equal(allowed))
	}
	set(without(rules, target.Resource, verbs), false)
	restore = sync.OnceFunc(func() { set(rules, true) })
	DeferCleanup(restore)
	return restore
}

// without returns a rule for each resource, less those verbs on one of them.
func without(rules []rbacv1.PolicyRule, resource string, verbs []string) []rbacv1.PolicyRule {
	var left []rbacv1.PolicyRule
	for _, rule := range rules {
		for _, name := range rule.Resources {
			single := *rule.DeepCopy()
			single.Resources = []string{name}
			if name == resource {
				single.Verbs = slices.DeleteFunc(single.Verbs, func(verb string) bool { return slices.Contains(verbs, verb) })
			}
			if len(single.Verbs) > 0 {
				left = append(left, single)
			}
		}
	}
	return left
}

func (e *Env) allowed(attributes authorizationv1.ResourceAttributes) bool {
	GinkgoHelper()
	review := &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: testbed.ControllerUser, ResourceAttributes: &attributes},
	}
	Expect(e.Cluster.Client.Create(e.Ctx, review)).To(Succeed())
	return review.Status.Allowed
}
