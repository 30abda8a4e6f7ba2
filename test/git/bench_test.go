package git_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

// fleet serves a repository whose first commit adds the clusters, and whose others each change one.
func fleet(b *testing.B, clusters, commits int) *gitserver.Repo {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	server, err := gitserver.Start(gitserver.Options{})
	check(err)
	b.Cleanup(server.Close)
	r, err := server.NewRepo("fleet")
	check(err)
	var script strings.Builder
	for i := range clusters + commits - 1 {
		if i == 0 || i >= clusters {
			fmt.Fprintf(&script, "commit refs/heads/main\ncommitter Test <test@example.com> %d +0000\ndata 0\n", 1700000000+i)
		}
		fmt.Fprintf(&script, "M 644 inline overlays/cluster-%d/networkconfig.yaml\ndata <<END\napiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\n"+
			"spec:\n  extends: [../../profiles/prod.yaml]\n  ipPools:\n    - name: pool-%d\n      cidr: 10.%d.0.0/16\nEND\n", i%clusters, i, i%256)
	}
	load := exec.Command("git", "-C", r.Bare, "fast-import", "--quiet")
	load.Stdin = strings.NewReader(script.String())
	check(load.Run())
	_, err = r.Git("-C", r.Bare, "repack", "-adf")
	check(err)
	return r
}

func BenchmarkClient(b *testing.B) {
	for _, size := range [][2]int{{1, 1}, {100, 100}, {1000, 1}, {1000, 1000}, {1000, 10000}} {
		b.Run(fmt.Sprintf("clusters=%d/commits=%d", size[0], size[1]), func(b *testing.B) {
			client, request := source.NewClient(source.Options{Dir: b.TempDir()}), source.Request{URL: fleet(b, size[0], size[1]).URL}
			b.Run("poll", func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := client.Resolve(b.Context(), request); err != nil {
						b.Fatal(err)
					}
				}
			})
			b.Run("fetch", func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					snapshot, err := client.Fetch(b.Context(), request)
					if err == nil {
						_, err = snapshot.Tree.ReadFile("overlays/cluster-0/networkconfig.yaml")
					}
					if err != nil {
						b.Fatal(err)
					}
					snapshot.Close()
				}
			})
		})
	}
}
