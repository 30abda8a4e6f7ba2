package connectivity

import (
	"cmp"
	"hash/crc32"
	"slices"
)

const (
	// MaxPeers bounds each node's traffic, however large the cluster is.
	MaxPeers = 8
	minPeers = 3
	// searchLimit bounds the work for a node that finds no peer of some kind. A node of a small zone
	// finds one elsewhere at once, so every zone is crossed all the same.
	searchLimit = 64
)

// graph holds each node's peers, by name. Every edge goes both ways.
type graph map[string][]string

func (g graph) connect(a, b string) bool {
	if a == b || len(g[a]) >= MaxPeers || len(g[b]) >= MaxPeers || slices.Contains(g[a], b) {
		return false
	}
	g[a], g[b] = append(g[a], b), append(g[b], a)
	return true
}

// wantedPeers are the kinds of peer of which each node gets one, if it can.
var wantedPeers = []func(a, b *Node) bool{
	func(a, b *Node) bool { return a.subnet() == b.subnet() },
	func(a, b *Node) bool { return a.subnet() != b.subnet() },
	func(a, b *Node) bool { return a.Zone != b.Zone },
	func(a, b *Node) bool { return a.Canary != b.Canary },
}

// choosePeers keeps the edges of the earlier graphs, so that a node which comes or goes changes few assignments.
func choosePeers(nodes []Node, earlier ...graph) graph {
	byName, ring := make(map[string]*Node, len(nodes)), make([]*Node, len(nodes))
	for i := range nodes {
		byName[nodes[i].Name], ring[i] = &nodes[i], &nodes[i]
	}
	g := make(graph, len(nodes))
	for _, kept := range earlier {
		for _, node := range nodes {
			for _, peer := range kept[node.Name] {
				if byName[peer] != nil {
					g.connect(node.Name, peer)
				}
			}
		}
	}
	// Names that sort together tend to share a rack.
	position := make(map[*Node]uint32, len(ring))
	for _, node := range ring {
		position[node] = crc32.ChecksumIEEE([]byte(node.Name))
	}
	slices.SortStableFunc(ring, func(a, b *Node) int { return cmp.Compare(position[a], position[b]) })
	search := func(i int, found func(*Node) bool) {
		for step := 1; step < min(len(ring), searchLimit); step++ {
			if found(ring[(i+step)%len(ring)]) {
				return
			}
		}
	}
	for _, wanted := range wantedPeers {
		for i, node := range ring {
			if !slices.ContainsFunc(g[node.Name], func(peer string) bool { return wanted(node, byName[peer]) }) {
				search(i, func(other *Node) bool { return wanted(node, other) && g.connect(node.Name, other.Name) })
			}
		}
	}
	for i, node := range ring {
		search(i, func(other *Node) bool {
			if len(g[node.Name]) < minPeers {
				g.connect(node.Name, other.Name)
			}
			return len(g[node.Name]) >= minPeers
		})
	}
	for _, peers := range g {
		slices.Sort(peers)
	}
	return g
}
