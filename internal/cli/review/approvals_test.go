package review

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// knob is a subject with a file of its own, so that pull requests for different ones merge.
type knob struct {
	subject, file string
	contents      []string
}

func denying(ports string) string {
	return `{apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicy, metadata: {name: guard}, spec: {selector: app == 'db', types: [Ingress],
  ingress: [{action: Deny, protocol: TCP, destination: {ports: [` + ports + `]}}, {action: Allow}]}}`
}

// Every change of the first two needs an approval. The policy's need one only where they close a port.
var knobs = []knob{
	{"mtu", "mtu.yaml", []string{settings("mtu: 1400"), settings("mtu: 1380"), settings("mtu: 1360")}},
	{"felix/vxlanVNI", "vni.yaml", []string{settings("felix: {vxlanVNI: 5001}"), settings("felix: {vxlanVNI: 5002}")}},
	{"GlobalNetworkPolicy/default.guard", "policies/guard.yaml", []string{denying("1, 2"), denying("1"), denying("1, 3"), denying("1, 2, 3")}},
}

func approvingFleet() files {
	fleet := files{
		"policies/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [guard.yaml]}",
		"c/networkconfig.yaml": settings(`extends: [../mtu.yaml, ../vni.yaml], version: v3.31.7, ipPools: [{name: pods, cidr: 10.244.0.0/16}],
  components: [../policies], approvalsFrom: ../approvals`),
	}
	for _, k := range knobs {
		fleet[k.file] = k.contents[0]
	}
	return fleet
}

func (f files) and(others files) files {
	merged := maps.Clone(f)
	maps.Copy(merged, others)
	return merged
}

func planOf(c Comparison) Result {
	GinkgoHelper()
	result, err := c.Compare(context.Background())
	Expect(err).NotTo(HaveOccurred())
	Expect(result.Problems).To(BeEmpty())
	return result
}

func heldBetween(before, after files) (held []plan.Change) {
	GinkgoHelper()
	for _, cluster := range planOf(Comparison{Base: before.tree(), Head: after.tree()}).Clusters {
		held = append(held, slices.DeleteFunc(cluster.Changes, func(c plan.Change) bool { return !c.Held() })...)
	}
	return held
}

// withApproval returns an edit of the last of some commits, with the file that plan --approve adds to it.
func withApproval(commits []files, edit files) files {
	GinkgoHelper()
	base := commits[len(commits)-1]
	root, head := GinkgoT().TempDir(), base.and(edit)
	Expect(os.CopyFS(root, head.fs())).To(Succeed())
	written, err := planOf(Comparison{Base: base.tree(), Head: head.tree(), Approving: true, Earlier: func() (trees []repo.Tree) {
		for _, commit := range slices.Backward(commits[:len(commits)-1]) {
			trees = append(trees, commit.tree())
		}
		return trees
	}}).Approve(root, "")
	Expect(err).NotTo(HaveOccurred())
	Expect(len(written)).To(BeNumerically("<=", 1))
	for _, approval := range written {
		Expect(base).NotTo(HaveKey(approval.File))
		content, err := os.ReadFile(filepath.Join(root, approval.File))
		Expect(err).NotTo(HaveOccurred())
		edit = edit.and(files{approval.File: string(content)})
	}
	return edit
}

// merges is a branch on which pull requests were open together, and merged in any order.
type merges struct {
	commits []files
	// unapproved holds, by commit, the file of a change that needed an approval and was merged without.
	unapproved map[int]string
}

func randomMerges(seed uint64, skipsApprovals bool) merges {
	random := rand.New(rand.NewPCG(15, seed))
	m := merges{commits: []files{approvingFleet()}, unapproved: map[int]string{}}
	for len(m.commits) < 9 {
		branchedAt := slices.Clone(m.commits)
		base := branchedAt[len(branchedAt)-1]
		for _, i := range random.Perm(len(knobs))[:1+random.IntN(len(knobs))] {
			k := knobs[i]
			edit := files{k.file: k.contents[random.IntN(len(k.contents))]}
			if !skipsApprovals || random.IntN(3) > 0 {
				edit = withApproval(branchedAt, edit)
			} else if slices.ContainsFunc(heldBetween(base, base.and(edit)), k.needsApproval) {
				m.unapproved[len(m.commits)] = k.file
			}
			m.commits = append(m.commits, m.commits[len(m.commits)-1].and(edit))
		}
	}
	return m
}

