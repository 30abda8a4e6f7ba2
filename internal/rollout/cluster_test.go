package rollout_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

var nodeNames = []string{"node-1", "node-2", "node-3"}

// cluster is a model of what the machine acts on: objects, and the pods of workloads.
type cluster struct {
	objects map[manifest.ID]manifest.Object
	// edited holds the objects that somebody has changed by hand.
	edited map[manifest.ID]bool
	pods   map[manifest.ID][]pod

	// refuses says what becomes of a write: Done, or how it fails.
	refuses map[manifest.ID]rollout.Outcome
	// refusesDryRun has the dry runs of those objects fail too.
	refusesDryRun bool
	noNamespace   map[string]bool
	dead, noRoute map[string]bool
	// breaksAgent is an object beside which no pod of a DaemonSet is ready.
	breaksAgent manifest.Object
	// pulls holds the nodes on which a large image is being pulled, and since when. joined holds those that have only just come.
	pulls  map[string]time.Time
	joined map[string]bool
	// removed holds the nodes that have left the cluster.
	removed map[string]bool
	network
}

type pod struct {
	template *template
	started  bool
}

// template is what the model needs of a workload.
type template struct {
	text                          string
	broken, deaf, large, onDelete bool
}

var templates = map[string]*template{}

func templateOf(o manifest.Object) *template {
	if templates[o.Hash] == nil {
		var workload struct {
			Spec struct {
				Template       json.RawMessage
				UpdateStrategy struct{ Type string }
			}
		}
		if err := json.Unmarshal(o.JSON, &workload); err != nil {
			panic(err)
		}
		templates[o.Hash] = &template{
			text:   manifest.Canonical(o.ID, "", workload.Spec.Template).Hash,
			broken: bytes.Contains(workload.Spec.Template, []byte(missing)), onDelete: workload.Spec.UpdateStrategy.Type == "OnDelete",
			deaf: bytes.Contains(workload.Spec.Template, []byte(deaf)), large: bytes.Contains(workload.Spec.Template, []byte(large)),
		}
	}
	return templates[o.Hash]
}

func newCluster() *cluster {
	return &cluster{
		objects: map[manifest.ID]manifest.Object{}, edited: map[manifest.ID]bool{}, pods: map[manifest.ID][]pod{},
		refuses: map[manifest.ID]rollout.Outcome{}, noNamespace: map[string]bool{}, dead: map[string]bool{}, noRoute: map[string]bool{},
		removed: map[string]bool{}, network: newNetwork(),
	}
}

func (c *cluster) set() manifest.Set {
	return manifest.NewSet(slices.Collect(maps.Values(c.objects))...)
}

func (c *cluster) holds(o manifest.Object) bool {
	return c.objects[o.ID].Hash == o.Hash && !c.edited[o.ID]
}

// write returns what the API server makes of it.
func (c *cluster) write(o manifest.Object) rollout.Result {
	result := rollout.Result{Hash: o.Hash, Outcome: c.refuses[o.ID]}
	switch {
	case c.noNamespace[o.ID.Namespace]:
		result.Outcome, result.Err = rollout.NoNamespace, errors.New("no namespace")
	case c.holds(o), result.Outcome == rollout.NotTried:
		result.Outcome, c.objects[o.ID] = rollout.Done, o
		delete(c.edited, o.ID)
	case result.Outcome != rollout.Hanging:
		result.Err = fmt.Errorf("%s: a planted fault", o.ID)
	}
	return result
}

func (c *cluster) delete(id manifest.ID) {
	delete(c.objects, id)
	delete(c.edited, id)
	delete(c.pods, id)
}

func (c *cluster) deleteNamespace(name string) {
	c.noNamespace[name] = true
	for id := range c.objects {
		if id.Namespace == name {
			c.delete(id)
		}
	}
}

func (c *cluster) podReady(id manifest.ID, node int) bool {
	p := c.pods[id][node]
	if !id.Is(manifest.DaemonSet) {
		return p.started && !p.template.broken
	}
	cutOff := c.dead[nodeNames[node]] || c.breaksAgent.Hash != "" && c.holds(c.breaksAgent)
	return p.started && !p.template.broken && !cutOff && c.pullingSince(p, node).IsZero()
}

func (c *cluster) pullingSince(p pod, node int) time.Time {
	if !p.template.large {
		return time.Time{}
	}
	return c.pulls[nodeNames[node]]
}

