package gardener_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/render"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const approvals, version = "calico-gitops.io/approvals", "calico-gitops.io/version"

func cpu(amount string) string {
	return `"autoScaling": {"mode": "static", "resources": {"node": {"cpu": "` + amount + `"}}}`
}

// approveAsTold does what the condition's message says.
func (s *shoot) approveAsTold() {
	GinkgoHelper()
	s.Annotations[approvals] = regexp.MustCompile(`add (\S+) ;`).FindStringSubmatch(s.await(v1alpha1.ReasonApprovalRequired))[1]
	s.reconcile()
}

func (s *shoot) managedResources() (names []string) {
	var list resourcesv1alpha1.ManagedResourceList
	Expect(seed.List(ctx, &list, client.InNamespace(s.namespace))).To(Succeed())
	for _, resource := range list.Items {
		names = append(names, resource.Name)
	}
	return names
}

func (s *shoot) destroy() {
	GinkgoHelper()
	Expect(s.Destroy(ctx)).To(Succeed())
	Expect(s.WaitCleanup(ctx)).To(Succeed())
}

var _ = Describe("gardenlet's own client", func() {
	var s *shoot
	BeforeEach(func() {
		startExtension("--health-interval=200ms")
		s = newShoot()
		DeferCleanup(func() {
			Expect(seed.DeleteAllOf(ctx, &extensionsv1alpha1.Network{}, client.InNamespace(s.namespace))).To(Succeed())
		})
	})

	It("deploys, migrates, restores and destroys a Network, and Calico is never touched by the move", func() {
		e := s.startControlPlane()
		s.reconcile()
		Expect(s.network()).To(And(
			HaveField("Finalizers", ConsistOf("extensions.gardener.cloud/network")), HaveField("Status.LastOperation.Type", gardencorev1beta1.LastOperationTypeCreate),
			HaveField("Status.IPFamilies", ConsistOf(extensionsv1alpha1.IPFamilyIPv4)), HaveField("Status.ProviderStatus", Not(BeNil()))))
		Expect(seed.Get(ctx, client.ObjectKey{Namespace: extensionNamespace, Name: "gardener-extension-heartbeat"}, &coordinationv1.Lease{})).To(Succeed())
		Expect(s.health().Status).NotTo(Equal(gardencorev1beta1.ConditionTrue))
		startController(e)
		s.await(v1alpha1.ReasonSucceeded)
		Expect(e.Get(harness.CalicoNode).GetLabels()).To(HaveKeyWithValue("node.gardener.cloud/critical-component", "true"))
		pods := e.PodNames("calico-node")
		s.reconcile()
		Expect(s.network().Status.LastOperation.Type).To(Equal(gardencorev1beta1.LastOperationTypeReconcile))

		By("moving to another seed")
		Expect(s.Migrate(ctx)).To(Succeed())
		Expect(s.WaitMigrate(ctx)).To(Succeed())
		s.destroy()
		Eventually(s.managedResources).Should(BeEmpty())
		Expect(e.Exists(controllerDeployment)).To(BeTrue())
		s.forgetNetwork()
		Expect(s.Restore(ctx, &gardencorev1beta1.ShootState{})).To(Succeed())
		Expect(s.Wait(ctx)).To(Succeed())
		Expect(s.network().Status.LastOperation.Type).To(Equal(gardencorev1beta1.LastOperationTypeRestore))
		s.await(v1alpha1.ReasonSucceeded)

		By("deleting the Shoot")
		s.DeletionTimestamp = new(metav1.Now())
		s.syncCluster()
		s.await(v1alpha1.ReasonSuspended)
		s.destroy()
		Expect(s.managedResources()).To(BeEmpty())
		Expect(e.Exists(controllerDeployment)).To(BeFalse())
		Expect(e.PodNames("calico-node")).To(And(HaveLen(2), ConsistOf(pods)))
	})

	It("sees a mistake, a hold, a refusal and a rollback from the seed", func() {
		e := s.startControlPlane()
		s.configure(`"backend": "carrier-pigeon"`)
		err := s.tryReconcile()
		Expect(err).To(MatchError(ContainSubstring("spec.networking.providerConfig.backend")))
		Expect(v1beta1helper.ExtractErrorCodes(err)).To(ConsistOf(gardencorev1beta1.ErrorConfigurationProblem))
		const ipam = `"ipam": {"type": "calico-ipam"}, `
		s.configure(ipam + cpu("100m"))
		s.reconcile()
		startController(e)
		s.await(v1alpha1.ReasonSucceeded)

		const settings = ipam + `"vethMTU": 1400, `
		s.configure(settings + cpu("100m"))
		s.reconcile()
		s.await(v1alpha1.ReasonApprovalRequired)
		Expect(s.health().Status).To(Equal(gardencorev1beta1.ConditionFalse))
		Expect(e.Field(harness.CalicoConfig, ".data.veth_mtu")).To(Equal("0"))
		s.approveAsTold()
		Eventually(s.health).WithTimeout(5 * time.Minute).Should(HaveField("Reason", v1alpha1.ReasonSucceeded))
		Expect(e.Field(harness.CalicoConfig, ".data.veth_mtu")).To(Equal("1400"))

		s.configure(`"vethMTU": 1400, ` + cpu("100m"))
		s.reconcile()
		Expect(s.await(v1alpha1.ReasonForbiddenChange)).To(ContainSubstring("host-local"))

		shootCluster.SetPodBehaviour(func(pod *corev1.Pod) testbed.Behaviour {
			if strings.Contains(string(must(json.Marshal(pod.Spec))), "123m") {
				return testbed.CrashLoop
			}
			return testbed.Ready
		})
		s.Annotations["calico-gitops.io/rollout"] = "{progressDeadline: 3s}"
		s.configure(settings + cpu("123m"))
		s.reconcile()
		Expect(s.await(v1alpha1.ReasonRolledBack)).To(ContainSubstring("CrashLoopBackOff"))
	})

	It("takes a shoot over from Gardener's extension once that is approved, keeps its version, and deletes no object", func() {
		e := s.startControlPlane()
		theirs := must(render.Cluster(repo.OfFiles(map[string]string{
			netconfig.FileName: "{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {extends: [network.yaml], version: v3.32.1}}",
			"network.yaml":     "{apiVersion: extensions.gardener.cloud/v1alpha1, kind: Network, spec: {type: calico, podCIDR: 10.244.0.0/16}}",
		}), ".")).Objects
		Expect(managedresources.CreateForShoot(ctx, seed, s.namespace, v1alpha1.GardenerCalicoResource, "calico", false, map[string][]byte{"config.yaml": theirs.YAML()})).To(Succeed())
		Eventually(e.PodNames).WithArguments("calico-node").Should(HaveLen(2))
		Eventually(e.Exists).WithArguments(harness.Felix).Should(BeTrue())
		uids := func() []string {
			return strings.Fields(e.Kubectl("get", "--namespace=kube-system", "--output=jsonpath={.items[*].metadata.uid}",
				"daemonsets,deployments,configmaps,services,serviceaccounts,clusterroles,ippools.crd.projectcalico.org,crds"))
		}
		before := uids()
		s.reconcile()
		startController(e)
		Expect(s.await(v1alpha1.ReasonForbiddenChange)).To(ContainSubstring(version))
		s.Annotations[version] = "newest"
		Expect(s.tryReconcile()).To(MatchError(ContainSubstring("the Shoot's annotation " + version + `: "newest" is not a supported`)))
		s.Annotations[version] = "v3.32.1"
		s.reconcile()
		Expect(s.await(v1alpha1.ReasonApprovalRequired)).To(ContainSubstring("adoption:unmanaged->managed"))
		Expect(s.managedResources()).To(ContainElement(v1alpha1.GardenerCalicoResource))
		s.approveAsTold()
		Expect(s.managedResources()).To(ConsistOf(extensionName))
		Eventually(s.health).WithTimeout(5 * time.Minute).Should(HaveField("Reason", v1alpha1.ReasonSucceeded))
		Expect(uids()).To(ContainElements(before))
		Expect(e.Get(harness.CalicoNode).GetAnnotations()).NotTo(HaveKey("resources.gardener.cloud/origin"))
	})

	It("lets a Shoot follow Git, with credentials from its resources", func() {
		e := s.startControlPlane()
		server := must(gitserver.Start(gitserver.Options{Username: "reader", Password: "for-this-test"}))
		DeferCleanup(server.Close)
		repo := must(server.NewRepo("fleet"))
		hash := must(repo.Commit("Start", map[string]string{harness.File: harness.Config()}))
		s.Annotations = map[string]string{"calico-gitops.io/git-url": repo.URL, "calico-gitops.io/git-path": harness.Path, "calico-gitops.io/git-secret": "fleet"}
		Expect(s.tryReconcile()).To(MatchError(ContainSubstring(`"fleet" is no Secret in spec.resources`)))
		s.Spec.Resources = []gardencorev1beta1.NamedResourceReference{{Name: "fleet", ResourceRef: autoscalingv1.CrossVersionObjectReference{Kind: "Secret", Name: "login"}}}
		Expect(seed.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "ref-login"}, StringData: map[string]string{"username": "reader", "password": "for-this-test"},
		})).To(Succeed())
		s.reconcile()
		startController(e)
		Expect(s.await(v1alpha1.ReasonSucceeded)).To(ContainSubstring(hash[:8]))
	})

	It("needs no shoot to hibernate or to delete by force, and leaves a failed Shoot and other types alone", func() {
		s.Spec.Hibernation, s.Status.IsHibernated = &gardencorev1beta1.Hibernation{Enabled: new(true)}, true
		s.Annotations[approvals] = "adoption:unmanaged->managed"
		Expect(managedresources.CreateForShoot(ctx, seed, s.namespace, v1alpha1.GardenerCalicoResource, "calico", false, nil)).To(Succeed())
		other, failed := newShoot(), newShoot()
		other.values.Type = "cilium"
		failed.Status.LastOperation = &gardencorev1beta1.LastOperation{State: gardencorev1beta1.LastOperationStateFailed}
		failed.syncCluster()
		Expect(other.Deploy(ctx)).To(Succeed())
		Expect(failed.Deploy(ctx)).To(Succeed())
		s.reconcile()
		s.await("Hibernated")
		Expect(s.managedResources()).To(ConsistOf(extensionName, v1alpha1.GardenerCalicoResource))
		Expect([]*extensionsv1alpha1.Network{other.network(), failed.network()}).To(HaveEach(HaveField("Status.LastOperation", BeNil())))

		// Its resource manager has gone, and left its finalizer.
		must(seedCluster.Kubectl(ctx, "patch", "--namespace", s.namespace, "managedresource", extensionName, "--type=merge", `--patch={"metadata":{"finalizers":["example.com/stuck"]}}`))
		Expect(s.Destroy(ctx)).To(Succeed())
		Eventually(s.network).Should(HaveField("Status.LastOperation.Description", HavePrefix("Waiting for the resource manager")))
		s.Annotations["confirmation.gardener.cloud/force-deletion"] = "true"
		s.syncCluster()
		Expect(s.WaitCleanup(ctx)).To(Succeed())
	})
})
