//go:build linux

package calico_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const installTimeout = 6 * time.Minute

var syncKey = client.ObjectKey{Namespace: testbed.ControllerNamespace, Name: "calico"}

// gitOps deploys as a user does: by commits, which the real controller follows.
type gitOps struct {
	*site
	repo *gitserver.Repo
}

func (s *site) startController() *gitOps {
	GinkgoHelper()
	server, err := gitserver.Start(gitserver.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	repo, err := server.NewRepo("fleet")
	Expect(err).NotTo(HaveOccurred())

	kubeconfig, err := s.InstallController(s.ctx)
	Expect(err).NotTo(HaveOccurred())
	log, err := s.LogFile("controller")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(log.Close)
	controller, err := testbed.StartController(kubeconfig, log, "--work-dir="+GinkgoT().TempDir())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(controller.Stop)

	Expect(s.Client.Create(s.ctx, &v1alpha1.NetworkSync{
		ObjectMeta: metav1.ObjectMeta{Namespace: syncKey.Namespace, Name: syncKey.Name},
		Spec:       v1alpha1.NetworkSyncSpec{Source: v1alpha1.Source{URL: repo.URL, Path: "lab"}},
	})).To(Succeed())
	return &gitOps{site: s, repo: repo}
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

func (g *gitOps) push(config settings) (hash string) {
	GinkgoHelper()
	hash, err := g.repo.Commit("Change the network", map[string]string{"lab/networkconfig.yaml": strings.ReplaceAll(config.file(), etcdURL, g.EtcdURL)})
	Expect(err).NotTo(HaveOccurred())
	g.kubectl("annotate", "--overwrite", "--namespace", syncKey.Namespace, "networksync", syncKey.Name, v1alpha1.RequestedAtAnnotation+"="+hash)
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
func (g *gitOps) commit(config settings) (status v1alpha1.NetworkSyncStatus) {
	GinkgoHelper()
	hash := g.push(config)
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
	}).WithTimeout(installTimeout).Should(Succeed())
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
	g.expectNoDenials()
}
