package git_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/reports"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

func reportOf(cluster, reason string) v1alpha1.ClusterReport {
	return v1alpha1.ClusterReport{Cluster: cluster, Reason: reason, At: metav1.Now(), Heartbeat: metav1.Duration{Duration: time.Hour}}
}

func (f *fixture) reports() reports.Repository {
	return reports.Repository{URL: f.request.URL, Auth: f.request.Auth}
}

func (f *fixture) publish(to reports.Repository, report v1alpha1.ClusterReport) {
	GinkgoHelper()
	must(to.Push(context.Background(), f.client, report.Cluster, must(to.Commit(report))))
}

// expectReportsToTravel holds for every kind of server.
func (f *fixture) expectReportsToTravel() {
	GinkgoHelper()
	Expect(f.reports().All(context.Background(), f.client)).To(BeEmpty())
	for _, report := range []v1alpha1.ClusterReport{reportOf("eu", "First"), reportOf("eu-2", "Other"), reportOf("eu", "Second")} {
		f.publish(f.reports(), report)
	}
	Expect(f.reports().All(context.Background(), f.client)).To(And(HaveLen(2), HaveKeyWithValue("eu", HaveField("Reason", "Second"))))
	Expect(f.reports().Earlier(context.Background(), f.client, []string{"eu", "us"})).To(And(HaveLen(1), HaveKey("eu")))
}

var _ = Describe("Reports", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture(gitserver.Options{}) })

	It("keep one commit for each cluster, which Git finds sound", func() {
		f.expectReportsToTravel()
		Expect(f.git("-C", f.Bare, "rev-list", "--count", "refs/reports/eu")).To(Equal("1"))
		Expect(f.git("-C", f.Bare, "show", "refs/reports/eu:report.json")).To(ContainSubstring(`"reason":"Second"`))
		f.git("-C", f.Bare, "fsck", "--strict")
	})

	It("are read from a server with only the first version of the protocol", func() {
		f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.Header.Del("Git-Protocol")
			next.ServeHTTP(w, r)
		})
		f.expectReportsToTravel()
	})

	It("are read while they are being replaced", func(ctx SpecContext) {
		f.publish(f.reports(), reportOf("eu", "First"))
		var pushes atomic.Int64
		other := &fixture{client: newClient(source.Options{})}
		f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			defer GinkgoRecover()
			if strings.HasSuffix(r.URL.Path, "upload-pack") {
				other.publish(f.reports(), reportOf("eu", fmt.Sprint("Push", pushes.Add(1))))
			}
			next.ServeHTTP(w, r)
		})
		Expect(f.reports().All(ctx, f.client)).To(HaveKeyWithValue("eu", HaveField("Reason", HavePrefix("Push"))))
	})

	It("count only with their own cluster's signature, which Git verifies too", func(ctx SpecContext) {
		canary, prod := newSSHKey("ed25519", ""), newSSHKey("rsa", "")
		reader := f.reports()
		reader.VerifyWith = secret{"canary.pub": []byte(canary.public()), "prod": []byte(prod.public())}
		problemWith := func(key sshKey, report v1alpha1.ClusterReport) string {
			writer := f.reports()
			if key != "" {
				writer.SignWith = secret{"identity": key.private()}
			}
			f.publish(writer, report)
			return must(reader.All(ctx, f.client))[report.Cluster].Problem
		}
		Expect(problemWith("", reportOf("canary", ""))).To(Equal("is not signed"))
		Expect(problemWith(prod, reportOf("canary", ""))).To(ContainSubstring("not trusted"))
		Expect(problemWith(prod, reportOf("stranger", ""))).To(ContainSubstring("no public key"))
		Expect(problemWith(prod, reportOf("prod", ""))).To(BeEmpty())
		Expect(problemWith(canary, reportOf("canary", ""))).To(BeEmpty())

		signers := filepath.Join(GinkgoT().TempDir(), "signers")
		Expect(os.WriteFile(signers, []byte("canary "+canary.public()), 0o600)).To(Succeed())
		f.git("-C", f.Bare, "-c", "gpg.ssh.allowedSignersFile="+signers, "verify-commit", "refs/reports/canary")
	})

	It("name what is no report, and read the rest", func(ctx SpecContext) {
		f.publish(f.reports(), reportOf("eu", "Fine"))
		f.git("-C", f.Bare, "update-ref", "refs/reports/copy", "refs/reports/eu")
		f.git("-C", f.Bare, "update-ref", "refs/reports/branch", f.first)
		Expect(f.reports().All(ctx, f.client)).To(And(HaveKeyWithValue("eu", HaveField("Problem", "")),
			HaveKeyWithValue("copy", HaveField("Problem", `was written by "eu"`)), HaveKeyWithValue("branch", HaveField("Problem", ContainSubstring("no report.json")))))
	})

	It("are pushed on a change, retried after a refusal, and warn of a name that two clusters share", func(ctx SpecContext) {
		publisher := reports.NewPublisher(newClient(source.Options{}), func() {})
		go func() { _ = publisher.Start(ctx) }()
		published := func() string { return must(f.reports().All(ctx, f.client))["eu"].Reason }
		f.server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) })
		publisher.Offer(f.reports(), reportOf("eu", "First"))
		Eventually(ctx, publisher.Warning).Should(MatchError(ContainSubstring("may push to the repository in the Secret that spec.reports.secretRef names")))
		f.server.Intercept(nil)
		Eventually(ctx, published).Should(Equal("First"))
		Eventually(ctx, publisher.Warning).Should(Succeed())

		due := publisher.Offer(f.reports(), reportOf("eu", "First"))
		Expect(publisher.Offer(f.reports(), reportOf("eu", "First"))).To(Equal(due), "the same report waits for its heartbeat")
		f.publish(f.reports(), reportOf("eu", "Twin"))
		publisher.Offer(f.reports(), reportOf("eu", "Second"))
		Eventually(ctx, publisher.Warning).Should(MatchError(ContainSubstring("something else reports as eu")))
	}, SpecTimeout(2*time.Minute))
})

var _ = It("GitHub's secondary rate limit is waited out, and not taken for a refusal", func() {
	f := newFixture(gitserver.Options{})
	f.server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.", http.StatusForbidden)
	})
	Expect(f.failure()).To(And(failWith(v1alpha1.ReasonGitUnavailable), HaveField("RetryAfter", time.Minute)))
})
