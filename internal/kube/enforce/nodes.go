package enforce

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

// watchLag is how long a request that has worked is not repeated, so that the watch can show it.
const watchLag = time.Second

func podID(pod health.Pod) manifest.ID {
	return manifest.ID{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
}

func nodeID(name string) manifest.ID { return manifest.ID{Kind: "Node", Name: name} }

func (e effects) nodeJobIDs() []manifest.ID {
	ids := e.handoverJobIDs()
	for _, pod := range e.replace.Pods {
		ids = append(ids, podID(pod))
	}
	for _, name := range e.clear.Nodes {
		ids = append(ids, nodeID(name))
	}
	return ids
}

func (e *Enforcer) startNodeJobs() {
	asked := sets.New(e.asked.nodeJobIDs()...)
	maps.DeleteFunc(e.nodeJobs, func(id manifest.ID, _ *attempt) bool { return !asked.Has(id) })
	e.startHandoverJobs()
	for _, pod := range e.asked.replace.Pods {
		e.startNodeJob(podID(pod), func(ctx context.Context) error { return e.replace(ctx, pod) })
	}
	for _, name := range e.asked.clear.Nodes {
		e.startNodeJob(nodeID(name), func(ctx context.Context) error { return e.clearNetworkUnavailable(ctx, name) })
	}
}

func (e *Enforcer) startNodeJob(id manifest.ID, send func(context.Context) error) {
	var before backoff
	if last, tried := e.nodeJobs[id]; tried {
		before = last.backoff
	}
	if !e.reached(before.retryAt) || e.runner.status(id).exists {
		return
	}
	e.runner.add(&job{id: id, action: other, urgency: before.or(bulk), run: func(ctx context.Context, mayWrite func() bool) func() {
		if !mayWrite() {
			return nil
		}
		a := &attempt{}
		a.Err = send(ctx)
		if a.backoff = before.after(a.Err); a.Err == nil {
			a.retryAt = time.Now().Add(watchLag)
		}
		return func() { e.nodeJobs[id] = a }
	}})
}

func (e *Enforcer) replace(ctx context.Context, pod health.Pod) error {
	options := []client.DeleteOption{client.Preconditions{UID: &pod.UID}}
	if pod.Terminating {
		options = append(options, client.GracePeriodSeconds(0))
	}
	err := e.applier.Client.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}, options...)
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("replace pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	return nil
}

func (e *Enforcer) clearNetworkUnavailable(ctx context.Context, name string) error {
	now := metav1.Now()
	patch, err := json.Marshal(&corev1ac.NodeApplyConfiguration{Status: corev1ac.NodeStatus().WithConditions(corev1ac.NodeCondition().
		WithType(corev1.NodeNetworkUnavailable).WithStatus(corev1.ConditionFalse).
		WithReason("CalicoAgentReady").WithMessage("The node's Calico agent is ready").
		WithLastTransitionTime(now).WithLastHeartbeatTime(now))})
	if err != nil {
		return err
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := e.applier.Client.Status().Patch(ctx, node, client.RawPatch(types.StrategicMergePatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("clear NetworkUnavailable on node %s: %w", name, err)
	}
	return nil
}
