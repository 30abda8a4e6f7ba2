package cluster

import (
	"cmp"
	"context"
	"iter"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
)

type owner struct{ namespace, workload string }

// podRecord is what is kept of each of the cluster's pods: they may be many.
type podRecord struct {
	// owner is zero for a pod that has none.
	owner     unique.Handle[owner]
	addresses []netip.Addr
	created   int64
	// isProbe marks one that the controller replaces itself.
	isProbe bool
}

// allPods watches every pod, so it is read only while a pool drains or an MTU
// change has left old pods.
func (v *View) allPods(ctx context.Context) (iter.Seq2[types.NamespacedName, podRecord], error) {
	table := watch.Open(v.group, v.core.Pods(metav1.NamespaceAll),
		watch.Query[*corev1.Pod, podRecord]{Name: "all pods", Project: projectPodRecord, Changed: v.after(usageDelay)})
	return table.All, v.fill(ctx, "pods", table)
}

func projectPodRecord(pod *corev1.Pod) podRecord {
	if pod.Spec.HostNetwork || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return podRecord{}
	}
	p := podRecord{created: pod.CreationTimestamp.Unix(), isProbe: pod.Labels[NameLabel] == ProbeName}
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
		p.owner = unique.Make(owner{pod.Namespace, workloadOf(pod, ref)})
	}
	for _, ip := range pod.Status.PodIPs {
		p.addresses = append(p.addresses, ParseAddresses(ip.IP)...)
	}
	return p
}

func workloadOf(pod *corev1.Pod, ref *metav1.OwnerReference) string {
	if name, ok := strings.CutSuffix(ref.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok && ref.Kind == "ReplicaSet" {
		return "Deployment/" + name
	}
	return ref.Kind + "/" + ref.Name
}

func (p podRecord) in(cidr netip.Prefix) bool { return slices.ContainsFunc(p.addresses, cidr.Contains) }

// Users lists at most limit workloads and nodes with addresses in a range, largest first.
func (v *View) Users(ctx context.Context, cidr netip.Prefix, limit int) ([]v1alpha1.PoolUser, error) {
	pods, err := v.allPods(ctx)
	if err != nil {
		return nil, err
	}
	blocks, err := ipamBlocks.rows(ctx, v)
	if err != nil {
		return nil, err
	}
	var users []v1alpha1.PoolUser
	rank := func(o owner, count int32) {
		user := v1alpha1.PoolUser{Namespace: o.namespace, Workload: o.workload, Addresses: count}
		if len(users) < limit || compareUsers(user, users[limit-1]) < 0 {
			i, _ := slices.BinarySearchFunc(users, user, compareUsers)
			users = slices.Insert(users, i, user)[:min(len(users)+1, limit)]
		}
	}
	counts := map[owner]int32{}
	for pod, p := range pods {
		switch {
		case !p.in(cidr):
		case p.owner == (unique.Handle[owner]{}):
			rank(owner{pod.Namespace, "Pod/" + pod.Name}, 1)
		default:
			counts[p.owner.Value()]++
		}
	}
	for _, b := range blocks {
		if cidr.Overlaps(b.cidr) {
			for _, node := range b.tunnels {
				counts[owner{workload: "Node/" + node}]++
			}
		}
	}
	for o, count := range counts {
		rank(o, count)
	}
	return users, nil
}

func compareUsers(a, b v1alpha1.PoolUser) int {
	return cmp.Or(cmp.Compare(b.Addresses, a.Addresses), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Workload, b.Workload))
}

// PodsOlderThan counts the pods on the pod network that were created by then.
func (v *View) PodsOlderThan(ctx context.Context, then time.Time) (int32, error) {
	pods, err := v.allPods(ctx)
	if err != nil {
		return 0, err
	}
	var count int32
	for _, p := range pods {
		if len(p.addresses) > 0 && p.created <= then.Unix() && !p.isProbe {
			count++
		}
	}
	return count, nil
}
