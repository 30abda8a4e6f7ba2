// Package harness sets a spec up as a user would: the controller installed from
// config/default and running as its own account, and a repository to commit to.
package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2" //nolint:staticcheck // The usual way to use Ginkgo.
	. "github.com/onsi/gomega"    //nolint:staticcheck // The usual way to use Gomega.
	"github.com/onsi/gomega/gbytes"

	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const (
	// Path is the cluster's directory, and File its settings.
	Path = "overlays/prod"
	File = Path + "/networkconfig.yaml"
	// Namespace holds the NetworkSync.
	Namespace = testbed.ControllerNamespace
)

// StartCluster starts a control plane for a whole suite, and sets Gomega's
// patience for a loaded machine.
func StartCluster() *testbed.Cluster {
	GinkgoHelper()
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	_, err := testbed.Binary()
	Expect(err).NotTo(HaveOccurred())
	cluster, err := testbed.Start(context.Background(), testbed.Options{Workloads: true, Audit: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(cluster.Stop)
	return cluster
}

// Env is one spec's world.
type Env struct {
	Ctx     context.Context
	Cluster *testbed.Cluster
	Git     *gitserver.Server
	Repo    *gitserver.Repo
	// Kubeconfig has the controller's rights.
	Kubeconfig string
	Controller *testbed.Process
	// Log collects the output of every controller that was started.
	Log *gbytes.Buffer
	// Head is the last commit's hash.
	Head string

	dir       string
	processes []*testbed.Process
}

// New empties the cluster, and gives it nodes node-1 to node-n and the
// controller's manifests. The controller is not yet running.
func New(cluster *testbed.Cluster, nodes int, git gitserver.Options) *Env {
	GinkgoHelper()
	e := &Env{Ctx: context.Background(), Cluster: cluster, Log: gbytes.NewBuffer(), dir: GinkgoT().TempDir()}
	DeferCleanup(func() {
		for _, process := range e.processes {
			process.Kill()
		}
		// Only a binary built with -race prints this.
		_, report, raced := strings.Cut(string(e.Log.Contents()), "WARNING: DATA RACE")
		Expect(raced).To(BeFalse(), "the controller has a data race:%s", report)
	})
	Expect(cluster.Reset(e.Ctx)).To(Succeed())
	var err error
	e.Kubeconfig, err = cluster.InstallController(e.Ctx)
	Expect(err).NotTo(HaveOccurred())
	for i := 1; i <= nodes; i++ {
		e.AddNode(testbed.Node{Name: fmt.Sprintf("node-%d", i), PodCIDR: fmt.Sprintf("10.244.%d.0/24", i)})
	}
	e.Git, err = gitserver.Start(git)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(e.Git.Close)
	e.Repo, err = e.Git.NewRepo("fleet")
	Expect(err).NotTo(HaveOccurred())
	return e
}

// AddNode registers a node.
func (e *Env) AddNode(node testbed.Node) {
	GinkgoHelper()
	Expect(e.Cluster.AddNodes(e.Ctx, node)).To(Succeed())
}

// Start runs a controller for as long as the Env lasts.
func (e *Env) Start(args ...string) *testbed.Process {
	GinkgoHelper()
	process, err := testbed.StartController(e.Kubeconfig, io.MultiWriter(e.Log, GinkgoWriter), append([]string{"--work-dir", filepath.Join(e.dir, strconv.Itoa(len(e.processes)))}, args...)...)
	Expect(err).NotTo(HaveOccurred())
	e.Controller, e.processes = process, append(e.processes, process)
	return process
}

// Restart kills the controller and starts another.
func (e *Env) Restart() {
	GinkgoHelper()
	e.Controller.Kill()
	e.Start()
}

// Config returns a cluster's file with one VXLAN pool, named pods. Each line goes
// under spec, and replaces the default for the key that it starts with.
func Config(lines ...string) string {
	for _, line := range []string{"version: v3.31.7", "ipPools: [{name: pods, cidr: 10.244.0.0/16}]"} {
		key, _, _ := strings.Cut(line, " ")
		if !strings.Contains("\n"+strings.Join(lines, "\n"), "\n"+key) {
			lines = append(lines, line)
		}
	}
	return "apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\nspec:\n  " + strings.Join(lines, "\n  ") + "\n"
}

// QuickReadiness is a kustomization's patches under which a stage that restarts Felix rests for 11 seconds, not 40.
const QuickReadiness = `patches:
  - target: {kind: DaemonSet, name: calico-node}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/readinessProbe/periodSeconds, value: 1}
      - {op: add, path: /spec/template/spec/containers/0/readinessProbe/failureThreshold, value: 1}
`

// Ballast returns a file that makes a repository too large to be fetched into memory alone.
func Ballast() string {
	data := make([]byte, 3<<19)
	_, _ = rand.Read(data) // never fails
	return string(data)
}

// Commit pushes files and removals, and tells nobody.
func (e *Env) Commit(files map[string]string, remove ...string) string {
	GinkgoHelper()
	hash, err := e.Repo.Commit("Change the network", files, remove...)
	Expect(err).NotTo(HaveOccurred())
	e.Head = hash
	return hash
}

// Push commits files and removals, and returns once the controller has looked at them.
func (e *Env) Push(files map[string]string, remove ...string) string {
	GinkgoHelper()
	hash := e.Commit(files, remove...)
	e.Trigger()
	return hash
}

// Configure pushes Config(lines...).
func (e *Env) Configure(lines ...string) string {
	GinkgoHelper()
	return e.Push(map[string]string{File: Config(lines...)})
}

// Install commits Config(lines...), starts the controller and waits until Calico is healthy.
func (e *Env) Install(lines ...string) {
	GinkgoHelper()
	e.Commit(map[string]string{File: Config(lines...)})
	e.Start()
	e.CreateSync("calico", nil)
	e.AwaitReady()
}

// Kubectl runs kubectl as an administrator.
func (e *Env) Kubectl(args ...string) string {
	GinkgoHelper()
	out, err := e.Cluster.Kubectl(e.Ctx, args...)
	Expect(err).NotTo(HaveOccurred())
	return out
}

// KubectlApply applies YAML client-side, as people do.
func (e *Env) KubectlApply(yaml string, args ...string) {
	GinkgoHelper()
	Expect(e.TryApply(yaml, args...)).To(Succeed())
}

// TryApply is KubectlApply for what may be refused.
func (e *Env) TryApply(yaml string, args ...string) error {
	GinkgoHelper()
	file := GinkgoT().TempDir() + "/objects.yaml"
	Expect(os.WriteFile(file, []byte(yaml), 0o600)).To(Succeed())
	_, err := e.Cluster.Kubectl(e.Ctx, append([]string{"apply", "-f", file}, args...)...)
	return err
}

// CLI runs the binary in the repository against the cluster, and returns its output and exit code.
func (e *Env) CLI(args ...string) (string, int) {
	GinkgoHelper()
	binary, err := testbed.Binary()
	Expect(err).NotTo(HaveOccurred())
	cmd := exec.CommandContext(e.Ctx, binary, args...)
	cmd.Dir, cmd.Env = e.Repo.Dir, append(os.Environ(), "KUBECONFIG="+e.Cluster.Kubeconfig)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}
