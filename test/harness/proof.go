package harness

import (
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2" //nolint:staticcheck // The usual way to use Ginkgo.
	. "github.com/onsi/gomega"    //nolint:staticcheck // The usual way to use Gomega.

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// A controller that is silent may only be slow. What follows waits for something that it does.

// AwaitIdle waits until the controller answers two requests for a sync and sends only status
// between them, and returns the time. It answers only while it has no other request under way.
// Git must answer, if only with an error.
func (e *Env) AwaitIdle() time.Time {
	GinkgoHelper()
	e.Trigger()
	Eventually(func() []testbed.Request {
		start := time.Now()
		e.Trigger()
		return e.RequestsSince(start)
	}).Should(HaveExactElements(And(HaveField("Resource", "networksyncs"), HaveField("Subresource", "status"))))
	return time.Now()
}

// AwaitDryRun waits until the controller has compared an object, which shows that it has seen it change.
func (e *Env) AwaitDryRun(ref Ref, since time.Time) {
	GinkgoHelper()
	kind := ref.Object().GroupVersionKind()
	mapping, err := e.Cluster.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	Expect(err).NotTo(HaveOccurred())
	Eventually(e.DryRunsSince).WithArguments(since).Should(ContainElement(mapping.Resource.Resource + "/" + ref.Name))
}

// DryRunsSince returns, as "resource/name", what the controller has dry-run.
func (e *Env) DryRunsSince(since time.Time) []string {
	GinkgoHelper()
	var objects []string
	for _, r := range e.RequestsSince(since) {
		if strings.Contains(r.URI, "dryRun=All") {
			objects = append(objects, r.Resource+"/"+r.Name)
		}
	}
	return objects
}

// WatchesSince returns the watches that the controller has opened.
func (e *Env) WatchesSince(since time.Time) []testbed.Request {
	GinkgoHelper()
	requests, err := e.Cluster.Requests(testbed.ControllerUser)
	Expect(err).NotTo(HaveOccurred())
	return slices.DeleteFunc(requests, func(r testbed.Request) bool { return r.Time.Before(since) || r.Verb != "watch" })
}
