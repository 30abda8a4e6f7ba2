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
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// effects is what a change does to the connections from one workload to another.
type effects struct{ cuts, opens bool }

// change holds the ports that are open before and after.
type change struct{ before, after string }

func (c change) effects() effects {
	before, after := parsePorts(c.before).without(vxlanPort), parsePorts(c.after).without(vxlanPort)
	return effects{cuts: !before.without(after).isEmpty(), opens: !after.without(before).isEmpty()}
}

var _ = Describe("the flows that Compare finds", func() {
	var pairs, changed int
	for _, path := range dataFiles("diff", "diff_between_*.txt") {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "diff_between_"), ".txt")
		It("are those expected between "+name, func() {
			beforeName, afterName := directoriesOf(name)
			before, after, expected := load(beforeName), load(afterName), readChanges(path)

			var wrong []string
			for from := range before.workloads {
				for to := range before.workloads {
					if from == to || after.workloads[from] == nil || after.workloads[to] == nil {
						continue
					}
					p := pair{from, to}
					want := expected[p].effects()
					if got := effectsOn(p, before, after); got != want {
						wrong = append(wrong, fmt.Sprintf("%s to %s: %+v, not %+v", from, to, got, want))
					}
					if pairs++; want != (effects{}) {
						changed++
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
				found = effects{found.cuts || impact.Cuts, found.opens || impact.Opens}
			}
			for p, c := range expected {
				want := c.effects()
				Expect(want.cuts && !found.cuts).To(BeFalse(), "the cut of %v is missed", p)
				Expect(want.opens && !found.opens).To(BeFalse(), "the opening of %v is missed", p)
			}
			AddReportEntry("so far", fmt.Sprintf("%d pairs, of which %d change", pairs, changed), ReportEntryVisibilityFailureOrVerbose)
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

// effectsOn lets Compare know only the pair, since a flow names no more than its first workloads.
func effectsOn(p pair, before, after input) (found effects) {
	for _, flow := range traffic.Compare(before.only(p), after.only(p)).Flows {
		if after.isAmong(p.from, flow.Sources) && after.isAmong(p.to, flow.Destinations) {
			found = effects{found.cuts || flow.Effect == traffic.Cut, found.opens || flow.Effect == traffic.Opened}
		}
	}
	return found
}

func (in input) only(p pair) traffic.Cluster {
	in.Known.Workloads = slices.DeleteFunc(slices.Clone(in.Known.Workloads), func(w endpoints.Workload) bool {
		return !in.standsFor(p.from, w) && !in.standsFor(p.to, w)
	})
	return in.Cluster
}

func (in input) standsFor(name string, w endpoints.Workload) bool {
	return slices.ContainsFunc(in.workloads[name], func(e traffic.Endpoint) bool {
		return e.Namespace == w.Namespace && e.Pod == w.Pods[0].Name
	})
}

func (in input) isAmong(name string, names traffic.Names) bool {
	return slices.ContainsFunc(in.Known.Workloads, func(w endpoints.Workload) bool {
		return in.standsFor(name, w) && slices.Contains(names.First, w.String())
	})
}
