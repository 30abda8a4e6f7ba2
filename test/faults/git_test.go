package faults_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

// expectOutage checks that a commit that cannot be fetched is reported and writes
// nothing, and that drift is still repaired. It returns the report.
func (w *world) expectOutage() string {
	GinkgoHelper()
	applied := w.Status().LastAppliedRevision
	w.proxy.takeWrites()
	w.commitSafe()
	w.Trigger()
	message := w.Await(v1alpha1.ReasonGitUnavailable)
	w.expectRepair()
	Expect(w.proxy.takeWrites()).To(ConsistOf(HaveSuffix("/ippools/pods")))
	Expect(w.Status().LastAppliedRevision).To(Equal(applied))
	return message
}

// smallDisk mounts a file system of 4 MiB for as long as the spec lasts.
func smallDisk() string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", dir).CombinedOutput(); err != nil {
		Skip("a full disk needs the right to mount a tmpfs: " + string(out))
	}
	DeferCleanup(func() error { return exec.Command("umount", "--lazy", dir).Run() })
	return dir
}

var _ = Describe("Git", Ordered, ContinueOnFailure, func() {
	var w *world

	BeforeAll(func() { w = newWorld() })
	BeforeEach(func() { w.Git.Intercept(nil) })

	It("that is down leaves the render in force through a restart, and is polled until it is back", func() {
		w.Git.Intercept(func(answer http.ResponseWriter, _ *http.Request, _ http.Handler) {
			answer.WriteHeader(http.StatusBadGateway)
		})
		w.Restart()
		Expect(w.expectOutage()).To(ContainSubstring("502"))
		w.Git.Intercept(nil)
		w.expectConverged()
	})

	It("that hangs delays no repair, and is left at the timeout", func() {
		w.Git.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
		w.SetSpec(`{"source":{"timeout":"1h"}}`)
		w.expectRepair()
		w.SetSpec(`{"source":{"timeout":"1s"}}`)
		Expect(w.expectOutage()).To(ContainSubstring("raise spec.source.timeout"))
		w.SetSpec(`{"source":{"timeout":"1m"}}`)
	})

	It("that is only slow is waited for", func() {
		w.Git.Intercept(func(answer http.ResponseWriter, r *http.Request, next http.Handler) {
			time.Sleep(time.Second)
			next.ServeHTTP(answer, r)
		})
		w.commitSafe()
		w.Request()
		w.expectConverged()
	})

	It("that is cut off in mid-pack has nothing of that commit applied until all of it arrives", func() {
		w.Git.Intercept(func(answer http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method != http.MethodPost {
				next.ServeHTTP(answer, r)
				return
			}
			whole := httptest.NewRecorder()
			next.ServeHTTP(whole, r)
			answer.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
			_, _ = answer.Write(whole.Body.Bytes()[:whole.Body.Len()*2/3]) // the controller may have left
		})
		Expect(w.expectOutage()).To(ContainSubstring("cut off"))
		w.Git.Intercept(nil)
		w.Request()
		w.expectConverged()
	})

	It("that is force-pushed in mid-apply is followed to a history without the applied commit", func() {
		w.commitStaged()
		resume := w.pauseAt("configmaps")
		git := func(args ...string) string {
			out, err := w.Repo.Git(args...)
			Expect(err).NotTo(HaveOccurred())
			return out
		}
		w.Head = git("commit-tree", "-m", "Start again", "HEAD~1^{tree}")
		git("reset", "--hard", w.Head)
		git("push", "--force", "origin", "HEAD:main")
		w.edition ^= 3
		w.Request()
		resume()
		w.expectConverged()
	})

	It("that cannot be fetched onto a full disk is reported, and is fetched once there is room", func() {
		dir := smallDisk()
		filler := filepath.Join(dir, "filler")
		// Only a whole commit brings the ballast, which no render reads.
		Expect(w.Repo.Git("-C", w.Repo.Bare, "config", "uploadpack.allowFilter", "false")).To(BeEmpty())
		w.Controller.Kill()
		w.Start("--work-dir", dir)
		w.Trigger()
		Expect(os.WriteFile(filler, make([]byte, 5<<20), 0o600)).To(MatchError(ContainSubstring("no space left")))
		w.Commit(map[string]string{"ballast": harness.Ballast()})
		Expect(w.expectOutage()).To(ContainSubstring("make room in " + dir))
		Expect(os.Remove(filler)).To(Succeed())
		w.Request()
		w.expectConverged()
		Expect(os.ReadDir(dir)).To(BeEmpty())
	})
})
