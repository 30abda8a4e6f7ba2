package traffic

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func (e Endpoint) String() string {
	switch {
	case e.Range.IsSingleIP():
		return e.Range.Addr().String()
	case e.Range.IsValid():
		return e.Range.String()
	case e.Pod != "":
		return e.Namespace + "/" + e.Pod
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(e.Labels)) {
		pairs = append(pairs, key+"="+e.Labels[key])
	}
	return orAny(e.Namespace) + "/" + orAny(strings.Join(pairs, ","))
}

func orAny(text string) string {
	if text == "" {
		return "*"
	}
	return text
}

// resolver finds the ends that the two endpoints of a question stand for.
type resolver struct {
	*Analyser
	// known tells pods apart by the question's labels too.
	known endpoints.Known
	notes []string
	// unknown lists the endpoints that stand for no known workload.
	unknown []Endpoint
}

func (r *resolver) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

func (r *resolver) resolve(e Endpoint) ([]end, error) {
	switch {
	case e.Range.IsValid():
		return r.resolveRange(e), nil
	case e.Pod != "":
		w, found := r.findPod(func(w endpoints.Workload, p endpoints.Pod) bool { return w.Namespace == e.Namespace && p.Name == e.Pod })
		if !found {
			return nil, diag.Problem{Message: "there is no running pod " + e.String(), Fix: "name one that kubectl get pods lists"}
		}
		return r.resolveWorkload(w), nil
	}
	var found []end
	for _, w := range r.workloadsIn(e.Namespace) {
		if hasLabels(w.Labels, e.Labels) {
			found = append(found, r.resolveWorkload(w)...)
		}
	}
	if e.Labels == nil {
		return append(found, end{name: e.String(), kind: pod, namespace: e.Namespace}), nil
	}
	if len(found) > 0 {
		return found, nil
	}
	r.unknown = append(r.unknown, e)
	r.note("No known workload is %s, so it stands for a pod with exactly those labels.", e)
	return []end{podEnd(e.String(), e.Namespace, "default", e.Labels)}, nil
}

// workloadsIn takes "" for every namespace.
func (r *resolver) workloadsIn(namespace string) []endpoints.Workload {
	all := r.known.Workloads
	if namespace == "" {
		return all
	}
	first, _ := slices.BinarySearchFunc(all, namespace, func(w endpoints.Workload, name string) int { return strings.Compare(w.Namespace, name) })
	last := first
	for last < len(all) && all[last].Namespace == namespace {
		last++
	}
	return all[first:last]
}

// findPod returns a workload that holds only that pod.
func (r *resolver) findPod(is func(endpoints.Workload, endpoints.Pod) bool) (endpoints.Workload, bool) {
	for _, w := range r.known.Workloads {
		for _, p := range w.Pods {
			if is(w, p) {
				w.Kind, w.Name, w.Pods = "Pod", p.Name, []endpoints.Pod{p}
				return w, true
			}
		}
	}
	return endpoints.Workload{}, false
}

func (r *resolver) resolveWorkload(w endpoints.Workload) []end {
	e := workloadEnd(w)
	if !w.HostNetwork {
		return []end{e}
	}
	r.note("%s uses the host's network, so policies take it for its node.", w)
	found := []end{r.anyNode()}
	if e.addresses != nil {
		found = nil
		for _, address := range e.addresses {
			found = append(found, r.resolveHosts(address)...)
		}
	}
	for i := range found {
		found[i].name = e.name
	}
	return found
}

func (r *resolver) anyNode() end {
	if r.state.autoHostEndpoints {
		return end{kind: node}
	}
	return end{kind: outside}
}

func (r *resolver) resolveRange(e Endpoint) []end {
	if e.Range.IsSingleIP() {
		hasAddress := func(w endpoints.Workload, p endpoints.Pod) bool {
			return !w.HostNetwork && slices.Contains(p.Addresses, e.Range.Addr())
		}
		if w, found := r.findPod(hasAddress); found {
			w.Pods[0].Addresses = []netip.Addr{e.Range.Addr()}
			return []end{workloadEnd(w)}
		}
	}
	for _, pool := range r.podRanges {
		if pool.Bits() <= e.Range.Bits() && pool.Contains(e.Range.Addr()) {
			r.note("%s lies in a pool, so it stands for any pod with such an address.", e)
			return []end{{name: e.String(), kind: pod, addresses: []netip.Prefix{e.Range}}}
		}
		if e.Range.Overlaps(pool) {
			r.note("%s does not stand for the pods in %s.", e, pool)
		}
	}
	return r.resolveHosts(e.Range)
}

// resolveHosts returns the host endpoints in a range, and the rest of it.
func (r *resolver) resolveHosts(within netip.Prefix) []end {
	var found []end
	taken := map[netip.Prefix]bool{}
	add := func(e end, addresses []netip.Prefix) {
		for _, address := range addresses {
			if within.Overlaps(address) && !taken[address] {
				e.addresses, taken[address] = append(e.addresses, address), true
			}
		}
		if e.addresses != nil {
			found = append(found, e)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(r.state.hosts), manifest.Compare) {
		if host := r.state.hosts[id]; host.Nets != nil {
			add(end{name: id.String(), kind: r.vocabulary.hostKind(id), nodes: []string{host.Host.Node}}, host.Nets.Prefixes)
		}
	}
	if r.state.autoHostEndpoints {
		for _, n := range r.known.Nodes {
			add(nodeEnd(n), prefixesOf(n.Addresses))
		}
		if len(r.known.Nodes) == 0 && len(found) == 0 {
			r.note("No Node is known, so %s is taken to hold none.", Endpoint{Range: within})
		}
	}
	if within.IsSingleIP() && len(found) > 0 {
		return found
	}
	rest := end{name: Endpoint{Range: within}.String(), kind: outside, addresses: []netip.Prefix{within}}
	for _, n := range r.known.Nodes {
		if within.IsSingleIP() && slices.Contains(n.Addresses, within.Addr()) {
			rest.nodes = []string{n.Name}
		}
	}
	return append(found, rest)
}

func nodeEnd(n endpoints.Node) end {
	labels := map[string]string{"projectcalico.org/created-by": "calico-kube-controllers"}
	maps.Copy(labels, n.Labels)
	return end{name: "Node/" + n.Name, kind: node, labels: labels, knowsLabels: true, nodes: []string{n.Name}}
}

// forwarders returns the host endpoints that a pod's packets can pass on its node. One of kind outside is none.
func (a *Analyser) forwarders(e *end) []end {
	none := []end{{kind: outside}}
	if e.kind != pod || !a.vocabulary.forwards {
		return none
	}
	var found []end
	for _, id := range a.vocabulary.hosts {
		if e.nodes == nil || slices.Contains(e.nodes, a.state.hosts[id].Host.Node) {
			found = append(found, end{name: id.String(), kind: a.vocabulary.hostKind(id)})
		}
	}
	if !a.state.autoHostEndpoints {
		if coversEveryPod := len(e.nodes) == 1 && len(found) > 0; !coversEveryPod {
			found = append(found, none...)
		}
		return found
	}
	knownNodes := 0
	for _, n := range a.known.Nodes {
		if slices.Contains(e.nodes, n.Name) {
			found, knownNodes = append(found, nodeEnd(n)), knownNodes+1
		}
	}
	if e.nodes == nil || knownNodes < len(e.nodes) {
		found = append(found, end{kind: node})
	}
	return found
}
