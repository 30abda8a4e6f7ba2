package netconfig_test

import (
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
)

func TestNetconfig(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "netconfig")
}

const (
	header      = "apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\n"
	clusterFile = "overlays/a/networkconfig.yaml"
	baseProfile = "version: v3.31.7\nipPools: [{name: pods, cidr: 10.244.0.0/16}]"
)

// native returns a file with these lines as its spec; the first is line 4.
func native(lines ...string) string {
	return header + "spec:\n  " + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n  ") + "\n"
}

type files map[string]string

func (f files) tree() repo.Tree { return repo.FS(f.fs()) }

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return fsys
}

func (f files) load() (*netconfig.Config, error) { return netconfig.Load(f.tree(), "overlays/a") }

func (f files) mustLoad() *netconfig.Config {
	GinkgoHelper()
	config, err := f.load()
	Expect(err).NotTo(HaveOccurred())
	return config
}

// with returns a cluster that adds these lines, from line 4, to a valid profile with the pool "pods".
func with(lines ...string) files {
	return files{clusterFile: native(append(lines, "extends: [../../base.yaml]")...), "base.yaml": native(baseProfile)}
}
