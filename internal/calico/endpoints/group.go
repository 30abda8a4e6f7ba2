package endpoints

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// maxOwnerDepth ends a chain of owners that is a circle.
const maxOwnerDepth = 8

// A grouper makes workloads of pods and of the objects that own them.
type grouper struct {
	pods      []identified[*podObject]
	templates []identified[*ownerObject]
	owners    map[manifest.ID]*ownerObject
}

type identified[T any] struct {
	id     manifest.ID
	object T
}

func newGrouper() *grouper { return &grouper{owners: map[manifest.ID]*ownerObject{}} }

func (g *grouper) addPod(id manifest.ID, pod *podObject) {
	if isFinished := pod.Status.Phase == "Succeeded" || pod.Status.Phase == "Failed"; !isFinished {
		g.pods = append(g.pods, identified[*podObject]{id, pod})
	}
}

func (g *grouper) addOwner(id manifest.ID, owner *ownerObject) {
	g.owners[id] = owner
	g.templates = append(g.templates, identified[*ownerObject]{id, owner})
}

func (g *grouper) group() []Workload {
	var workloads []Workload
	indexOf := map[string]int{}
	add := func(w Workload) {
		key := w.groupKey()
		if i, ok := indexOf[key]; ok {
			workloads[i].Pods = append(workloads[i].Pods, w.Pods...)
			return
		}
		indexOf[key] = len(workloads)
		workloads = append(workloads, w)
	}
	// Pods come first: a template adds a workload only if none of them is like it.
	for _, pod := range g.pods {
		add(g.workloadOfPod(pod.id, pod.object))
	}
	for _, owner := range g.templates {
		if w, ok := g.workloadOfOwner(owner.id, owner.object); ok {
			add(w)
		}
	}
	for i := range workloads {
		workloads[i].shareCommonLabels()
	}
	sortWorkloads(workloads)
	return workloads
}

func sortWorkloads(workloads []Workload) {
	slices.SortStableFunc(workloads, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
}

func (g *grouper) workloadOfPod(id manifest.ID, object *podObject) Workload {
	shared, own := splitLabels(object.Metadata.Labels)
	pod := Pod{Name: id.Name, Node: object.Spec.Node, Labels: own, Addresses: appendAddresses(nil, object.Status.IP)}
	for _, entry := range object.Status.IPs {
		pod.Addresses = appendAddresses(pod.Addresses, entry.IP)
	}
	pod.Addresses = distinct(pod.Addresses)
	w := newWorkload(g.topmostOwner(id, object.Metadata), shared, object.Spec)
	w.Pods = []Pod{pod}
	return w
}

func (g *grouper) workloadOfOwner(id manifest.ID, owner *ownerObject) (Workload, bool) {
	template := owner.template()
	top := g.topmostOwner(id, owner.Metadata)
	// A Deployment's old ReplicaSets and a CronJob's Jobs say nothing that their pods and their owner do not.
	isSuperseded := top != id && (g.owners[top] != nil || ptr.Deref(owner.Spec.Replicas, 1) == 0)
	if template == nil || isSuperseded || id.Is(jobKind) && owner.isFinished() {
		return Workload{}, false
	}
	w := newWorkload(top, template.Metadata.Labels, template.Spec)
	if id.Is(jobKind) {
		w.Labels = labels.Merge(w.Labels, labels.Set{jobNameLabel: id.Name, oldJobNameLabel: id.Name})
	}
	if id.Is(statefulSetKind) {
		w.ordinals.first, w.ordinals.count = int(owner.Spec.Ordinals.Start), int(ptr.Deref(owner.Spec.Replicas, 1))
	}
	return w, true
}

func (o *ownerObject) isFinished() bool {
	for _, condition := range o.Status.Conditions {
		if isEnd := condition.Type == "Complete" || condition.Type == "Failed"; isEnd && condition.Status == "True" {
			return true
		}
	}
	return false
}

func (g *grouper) topmostOwner(id manifest.ID, meta metadata) manifest.ID {
	for range maxOwnerDepth {
		ownerID, ok := meta.controller(id.Namespace)
		if !ok {
			break
		}
		owner := g.owners[ownerID]
		if owner == nil {
			return deploymentOf(ownerID, meta.Labels[templateHashLabel])
		}
		id, meta = ownerID, owner.Metadata
	}
	return id
}

// controller finds the object that made this one. A node owns its static pods, which have nothing else in common.
func (m metadata) controller(namespace string) (manifest.ID, bool) {
	for _, ref := range m.Owners {
		if ptr.Deref(ref.Controller, false) && ref.Kind != nodeKind.Kind {
			group := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group
			return manifest.ID{Group: group, Kind: ref.Kind, Namespace: namespace, Name: ref.Name}, true
		}
	}
	return manifest.ID{}, false
}

// deploymentOf tells from its name which Deployment made a ReplicaSet that was not read.
func deploymentOf(id manifest.ID, templateHash string) manifest.ID {
	if name, ok := strings.CutSuffix(id.Name, "-"+templateHash); ok && id.Is(replicaSetKind) {
		id.Kind, id.Name = manifest.Deployment.Kind, name
	}
	return id
}

func newWorkload(id manifest.ID, labels map[string]string, spec podSpec) Workload {
	w := Workload{
		Namespace: id.Namespace, Kind: id.Kind, Name: id.Name, Labels: labels,
		Account: cmp.Or(spec.Account, spec.DeprecatedAccount, "default"), HostNetwork: spec.HostNetwork,
	}
	for _, container := range spec.Containers {
		for _, port := range container.Ports {
			if port.Name != "" {
				w.Ports = append(w.Ports, NamedPort{Name: port.Name, Protocol: protocolOf(port.Protocol), Port: port.Port})
			}
		}
	}
	return w
}

// groupKey is equal for pods of one owner that differ in nothing but per-pod labels.
func (w Workload) groupKey() string {
	var key strings.Builder
	fmt.Fprintln(&key, w.String(), w.Account, w.HostNetwork, w.Ports)
	for _, name := range slices.Sorted(maps.Keys(w.Labels)) {
		if !slices.Contains(perPodLabels, name) {
			fmt.Fprintf(&key, "%q=%q", name, w.Labels[name])
		}
	}
	return key.String()
}
