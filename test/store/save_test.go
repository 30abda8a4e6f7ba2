package store_test

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state/statetest"
)

// releasedHead returns the head that the first release wrote for a cluster at rest.
func (n space) releasedHead() *corev1.Secret {
	GinkgoHelper()
	head := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: string(n), Name: store.SecretName}, Data: map[string][]byte{}}
	for _, key := range []string{"format", "state.json.gz", "crds.json.gz"} {
		head.Data[key] = must(os.ReadFile(filepath.Join("../../internal/rollout/state/testdata/released-1/at-rest", key)))
	}
	return head
}

// stuckCache shows one head for as long as it is set.
type stuckCache struct {
	client.Reader
	head *corev1.Secret
}

func (c *stuckCache) Get(ctx context.Context, key client.ObjectKey, o client.Object, options ...client.GetOption) error {
	if c.head == nil || key.Name != store.SecretName {
		return c.Reader.Get(ctx, key, o, options...)
	}
	c.head.DeepCopyInto(o.(*corev1.Secret))
	return nil
}

var _ = Describe("The store", func() {
	var n space
	BeforeEach(func() { n = newSpace() })

	It("starts empty, and writes nothing for an empty state", func() {
		l := n.newLeader()
		Expect(l.load()).To(Equal(store.Loaded{Replaced: true}))
		l.save(state.State{})
		Expect(l.load()).To(BeZero())
		Expect(l.takeRequests()).To(HaveExactElements("get head"))
		Expect(l.Serial()).To(BeZero())
	})

	It("saves an ordinary cluster with a full history in one request, and loads it in none", func() {
		restore(n.releasedHead())
		l := n.start()
		s := l.load().State
		calico := s.Target.Objects
		for edition := range state.MaxHistory + 2 {
			s = steady(s, calico.With(statetest.Policies(60, edition)...))
			l.save(s)
			Expect(l.load()).To(Equal(store.Loaded{State: s}))
			Expect(l.takeRequests()).To(HaveExactElements("update head"))
			Expect(l.Serial()).To(BeEquivalentTo(edition + 1))
		}
		Expect(n.stored()).To(be(s))
	})

	It("makes no request for a save that changes only revisions", func() {
		l, s := n.start(parted(1)), parted(1)
		s.Target.Revision, s.Healthy.Revision = "new", "new"
		l.save(s)
		Expect(l.load().State).To(be(s))
		Expect(l.takeRequests()).To(BeEmpty())
		Expect(l.Serial()).To(BeEquivalentTo(1))
	})

	It("writes parts, then the head, and then deletes what it no longer needs", func() {
		l := n.start(parted(1))
		l.save(parted(2))
		Expect(l.takeRequests()).To(HaveExactElements("create part", "create part", "update head", "delete part", "delete part"))
		Expect(n.parts()).To(And(HaveLen(2), HaveEach(HaveField("Immutable", HaveValue(BeTrue())))))
	})

	It("reuses its parts after a restart", func() {
		n.start(parted(1))
		l, s := n.start(), parted(1)
		s.HandledRetry = "retry"
		l.save(s)
		Expect(l.takeRequests()).To(HaveExactElements("update head"))
		Expect(n.stored()).To(be(s))
	})

	It("keeps the data of parts, and no other Secret's, out of the cache", func() {
		n.start(parted(1))
		var cached corev1.SecretList
		Expect(informers.List(ctx, &cached, client.InNamespace(n))).To(Succeed())
		Expect(cached.Items).To(And(HaveLen(3), HaveEach(HaveField("ManagedFields", BeEmpty()))))
		for _, secret := range cached.Items {
			hasData := len(secret.Data) > 0
			Expect(hasData).To(Equal(secret.Name == store.SecretName))
		}
	})

	It("deletes no Secret that is not a part", func() {
		for _, name := range []string{"git", store.SecretName + "-backup"} {
			restore(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: string(n), Name: name, Labels: map[string]string{store.PartLabel: "true"}}})
		}
		n.start(parted(1), small(1))
		Expect(n.parts()).To(HaveExactElements(HaveField("Name", store.SecretName+"-backup"), HaveField("Name", "git")))
	})

	It("raises the serial, and never lowers it", func() {
		l := n.start(small(1))
		l.RaiseSerial(40)
		l.RaiseSerial(7)
		Expect(l.Serial()).To(BeEquivalentTo(1))
		l.save(small(2))
		Expect([]int64{l.Serial(), n.start().Serial()}).To(HaveEach(BeEquivalentTo(41)))
	})

	It("reports a head that somebody else wrote, but not a new label", func() {
		l := n.start(small(1))
		n.editHead(func(head *corev1.Secret) { head.Labels["backup"] = "yes" })
		Expect(news(l.load())).To(BeZero())
		l.save(small(2))
		n.start(small(3))
		Expect(l.load()).To(Equal(store.Loaded{State: small(3), Replaced: true}))
		Expect(news(l.load())).To(BeZero())
	})

	It("does not go back to the head that a late cache shows", func() {
		cache := &stuckCache{Reader: informers}
		l := n.leaderWith(cluster.Client, cache)
		l.save(small(1))
		cache.head = n.head()
		l.save(small(2))
		l.save(small(3))
		Expect(l.Load(ctx)).To(Equal(store.Loaded{State: small(3)}))
	})

	It("leaves format 1 as it is until the first real save", func() {
		restore(n.releasedHead())
		l := n.newLeader()
		loaded := l.load()
		Expect(news(loaded)).To(Equal(store.Loaded{Replaced: true}))
		l.save(loaded.State)
		Expect(l.takeRequests()).To(HaveExactElements("get head"))
		Expect(l.Serial()).To(BeZero())

		loaded.State.HandledRetry = "retry"
		l.save(loaded.State)
		Expect(n.head().Data).To(And(HaveLen(2), HaveKeyWithValue("format", []byte("2")), HaveKey("state.json.gz")))
		Expect(n.stored()).To(be(loaded.State))
	})

	It("neither reads nor writes over a newer format", func() {
		l := n.start(small(1))
		n.editHead(func(head *corev1.Secret) { head.Data["format"] = []byte("3") })
		n.awaitCache()
		for _, l := range []leader{l, n.newLeader()} {
			Expect(l.Load(ctx)).Error().To(MatchError(state.ErrNewerFormat))
			Expect(l.Save(ctx, parted(1))).To(MatchError(state.ErrNewerFormat))
			Expect(l.takeRequests()).To(HaveExactElements("get head"))
		}
		n.editHead(func(head *corev1.Secret) { head.Data["format"] = []byte("2") })
		Expect(l.load()).To(Equal(store.Loaded{State: small(1)}))
		l.save(small(2))
	})
})
