package cluster

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

// Workloads returns the DaemonSets and Deployments among objects, with their pods.
func (v *View) Workloads(ctx context.Context, objects manifest.Set) ([]health.Workload, error) {
	var workloads []health.Workload
	for _, o := range objects {
		if !o.ID.IsWorkload() {
			continue
		}
		workload, err := v.workload(ctx, o.ID)
		if err != nil {
			return nil, err
		}
		if workload.UID != "" {
			// Open every table before waiting for any, so that they fill side by side.
			v.pods(workload)
		}
		workloads = append(workloads, workload)
	}
	for i := range workloads {
		if err := v.addPods(ctx, &workloads[i]); err != nil {
			return nil, err
		}
	}
	return workloads, nil
}

// Deployments returns every Deployment in a namespace, without pods.
func (v *View) Deployments(ctx context.Context, namespace string) ([]health.Workload, error) {
	return rows(ctx, v, "Deployments", v.deployments(namespace))
}

// DaemonSets returns those of all namespaces, without pods.
func (v *View) DaemonSets(ctx context.Context) ([]health.Workload, error) {
	return rows(ctx, v, "DaemonSets", v.daemonSets(metav1.NamespaceAll))
}

func (v *View) deployments(namespace string) *watch.Table[health.Workload] {
	return watch.Open(v.group, v.apps.Deployments(namespace), watch.Query[*appsv1.Deployment, health.Workload]{
		Name: "deployments in " + namespace, Project: health.OfDeployment, Changed: v.after(healthDelay)})
}

func (v *View) daemonSets(namespace string) *watch.Table[health.Workload] {
	return watch.Open(v.group, v.apps.DaemonSets(namespace), watch.Query[*appsv1.DaemonSet, health.Workload]{
		Name: "daemonsets in " + namespace, Project: health.OfDaemonSet, Changed: v.after(healthDelay)})
}

func (v *View) workload(ctx context.Context, id manifest.ID) (health.Workload, error) {
	open := v.deployments
	if id.Is(manifest.DaemonSet) {
		open = v.daemonSets
	}
	table := open(id.Namespace)
	if err := v.fill(ctx, id.Kind, table); err != nil {
		return health.Workload{}, err
	}
	workload, found, _ := table.Get(id.Namespace, id.Name)
	if !found {
		return health.Workload{ID: id}, nil
	}
	return workload, nil
}

func (v *View) pods(workload health.Workload) *watch.Table[health.Pod] {
	namespace := workload.ID.Namespace
	return watch.Open(v.group, v.core.Pods(namespace), watch.Query[*corev1.Pod, health.Pod]{
		Name: "pods " + workload.Selector + " in " + namespace, Selector: workload.Selector, Project: health.OfPod, Changed: v.after(healthDelay)})
}

func (v *View) addPods(ctx context.Context, workload *health.Workload) (err error) {
	if workload.UID == "" {
		return nil
	}
	if workload.Pods, err = rows(ctx, v, "pods", v.pods(*workload)); err != nil {
		return err
	}
	slices.SortFunc(workload.Pods, func(a, b health.Pod) int { return strings.Compare(a.Name, b.Name) })
	if workload.ID.Is(manifest.DaemonSet) {
		workload.Template, err = v.newestTemplate(ctx, *workload)
	}
	return err
}

type revision struct {
	owner  types.UID
	number int64
	hash   string
}

// newestTemplate returns the hash on a DaemonSet's up-to-date pods, which its status lacks.
func (v *View) newestTemplate(ctx context.Context, daemonSet health.Workload) (string, error) {
	namespace := daemonSet.ID.Namespace
	revisions, err := rows(ctx, v, "ControllerRevisions", watch.Open(v.group, v.apps.ControllerRevisions(namespace),
		watch.Query[*appsv1.ControllerRevision, revision]{
			Name: "revisions in " + namespace, Changed: v.after(healthDelay),
			Project: func(r *appsv1.ControllerRevision) revision {
				row := revision{number: r.Revision, hash: r.Labels[appsv1.DefaultDaemonSetUniqueLabelKey]}
				if ref := metav1.GetControllerOf(r); ref != nil {
					row.owner = ref.UID
				}
				return row
			},
		}))
	var newest revision
	for _, r := range revisions {
		if r.owner == daemonSet.UID && r.number > newest.number {
			newest = r
		}
	}
	return newest.hash, err
}
