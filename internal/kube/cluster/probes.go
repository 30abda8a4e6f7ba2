package cluster

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/rollout/connectivity"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

// How the probes' objects are recognised.
const (
	NameLabel = "app.kubernetes.io/name"
	ProbeName = "calico-gitops-probe"
	RoleLabel = "app.kubernetes.io/component"
	// VariantAnnotation tells a probe pod that is wanted from one that is about to be replaced.
	VariantAnnotation = "calico-gitops.io/variant"
	NodeStatusPrefix  = ProbeName + "-"
)

// ProbeRole is a probe pod's label, and its argument.
type ProbeRole string

// The roles.
const (
	PodProbe    ProbeRole = "pod"
	HostProbe   ProbeRole = "host"
	NewPodProbe ProbeRole = "exit"
)

// reportDelay is short, since a loss is confirmed by two answers in turn.
const reportDelay = 20 * time.Millisecond

// ProbeVariants are those that the probe pods should have.
type ProbeVariants struct{ Pod, Host string }

type probePod struct {
	health.Pod
	role      ProbeRole
	variant   string
	addresses []netip.Addr
	created   time.Time
	succeeded bool
	// rejected is why the kubelet would not run it.
	rejected string
}

// ParseAddresses leaves out what is none.
func ParseAddresses(texts ...string) []netip.Addr {
	var addresses []netip.Addr
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func projectProbePod(pod *corev1.Pod) probePod {
	p := probePod{
		Pod: health.OfPod(pod), role: ProbeRole(pod.Labels[RoleLabel]), variant: pod.Annotations[VariantAnnotation],
		created: pod.CreationTimestamp.Time, succeeded: pod.Status.Phase == corev1.PodSucceeded,
	}
	for _, ip := range pod.Status.PodIPs {
		p.addresses = append(p.addresses, ParseAddresses(ip.IP)...)
	}
	if pod.Status.Phase == corev1.PodFailed {
		p.rejected = cmp.Or(pod.Status.Reason, p.Cause)
	}
	return p
}

type nodeReport struct {
	node string
	probe.Report
}

func projectReport(u *unstructured.Unstructured) nodeReport {
	var object v1alpha1.NodeProbe
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &object); err != nil {
		return nodeReport{u.GetName(), probe.Report{Problem: "its report cannot be read"}}
	}
	return nodeReport{object.Name, object.Status}
}

// Probes returns what is known of those on each node that has any.
func (v *View) Probes(ctx context.Context, namespace string, wanted ProbeVariants) (map[string]connectivity.Probes, error) {
	podTable := watch.Open(v.group, v.core.Pods(namespace), watch.Query[*corev1.Pod, probePod]{
		Name: "probe pods", Selector: NameLabel + "=" + ProbeName, Project: projectProbePod, Changed: v.after(healthDelay)})
	reportTable := watch.Open(v.group, v.dynamic.Resource(v1alpha1.GroupVersion.WithResource("nodeprobes")).Namespace(namespace),
		watch.Query[*unstructured.Unstructured, nodeReport]{Name: "nodeprobes", Project: projectReport, Changed: v.after(reportDelay)})
	pods, podsErr := rows(ctx, v, "probe pods", podTable)
	reports, reportsErr := rows(ctx, v, "NodeProbes", reportTable)
	if err := cmp.Or(podsErr, reportsErr); err != nil {
		return nil, err
	}
	// A pod's successor then has the last word.
	slices.SortFunc(pods, func(a, b probePod) int { return cmp.Or(a.created.Compare(b.created), strings.Compare(a.Name, b.Name)) })
	byNode := map[string]map[ProbeRole]probePod{}
	for _, pod := range pods {
		if byNode[pod.Node] == nil {
			byNode[pod.Node] = map[ProbeRole]probePod{}
		}
		if _, hasOther := byNode[pod.Node][pod.role]; !hasOther || !pod.Terminating {
			byNode[pod.Node][pod.role] = pod
		}
	}
	nodes := make(map[string]connectivity.Probes, len(byNode))
	for node, pods := range byNode {
		nodes[node] = probesOf(pods, wanted)
	}
	for _, report := range reports {
		if probes, ok := nodes[report.node]; ok {
			probes.Report = report.Report
			nodes[report.node] = probes
		}
	}
	return nodes, nil
}

func probesOf(pods map[ProbeRole]probePod, wanted ProbeVariants) connectivity.Probes {
	pod, fresh := pods[PodProbe], pods[NewPodProbe]
	probes := connectivity.Probes{
		Problem: cmp.Or(pod.problem(wanted.Pod), pods[HostProbe].problem(wanted.Host)),
		NewPod:  connectivity.NewPod{Question: fresh.variant, HasAddress: fresh.succeeded || len(fresh.addresses) > 0, Rejected: fresh.rejected},
	}
	if pod.problem(wanted.Pod) == "" {
		probes.PodUID, probes.PodAddresses = string(pod.UID), pod.addresses
	}
	return probes
}

func (p probePod) problem(wantedVariant string) string {
	switch {
	case p.Name == "":
		return "it has no probe pod"
	case p.Terminating || p.variant != wantedVariant:
		return "pod " + p.Name + " is being replaced"
	case !p.Ready || len(p.addresses) == 0:
		return "pod " + p.Name + ": " + cmp.Or(p.rejected, p.Cause, "starting")
	}
	return ""
}

// nodeSessions is what a CalicoNodeStatus of ours says. node is empty for one of somebody else's, which may be stale.
type nodeSessions struct {
	node        string
	established []netip.Addr
}

var nodeStatuses = custom[nodeSessions]{calicoAPI.WithResource("caliconodestatuses"), healthDelay, projectSessions}

func projectSessions(u *unstructured.Unstructured) nodeSessions {
	type peer struct {
		PeerIP string `json:"peerIP"`
		State  string `json:"state"`
	}
	var decoded struct {
		Spec struct {
			Node string `json:"node"`
		} `json:"spec"`
		Status struct {
			BGP struct {
				PeersV4 []peer `json:"peersV4"`
				PeersV6 []peer `json:"peersV6"`
			} `json:"bgp"`
		} `json:"status"`
	}
	if !strings.HasPrefix(u.GetName(), NodeStatusPrefix) || runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &decoded) != nil {
		return nodeSessions{}
	}
	sessions := nodeSessions{node: decoded.Spec.Node}
	for _, p := range slices.Concat(decoded.Status.BGP.PeersV4, decoded.Status.BGP.PeersV6) {
		if p.State == "Established" {
			sessions.established = append(sessions.established, ParseAddresses(p.PeerIP)...)
		}
	}
	return sessions
}

// Sessions returns, by node, the BGP peers with which a session is established.
func (v *View) Sessions(ctx context.Context) (map[string][]netip.Addr, error) {
	statuses, err := nodeStatuses.rows(ctx, v)
	sessions := make(map[string][]netip.Addr, len(statuses))
	for _, status := range statuses {
		sessions[status.node] = status.established
	}
	return sessions, err
}
