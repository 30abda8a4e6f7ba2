package rollout_test

import (
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/connectivity"
)

// deaf is an image whose pods turn ready, and forward nothing.
const deaf = "deaf"

// network is a model of the packets between the cluster's nodes, and of the probes that send them.
type network struct {
	// These objects cut all traffic between pods, or to DNS, or keep new pods from starting, while the cluster holds them.
	cutsPods, cutsDNS, cutsNewPods manifest.Object
	// blocked holds the kinds of path that a firewall drops.
	blocked map[probe.Kind]bool
	// A frozen node neither answers nor reports, as one that has just died. A full one has no room for probes.
	frozen, full map[string]bool
	noSessions   bool

	// running is nil while there are no probes.
	running *rollout.RunProbes
	seen    map[string]connectivity.Probes
	// unobserved is set until a controller that has restarted asks for them.
	unobserved bool
}

func newNetwork() network {
	return network{blocked: map[probe.Kind]bool{}, frozen: map[string]bool{}, full: map[string]bool{}}
}

// withProbes turns them on as a NetworkSync does, with one canary.
func (c *controller) withProbes() *controller {
	c.spec.Probes = rollout.ProbeSpec{Enabled: true, Namespace: "calico-gitops", Heartbeat: 6 * time.Hour}
	c.spec.Canary.Nodes = 1
	return c
}

func (c *cluster) has(o manifest.Object) bool { return o.Hash != "" && c.objects[o.ID].Hash == o.Hash }

// deafNodes lists those that run such an image.
func (c *cluster) deafNodes() (nodes []string) {
	for id, pods := range c.pods {
		for node, p := range pods {
			if id.Is(manifest.DaemonSet) && p.started && p.template.deaf {
				nodes = append(nodes, nodeNames[node])
			}
		}
	}
	return nodes
}

// isCut reports whether some pods do not reach each other, through no fault of a node.
func (c *cluster) isCut() bool {
	return c.has(c.cutsPods) || slices.ContainsFunc(c.deafNodes(), func(node string) bool { return !c.dead[node] })
}

func (c *cluster) fails(node string, check probe.Check) bool {
	isAway := func(node string) bool { return c.frozen[node] || c.dead[node] }
	switch check.Kind {
	case probe.PodTCP, probe.PodUDP:
		deafNodes := c.deafNodes()
		return c.has(c.cutsPods) || slices.Contains(deafNodes, node) || slices.Contains(deafNodes, check.Peer) || isAway(check.Peer)
	case probe.APIServer:
		return c.has(c.cutsPods) || slices.Contains(c.deafNodes(), node)
	case probe.DNS:
		// The last node runs the name server.
		return c.has(c.cutsDNS) || isAway(nodeNames[2])
	}
	return check.Kind.IsPath() && (c.blocked[check.Kind] || isAway(check.Peer))
}

// probe has those nodes report that lucky picks, and reports whether anything is new.
func (c *cluster) probe(lucky func() bool) bool {
	if c.running == nil {
		return false
	}
	before := c.seen
	c.seen = map[string]connectivity.Probes{}
	for i, node := range nodeNames {
		switch {
		case c.full[node]:
			c.seen[node] = connectivity.Probes{Problem: "no room to schedule"}
		case before[node].PodUID != "" && (c.frozen[node] || !lucky()):
			c.seen[node] = before[node]
		case c.frozen[node]:
			c.seen[node] = connectivity.Probes{Problem: "starting"}
		default:
			c.seen[node] = c.probesOn(node, netip.AddrFrom4([4]byte{10, 244, byte(i), 1}))
		}
	}
	return !reflect.DeepEqual(before, c.seen)
}

func (c *cluster) probesOn(node string, address netip.Addr) connectivity.Probes {
	assignment := c.running.Assignments[node]
	probes := connectivity.Probes{PodUID: "uid", PodAddresses: []netip.Addr{address}, Report: probe.Report{Question: assignment.Question}}
	for _, task := range assignment.Tasks {
		if c.fails(node, task.Check) {
			probes.Report.Failures = append(probes.Report.Failures, probe.Failure{Check: task.Check, Cause: "no answer"})
		}
	}
	if question, asked := c.running.NewPods[node]; asked {
		probes.NewPod = connectivity.NewPod{Question: question, HasAddress: !c.has(c.cutsNewPods)}
	}
	return probes
}

func (c *cluster) observeProbes() *rollout.Probes {
	if c.running == nil {
		return nil
	}
	if c.unobserved {
		return &rollout.Probes{}
	}
	seen := &rollout.Probes{Nodes: c.seen, Service: []netip.Addr{netip.MustParseAddr("10.96.0.2")}, Sessions: map[string][]netip.Addr{}}
	for _, node := range c.running.SessionNodes {
		if !c.noSessions {
			for _, peer := range []string{"192.0.2.1", "10.0.0.1", "10.0.0.2", "10.0.0.3"} {
				seen.Sessions[node] = append(seen.Sessions[node], netip.MustParseAddr(peer))
			}
		}
	}
	return seen
}
