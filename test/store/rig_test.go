package store_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state/statetest"
)

var errInjected = errors.New("injected failure")

// steady returns the state after a rollout of objects that followed previous.
func steady(previous state.State, objects manifest.Set) state.State {
	render := state.Render{Revision: objects.Digest(), Objects: objects}
	history := slices.Concat([]state.Render{render}, previous.History)
	s := state.State{Phase: state.Steady, Target: render, Healthy: render, History: history[:min(len(history), state.MaxHistory)]}
	for _, o := range objects {
		s.Inventory = append(s.Inventory, state.Item{ID: o.ID, Version: o.Version, State: state.Written})
	}
	return s
}

// small fits the head.
func small(edition int) state.State { return steady(state.State{}, statetest.Policies(3, edition)) }

// parted needs two parts, and shares neither with another edition.
func parted(edition int) state.State {
	content := fmt.Appendf(nil, `{"edition":%d,"text":%q}`, edition, strings.Repeat("x", 500<<10))
	large := func(name string) manifest.Object {
		return manifest.Canonical(manifest.ID{Kind: "ConfigMap", Name: name}, "v1", append([]byte(`{"name":"`+name+`",`), content[1:]...))
	}
	return steady(state.State{}, manifest.NewSet(large("a"), large("b")))
}

// be matches a state without printing it, which could take megabytes.
func be(want state.State) types.GomegaMatcher {
	return gcustom.MakeMatcher(func(got state.State) (bool, error) { return reflect.DeepEqual(got, want), nil }).
		WithMessage("be the state of revision " + want.Target.Revision)
}

// news is a Load without its state.
func news(loaded store.Loaded) store.Loaded {
	loaded.State = state.State{}
	return loaded
}

// tap records a store's requests as "verb head", "verb part" or "verb NAME", and lets a spec step in.
type tap struct {
	client.Client
	requests  []string
	intercept func(request string, send func() error) error
}

func (t *tap) do(verb, name string, send func() error) error {
	switch {
	case name == store.SecretName:
		name = "head"
	case store.IsPart(name):
		name = "part"
	}
	t.requests = append(t.requests, verb+" "+name)
	if t.intercept != nil {
		return t.intercept(verb+" "+name, send)
	}
	return send()
}

func (t *tap) Get(ctx context.Context, key client.ObjectKey, o client.Object, options ...client.GetOption) error {
	return t.do("get", key.Name, func() error { return t.Client.Get(ctx, key, o, options...) })
}

func (t *tap) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return t.do("list", "all", func() error { return t.Client.List(ctx, list, options...) })
}

func (t *tap) Create(ctx context.Context, o client.Object, options ...client.CreateOption) error {
	return t.do("create", o.GetName(), func() error { return t.Client.Create(ctx, o, options...) })
}

func (t *tap) Update(ctx context.Context, o client.Object, options ...client.UpdateOption) error {
	return t.do("update", o.GetName(), func() error { return t.Client.Update(ctx, o, options...) })
}

func (t *tap) Delete(ctx context.Context, o client.Object, options ...client.DeleteOption) error {
	return t.do("delete", o.GetName(), func() error { return t.Client.Delete(ctx, o, options...) })
}

// takeRequests returns the requests since it was last called.
func (t *tap) takeRequests() []string {
	requests := t.requests
	t.requests = nil
	return requests
}

// before runs do once, ahead of the next such request.
func (t *tap) before(request string, do func()) {
	t.intercept = func(r string, send func() error) error {
		if r == request {
			t.intercept = nil
			do()
		}
		return send()
	}
}

// space is a namespace of a spec's own.
type space string

func newSpace() space {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "store-"}}
	Expect(cluster.Client.Create(ctx, namespace)).To(Succeed())
	return space(namespace.Name)
}

// leader is a store as one run of the controller has it.
type leader struct {
	*store.Store
	*tap
	space space
}

func (n space) leaderWith(c client.Client, cache client.Reader) leader {
	t := &tap{Client: c}
	return leader{Store: store.New(t, cache, string(n)), tap: t, space: n}
}

func (n space) newLeader() leader { return n.leaderWith(cluster.Client, informers) }

// start returns a leader that has loaded the state, and saved these.
func (n space) start(saves ...state.State) leader {
	GinkgoHelper()
	l := n.newLeader()
	l.load()
	for _, s := range saves {
		l.save(s)
	}
	l.load()
	l.takeRequests()
	return l
}

func (l leader) load() store.Loaded {
	GinkgoHelper()
	l.space.awaitCache()
	return must(l.Load(ctx))
}

func (l leader) save(s state.State) {
	GinkgoHelper()
	l.space.awaitCache()
	Expect(l.Save(ctx, s)).To(Succeed())
}

// awaitCache returns once the cache has seen every write so far: it sees them in order.
func (n space) awaitCache() {
	GinkgoHelper()
	marker := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "marker-"}}
	Expect(cluster.Client.Create(ctx, marker)).To(Succeed())
	Eventually(func() error { return informers.Get(ctx, client.ObjectKeyFromObject(marker), &corev1.Secret{}) }).Should(Succeed())
}

// stored returns what a new process would find, which must be undamaged.
func (n space) stored() state.State {
	GinkgoHelper()
	loaded := must(store.New(cluster.Client, cluster.Client, string(n)).Load(ctx))
	Expect(loaded.Damage).To(BeEmpty())
	return loaded.State
}

func (n space) secret(name string) *corev1.Secret {
	GinkgoHelper()
	var secret corev1.Secret
	Expect(cluster.Client.Get(ctx, client.ObjectKey{Namespace: string(n), Name: name}, &secret)).To(Succeed())
	return &secret
}

func (n space) head() *corev1.Secret {
	GinkgoHelper()
	return n.secret(store.SecretName)
}

func (n space) parts() []corev1.Secret {
	GinkgoHelper()
	var secrets corev1.SecretList
	Expect(cluster.Client.List(ctx, &secrets, client.InNamespace(n), client.HasLabels{store.PartLabel})).To(Succeed())
	return secrets.Items
}

func (n space) editHead(edit func(*corev1.Secret)) {
	GinkgoHelper()
	head := n.head()
	edit(head)
	Expect(cluster.Client.Update(ctx, head)).To(Succeed())
}

// restore creates a Secret again, as a backup tool does: with a new UID.
func restore(secret *corev1.Secret) {
	GinkgoHelper()
	secret = secret.DeepCopy()
	Expect(client.IgnoreNotFound(cluster.Client.Delete(ctx, secret))).To(Succeed())
	secret.UID, secret.ResourceVersion = "", ""
	Expect(cluster.Client.Create(ctx, secret)).To(Succeed())
}
