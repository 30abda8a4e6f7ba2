package install_test

import (
	"math/rand/v2"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig/netconfigtest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// may asks the API server about the controller's account. The resource is
// written "plural.group" or "plural.group/subresource".
func may(verb, resource, namespace, name string) bool {
	GinkgoHelper()
	resource, subresource, _ := strings.Cut(resource, "/")
	parsed := schema.ParseGroupResource(resource)
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: testbed.ControllerUser,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: parsed.Group, Resource: parsed.Resource, Subresource: subresource, Namespace: namespace, Name: name,
		},
	}}
	Expect(cluster.Client.Create(ctx, review)).To(Succeed())
	return review.Status.Allowed
}

// renderable returns one of each object that random settings render.
func renderable() manifest.Set {
	GinkgoHelper()
	var all manifest.Set
	for seed := range uint64(60) {
		config := netconfigtest.Random(rand.New(rand.NewPCG(seed, 0)))
		rendered, err := render.Cluster(repo.FS(fstest.MapFS{"prod/networkconfig.yaml": {Data: config}}), "prod")
		Expect(err).NotTo(HaveOccurred(), string(config))
		all = all.With(rendered.Objects...)
	}
	return all
}

var _ = Describe("the controller's rights", Ordered, ContinueOnFailure, func() {
	var account client.Client
	tryApply := func(object manifest.Object) error {
		return account.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.Unstructured()), client.FieldOwner("calico-gitops"), client.DryRunAll)
	}

	BeforeAll(func() {
		emptyCluster()
		must(cluster.InstallController(ctx))
		config := rest.AnonymousClientConfig(cluster.Config)
		config.BearerToken = must(cluster.ServiceAccountToken(ctx, namespace, namespace))
		account = must(client.New(config, client.Options{}))
		// So that a denial below cannot be the authorizer's cache lagging.
		Eventually(func() bool {
			return may("list", "nodes", "", "") && may("delete", "pods", "kube-system", "") && may("get", "secrets", namespace, "")
		}).Should(BeTrue())
	})

	It("cover every object that the base renders", func() {
		objects := renderable()
		Expect(objects.OfKind(manifest.APIService)).NotTo(BeEmpty(), "the random settings miss whole components")
		var lacking []string
		for _, object := range objects {
			id := object.ID
			plural, _ := meta.UnsafeGuessKindToResource(object.GVK())
			verbs := map[string]string{"get": id.Name, "list": "", "watch": "", "create": id.Name, "patch": id.Name}
			if !id.Is(manifest.CRD) && !id.Is(manifest.Namespace) {
				verbs["delete"] = id.Name
			}
			for verb, name := range verbs {
				if !may(verb, plural.GroupResource().String(), id.Namespace, name) {
					lacking = append(lacking, verb+" "+id.String())
				}
			}
			// Only a real request meets the check against escalation.
			if id.Group == rbacv1.GroupName {
				Expect(tryApply(object)).To(Succeed())
			}
		}
		Expect(lacking).To(BeEmpty())
	})

	It("let it delete the parts of its state", func() {
		Expect(may("delete", "secrets", namespace, "")).To(BeTrue())
	})

	DescribeTable("do not let it",
		func(verb, resource, namespace, name string) {
			Expect(may(verb, resource, namespace, name)).To(BeFalse())
		},
		Entry("delete a CRD", "delete", "customresourcedefinitions.apiextensions.k8s.io", "", "ippools.crd.projectcalico.org"),
		Entry("delete a namespace", "delete", "namespaces", "", "calico-apiserver"),
		Entry("delete an IPAM block", "delete", "ipamblocks.crd.projectcalico.org", "", ""),
		Entry("change an IPAM block", "patch", "ipamblocks.crd.projectcalico.org", "", ""),
		Entry("delete an IPAM handle", "delete", "ipamhandles.crd.projectcalico.org", "", ""),
		Entry("delete a block affinity", "delete", "blockaffinities.crd.projectcalico.org", "", ""),
		Entry("delete all pools at once", "deletecollection", "ippools.crd.projectcalico.org", "", ""),
		Entry("read Secrets of kube-system", "get", "secrets", "kube-system", ""),
		Entry("delete Secrets of kube-system", "delete", "secrets", "kube-system", ""),
		Entry("list all Secrets", "list", "secrets", "", ""),
		Entry("read users' ConfigMaps", "get", "configmaps", "default", ""),
		Entry("delete users' pods", "delete", "pods", "default", ""),
		Entry("change users' Deployments", "patch", "deployments.apps", "default", "web"),
		Entry("change its own Deployment", "patch", "deployments.apps", namespace, "calico-gitops"),
		Entry("change its own ClusterRole", "patch", "clusterroles.rbac.authorization.k8s.io", "", "calico-gitops"),
		Entry("delete the administrators' binding", "delete", "clusterrolebindings.rbac.authorization.k8s.io", "", "cluster-admin"),
		Entry("run commands in pods", "create", "pods/exec", "kube-system", ""),
		Entry("make tokens", "create", "serviceaccounts/token", "kube-system", ""),
		Entry("change a node", "patch", "nodes", "", ""),
		Entry("take over another API group", "patch", "apiservices.apiregistration.k8s.io", "", "v1.apps"),
		Entry("add an admission webhook", "create", "mutatingwebhookconfigurations.admissionregistration.k8s.io", "", ""),
	)

	It("refuse a binding to cluster-admin, even under a name that it may write", func() {
		binding := must(manifest.FromJSON([]byte(`{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "calico-node"},
			"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [{"kind": "ServiceAccount", "namespace": "kube-system", "name": "calico-node"}]}`)))
		Expect(tryApply(binding)).To(MatchError(ContainSubstring("attempting to grant RBAC permissions not currently held")))
	})

	It("grow by the manual's example", func() {
		mayPatch := func() bool { return may("patch", "servicemonitors.monitoring.coreos.com", "kube-system", "felix") }
		Expect(mayPatch()).To(BeFalse())
		applyYAML(string(example("security.md", "Granting more kinds")))
		Eventually(mayPatch).Should(BeTrue())
	})
})
