//go:build linux

package calico_test

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const installTimeout = 6 * time.Minute

var syncKey = client.ObjectKey{Namespace: testbed.ControllerNamespace, Name: "calico"}

// gitOps deploys as a user does: by commits, which the real controller follows.
type gitOps struct {
	*site
	repo *gitserver.Repo
	// These, if set, are committed with the settings.
	kustomization, policies string
}

// startController runs `calico-gitops install`, which points the controller at a repository that is still empty.
func (s *site) startController() *gitOps {
	GinkgoHelper()
	g := s.startGit()
	g.installController()
	return g
}

func (s *site) startGit() *gitOps {
	GinkgoHelper()
	server, err := gitserver.Start(gitserver.Options{Address: lab.ControlPlaneIP})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	repo, err := server.NewRepo("fleet")
	Expect(err).NotTo(HaveOccurred())
	return &gitOps{site: s, repo: repo}
}

func (g *gitOps) installController(flags ...string) {
	GinkgoHelper()
	if g.kubeProxy == v1alpha1.KubeProxyNone {
		flags = append(flags, g.apiServerFlag())
	}
	g.cli(append([]string{"install", "--image", lab.ControllerImage, "--url", g.repo.URL, "--path", "lab", "--probes=false"}, flags...)...)
}

func (s *site) apiServerFlag() string {
	return "--api-server=" + strings.TrimPrefix(s.Config.Host, "https://")
}

// cli runs calico-gitops as an administrator, and returns what it printed.
func (s *site) cli(args ...string) string {
	GinkgoHelper()
	binary, err := testbed.Binary()
	Expect(err).NotTo(HaveOccurred())
	out, err := exec.CommandContext(s.ctx, binary, append(args, "--kubeconfig", s.Kubeconfig)...).CombinedOutput()
	s.Log.Printf("calico-gitops %s:\n%s", strings.Join(args, " "), out)
	Expect(err).NotTo(HaveOccurred(), string(out))
	return string(out)
}

// deploy commits the settings, approves what the controller holds, and waits until it is Ready. It returns the approvals.
func (g *gitOps) deploy(config settings) (approvals []string) {
	GinkgoHelper()
	status := g.commit(config)
	if ready(status).Reason == v1alpha1.ReasonApprovalRequired {
		config, approvals = approved(config, status)
		status = g.commit(config)
	}
	Expect(ready(status).Status).To(Equal(metav1.ConditionTrue), ready(status).Message)
	return approvals
}

// push commits the settings, and asks the controller to look.
func (g *gitOps) push(config settings) (hash string) {
	GinkgoHelper()
	hash = g.commitFile(config)
	g.requestSync(hash)
	return hash
}

func (g *gitOps) requestSync(token string) {
	GinkgoHelper()
	g.kubectl("annotate", "--overwrite", "--namespace", syncKey.Namespace, "networksync", syncKey.Name, v1alpha1.RequestedAtAnnotation+"="+token)
}

func (g *gitOps) commitFile(config settings) (hash string) {
	GinkgoHelper()
	files := map[string]string{"lab/networkconfig.yaml": g.withAddresses(config).file()}
	if g.kustomization != "" {
		files["lab/kustomization.yaml"] = g.kustomization
	}
	if g.policies != "" {
		files["lab/policies.yaml"] = g.policies
	}
	hash, err := g.repo.Commit("Change the network", files)
	Expect(err).NotTo(HaveOccurred())
	return hash
}

// approved returns the settings with the approvals that status asks for, and those.
func approved(config settings, status v1alpha1.NetworkSyncStatus) (_ settings, approvals []string) {
	for _, change := range status.Plan.Held {
		approvals = append(approvals, fmt.Sprintf("%q", change.ID))
	}
	return config.with("approvals", "["+strings.Join(approvals, ", ")+"]"), approvals
}

// commit returns the status once the controller is done with the commit, one way or another.
func (g *gitOps) commit(config settings) v1alpha1.NetworkSyncStatus {
	GinkgoHelper()
	return g.awaitCommit(g.push(config))
}

func (g *gitOps) awaitCommit(hash string) v1alpha1.NetworkSyncStatus {
	GinkgoHelper()
	return g.awaitCommitFor(hash, installTimeout)
}

func (g *gitOps) awaitCommitFor(hash string, timeout time.Duration) (status v1alpha1.NetworkSyncStatus) {
	GinkgoHelper()
	var last string
	Eventually(g.ctx, func(must Gomega) {
		status = g.status()
		now := ready(status).Reason + ": " + ready(status).Message
		if now != last {
			last = now
			g.Log.Print("controller: ", now)
		}
		must.Expect(status.LastAttemptedRevision).To(HaveSuffix(hash), now)
		must.Expect(ready(status).Status == metav1.ConditionTrue || apimeta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled)).To(BeTrue(), now)
	}).WithTimeout(timeout).Should(Succeed())
	return status
}

func (g *gitOps) status() v1alpha1.NetworkSyncStatus {
	GinkgoHelper()
	var sync v1alpha1.NetworkSync
	Expect(g.Client.Get(g.ctx, syncKey, &sync)).To(Succeed())
	return sync.Status
}

func ready(status v1alpha1.NetworkSyncStatus) metav1.Condition {
	if condition := apimeta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

// expectUntroubled holds at the end of every spec that runs the controller.
func (g *gitOps) expectUntroubled() {
	GinkgoHelper()
	Expect(g.status().Drift).To(BeEmpty(), "Calico's own writes counted as drift")
	Expect(g.Crashes()).To(BeEmpty())
	// calico-node's preStop hook has its node tainted, and may run after its successor has started.
	Eventually(g.ctx, g.kubectl).WithArguments("get", "nodes", "--output=jsonpath={..taints}").Should(BeEmpty())
	g.expectNoDenials()
}
