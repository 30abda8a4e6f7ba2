package lease

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

func TestLease(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Lease")
}

type record = resourcelock.LeaderElectionRecord

// memory is a lease whose writes fail with err.
type memory struct {
	resourcelock.Interface
	holder string
	err    error
}

func (*memory) Identity() string                       { return "me" }
func (m *memory) Create(context.Context, record) error { return m.err }
func (m *memory) Update(context.Context, record) error { return m.err }
func (m *memory) Get(context.Context) (*record, []byte, error) {
	return &record{HolderIdentity: m.holder}, nil, nil
}

var _ = Describe("A fenced client", func() {
	var stored *memory
	var lock *Lock
	var send func(method string) error
	mine := func(age time.Duration) record {
		return record{HolderIdentity: "me", RenewTime: metav1.NewTime(time.Now().Add(-age))}
	}

	BeforeEach(func() {
		stored = &memory{holder: "me"}
		lock = &Lock{Interface: stored}
		server := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(server.Close)
		send = func(method string) error {
			request, err := http.NewRequest(method, server.URL, strings.NewReader("{}"))
			Expect(err).NotTo(HaveOccurred())
			response, err := lock.Fence(http.DefaultTransport).RoundTrip(request)
			if err != nil {
				return err
			}
			return response.Body.Close()
		}
	})

	It("reads at any time, and writes once the lease is taken", func(ctx context.Context) {
		Expect(send(http.MethodGet)).To(Succeed())
		Expect(send(http.MethodPatch)).To(MatchError(ErrNotHeld))
		Expect(lock.Create(ctx, mine(0))).To(Succeed())
		Expect(send(http.MethodPatch)).To(Succeed())
	})

	It("stops writing when the last renewal is old, until one succeeds", func(ctx context.Context) {
		Expect(lock.Update(ctx, mine(RenewDeadline))).To(Succeed())
		stored.err = errors.New("conflict")
		Expect(lock.Update(ctx, mine(0))).NotTo(Succeed())
		Expect(send(http.MethodDelete)).To(MatchError(ErrNotHeld))
		stored.err = nil
		Expect(lock.Update(ctx, mine(0))).To(Succeed())
		Expect(send(http.MethodDelete)).To(Succeed())
	})

	It("stops writing when it sees another holder", func(ctx context.Context) {
		Expect(lock.Update(ctx, mine(0))).To(Succeed())
		stored.holder = "another"
		Expect(lock.Get(ctx)).Error().NotTo(HaveOccurred())
		Expect(send(http.MethodPut)).To(MatchError(ErrNotHeld))
	})

	It("stops writing when it releases the lease, even if that seems to fail", func(ctx context.Context) {
		Expect(lock.Update(ctx, mine(0))).To(Succeed())
		stored.err = errors.New("no answer")
		Expect(lock.Update(ctx, record{})).NotTo(Succeed())
		Expect(send(http.MethodPost)).To(MatchError(ErrNotHeld))
	})
})
