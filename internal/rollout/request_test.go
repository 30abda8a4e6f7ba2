package rollout_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

func (c *controller) askForRollback(to string) {
	c.requests++
	c.spec.Rollback = &v1alpha1.RollbackRequest{At: fmt.Sprint("request-", c.requests), To: to, By: "alice", Reason: "the shop is down"}
}

var _ = Describe("A rollback on request", func() {
	var c *controller

	BeforeEach(func() {
		c = running(web, global)
		for _, image := range []string{"2", "3"} {
			c.commit(web, global, agent(image), tunnel("b"))
			c.run(time.Hour)
		}
	})

	DescribeTable("returns to the render before, past", func(obstruct func(*controller)) {
		obstruct(c)
		c.askForRollback("")
		c.run(0)
		Expect(c.state.Phase).To(Equal(state.Steady))
		Expect(c.nodesWith(agent("2"))).To(HaveLen(3))
		c.expectReady(v1alpha1.ReasonRolledBack, "commit-3 was rolled back to commit-2 on a request by alice (the shop is down)")
	}, obstacles,
		Entry("a Git that is down", func(c *controller) {
			c.source = rollout.Source{Failure: &rollout.Condition{Reason: v1alpha1.ReasonGitUnavailable}}
		}),
		Entry("probes that cannot run, and a canary", func(c *controller) { c.withProbes().full["node-1"] = true }),
	)

	It("goes further back each time, in stages and with no approval", func() {
		for range 2 {
			c.log = nil
			c.askForRollback("")
			c.run(time.Hour)
		}
		Expect(c.log).To(HaveExactElements("write pods", "write agent"))
		Expect(c.set()).To(Equal(first.With(web, global)))
		c.askForRollback("")
		c.run(0)
		Expect(c.stored.Rollback.Refused).To(ContainSubstring("no earlier render"))
	})

	It("takes back a rollout that is under way", func() {
		c.commit(web, global, agent(missing), tunnel("b"))
		c.run(time.Minute)
		c.askForRollback("")
		c.run(0)
		Expect(c.nodesWith(agent("3"))).To(HaveLen(3))
	})

	DescribeTable("holds, through a restart and other clusters' commits, until", func(release func(), image string) {
		c.askForRollback("commit-1")
		c.run(time.Hour)
		c.restart()
		c.commit(web, global, agent("3"), tunnel("b"))
		c.source.Commit.Inputs = "a comment has changed"
		c.run(24 * time.Hour)
		Expect(c.holds(agent("1"))).To(BeTrue())
		release()
		c.run(time.Hour)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
		Expect(c.holds(agent(image))).To(BeTrue())
	},
		Entry("a fix", func() { c.commit(web, global, agent("4")) }, "4"),
		Entry("a revert", func() { c.commit(web, global) }, "1"),
		Entry("a retry", func() { c.spec.Retry = "now" }, "3"),
	)

	It("also holds a later commit that was waiting", func() {
		c.freeze()
		c.commit(web, global, agent("3"), tunnel("b"), helper("2"))
		c.run(0)
		c.askForRollback("")
		c.run(48 * time.Hour)
		Expect(c.holds(agent("2"))).To(BeTrue())
	})

	DescribeTable("is refused once, and changes nothing,", func(arrange func(), to, why string) {
		arrange()
		c.askForRollback(to)
		c.log = nil
		c.run(time.Hour)
		Expect(c.stored.Rollback).To(And(HaveField("By", "alice"), HaveField("Refused", ContainSubstring(why))))
		Expect(c.log).To(BeEmpty())
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
	},
		Entry("for what cannot be undone", func() { c.commit(agent(oneWay), tunnel("b")); c.run(time.Hour) }, "", "it cannot be undone"),
		Entry("for a revision that is not stored", func() {}, "cafe", "choose one of commit-3, commit-2, commit-1"),
		Entry("for the render in force", func() {}, "commit-3", "in force already"),
		Entry("by a state from a backup", func() { restoresABackup(c) }, "", "outdated"),
	)

	It("waits while suspended", func() {
		c.spec.Suspend = true
		c.askForRollback("")
		c.run(time.Hour)
		Expect(c.stored.Rollback).To(BeNil())
	})
})

var _ = It("An exempt object keeps an edit by hand until its time is up, and no other does", func() {
	c := running()
	c.spec.Exempt = []v1alpha1.Exemption{{Object: "configmap/net/config", Until: metav1.NewTime(c.now.Add(time.Hour))}}
	c.edited[config("").ID], c.edited[tunnel("").ID] = true, true
	c.run(time.Hour - time.Second)
	Expect(c.log).To(HaveExactElements("write pods"))
	c.run(time.Second)
	Expect(c.log).To(HaveExactElements("write pods", "write config"))
})
