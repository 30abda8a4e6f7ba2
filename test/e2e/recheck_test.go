package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = It("A refused commit of many objects is checked again by the refused one alone, and goes ahead once that passes", func() {
	e := newEnv(1)
	e.Install()
	// It sorts last, so a dry run of everything would ask about the others first.
	refused, policy := policyIn("default", "refused")
	remove := e.Validate("networkpolicies", func(write harness.Write) bool { return write.Name != refused.Name })
	e.Push(with(policies(20) + "\n---\n" + policy))
	Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(ContainSubstring("default/refused"))

	start := time.Now()
	e.AwaitDryRun(refused, start)
	Expect(e.DryRunsSince(start)).To(HaveEach("networkpolicies/refused"))
	Expect(e.WritesSince(start)).To(BeEmpty())

	remove()
	e.AwaitReady()
	Expect(e.Exists(refused)).To(BeTrue())
	Expect(e.Exists(firstPolicy)).To(BeTrue())
})
