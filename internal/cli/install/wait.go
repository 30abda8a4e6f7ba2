package install

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Wait returns once the old pods are gone and one new pod is ready. It does not
// wait for the standby, for which there may be no node.
func Wait(ctx context.Context, reader client.Reader, progress func(string)) error {
	reason := "no answer from the API server"
	err := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		found, err := notReadyReason(ctx, reader)
		switch {
		case err == nil && found == "":
			return true, nil
		case err == nil:
			reason = found
		case ctx.Err() == nil:
			reason = err.Error()
		}
		progress("Waiting: " + reason)
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("%w: %s", context.Cause(ctx), reason)
	}
	return nil
}

// notReadyReason says why the controller is not running yet, or returns "".
func notReadyReason(ctx context.Context, reader client.Reader) (string, error) {
	var deployment appsv1.Deployment
	if err := reader.Get(ctx, deploymentKey, &deployment); err != nil {
		return "", err
	}
	switch status := deployment.Status; {
	case status.ObservedGeneration < deployment.Generation:
		return "the Deployment's rollout has not begun", nil
	case status.Replicas > status.UpdatedReplicas:
		return "old pods are stopping", nil
	case status.ReadyReplicas > 0:
		return "", nil
	}
	var pods corev1.PodList
	selector := client.MatchingLabels(deployment.Spec.Selector.MatchLabels)
	if err := reader.List(ctx, &pods, client.InNamespace(Namespace), selector); err != nil {
		return "", err
	}
	var causes []string
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			causes = append(causes, condition.Message)
		}
	}
	for _, pod := range pods.Items {
		causes = append(causes, podCauses(pod.Status)...)
	}
	slices.Sort(causes)
	return diag.OneLine(strings.Join(append([]string{"no pod is ready"}, slices.Compact(causes)...), "; ")), nil
}

func podCauses(status corev1.PodStatus) (causes []string) {
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			causes = append(causes, condition.Reason+": "+condition.Message)
		}
	}
	for _, container := range status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			causes = append(causes, strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": "))
		}
	}
	return causes
}
