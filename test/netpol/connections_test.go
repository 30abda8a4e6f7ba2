package netpol_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// pair names two workloads, or one and an outside address.
type pair struct{ from, to string }

// connections gives the ports that are open. A pair that is not listed has none.
type connections map[pair]string

var _ = Describe("the connections that Reach finds", func() {
	var pairs, deviating int
	for _, path := range dataFiles("connlist", "*_connlist_output.txt") {
		directory := strings.TrimSuffix(filepath.Base(path), "_connlist_output.txt")
		It("are those expected of "+directory, func() {
			in := load(directory)
			expected := readConnections(path, in)
			for p, ports := range deviations[directory] {
				Expect(expected).To(HaveKey(p))
				Expect(parsePorts(ports).equals(parsePorts(expected[p]))).To(BeFalse(), "%v does not deviate", p)
				expected[p] = ports
				deviating++
			}
			Expect(in.differencesFrom(expected)).To(BeEmpty())
			pairs += len(expected)
			AddReportEntry("so far", fmt.Sprintf("%d pairs, of which %d deviate", pairs, deviating), ReportEntryVisibilityFailureOrVerbose)
		})
	}
})

// readConnections returns every pair, closed ones too. A range of outside addresses is tried at both its ends, and just beyond them.
func readConnections(path string, in input) connections {
	GinkgoHelper()
	type listedRange struct {
		first, last netip.Addr
		ports       string
	}
	open := connections{}
	// The outside end of a key is empty.
	ranges := map[pair][]listedRange{}
	for line := range strings.Lines(readFile(path)) {
		ends, ports, _ := strings.Cut(strings.TrimSpace(line), " : ")
		from, to, found := strings.Cut(ends, " => ")
		Expect(found).To(BeTrue(), line)
		if first, last, isOutside := parseRange(from); isOutside {
			ranges[pair{"", to}] = append(ranges[pair{"", to}], listedRange{first, last, ports})
		} else if first, last, isOutside := parseRange(to); isOutside {
			ranges[pair{from, ""}] = append(ranges[pair{from, ""}], listedRange{first, last, ports})
		} else {
			open[pair{from, to}] = ports
		}
		for _, end := range []string{from, to} {
			_, _, isOutside := parseRange(end)
			Expect(isOutside || in.workloads[end] != nil).To(BeTrue(), "%s was not read from the manifests", end)
		}
	}
	for name := range in.workloads {
		for other := range in.workloads {
			if p := (pair{name, other}); name != other && open[p] == "" {
				open[p] = noPorts
			}
		}
		for _, key := range []pair{{name, ""}, {"", name}} {
			at := map[netip.Addr]string{netip.IPv4Unspecified(): noPorts, netip.MustParseAddr("255.255.255.255"): noPorts}
			for _, r := range ranges[key] {
				at[r.first.Prev()], at[r.last.Next()] = noPorts, noPorts
			}
			for _, r := range ranges[key] {
				at[r.first], at[r.last] = r.ports, r.ports
			}
			for _, address := range sample(slices.SortedFunc(maps.Keys(at), netip.Addr.Compare)) {
				if address.IsValid() && !podRange.Contains(address) {
					open[pair{cmp.Or(key.from, address.String()), cmp.Or(key.to, address.String())}] = at[address]
				}
			}
		}
	}
	return open
}

// sample keeps the suite quick: one directory has over a thousand ranges for each workload.
func sample(addresses []netip.Addr) []netip.Addr {
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	return addresses[:min(len(addresses), 50)]
}

// parseRange reads a text such as 10.0.0.0-10.255.255.255[External].
func parseRange(text string) (first, last netip.Addr, isOutside bool) {
	text, isOutside = strings.CutSuffix(text, "[External]")
	if !isOutside {
		return first, last, false
	}
	firstText, lastText, _ := strings.Cut(text, "-")
	return netip.MustParseAddr(firstText), netip.MustParseAddr(lastText), true
}

// differencesFrom asks about each pair, for every pod of a workload.
func (in input) differencesFrom(expected connections) (differences []string) {
	GinkgoHelper()
	for p, ports := range expected {
		want := parsePorts(ports)
		if in.workloads[p.from] != nil {
			want = want.without(vxlanPort)
		}
		for _, from := range in.ends(p.from) {
			for _, to := range in.ends(p.to) {
				answer, err := in.analyser.Reach(traffic.Question{From: from, To: to, IPVersion: 4})
				Expect(err).NotTo(HaveOccurred(), "%v", p)
				if got := portSetOf(answer.AllowedPorts...); !got.equals(want) {
					differences = append(differences, fmt.Sprintf("%s to %s: %v, not %v", p.from, p.to, got, want))
				}
			}
		}
	}
	slices.Sort(differences)
	return slices.Compact(differences)
}

func (in input) ends(name string) []traffic.Endpoint {
	if address, err := netip.ParseAddr(name); err == nil {
		return []traffic.Endpoint{{Range: netip.PrefixFrom(address, address.BitLen())}}
	}
	return in.workloads[name]
}
