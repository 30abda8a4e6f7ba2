package store_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// failFrom fails the nth request from now, and all after it. The nth reaches the server if lands is set.
func (t *tap) failFrom(nth int, lands bool) {
	count := 0
	t.intercept = func(_ string, send func() error) error {
		count++
		if count <= nth {
			return send()
		}
		if count == nth+1 && lands {
			Expect(send()).To(Succeed())
		}
		return errInjected
	}
}

var _ = Describe("A save", func() {
	var n space
	BeforeEach(func() { n = newSpace() })

	// failedSave breaks off a save of parted(2), and checks that one whole state is stored.
	failedSave := func(first bool, nth int, lands bool) (l leader, want state.State, landed bool) {
		const headWrite = 2
		if l = n.start(); !first {
			want = parted(1)
			l.save(want)
		}
		l.failFrom(nth, lands)
		Expect(l.Save(ctx, parted(2)) == nil).To(Equal(nth > headWrite), "only the deletions may fail silently")
		warns := l.Warning() != ""
		Expect(warns).To(Equal(nth > headWrite))
		l.intercept = nil
		if landed = nth == headWrite && lands; landed || nth > headWrite {
			want = parted(2)
		}
		Expect(n.stored()).To(be(want))
		return l, want, landed
	}

	for first, writes := range map[bool][]string{
		true:  {"the first part", "the second part", "the new head"},
		false: {"the first part", "the second part", "the head", "the first deletion", "the second deletion"},
	} {
		for nth, write := range writes {
			for _, lands := range []bool{false, true} {
				Context(fmt.Sprintf("that fails at %s (first save: %t, the write lands: %t)", write, first, lands), func() {
					It("can be tried again", func() {
						l, want, landed := failedSave(first, nth, lands)
						loaded := l.load()
						Expect(news(loaded)).To(Equal(store.Loaded{Landed: landed}))
						Expect(loaded.State).To(be(want))
						l.save(parted(2))
						Expect(n.stored()).To(be(parted(2)))
						l.save(small(1))
						Expect(n.parts()).To(BeEmpty())
						Expect(l.Warning()).To(BeEmpty())
					})

					It("leaves nothing behind once the next process has saved", func() {
						failedSave(first, nth, lands)
						n.start(parted(3))
						Expect(n.stored()).To(be(parted(3)))
						Expect(n.parts()).To(HaveLen(2))
					})
				})
			}
		}
	}

	It("that lands only after the next Load is still recognised", func() {
		l := n.start(small(1))
		var land func() error
		l.intercept = func(_ string, send func() error) error {
			land, l.intercept = send, nil
			return errInjected
		}
		Expect(l.Save(ctx, small(2))).To(MatchError(errInjected))
		Expect(l.load()).To(Equal(store.Loaded{State: small(1)}))
		Expect(land()).To(Succeed())
		Expect(l.load()).To(Equal(store.Loaded{State: small(2), Landed: true}))
	})

	It("of the old state is not skipped while a failed one may have landed", func() {
		l := n.start(small(1))
		l.failFrom(0, true)
		Expect(l.Save(ctx, small(2))).To(MatchError(errInjected))
		l.intercept = nil
		Expect(l.Save(ctx, small(1))).To(Satisfy(apierrors.IsConflict))
	})

	It("gets past a part that has its name but other content", func() {
		l := n.start(small(1))
		l.failFrom(0, true)
		Expect(l.Save(ctx, parted(1))).To(MatchError(errInjected))
		l.intercept = nil
		altered := n.parts()[0]
		altered.Data = map[string][]byte{"part.gz": []byte("other")}
		restore(&altered)
		l.save(parted(1))
		Expect(n.stored()).To(be(parted(1)))
		Expect(n.parts()).To(HaveLen(2))
	})

	It("succeeds with the first release's rights, and warns of what it cannot delete", func() {
		l := n.leaderWith(n.userWith("get", "list", "watch", "create", "update"), informers)
		l.save(parted(1))
		Expect(l.Warning()).To(BeEmpty())
		l.save(small(1))
		Expect(l.Warning()).To(And(ContainSubstring("(2 so far)"), ContainSubstring("forbidden"), ContainSubstring("apply this release's manifests")))
		l.takeRequests()
		l.save(small(2))
		Expect(l.takeRequests()).To(HaveExactElements("update head"))
		Expect(l.Warning()).NotTo(BeEmpty())
		Expect(n.stored()).To(be(small(2)))
	})

	Context("by a leader that has been replaced", func() {
		It("is refused, and deletes nothing", func() {
			old := n.start(parted(1))
			successor := n.start(parted(2))
			Expect(old.Save(ctx, parted(3))).To(Satisfy(apierrors.IsConflict))
			Expect(old.takeRequests()).NotTo(ContainElement("delete part"))
			Expect(n.stored()).To(be(parted(2)))
			successor.save(small(1))
			Expect(n.parts()).To(BeEmpty())
		})

		It("does not delete content that its successor needs again", func() {
			old := n.start(parted(1))
			old.before("delete part", func() { n.start(parted(1)) })
			old.save(parted(2))
			Expect(n.stored()).To(be(parted(1)))
		})

		It("does not delete what its successor is about to commit", func() {
			old := n.start(parted(1))
			resume, finished := make(chan struct{}), make(chan error)
			paused := make(chan struct{})
			old.before("delete part", func() {
				close(paused)
				<-resume
			})
			go func() { finished <- old.Save(ctx, parted(2)) }()
			Eventually(paused).Should(BeClosed())
			successor := n.start()
			successor.before("update head", func() {
				close(resume)
				Expect(<-finished).To(Succeed())
			})
			successor.save(parted(1))
			Expect(n.stored()).To(be(parted(1)))
		})
	})
})

var _ = Describe("A reader beside a writer", func() {
	It("starts again when a part vanishes because the head has moved on", func() {
		n := newSpace()
		writer, reader := n.start(parted(1)), n.leaderWith(cluster.Client, cluster.Client)
		reader.before("get part", func() { writer.save(parted(2)) })
		loaded := reader.load()
		Expect(news(loaded)).To(Equal(store.Loaded{Replaced: true}))
		Expect(loaded.State).To(be(parted(2)))
		Expect(slices.Compact(reader.takeRequests())).To(HaveExactElements("get head", "get part", "get head", "get part"))
	})

	It("does not take a part that it cannot fetch for damage", func() {
		n := newSpace()
		n.start(parted(1))
		reader := n.newLeader()
		reader.failFrom(1, false)
		Expect(reader.Load(ctx)).Error().To(MatchError(errInjected))
		reader.intercept = nil
		Expect(reader.load().State).To(be(parted(1)))
	})
})

// userWith returns a client that may do only this to the namespace's Secrets.
func (n space) userWith(verbs ...string) client.Client {
	GinkgoHelper()
	meta := metav1.ObjectMeta{Namespace: string(n), Name: "limited"}
	rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: verbs}
	Expect(cluster.Client.Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}})).To(Succeed())
	Expect(cluster.Client.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: meta.Name}},
	})).To(Succeed())
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = meta.Name
	user := must(client.New(config, client.Options{}))
	Eventually(func() error { return user.List(ctx, &corev1.SecretList{}, client.InNamespace(n)) }).Should(Succeed())
	return user
}
