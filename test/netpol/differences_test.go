package netpol_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// effects is what a change does to the connections from one workload to another.
type effects struct{ cuts, opens bool }

func (e effects) or(other effects) effects {
	return effects{e.cuts || other.cuts, e.opens || other.opens}
}

// overstated holds, by the later directory, the pairs that a flow names at its two ends although nothing changes between them.
// These senders may reach any pod with the labels of DNS, and so lose a possible pod that has those of redis-cart too.
var overstated = map[string]map[pair]effects{
	"onlineboutique_workloads_changed_netpols":               toRedis,
	"onlineboutique_workloads_changed_netpols_and_workloads": toRedis,
}

var toRedis = map[pair]effects{
	{"default/checkoutservice[Deployment]", "default/redis-cart[Deployment]"}:       {cuts: true},
	{"default/frontend[Deployment]", "default/redis-cart[Deployment]"}:              {cuts: true},
	{"default/loadgenerator[Deployment]", "default/redis-cart[Deployment]"}:         {cuts: true},
	{"default/recommendationservice[Deployment]", "default/redis-cart[Deployment]"}: {cuts: true},
}

// change holds the ports that are open before and after.
type change struct{ before, after string }

func (c change) effects() effects {
	before, after := parsePorts(c.before).without(vxlanPort), parsePorts(c.after).without(vxlanPort)
	return effects{cuts: !before.without(after).isEmpty(), opens: !after.without(before).isEmpty()}
}

var _ = Describe("the flows that Compare finds", func() {
	var pairs, changed, onlyICMP, excess int
	for _, path := range dataFiles("diff", "diff_between_*.txt") {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "diff_between_"), ".txt")
		It("are those expected between "+name, func() {
			beforeName, afterName := directoriesOf(name)
			before, after, expected := load(beforeName), load(afterName), readChanges(path)

			var wrong []string
			flows := flowsBetween(before, after)
			for from := range before.workloads {
				for to := range before.workloads {
					if from == to || after.workloads[from] == nil || after.workloads[to] == nil {
						continue
					}
					p := pair{from, to}
					want, got := expected[p].effects(), effectsOn(p, flows)
					if pairs++; want != (effects{}) {
						changed++
					}
					switch {
					case got == want:
					case got == want.or(effectsOnICMP(p, before, after)):
						onlyICMP++
					case got == want.or(overstated[afterName][p]):
						excess++
					default:
						wrong = append(wrong, fmt.Sprintf("%s to %s: %+v, not %+v", from, to, got, want))
					}
				}
			}
			slices.Sort(wrong)
			Expect(wrong).To(BeEmpty())

			// The risk rests on the impacts, which must hold also when no workload is known.
			blindBefore, blindAfter := before.Cluster, after.Cluster
			blindBefore.Known, blindAfter.Known = endpoints.Known{}, endpoints.Known{}
			var found effects
			for id, impact := range traffic.Compare(blindBefore, blindAfter).Impacts {
				Expect(impact.Unknown).To(BeEmpty(), id.String())
				found = found.or(effects{impact.Cuts, impact.Opens})
			}
			for p, c := range expected {
				want := c.effects()
				Expect(want.cuts && !found.cuts).To(BeFalse(), "the cut of %v is missed", p)
				Expect(want.opens && !found.opens).To(BeFalse(), "the opening of %v is missed", p)
			}
			AddReportEntry("so far", fmt.Sprintf("%d pairs: %d change, %d more for ICMP, %d overstated", pairs, changed, onlyICMP, excess),
				ReportEntryVisibilityFailureOrVerbose)
		})
	}
})

// directoriesOf splits AFTER_and_BEFORE, where each name may hold that word too.
func directoriesOf(name string) (before, after string) {
	GinkgoHelper()
	exists := func(directory string) bool {
		_, err := os.Stat(dataPath("tests", directory))
		return err == nil
	}
	const and = "_and_"
	parts := strings.Split(name, and)
	for i := 1; i < len(parts); i++ {
		if after, before = strings.Join(parts[:i], and), strings.Join(parts[i:], and); exists(before) && exists(after) {
			return before, after
		}
	}
	Fail("no two directories make " + name)
	return "", ""
}

var changeLine = regexp.MustCompile(`^diff-type: \w+, source: (\S+), destination: (\S+), ref1: (.+), ref2: (.+?)(, workloads-diff-info: .+)?$`)

// readChanges leaves out the connections that come and go with a workload.
func readChanges(path string) map[pair]change {
	GinkgoHelper()
	changes := map[pair]change{}
	for line := range strings.Lines(strings.TrimSpace(strings.TrimPrefix(readFile(path), "Connectivity diff:"))) {
		match := changeLine.FindStringSubmatch(strings.TrimSpace(line))
		Expect(match).NotTo(BeNil(), line)
		if match[5] == "" {
			changes[pair{match[1], match[2]}] = change{match[3], match[4]}
		}
	}
	return changes
}

// flow holds netpol-analyzer's names for the workloads at each end.
type flow struct {
	effects
	sources, destinations []string
}

// flowsBetween lets Compare know a few workloads at a time, since a flow names no more than its first ones.
func flowsBetween(before, after input) (flows []flow) {
	GinkgoHelper()
	const mostNames = 10
	for some := range slices.Chunk(after.Known.Workloads, mostNames) {
		before.Known.Workloads, after.Known.Workloads = some, some
		difference := traffic.Compare(before.Cluster, after.Cluster)
		Expect(difference.Omitted).To(BeZero())
		if flows == nil {
			flows = make([]flow, len(difference.Flows))
		}
		Expect(difference.Flows).To(HaveLen(len(flows)))
		for i, f := range difference.Flows {
			flows[i].effects = effects{cuts: f.Effect == traffic.Cut, opens: f.Effect == traffic.Opened}
			flows[i].sources = append(flows[i].sources, after.namesOf(f.Sources)...)
			flows[i].destinations = append(flows[i].destinations, after.namesOf(f.Destinations)...)
		}
	}
	return flows
}

func (in input) namesOf(listed traffic.Names) (names []string) {
	GinkgoHelper()
	Expect(listed.First).To(HaveLen(listed.Count))
	for _, w := range in.Known.Workloads {
		for name, pods := range in.workloads {
			isItsPod := func(e traffic.Endpoint) bool { return e.Namespace == w.Namespace && e.Pod == w.Pods[0].Name }
			if slices.ContainsFunc(pods, isItsPod) && slices.Contains(listed.First, w.String()) {
				names = append(names, name)
			}
		}
	}
	return names
}

func effectsOn(p pair, flows []flow) (found effects) {
	for _, f := range flows {
		if slices.Contains(f.sources, p.from) && slices.Contains(f.destinations, p.to) {
			found = found.or(f.effects)
		}
	}
	return found
}

// effectsOnICMP stands for the protocols that Calico filters too, and of which the specification says nothing.
func effectsOnICMP(p pair, before, after input) effects {
	GinkgoHelper()
	allows := func(in input) bool {
		ping := traffic.Ports{Protocol: policy.ICMPv4, First: 8 << 8, Last: 8 << 8}
		answer, err := in.analyser.Reach(traffic.Question{From: in.workloads[p.from][0], To: in.workloads[p.to][0], Ports: ping})
		Expect(err).NotTo(HaveOccurred())
		return answer.Verdict == traffic.Allowed
	}
	was, is := allows(before), allows(after)
	return effects{cuts: was && !is, opens: is && !was}
}
