// Package store_test runs the store against a real API server, without the controller.
package store_test

import (
	"context"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func TestStore(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(5 * time.Millisecond)
	RunSpecs(t, "Store")
}

var (
	ctx     = context.Background()
	cluster *testbed.Cluster
	// informers is a cache as the controller's manager has it.
	informers cache.Cache
)

var _ = BeforeSuite(func() {
	log.SetLogger(logr.Discard())
	cluster = must(testbed.Start(ctx, testbed.Options{Progress: GinkgoWriter}))
	DeferCleanup(cluster.Stop)
	informers = must(cache.New(cluster.Config, cache.Options{DefaultTransform: store.Transform}))
	running, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	go func() {
		defer GinkgoRecover()
		Expect(informers.Start(running)).To(Succeed())
	}()
	Expect(informers.WaitForCacheSync(ctx)).To(BeTrue())
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
