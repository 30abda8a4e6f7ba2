package git_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/reports"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// BenchmarkFleetLive has 1,000 clusters push full reports to a server that never repacks, and then times the command.
func BenchmarkFleetLive(b *testing.B) {
	const clusters, runs = 1000, 20
	RegisterTestingT(b)
	server := must(gitserver.Start(gitserver.Options{}))
	defer server.Close()
	fleet, status := must(server.NewRepo("fleet")), must(server.NewRepo("status"))
	// Git's own default, where the test server keeps a pack for each push.
	must(status.Git("-C", status.Bare, "config", "receive.unpackLimit", "100"))
	files := map[string]string{}
	for i := range clusters {
		files[fmt.Sprintf("overlays/c%d/networkconfig.yaml", i)] = "kind: NetworkConfig"
	}
	revision := "main@sha1:" + must(fleet.Commit("Start", files))

	to, began := reports.Repository{URL: status.URL}, time.Now()
	var pushes errgroup.Group
	pushes.SetLimit(4)
	for i := range clusters {
		report := reportOf(fmt.Sprint("c", i), v1alpha1.ReasonSucceeded)
		report.Path, report.AppliedRevision, report.HealthySince = "overlays/"+report.Cluster, revision, new(metav1.Now())
		for run := range runs {
			report.HealthyRuns = append(report.HealthyRuns, v1alpha1.HealthyRun{Revision: revision, Render: fmt.Sprintf("%012x", i*runs+run), Since: report.At})
		}
		client, commit := source.NewClient(source.Options{Dir: b.TempDir()}), must(to.Commit(report))
		pushes.Go(func() error {
			defer client.Close()
			_, err := to.Push(b.Context(), client, report.Cluster, commit)
			return err
		})
	}
	Expect(pushes.Wait()).To(Succeed())
	pushRate, binary := clusters/time.Since(began).Seconds(), must(testbed.Binary())

	for b.Loop() {
		cmd := exec.CommandContext(b.Context(), binary, "fleet", "--live", "--reports", status.URL, "--revision", "HEAD")
		cmd.Dir = fleet.Dir
		Expect(strings.Count(string(must(cmd.Output())), " ready ")).To(Equal(clusters))
	}
	b.ReportMetric(pushRate, "pushes/s")
}
