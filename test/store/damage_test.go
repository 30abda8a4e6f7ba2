package store_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state/statetest"
)

func (n space) deleteHead() { Expect(cluster.Client.Delete(ctx, n.head())).To(Succeed()) }

func (n space) deletePart() { Expect(cluster.Client.Delete(ctx, &n.parts()[0])).To(Succeed()) }

func (n space) truncateHead() {
	n.editHead(func(head *corev1.Secret) { head.Data["state.json.gz"] = head.Data["state.json.gz"][:40] })
}

func (n space) alterPart() {
	parts := n.parts()
	parts[0].Data = parts[1].Data
	restore(&parts[0])
}

var _ = Describe("Damage", func() {
	var n space
	BeforeEach(func() { n = newSpace() })

	DescribeTable("while the store runs is reported once, and repaired from memory even if the first try fails",
		func(damage func(space), want string) {
			l := n.start(parted(1))
			damage(n)
			loaded := l.load()
			Expect(news(loaded)).To(And(HaveField("Damage", ContainSubstring(want)), HaveField("Replaced", false)))
			Expect(loaded.State).To(be(parted(1)))
			Expect(l.takeRequests()).To(HaveEach(HavePrefix("get ")))
			Expect(news(l.load())).To(BeZero())
			Expect(l.takeRequests()).To(BeEmpty())

			l.failFrom(0, false)
			Expect(l.Save(ctx, parted(1))).To(MatchError(errInjected))
			l.intercept = nil
			Expect(news(l.load())).To(BeZero())
			l.save(parted(1))
			Expect(n.stored()).To(be(parted(1)))
			Expect(n.parts()).To(HaveLen(2))
			Expect(l.Serial()).To(BeEquivalentTo(2))
		},
		Entry("a deleted head", space.deleteHead, "calico-gitops-state was deleted"),
		Entry("a head cut short", space.truncateHead, "is damaged"),
		Entry("a deleted part", space.deletePart, "was deleted or altered"),
		Entry("an altered part", space.alterPart, "was deleted or altered"),
	)

	DescribeTable("before a start leaves an empty state, and the head is put aside",
		func(damage func(space), want string) {
			n.start(parted(1), parted(2), parted(3))
			damage(n)
			damaged, l := n.head(), n.newLeader()
			Expect(l.load()).To(And(HaveField("State", BeZero()), HaveField("Replaced", true), HaveField("Damage", ContainSubstring(want))))
			l.save(state.State{})
			Expect(n.secret(store.DamagedSecretName).Data).To(Equal(damaged.Data))
			Expect(n.stored()).To(BeZero())
			Expect(n.parts()).To(BeEmpty())
		},
		Entry("a head cut short", space.truncateHead, "unexpected EOF"),
		Entry("a deleted part", space.deletePart, "is missing"),
		Entry("an altered part", space.alterPart, "does not match its digest"),
	)

	It("is noticed in a head that is deleted before the cache has shown it", func() {
		l := n.start()
		l.save(small(1))
		n.deleteHead()
		Expect(l.load().Damage).To(ContainSubstring("was deleted"))
	})

	It("is not seen in a part that comes back unchanged", func() {
		l := n.start(parted(1))
		restore(&n.parts()[0])
		Expect(news(l.load())).To(BeZero())
		Expect(news(l.load())).To(BeZero())
		Expect(l.takeRequests()).To(HaveExactElements("get head", "get part"))
	})
})

var _ = Describe("A restore", func() {
	var n space
	BeforeEach(func() { n = newSpace() })

	DescribeTable("of an older head, while the store runs, keeps the state in memory and both inventories",
		func(olderHead func(space) *corev1.Secret, putBack func(*corev1.Secret)) {
			older := olderHead(n)
			olderState := n.stored()
			l := n.start(small(1), parted(1))
			serial := l.Serial()
			putBack(older)

			loaded, want := l.load(), parted(1).WithInventoryOf(olderState)
			Expect(news(loaded)).To(And(HaveField("Replaced", true), HaveField("Recreated", false), HaveField("Damage", ContainSubstring("older one"))))
			Expect(loaded.State).To(be(want))
			Expect(len(want.Inventory)).To(BeNumerically(">", len(parted(1).Inventory)))
			Expect(l.Serial()).To(Equal(serial))
			Expect(news(l.load())).To(BeZero())

			l.takeRequests()
			l.save(want)
			Expect(l.takeRequests()).To(HaveExactElements("create part", "create part", "update head", "delete part", "delete part"))
			Expect(l.Serial()).To(Equal(serial + 1))
			Expect(n.stored()).To(be(want))
		},
		Entry("as a new Secret", savedHead, restore),
		Entry("in place", savedHead, func(older *corev1.Secret) { n.editHead(func(head *corev1.Secret) { head.Data = older.Data }) }),
		Entry("in format 1", func(n space) *corev1.Secret {
			restore(n.releasedHead())
			return n.head()
		}, restore),
	)

	It("of an older head whose parts are gone keeps the state in memory", func() {
		l := n.start(parted(1))
		older := n.head()
		l.save(small(1))
		l.load()
		restore(older)
		Expect(l.load()).To(And(HaveField("State", be(small(1))), HaveField("Replaced", true), HaveField("Damage", ContainSubstring("older one"))))
		l.save(small(1))
		Expect(n.stored()).To(be(small(1)))
	})

	It("is noticed though its resource version is lower, as after a restore of etcd", func() {
		cache := &stuckCache{Reader: informers}
		l := n.leaderWith(cluster.Client, cache)
		l.save(small(1))
		older := n.head()
		l.save(small(2))
		l.load()
		n.editHead(func(head *corev1.Secret) { head.Data = older.Data })
		cache.head = older
		Expect(l.load().Damage).To(ContainSubstring("older one"))
	})

	It("before a start is reported until the next save", func() {
		n.start(small(1), small(2))
		Expect(n.newLeader().load().Recreated).To(BeFalse())
		restore(n.head())
		l := n.newLeader()
		Expect(l.load()).To(Equal(store.Loaded{State: small(2), Replaced: true, Recreated: true}))
		Expect(news(l.load())).To(BeZero())
		l.save(small(2))
		Expect(n.newLeader().load().Recreated).To(BeFalse())
	})

	It("of the newest head, while the store runs, is not reported by the next process", func() {
		l := n.start(small(1), small(2))
		restore(n.head())
		Expect(news(l.load())).To(BeZero())
		l.save(small(2))
		Expect(n.newLeader().load().Recreated).To(BeFalse())
	})
})

// savedHead saves a state whose objects no other state of these specs has.
func savedHead(n space) *corev1.Secret {
	n.start(steady(state.State{}, statetest.AddressSets(2, 1)))
	return n.head()
}
