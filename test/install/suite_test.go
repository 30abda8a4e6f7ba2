// Package install_test installs and operates the controller on a control plane with simulated nodes.
package install_test

import (
	"context"
	"os/exec"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func TestInstall(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Install")
}

const namespace = testbed.ControllerNamespace

var (
	ctx     = context.Background()
	cluster *testbed.Cluster
	binary  string
)

var _ = BeforeSuite(func() {
	log.SetLogger(GinkgoLogr)
	binary = must(testbed.Binary())
	cluster = must(testbed.Start(ctx, testbed.Options{Dir: GinkgoT().TempDir(), Workloads: true, Progress: GinkgoWriter}))
	DeferCleanup(cluster.Stop)
})

// emptyCluster gives a spec, or an ordered group of them, a cluster with only these nodes.
func emptyCluster(nodes ...testbed.Node) {
	GinkgoHelper()
	Expect(cluster.Reset(ctx)).To(Succeed())
	cluster.SetPodBehaviour(nil)
	Expect(cluster.AddNodes(ctx, nodes...)).To(Succeed())
}

var twoNodes = []testbed.Node{{Name: "a"}, {Name: "b"}}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// start runs the binary against the cluster, in the background.
func start(args ...string) *gexec.Session {
	GinkgoHelper()
	session := must(gexec.Start(exec.Command(binary, append(args, "--kubeconfig", cluster.Kubeconfig)...), GinkgoWriter, GinkgoWriter))
	DeferCleanup(func() { session.Kill().Wait() })
	return session
}

// exits runs the binary, checks its exit code, and returns its output followed by its errors.
func exits(code int, args ...string) string {
	GinkgoHelper()
	session := start(args...).Wait()
	output := string(session.Out.Contents()) + string(session.Err.Contents())
	Expect(session.ExitCode()).To(Equal(code), output)
	return output
}

func kubectl(args ...string) string {
	GinkgoHelper()
	return must(cluster.Kubectl(ctx, args...))
}

func deployment() *appsv1.Deployment {
	GinkgoHelper()
	object := &appsv1.Deployment{}
	Expect(cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "calico-gitops"}, object)).To(Succeed())
	return object
}

// networkSync returns the only NetworkSync.
func networkSync() *v1alpha1.NetworkSync {
	GinkgoHelper()
	var list v1alpha1.NetworkSyncList
	Expect(cluster.Client.List(ctx, &list)).To(Succeed())
	Expect(list.Items).To(HaveLen(1))
	return &list.Items[0]
}