// roll does one round of Kubernetes' work, with a maxUnavailable of one, and reports whether there was any.
func (c *cluster) roll() (changed bool) {
	for id, o := range c.objects {
		if !id.IsWorkload() {
			continue
		}
		before := slices.Clone(c.pods[id])
		c.rollWorkload(id, templateOf(o))
		changed = changed || !slices.Equal(before, c.pods[id])
	}
	return changed
}

func (c *cluster) rollWorkload(id manifest.ID, want *template) {
	if c.pods[id] == nil {
		c.pods[id] = []pod{{template: want}}
		if id.Is(manifest.DaemonSet) {
			c.pods[id] = slices.Repeat(c.pods[id], len(nodeNames))
		}
		return
	}
	pods, allReady := c.pods[id], true
	isDown := func(node int) bool { return id.Is(manifest.DaemonSet) && c.dead[nodeNames[node]] }
	for node := range pods {
		allReady = allReady && c.podReady(id, node)
	}
	for node := range pods {
		replaceable := pods[node].template.text != want.text && !want.onDelete
		switch {
		case isDown(node):
		case replaceable && (allReady || !c.podReady(id, node)):
			pods[node], allReady = pod{template: want}, false
		default:
			pods[node].started = true
		}
	}
}

func (c *cluster) deletePod(id manifest.ID, node int) {
	c.pods[id][node] = pod{template: templateOf(c.objects[id])}
}

// healthy is the truth, which owes nothing to the health package.
func (c *cluster) healthy(objects manifest.Set) bool {
	for _, o := range objects {
		if o.ID.IsWorkload() && len(c.pods[o.ID]) == 0 {
			return false
		}
		for node, p := range c.pods[o.ID] {
			excused := o.ID.Is(manifest.DaemonSet) && c.dead[nodeNames[node]]
			if !excused && (p.template.text != templateOf(o).text || !c.podReady(o.ID, node)) {
				return false
			}
		}
	}
	return true
}

var livePools = map[string]plan.Pool{}

func (c *cluster) observe(inForce manifest.Set) *rollout.Cluster {
	seen := &rollout.Cluster{Facts: &plan.Facts{KubernetesVersion: "v1.34.3"}}
	for i, name := range nodeNames {
		if c.removed[name] {
			continue
		}
		labels := map[string]string{"kubernetes.io/os": "linux", "name": name}
		seen.Nodes = append(seen.Nodes, health.Node{Name: name, Labels: labels})
		reason := "CalicoIsUp"
		if c.joined[name] {
			reason = ""
		}
		seen.Facts.Nodes = append(seen.Facts.Nodes, plan.Node{
			Name: name, Labels: labels, Dead: c.dead[name], NetworkUnavailable: c.noRoute[name], NetworkReason: reason, VXLANTunnel: true,
			Networks: []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(i + 1)}), 24)},
		})
	}
	for id, o := range c.objects {
		if node, ok := plan.NodeOfFelix(id.Name); ok {
			seen.Facts.NodesWithFelix = append(seen.Facts.NodesWithFelix, node)
		}
		if id.Is(manifest.IPPool) {
			if _, known := livePools[o.Hash]; !known {
				livePools[o.Hash], _ = plan.PoolOf(o)
			}
			seen.Facts.Pools = append(seen.Facts.Pools, livePools[o.Hash])
		}
	}
	slices.SortFunc(seen.Facts.Pools, func(a, b plan.Pool) int { return a.CIDR.Compare(b.CIDR) })
	for _, o := range inForce {
		if o.ID.IsWorkload() {
			seen.Workloads = append(seen.Workloads, c.workload(o.ID))
		}
	}
	return seen
}

func (c *cluster) workload(id manifest.ID) health.Workload {
	o, exists := c.objects[id]
	if !exists {
		return health.Workload{ID: id}
	}
	want := templateOf(o)
	w := health.Workload{ID: id, UID: "uid", Observed: c.pods[id] != nil, Template: want.text, OnDelete: want.onDelete}
	if !want.onDelete {
		w.MaxUnavailable = 1
	}
	for node, p := range c.pods[id] {
		seen := health.Pod{Namespace: id.Namespace, Name: fmt.Sprint(id.Name, "-", node+1), Template: p.template.text, Ready: c.podReady(id, node), Cause: "not ready"}
		if id.Is(manifest.DaemonSet) {
			seen.Node, seen.CannotStart, seen.WaitingSince = nodeNames[node], p.template.broken, c.pullingSince(p, node)
		}
		w.Pods, w.Desired, w.Total = append(w.Pods, seen), w.Desired+1, w.Total+1
		if p.template.text == want.text {
			w.Updated++
		}
		if seen.Ready {
			w.Available++
		}
	}
	return w
}
