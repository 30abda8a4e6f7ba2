package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Workload is a DaemonSet or Deployment. One that is missing has no UID.
type Workload struct {
	ID         manifest.ID
	UID        types.UID
	Generation int64
	// Observed means that the counts are for this generation.
	Observed bool
	Selector string
	// Desired, Updated, Total and Available are the counts in its status.
	Desired, Updated, Total, Available int32
	// Failure is why pods cannot be created, where its controller says so.
	Failure string
	// Recreate marks a Deployment that starts no new pod until the old ones are gone.
	Recreate bool

	// The rest is known for a DaemonSet only.
	NodeSelector map[string]string
	// Template is the hash that its up-to-date pods carry.
	Template string
	// MaxUnavailable is 0 where pods surge instead.
	MaxUnavailable int
	OnDelete       bool
	MinReady       bool
	// Limited means that only the pods on the nodes in Canaries are to be replaced, and by the rollout.
	Limited  bool
	Canaries []string

	Pods []Pod
}

// Pod is one of a workload's pods.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	Node            string
	Template        string
	Ready           bool
	Started         bool
	HostPort        bool
	Terminating     bool
	// Finished pods, such as evicted ones, linger but count for nothing.
	Finished      bool
	Unschedulable bool
	// CannotStart means that a container's image or configuration is at fault, or that it keeps exiting.
	CannotStart bool
	// WaitingSince is set while the pod has never run, for want of room or of what its kubelet must first do, such as a pull.
	WaitingSince time.Time
	// Cause says why it is not ready.
	Cause string
}

func workload(kind schema.GroupKind, object metav1.Object, selector *metav1.LabelSelector, observed int64) Workload {
	return Workload{
		ID:  manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()},
		UID: object.GetUID(), Generation: object.GetGeneration(), Observed: observed >= object.GetGeneration(),
		Selector: metav1.FormatLabelSelector(selector),
	}
}

// OfDaemonSet keeps what Assess needs of a DaemonSet.
func OfDaemonSet(d *appsv1.DaemonSet) Workload {
	w := workload(manifest.DaemonSet, d, d.Spec.Selector, d.Status.ObservedGeneration)
	w.Desired, w.Updated = d.Status.DesiredNumberScheduled, d.Status.UpdatedNumberScheduled
	w.Total, w.Available = d.Status.CurrentNumberScheduled, d.Status.NumberAvailable
	w.NodeSelector, w.MinReady = d.Spec.Template.Spec.NodeSelector, d.Spec.MinReadySeconds > 0
	w.OnDelete = d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	if rolling := d.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		// The API server has validated the value.
		w.MaxUnavailable, _ = intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, int(w.Desired), true)
	}
	return w
}

// OfDeployment keeps what Assess needs of a Deployment.
func OfDeployment(d *appsv1.Deployment) Workload {
	w := workload(manifest.Deployment, d, d.Spec.Selector, d.Status.ObservedGeneration)
	w.Desired, w.Updated = ptr.Deref(d.Spec.Replicas, 1), d.Status.UpdatedReplicas
	w.Total, w.Available = d.Status.Replicas, d.Status.AvailableReplicas
	w.Recreate = d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	for _, condition := range d.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			w.Failure = brief(condition.Message)
		}
	}
	return w
}

// OfPod keeps what Assess needs of a pod.
func OfPod(p *corev1.Pod) Pod {
	pod := Pod{
		Namespace: p.Namespace, Name: p.Name, UID: p.UID, Node: nodeOf(p),
		Template:    p.Labels[appsv1.DefaultDaemonSetUniqueLabelKey],
		Started:     p.Status.Phase == corev1.PodRunning,
		Terminating: p.DeletionTimestamp != nil,
		Finished:    p.Status.Phase == corev1.PodFailed || p.Status.Phase == corev1.PodSucceeded,
	}
	for _, container := range p.Spec.Containers {
		pod.HostPort = pod.HostPort || slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
	}
	for _, condition := range p.Status.Conditions {
		switch {
		case condition.Type == corev1.PodReady:
			pod.Ready = condition.Status == corev1.ConditionTrue && !pod.Terminating
		case condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse:
			pod.Unschedulable, pod.Cause = true, "no room to schedule: "+brief(condition.Message)
		}
	}
	switch {
	case pod.Terminating:
		pod.Cause = "still terminating"
	case pod.Unschedulable:
		pod.WaitingSince = p.CreationTimestamp.Time
	case !pod.Ready:
		pod.Cause, pod.CannotStart, pod.WaitingSince = containerCause(p), cannotStart(p), waitingSince(p)
	}
	return pod
}

// nodeOf also finds the node of a DaemonSet's pod that is not yet scheduled.
func nodeOf(p *corev1.Pod) string {
	affinity := ptr.Deref(ptr.Deref(p.Spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; p.Spec.NodeName == "" && required != nil {
		for _, term := range required.NodeSelectorTerms {
			for _, field := range term.MatchFields {
				if field.Key == metav1.ObjectNameField && len(field.Values) == 1 {
					return field.Values[0]
				}
			}
		}
	}
	return p.Spec.NodeName
}

func cannotStart(p *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		waiting := c.State.Waiting
		return waiting != nil && !slices.Contains([]string{"", "PodInitializing", "ContainerCreating"}, waiting.Reason)
	})
}

// waitingSince leaves out the time for which a node was down, and a pod that is pending again after a reboot.
func waitingSince(p *corev1.Pod) time.Time {
	hasRun := slices.ContainsFunc(p.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.State.Waiting == nil || c.LastTerminationState.Terminated != nil || c.RestartCount > 0
	})
	switch accepted := p.Status.StartTime; {
	case hasRun || accepted == nil || p.Status.Phase != corev1.PodPending:
		return time.Time{}
	case accepted.Before(&p.CreationTimestamp):
		// The node's clock is behind.
		return p.CreationTimestamp.Time
	default:
		return accepted.Time
	}
}

// containerCause leaves out what containers print, which may be secret.
func containerCause(p *corev1.Pod) string {
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		switch waiting, ended := c.State.Waiting, c.State.Terminated; {
		case waiting != nil && waiting.Reason == "CrashLoopBackOff":
			cause := "CrashLoopBackOff: container " + c.Name + " keeps exiting"
			if last := c.LastTerminationState.Terminated; last != nil {
				cause += fmt.Sprintf(" (%s, code %d)", last.Reason, last.ExitCode)
			}
			return cause
		case waiting != nil && waiting.Reason != "PodInitializing":
			return fmt.Sprintf("%s: container %s: %s", waiting.Reason, c.Name, cmp.Or(brief(waiting.Message), c.Image))
		case ended != nil && ended.ExitCode != 0:
			return fmt.Sprintf("container %s exited (%s, code %d)", c.Name, ended.Reason, ended.ExitCode)
		}
	}
	for _, c := range p.Status.ContainerStatuses {
		if c.State.Running != nil && !c.Ready {
			return "container " + c.Name + " runs, but its readiness probe has not passed"
		}
	}
	return "starting"
}

func brief(message string) string { return diag.Truncate(diag.OneLine(message), 200) }
