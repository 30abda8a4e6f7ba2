package testbed

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// statusOf returns the status that a kubelet reports for a pod that behaves so. It leaves the addresses as they are.
func statusOf(pod *corev1.Pod, behaviour Behaviour) *corev1.PodStatus {
	status := pod.Status.DeepCopy()
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	started := behaviour != Hold && behaviour != ImagePullBackOff
	initialized := started || len(pod.Spec.InitContainers) == 0
	status.Phase = corev1.PodPending
	if started {
		status.Phase = corev1.PodRunning
	}

	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "PodInitializing"}}
	if initialized {
		waiting.Waiting.Reason = "ContainerCreating"
	}
	initState, state := waiting, waiting
	if started {
		initState = exited(0, "Completed", *status.StartTime)
		state = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}}
	}
	status.InitContainerStatuses = containerStatuses(pod, pod.Spec.InitContainers, initState)
	status.ContainerStatuses = containerStatuses(pod, pod.Spec.Containers, state)
	spoil(status, behaviour)

	var unready []string
	for _, container := range status.ContainerStatuses {
		if !container.Ready {
			unready = append(unready, container.Name)
		}
	}
	setCondition(status, corev1.PodScheduled, true, "", "")
	setCondition(status, corev1.PodInitialized, initialized, "ContainersNotInitialized", "containers with incomplete status")
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		setCondition(status, kind, len(unready) == 0, "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready))
	}
	return status
}

func containerStatuses(pod *corev1.Pod, containers []corev1.Container, state corev1.ContainerState) (statuses []corev1.ContainerStatus) {
	for _, container := range containers {
		status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state, Started: new(state.Running != nil)}
		if state.Waiting == nil {
			status.Ready, status.ContainerID = true, fmt.Sprintf("testbed://%s-%s", pod.UID, container.Name)
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// spoil puts the behaviour's fault on the container that would meet it first.
func spoil(status *corev1.PodStatus, behaviour Behaviour) {
	first := &status.ContainerStatuses[0]
	switch behaviour {
	case ImagePullBackOff:
		if len(status.InitContainerStatuses) > 0 {
			first = &status.InitContainerStatuses[0]
		}
		first.State = backOff("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", first.Image))
	case CrashLoop:
		first.State = backOff("CrashLoopBackOff", "back-off 40s restarting failed container="+first.Name)
		first.LastTerminationState = exited(1, "Error", *status.StartTime)
		first.Ready, first.Started, first.RestartCount = false, new(false), 3
	case FailingProbe:
		first.Ready = false
	}
}

func backOff(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func exited(code int32, reason string, at metav1.Time) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: at, FinishedAt: at}}
}

// setCondition gives the reason and message only if the condition does not hold.
func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, reason, message string) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	if !holds {
		condition.Status, condition.Reason, condition.Message = corev1.ConditionFalse, reason, message
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if old := status.Conditions[i]; old.Status == condition.Status {
		condition.LastTransitionTime, condition.ObservedGeneration = old.LastTransitionTime, old.ObservedGeneration
	}
	status.Conditions[i] = condition
}
