package enforce

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

// Replace deletes pods of our own workloads that a dead node keeps Kubernetes from replacing.
func (e *Enforcer) Replace(ctx context.Context, pods []health.Pod) error {
	var errs error
	for _, pod := range pods {
		options := []client.DeleteOption{client.Preconditions{UID: &pod.UID}}
		if pod.Terminating {
			options = append(options, client.GracePeriodSeconds(0))
		}
		err := e.applier.Client.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}, options...)
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			errs = errors.Join(errs, fmt.Errorf("replace pod %s/%s: %w", pod.Namespace, pod.Name, err))
		}
	}
	return errs
}

// ClearNetworkUnavailable clears that condition on nodes whose agent is ready,
// if the objects in force ask for it.
func (e *Enforcer) ClearNetworkUnavailable(ctx context.Context, inForce manifest.Set, nodes []plan.Node, readyAgents map[string]bool) error {
	var due []string
	for _, node := range nodes {
		if node.NetworkUnavailable && !node.Dead && readyAgents[node.Name] {
			due = append(due, node.Name)
		}
	}
	agent, ok := inForce.NodeAgent()
	if len(due) == 0 || !ok || agent.Unstructured().GetAnnotations()[manifest.ClearNetworkUnavailableAnnotation] != "true" {
		return nil
	}
	now := metav1.Now()
	patch, err := json.Marshal(&corev1ac.NodeApplyConfiguration{Status: corev1ac.NodeStatus().WithConditions(corev1ac.NodeCondition().
		WithType(corev1.NodeNetworkUnavailable).WithStatus(corev1.ConditionFalse).
		WithReason("CalicoAgentReady").WithMessage("The node's Calico agent is ready").
		WithLastTransitionTime(now).WithLastHeartbeatTime(now))})
	if err != nil {
		return err
	}
	var errs error
	for _, name := range due {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if err := e.applier.Client.Status().Patch(ctx, node, client.RawPatch(types.StrategicMergePatchType, patch)); client.IgnoreNotFound(err) != nil {
			errs = errors.Join(errs, fmt.Errorf("clear NetworkUnavailable on node %s: %w", name, err))
		}
	}
	return errs
}
