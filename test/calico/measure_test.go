//go:build linux

package calico_test

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// afterglow is how long the traffic goes on after a change seems done, since Felix may yet restart in place.
const afterglow = 20 * time.Second

// disruption is what a change did to the traffic between pods.
type disruption struct {
	// Loss is that of the UDP stream with the longest gap.
	lab.Loss
	// longestDelay is that of any message on a TCP connection.
	longestDelay      time.Duration
	brokenConnections []string
	// cutStreams are those that have not come back.
	cutStreams []string
}

// measure sends UDP streams and keeps TCP connections busy between all nodes while apply runs. It reports the outcome, and returns it.
func (s *site) measure(name string, pods []lab.Endpoint, apply func() (remark string)) (result disruption) {
	GinkgoHelper()
	s.expectTraffic(pods, pods)
	udp, tcp := streams(pods, pods), s.connections(pods, pods)
	began := time.Now()
	s.Log.Print("beginning: ", name)
	remark := apply()
	took := time.Since(began)
	time.Sleep(afterglow)
	if result.cutStreams = broken(udp); len(result.cutStreams) > 0 {
		remark += fmt.Sprintf("; %d of %d streams are still cut", len(result.cutStreams), len(udp))
	}
	result.longestDelay, result.brokenConnections = s.closeConnections(tcp)
	result.Loss = s.stopStreams(udp)
	AddReportEntry(name, fmt.Sprintf("longest UDP gap %s, longest TCP delay %s, %d of %d connections broke, took %s; %s",
		result.Gap.Round(lab.Interval), result.longestDelay.Round(lab.Interval), len(result.brokenConnections), len(tcp), took.Round(time.Second), remark))
	return result
}

// connections opens a TCP connection for each of the pairs.
func (s *site) connections(sources, targets []lab.Endpoint) (all []*lab.Connection) {
	GinkgoHelper()
	for from, to := range lab.Pairs(sources, targets) {
		connection, err := lab.Connect(s.ctx, from, to)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { connection.Close() })
		all = append(all, connection)
	}
	Expect(all).NotTo(BeEmpty())
	return all
}

func (s *site) closeConnections(all []*lab.Connection) (longest time.Duration, broken []string) {
	GinkgoHelper()
	for _, connection := range all {
		delay := connection.Close()
		s.Log.Printf("%s: delivered %d, longest delay %s at %s", connection, delay.Delivered, delay.Longest, stamp(delay.LongestAt))
		longest = max(longest, delay.Longest)
		if delay.Err != nil {
			broken = append(broken, fmt.Sprintf("%s: %v", connection, delay.Err))
		}
	}
	return longest, broken
}

// stopStreams returns the loss of the stream with the longest gap.
func (s *site) stopStreams(all []*lab.Stream) lab.Loss {
	losses := lab.Stop(all...)
	for i, loss := range losses {
		s.Log.Printf("%s: lost %d of %d, longest gap %s at %s", all[i], loss.Lost, loss.Sent, loss.Gap, stamp(loss.GapAt))
	}
	return slices.MaxFunc(losses, func(a, b lab.Loss) int { return cmp.Compare(a.Gap, b.Gap) })
}

func stamp(t time.Time) string { return t.UTC().Format(time.StampMilli) }

// expectNoLoss measures a change that must go unnoticed.
func (s *site) expectNoLoss(name string, pods []lab.Endpoint, change func()) {
	GinkgoHelper()
	loss := s.measure(name, pods, func() string {
		change()
		return ""
	})
	Expect(loss.Lost).To(BeZero())
	Expect(loss.brokenConnections).To(BeEmpty())
}
