//go:build linux

// Package probe_test runs the probes' own code on loopback, where Linux has more than one address, against a real API server.
package probe_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	agent "github.com/calico-gitops/calico-gitops/internal/probe"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func TestProbe(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Probe")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// address is this process's nth, so that two runs can share the probes' fixed ports.
func address(n byte) string {
	return net.IPv4(127, byte(1+os.Getpid()>>8%254), byte(os.Getpid()), n).String()
}

func background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- run(ctx); close(done) }()
	stop = func() {
		cancel()
		Expect(<-done).To(Or(BeNil(), MatchError(context.Canceled)))
	}
	return stop
}

var _ = Describe("A node's probes", Ordered, func() {
	var (
		cluster   *testbed.Cluster
		object    *v1alpha1.NodeProbe
		stopPeer  func()
		questions int
	)
	ctx := context.Background()
	toPeer := []probe.Task{
		{Check: probe.Check{Kind: probe.LocalPod}, To: address(1)},
		{Check: probe.Check{Kind: probe.PodTCP, Peer: "peer"}, To: address(2)},
		{Check: probe.Check{Kind: probe.PodUDP, Peer: "peer"}, To: address(2)},
		{Check: probe.Check{Kind: probe.APIServer}},
	}
	startPod := func(n byte) func() {
		noDNS := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ENETUNREACH }}
		return background((&agent.Pod{UID: "uid", Address: address(n), APIServer: strings.TrimPrefix(cluster.Config.Host, "https://"), Resolver: noDNS}).Run)
	}
	report := func() probe.Report {
		var live v1alpha1.NodeProbe
		Expect(cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), &live)).To(Succeed())
		return live.Status
	}
	// askPod returns the first answer.
	askPod := func(n byte, tasks ...probe.Task) (answer probe.Report) {
		GinkgoHelper()
		questions++
		patch := client.MergeFrom(object.DeepCopy())
		object.Spec = probe.Assignment{Question: strconv.Itoa(questions), Pod: address(n), PodUID: "uid", Tasks: tasks}
		Expect(cluster.Client.Patch(ctx, object, patch)).To(Succeed())
		Eventually(func() string { answer = report(); return answer.Question }).Should(Equal(object.Spec.Question))
		return answer
	}
	ask := func(tasks ...probe.Task) probe.Report { return askPod(1, tasks...) }

	BeforeAll(func() {
		cluster = must(testbed.Start(ctx, testbed.Options{}))
		DeferCleanup(cluster.Stop)
		must(cluster.InstallController(ctx))
		token := filepath.Join(GinkgoT().TempDir(), "token")
		Expect(os.WriteFile(token, []byte(must(cluster.ServiceAccountToken(ctx, testbed.ControllerNamespace, testbed.ProbeAccount))), 0o600)).To(Succeed())
		api := agent.API{
			Client: must(rest.HTTPClientFor(rest.AnonymousClientConfig(cluster.Config))), Server: cluster.Config.Host,
			TokenFile: token, Namespace: testbed.ControllerNamespace, Node: "node-1",
		}
		DeferCleanup(background((&agent.Host{API: api, Log: slog.New(slog.NewTextHandler(GinkgoWriter, nil))}).Run))
		DeferCleanup(startPod(1))
		stopPeer = startPod(2)
		DeferCleanup(func() { stopPeer() })
		object = &v1alpha1.NodeProbe{ObjectMeta: metav1.ObjectMeta{Namespace: testbed.ControllerNamespace, Name: "node-1"}}
		Eventually(cluster.Client.Create).WithArguments(ctx, object).Should(Succeed())
	})

	It("answer each question, and report a loss and its end unasked", func() {
		Expect(ask(toPeer...).Failures).To(BeEmpty())
		stopPeer()
		Eventually(report).Should(HaveField("Failures", ConsistOf(
			probe.Failure{Check: toPeer[1].Check, Cause: "connection refused"}, probe.Failure{Check: toPeer[2].Check, Cause: "connection refused"})))
		Expect(ask(toPeer...).Failures).To(HaveLen(2))
		stopPeer = startPod(2)
		Eventually(report).Should(HaveField("Failures", BeEmpty()))
	})

	It("never pass a check that has not passed: of DNS, of an address, or of a kind that they do not know", func() {
		closed := net.JoinHostPort(address(3), "9")
		answer := ask(probe.Task{Check: probe.Check{Kind: probe.DNS}}, probe.Task{Check: probe.Check{Kind: probe.Address, Address: closed}},
			probe.Task{Check: probe.Check{Kind: "Future"}})
		Expect(answer.Failures).To(HaveLen(3))
	})

	It("do not report a peer that loses four packets of five", func() {
		lossy := must(net.ListenPacket("udp", net.JoinHostPort(address(4), strconv.Itoa(probe.EchoPort))))
		defer lossy.Close()
		var arrived, largest atomic.Int64
		go func() {
			packet := make([]byte, 1<<16)
			for size, from, err := lossy.ReadFrom(packet); err == nil; size, from, err = lossy.ReadFrom(packet) {
				if largest.Store(int64(size)); arrived.Add(1)%5 == 0 {
					_, _ = lossy.WriteTo(packet[:size], from)
				}
			}
		}()
		Expect(ask(probe.Task{Check: probe.Check{Kind: probe.PodUDP, Peer: "lossy"}, To: address(4)}).Failures).To(BeEmpty())
		Eventually(func() int64 {
			Expect(report().Failures).To(BeEmpty())
			return arrived.Load()
		}).Should(BeNumerically(">=", 15))
		Expect(largest.Load()).To(BeEquivalentTo(65535-20-8), "as large as loopback carries")
	})

	It("do not report an API server that is slow to shake hands, and do not press it", func() {
		var connections atomic.Int64
		busy := httptest.NewUnstartedServer(nil)
		busy.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			connections.Add(1)
			time.Sleep(3 * time.Second)
			return nil, nil
		}}
		busy.StartTLS()
		defer busy.Close()
		defer background((&agent.Pod{UID: "uid", Address: address(5), APIServer: busy.Listener.Addr().String()}).Run)()
		Expect(askPod(5, probe.Task{Check: probe.Check{Kind: probe.APIServer}}).Failures).To(BeEmpty())
		Expect(connections.Load()).To(BeNumerically("<=", 2))
	})

	It("take no assignment from whoever lacks the pod's UID", func() {
		conn := must(net.Dial("tcp", net.JoinHostPort(address(2), strconv.Itoa(probe.ControlPort))))
		defer conn.Close()
		Expect(json.NewEncoder(conn).Encode(probe.Assignment{Question: "1", PodUID: "guess"})).To(Succeed())
		Expect(io.ReadAll(conn)).To(BeEmpty())
	})
})
