// Package e2e_test runs the controller's binary against a real API server and
// real Git, with the rights that config/default gives it.
package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func TestEndToEnd(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "End to end")
}

var cluster *testbed.Cluster

var _ = BeforeSuite(func() { cluster = harness.StartCluster() })

const kustomization = harness.Path + "/kustomization.yaml"

func newEnv(nodes int) *harness.Env { return harness.New(cluster, nodes, gitserver.Options{}) }

// newQuickEnv is for a spec whose stages restart Felix.
func newQuickEnv(nodes int) *harness.Env {
	e := newEnv(nodes)
	e.Commit(map[string]string{kustomization: harness.QuickReadiness})
	return e
}

// pool is the line for the pool named pods, with more fields.
func pool(fields string) string {
	return "ipPools: [{name: pods, cidr: 10.244.0.0/16, " + fields + "}]"
}

// cpu is a line that restarts calico-node, and nothing else.
func cpu(amount string) string {
	return "autoScaling: {resources: {node: {cpu: " + amount + "}}}"
}

const nodeCPU = ".spec.template.spec.containers[0].resources.requests.cpu"

func approvals(ids []string) string {
	list, err := json.Marshal(ids)
	Expect(err).NotTo(HaveOccurred())
	return "approvals: " + string(list)
}

// approve pushes lines, and then again with the approvals that status asks for.
func approve(e *harness.Env, lines ...string) []string {
	GinkgoHelper()
	e.Configure(lines...)
	lines = append(lines, approvals(e.Held()))
	e.Configure(lines...)
	return lines
}

// behave gives the pods of an app that mention text that fate, and lets all others be ready.
func behave(app, text string, fate testbed.Behaviour) {
	cluster.SetPodBehaviour(func(pod *corev1.Pod) testbed.Behaviour {
		spec, _ := json.Marshal(pod.Spec)
		if pod.Labels["k8s-app"] == app && strings.Contains(string(spec), text) {
			return fate
		}
		return testbed.Ready
	})
}

// holdNew keeps every pod of an app from starting that does not run now.
func holdNew(e *harness.Env, app string) {
	running := strings.Join(e.PodNames(app), " ")
	cluster.SetPodBehaviour(func(pod *corev1.Pod) testbed.Behaviour {
		if pod.Labels["k8s-app"] == app && !strings.Contains(running, pod.Name) {
			return testbed.Hold
		}
		return testbed.Ready
	})
}

// addBlock gives node-1 an IPAM block with one address in use.
func addBlock(e *harness.Env, cidr string) harness.Ref {
	GinkgoHelper()
	ref := harness.Calico("IPAMBlock", strings.NewReplacer(".", "-", "/", "-").Replace(cidr))
	e.Create(ref, fmt.Sprintf(`{"cidr":%q,"affinity":"host:node-1","strictAffinity":false,"allocations":[0,null],"unallocated":[1],
		"attributes":[{"handle_id":"vxlan-tunnel-addr-node-1","secondary":{"node":"node-1","type":"vxlanTunnelAddress"}}]}`, cidr))
	return ref
}

// upstream returns one of Calico's own manifests.
func upstream(name string) string {
	GinkgoHelper()
	dir := os.Getenv("CALICO_UPSTREAM_DATA")
	if dir == "" {
		Skip("CALICO_UPSTREAM_DATA does not name a folder with Calico's manifests")
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func dryRun(r testbed.Request) bool { return strings.Contains(r.URI, "dryRun=All") }

// inOrder matches a list that holds the items in that order, with anything between.
func inOrder(items ...string) OmegaMatcher {
	return WithTransform(func(list []string) []string {
		return slices.Compact(slices.DeleteFunc(slices.Clone(list), func(item string) bool { return !slices.Contains(items, item) }))
	}, Equal(items))
}