func (k knob) needsApproval(c plan.Change) bool { return c.Subject == k.subject && !c.Outdated }

// wasApproved reports whether only approved or harmless changes have led from the knob's value in one commit to that in the other.
func (m merges) wasApproved(k knob, from, to int) bool {
	for i := to; i >= 0; i-- {
		if m.commits[i][k.file] == m.commits[from][k.file] {
			return true
		}
		if m.unapproved[i] == k.file {
			return false
		}
	}
	return false
}

func withoutApprovals(f files) files {
	f = maps.Clone(f)
	maps.DeleteFunc(f, func(name, _ string) bool { return strings.HasPrefix(name, "approvals/") })
	return f
}

var _ = Describe("Approval files", func() {
	It("hold no cluster, in whatever order pull requests merge and however many it takes at once", func() {
		for seed := range uint64(manifesttest.Seeds(6)) {
			commits := randomMerges(seed, false).commits
			for to := range commits {
				for from := range to {
					Expect(heldBetween(commits[from], commits[to])).To(BeEmpty(), "seed %d, from commit %d to %d", seed, from, to)
				}
			}
		}
	})

	It("pass no change that was merged without one, whatever is approved before or after", func() {
		refused := 0
		for seed := range uint64(8) {
			m := randomMerges(seed, true)
			for to := range m.commits {
				for from := range to {
					for _, k := range knobs {
						if m.wasApproved(k, from, to) || !slices.ContainsFunc(heldBetween(m.commits[from], withoutApprovals(m.commits[to])), k.needsApproval) {
							continue
						}
						refused++
						Expect(heldBetween(m.commits[from], m.commits[to])).To(ContainElement(Satisfy(k.needsApproval)), "seed %d, from commit %d to %d", seed, from, to)
					}
				}
			}
		}
		Expect(refused).To(BeNumerically(">", 20))
	})

	It("do not pass the same accident again, after a way back that needed no approval", func() {
		guard := knobs[2]
		commits := []files{approvingFleet().and(files{guard.file: denying("1")})}
		merge := func(edit files) { commits = append(commits, commits[len(commits)-1].and(edit)) }
		merge(withApproval(commits, files{guard.file: denying("1, 2")}))
		Expect(heldBetween(commits[1], commits[1].and(files{guard.file: denying("1")}))).To(ConsistOf(HaveField("Outdated", true)))
		merge(withApproval(commits, files{guard.file: denying("1")}))
		Expect(heldBetween(commits[2], commits[2].and(files{guard.file: denying("1, 2")}))).To(ConsistOf(Satisfy(guard.needsApproval)))
	})

	Describe("with a standing approval", func() {
		feed := func(net string) files {
			return files{"policies/guard.yaml": fmt.Sprintf(`{apiVersion: projectcalico.org/v3, kind: GlobalNetworkSet, metadata: {name: threats, labels: {feed: threats}}, spec: {nets: [%s]}}
---
{apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicy, metadata: {name: block}, spec: {selector: all(), types: [Egress],
  egress: [{action: Deny, destination: {selector: feed == 'threats'}}, {action: Allow}]}}`, net)}
		}
		standing := files{"approvals/feed.yaml": "{apiVersion: calico-gitops.io/v1alpha1, kind: Approval, standing: [{object: GlobalNetworkSet/threats}]}"}
		var base files
		BeforeEach(func() { base = approvingFleet().and(feed("203.0.113.0/24")) })

		It("show it as a change, and then pass the object's cuts but for essential ones", func() {
			Expect(planOf(Comparison{Base: base.tree(), Head: base.and(standing).tree()}).Text(false)).To(ContainSubstring("Approves every later change of GlobalNetworkSet/threats"))
			Expect(heldBetween(base, base.and(feed("198.51.100.0/24")))).To(HaveLen(1))
			base = base.and(standing)
			Expect(heldBetween(base, base.and(feed("198.51.100.0/24")))).To(BeEmpty())
			Expect(heldBetween(base, base.and(feed("10.244.0.0/16")))).To(ConsistOf(HaveField("Summary", ContainSubstring("that the cluster needs"))))
		})

		It("ask once to end an earlier approval of the object", func() {
			once := base.and(withApproval([]files{base}, feed("198.51.100.0/24"))).and(standing)
			ended := once.and(withApproval([]files{once}, feed("192.0.2.0/24")))
			Expect(heldBetween(ended, ended.and(feed("203.0.113.0/25")))).To(BeEmpty())
		})
	})
})
