// Package faults_test breaks what the controller depends on, and checks that it
// ends converged with nothing orphaned or wrongly deleted. See docs/faults.md.
package faults_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var long = flag.Bool("long", false, "also run the cases that take minutes")

func TestFaults(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Faults")
}

var cluster *testbed.Cluster

var _ = BeforeSuite(func() {
	cluster = harness.StartCluster()
	// One wait may span a whole sync, with its retries.
	SetDefaultEventuallyTimeout(3 * time.Minute)
})

const (
	kustomization = harness.Path + "/kustomization.yaml"
	ownFile       = harness.Path + "/own.yaml"
	gitPassword   = "planted-6f1c2e9ab7"
	fastPoll      = 30 * time.Millisecond
)

// world is an Env whose controller reaches the API server through a guarded proxy.
type world struct {
	*harness.Env
	proxy *proxy
	guard *guard
	// lasting holds the UIDs of the objects that every edition has.
	lasting map[manifest.ID]types.UID
	// edition is the last that was committed.
	edition int
}

// newWorld returns once edition 0 runs.
func newWorld(args ...string) *world {
	GinkgoHelper()
	w := &world{Env: harness.New(cluster, 2, gitserver.Options{Username: "git", Password: gitPassword}), guard: newGuard()}
	w.proxy = newProxy(w.Kubeconfig, w.guard.check)
	w.Kubeconfig = w.proxy.kubeconfig
	w.Kubectl("create", "secret", "generic", "git", "-n", harness.Namespace, "--from-literal=username=git", "--from-literal=password="+gitPassword)
	w.commitEdition(0)
	w.Start(args...)
	w.CreateSync("calico", func(spec *v1alpha1.NetworkSyncSpec) { spec.Source.SecretRef = &v1alpha1.SecretRef{Name: "git"} })
	w.expectConverged()
	w.lasting = w.owned()
	delete(w.lasting, manifest.IDOf(configMapRef(editionName(0)).Object()))
	return w
}

// commitEdition commits files that, against any other edition, create, change and
// prune objects. Editions 2 and 3 of every four run typha, so that going there and
// back takes stages, while the step from an even edition to the next restarts nothing.
func (w *world) commitEdition(n int) {
	GinkgoHelper()
	w.edition = n
	w.Commit(map[string]string{
		harness.File: harness.Config(fmt.Sprintf("typha: {enabled: %t}", n%4 >= 2), "autoScaling: {mode: static}",
			fmt.Sprintf("ipPools: [{name: pods, cidr: 10.244.0.0/16, disableBGPExport: %t}]", n%2 == 1)),
		kustomization: "resources: [own.yaml]\n",
		ownFile:       configMap("shared", n) + configMap(editionName(n), n),
	})
}

// commitSafe commits an edition that restarts nothing.
func (w *world) commitSafe() { w.commitEdition(w.edition ^ 1) }

// commitStaged commits an edition that turns typha on or off.
func (w *world) commitStaged() { w.commitEdition(w.edition ^ 3) }

func editionName(n int) string { return fmt.Sprintf("edition-%d", n) }

func configMap(name string, value int) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: kube-system}, data: {value: '%d'}}\n", name, value)
}

func configMapRef(name string) harness.Ref {
	return harness.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "kube-system", Name: name}
}

// expectConverged waits until the cluster holds the last commit, and nothing else of ours.
func (w *world) expectConverged() {
	GinkgoHelper()
	w.AwaitReady()
	Eventually(w.differences).WithArguments(w.render()).Should(BeEmpty())
	owned := w.owned()
	for id, uid := range w.lasting {
		Expect(owned[id]).To(Equal(uid), "%s was deleted", id)
	}
	Expect(w.guard.violations()).To(BeEmpty())
}

// expectRepair edits the pool by hand, and waits until that is undone.
func (w *world) expectRepair() {
	GinkgoHelper()
	w.editPool()
	Eventually(w.Field).WithArguments(harness.Pool, ".spec.natOutgoing").Should(Equal("true"))
}

func (w *world) editPool() { w.Patch(harness.Pool, "kubectl-edit", `{"spec":{"natOutgoing":false}}`) }

func needsLong() {
	if !*long {
		Skip("runs only with -long")
	}
}

// ready reports whether the last commit is applied and healthy.
func (w *world) ready() bool {
	status := w.Status()
	return status.LastAppliedRevision == "main@sha1:"+w.Head && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
}
