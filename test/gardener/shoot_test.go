package gardener_test

import (
	"context"
	"net"
	"time"

	resourcemanagerconfig "github.com/gardener/gardener/pkg/apis/config/resourcemanager/v1alpha1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component/extensions/network"
	"github.com/gardener/gardener/pkg/controller/tokenrequestor"
	"github.com/gardener/gardener/pkg/resourcemanager/controller/managedresource"
	resourcemanagerpredicate "github.com/gardener/gardener/pkg/resourcemanager/predicate"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// shoot is one Shoot as gardenlet sees it.
type shoot struct {
	network.Interface
	*gardencorev1beta1.Shoot
	namespace string
	values    *network.Values
}

func rangeOf(cidr string) []net.IPNet {
	_, parsed, _ := net.ParseCIDR(cidr)
	return []net.IPNet{*parsed}
}

func newShoot() *shoot {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "shoot--test--"}}
	Expect(seed.Create(ctx, namespace)).To(Succeed())
	s := &shoot{namespace: namespace.Name, Shoot: &gardencorev1beta1.Shoot{
		TypeMeta:   metav1.TypeMeta{APIVersion: gardencorev1beta1.SchemeGroupVersion.String(), Kind: "Shoot"},
		ObjectMeta: metav1.ObjectMeta{Name: "shoot", Annotations: map[string]string{}},
		Spec: gardencorev1beta1.ShootSpec{
			Kubernetes: gardencorev1beta1.Kubernetes{Version: "1.34.3"}, Networking: &gardencorev1beta1.Networking{Nodes: new("192.168.0.0/16")},
		},
	}}
	s.values = &network.Values{
		Namespace: s.namespace, Name: s.Name, Type: "calico", IPFamilies: []extensionsv1alpha1.IPFamily{extensionsv1alpha1.IPFamilyIPv4},
		PodCIDRs: rangeOf("10.244.0.0/16"), ServiceCIDRs: rangeOf("10.96.0.0/12"),
	}
	s.forgetNetwork()
	s.syncCluster()
	return s
}

// forgetNetwork gives the client of a gardenlet that has not seen the Network.
func (s *shoot) forgetNetwork() {
	s.Interface = network.New(GinkgoLogr, seed, s.values, 200*time.Millisecond, 5*time.Second, network.DefaultTimeout)
}

func (s *shoot) syncCluster() {
	copied := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	must(controllerutil.CreateOrUpdate(ctx, seed, copied, func() error {
		copied.Spec = extensionsv1alpha1.ClusterSpec{Shoot: runtime.RawExtension{Object: s.Shoot}, CloudProfile: runtime.RawExtension{Raw: []byte("{}")}}
		return nil
	}))
}

// configure sets the fields of providerConfig, as JSON.
func (s *shoot) configure(fields string) {
	s.values.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"apiVersion": "calico.networking.extensions.gardener.cloud/v1alpha1", "kind": "NetworkConfig", ` + fields + `}`)}
}

func (s *shoot) tryReconcile() error {
	s.syncCluster()
	Expect(s.Deploy(ctx)).To(Succeed())
	return s.Wait(ctx)
}

func (s *shoot) reconcile() {
	GinkgoHelper()
	Expect(s.tryReconcile()).To(Succeed())
}

func (s *shoot) network() *extensionsv1alpha1.Network {
	found := &extensionsv1alpha1.Network{}
	Expect(seed.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: s.Name}, found)).To(Succeed())
	return found
}

func (s *shoot) health() (health gardencorev1beta1.Condition) {
	for _, condition := range s.network().Status.Conditions {
		if condition.Type == gardencorev1beta1.ShootSystemComponentsHealthy {
			health = condition
		}
	}
	return health
}

func (s *shoot) await(reason string) (message string) {
	GinkgoHelper()
	Eventually(s.health).Should(HaveField("Reason", reason))
	return s.health().Message
}

// startControlPlane gives the shoot two simulated nodes.
func (s *shoot) startControlPlane() *harness.Env {
	Expect(shootCluster.Reset(ctx)).To(Succeed())
	e := &harness.Env{Ctx: ctx, Cluster: shootCluster}
	e.AddNode(testbed.Node{Name: "node-1", PodCIDR: "10.244.1.0/24"})
	e.AddNode(testbed.Node{Name: "node-2", PodCIDR: "10.244.2.0/24"})
	s.startResourceManager(shootCluster, 10*time.Second)
	return e
}

// startResourceManager runs Gardener's own, and its token requestor.
func (s *shoot) startResourceManager(shootCluster *testbed.Cluster, syncPeriod time.Duration) {
	mgr := must(manager.New(seedCluster.Config, manager.Options{
		Scheme: kubernetes.SeedScheme, Metrics: metricsserver.Options{BindAddress: "0"},
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{s.namespace: {}}}, Controller: config.Controller{SkipNameValidation: new(true)},
	}))
	targetConfig := rest.CopyConfig(shootCluster.Config)
	// The real program's name, which becomes that of its field manager.
	targetConfig.UserAgent = "gardener-resource-manager"
	Expect(rest.LoadTLSFiles(targetConfig)).To(Succeed())
	target := must(cluster.New(targetConfig, func(o *cluster.Options) { o.Scheme = kubernetes.ShootScheme }))
	live := must(client.New(targetConfig, client.Options{Scheme: kubernetes.ShootScheme}))
	Expect((&managedresource.Reconciler{
		TargetClient: live, ClassFilter: resourcemanagerpredicate.NewClassFilter(""), RequeueAfterOnDeletionPending: new(200 * time.Millisecond),
		Config: resourcemanagerconfig.ManagedResourceControllerConfig{ManagedByLabelValue: new("gardener"), SyncPeriod: &metav1.Duration{Duration: syncPeriod}},
	}).AddToManager(mgr, mgr, target)).To(Succeed())
	Expect((&tokenrequestor.Reconciler{TargetClient: live, Classes: []string{"shoot"}}).AddToManager(mgr, mgr, target)).To(Succeed())
	running, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(running) }()
	DeferCleanup(func() {
		stop()
		Expect(<-stopped).To(Succeed())
	})
}

var controllerDeployment = harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: harness.Namespace, Name: "calico-gitops"}

// startController runs what the simulated pod of the controller's Deployment would.
func startController(e *harness.Env) {
	Eventually(e.Kubectl).WithArguments("get", "crds,deployments", "--all-namespaces", "--output=name").
		Should(And(ContainSubstring("nodeprobes"), ContainSubstring("networksyncs"), ContainSubstring("deployment.apps/calico-gitops")))
	e.Kubectl("wait", "--for=condition=Established", "crds", "--all")
	DeferCleanup(must(shootCluster.SimulateProbes(ctx, func(string, probe.Check) bool { return false })))
	kubeconfig := must(shootCluster.ServiceAccountKubeconfig(ctx, harness.Namespace, harness.Namespace))
	DeferCleanup(must(testbed.StartController(kubeconfig, GinkgoWriter, "--work-dir", GinkgoT().TempDir())).Kill)
}
