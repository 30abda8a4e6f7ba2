package plan_test

import (
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// twoInstalls is a cluster in which two DaemonSets follow the nodes' labels, each in its own time.
type twoInstalls struct {
	plan.HandoverInput
	random *rand.Rand
	limit  int
}

func newTwoInstalls(seed uint64) *twoInstalls {
	random := rand.New(rand.NewPCG(14, seed))
	c := &twoInstalls{random: random, limit: 1 + random.IntN(3)}
	c.Origin = objects(fmt.Sprintf("node: {maxUnavailable: %d}", c.limit))
	c.Target, c.Edited = c.Origin, true
	c.Operator.Theirs.Agents, c.Operator.Ours.Agents = map[string]plan.AgentPod{}, map[string]plan.AgentPod{}
	for i := range 1 + random.IntN(8) {
		name := fmt.Sprint("node-", i)
		c.Nodes = append(c.Nodes, plan.Node{Name: name, Labels: map[string]string{"kubernetes.io/os": "linux"}, RouteReflector: random.IntN(4) == 0})
		c.Operator.Theirs.Agents[name] = plan.AgentPod{Ready: true}
	}
	return c
}

// follow takes one pod one step towards what its DaemonSet wants.
func follow(pods map[string]plan.AgentPod, node string, isWanted bool) {
	switch pod, exists := pods[node]; {
	case pod.Terminating:
		delete(pods, node)
	case exists && !isWanted:
		pods[node] = plan.AgentPod{Terminating: true}
	case isWanted:
		pods[node] = plan.AgentPod{Ready: exists}
	}
}

// run takes a step until it is done, or for so many turns. Only some of the labels that it asks for land.
func (c *twoInstalls) run(action plan.HandoverAction, turns int) (done bool) {
	GinkgoHelper()
	for range turns {
		progress := plan.HandoverStep{Action: action}.Progress(c.HandoverInput)
		if progress.Waiting == "" {
			return true
		}
		unserved := 0
		for _, node := range c.Nodes {
			if value, isAsked := progress.Labels[node.Name]; isAsked && c.random.IntN(3) > 0 {
				node.Labels[plan.HandoverLabel] = value
			}
			if label := node.Labels[plan.HandoverLabel]; label != "" && c.random.IntN(2) == 0 {
				follow(c.Operator.Theirs.Agents, node.Name, label == "operator" || label == "returned")
				follow(c.Operator.Ours.Agents, node.Name, label == "calico-gitops")
			}
			theirs, runsTheirs := c.Operator.Theirs.Agents[node.Name]
			ours, runsOurs := c.Operator.Ours.Agents[node.Name]
			Expect(runsTheirs && runsOurs).To(BeFalse(), "two calico-nodes on %s", node.Name)
			if !theirs.Ready && !ours.Ready {
				unserved++
			}
		}
		Expect(unserved).To(BeNumerically("<=", c.limit))
	}
	return false
}

var _ = Describe("The nodes in a handover", func() {
	const patience = 1000
	ready := HaveEach(plan.AgentPod{Ready: true})

	It("never run two calico-nodes, nor go without one beyond maxUnavailable, and all arrive", func() {
		for seed := range uint64(300) {
			c := newTwoInstalls(seed)
			Expect(c.run(plan.LimitAgent, patience) && c.run(plan.MoveFirstNode, patience)).To(BeTrue())
			Expect(c.Operator.Ours.Agents).To(And(HaveLen(1), ready))
			Expect(c.run(plan.MoveNodes, patience)).To(BeTrue())
			Expect(c.Operator.Ours.Agents).To(And(HaveLen(len(c.Nodes)), ready))
		}
	})

	It("all return, whenever it is undone", func() {
		for seed := range uint64(300) {
			c := newTwoInstalls(seed)
			if c.run(plan.LimitAgent, c.random.IntN(8)) && c.run(plan.MoveFirstNode, c.random.IntN(30)) {
				c.run(plan.MoveNodes, c.random.IntN(40))
			}
			Expect(c.run(plan.ReturnNodes, patience)).To(BeTrue())
			Expect(c.Operator.Theirs.Agents).To(And(HaveLen(len(c.Nodes)), ready), "seed %d", seed)
			Expect(c.Operator.Ours.Agents).To(BeEmpty())
		}
	})

	It("stay while packets may be getting lost", func() {
		c := newTwoInstalls(1)
		Expect(c.run(plan.LimitAgent, patience)).To(BeTrue())
		c.MayBeLosingPackets = true
		Expect(c.run(plan.MoveFirstNode, 50) || c.run(plan.MoveNodes, 50)).To(BeFalse())
		Expect(c.Operator.Ours.Agents).To(BeEmpty())
	})
})
