package testbed

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = ginkgo.Describe("finding the control plane's programs", func() {
	// install writes scripts that print a line, by name, into a new directory.
	install := func(scripts map[string]string) string {
		dir := ginkgo.GinkgoT().TempDir()
		for name, line := range scripts {
			Expect(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho "+line+"\n"), 0o700)).To(Succeed())
		}
		return dir
	}
	ginkgo.BeforeEach(func() {
		home := ginkgo.GinkgoT().TempDir()
		ginkgo.GinkgoT().Setenv("HOME", home)
		ginkgo.GinkgoT().Setenv("XDG_CACHE_HOME", home)
		ginkgo.GinkgoT().Setenv("KUBEBUILDER_ASSETS", "")
	})

	ginkgo.It("prefers KUBEBUILDER_ASSETS, but passes over a set that is incomplete and an etcd that is too old", func(ctx context.Context) {
		assets := install(map[string]string{"kube-apiserver": "", "kubectl": "", "etcd": "etcd Version: 3.4.23"})
		path := install(map[string]string{"kube-apiserver": "", "kubectl": "", "kube-controller-manager": "", "etcd": "etcd Version: 3.6.4"})
		ginkgo.GinkgoT().Setenv("KUBEBUILDER_ASSETS", assets)
		ginkgo.GinkgoT().Setenv("PATH", path)

		found, err := findPrograms(ctx, Options{Progress: io.Discard})
		Expect(err).NotTo(HaveOccurred())
		Expect(found.apiServer).To(HavePrefix(assets))

		progress := gbytes.NewBuffer()
		found, err = findPrograms(ctx, Options{Workloads: true, Progress: progress})
		Expect(err).NotTo(HaveOccurred())
		Expect([]string{found.apiServer, found.controllerManager, found.kubectl, found.etcd}).To(HaveEach(HavePrefix(path)))
		Expect(progress).To(gbytes.Say("no kube-controller-manager beside it"))
		Expect(progress).To(gbytes.Say("needs etcd 3.5.13 or later"))
	})

	ginkgo.It("asks setup-envtest when nothing is installed", func(ctx context.Context) {
		bundle := install(map[string]string{"kube-apiserver": "", "kubectl": ""})
		ginkgo.GinkgoT().Setenv("PATH", install(map[string]string{"setup-envtest": bundle}))
		Expect(findKubernetes(ctx, []string{"kube-apiserver", "kubectl"}, io.Discard)).To(Equal(bundle))
	})

	ginkgo.It("fills a cache entry once for many callers, and afresh after a failure", func() {
		_, err := cached("entry", io.Discard, func(dir string) error {
			return errors.Join(os.Mkdir(dir, 0o700), errors.New("interrupted"))
		})
		Expect(err).To(MatchError("interrupted"))

		var fills atomic.Int32
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				defer ginkgo.GinkgoRecover()
				Expect(cached("entry", io.Discard, func(dir string) error {
					fills.Add(1)
					return os.Mkdir(dir, 0o700)
				})).To(BeADirectory())
			})
		}
		callers.Wait()
		Expect(fills.Load()).To(BeEquivalentTo(1))
	})
})
