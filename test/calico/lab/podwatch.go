//go:build linux

package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// podWatcher keeps what would go with a deleted pod: its history, its crashes and its logs.
type podWatcher struct {
	lab *Lab
	// states holds each pod's last line in the timeline.
	states map[types.UID]string
	// networkSince says when each node's calico-node was first ready.
	networkSince map[string]time.Time

	mu      sync.Mutex
	crashes []string
	// killed holds the pods that KillPod has ended.
	killed []types.UID
}

// Crashes lists the containers that failed or were restarted, as after a failed liveness probe, while their pod
// had a network and was not being deleted.
func (l *Lab) Crashes() []string {
	l.pods.mu.Lock()
	defer l.pods.mu.Unlock()
	return slices.Clone(l.pods.crashes)
}

// KillPod ends a pod's containers with SIGKILL, which Crashes does not list, and deletes it.
func (l *Lab) KillPod(ctx context.Context, pod *corev1.Pod) error {
	l.pods.mu.Lock()
	l.pods.killed = append(l.pods.killed, pod.UID)
	l.pods.mu.Unlock()
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Running == nil {
			continue
		}
		node := l.Nodes[slices.IndexFunc(l.Nodes, func(n *Node) bool { return n.Name == pod.Spec.NodeName })]
		if _, err := node.Run("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", strings.TrimPrefix(container.ContainerID, "containerd://")); err != nil {
			return err
		}
	}
	return l.Client.Delete(ctx, pod, client.GracePeriodSeconds(0))
}

func (l *Lab) watchPods(context.Context) error {
	core, err := corev1client.NewForConfig(l.Config)
	if err != nil {
		return err
	}
	l.pods = &podWatcher{lab: l, states: map[types.UID]string{}, networkSince: map[string]time.Time{}}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(core.RESTClient(), "pods", "", fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       testbed.OnChange(l.pods.changed, func(pod *corev1.Pod) { l.pods.record(pod, "deleted") }),
	})
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(ctx) })
	l.cleanups = append(l.cleanups, func() { stop(); running.Wait() })
	return nil
}

func (w *podWatcher) changed(pod *corev1.Pod) {
	states := []string{string(pod.Status.Phase)}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		states = append(states, container.Name+" "+describeState(container))
		w.keepLog(pod, container)
		if container.Name == "calico-node" && container.Ready && w.networkSince[pod.Spec.NodeName].IsZero() {
			w.networkSince[pod.Spec.NodeName] = time.Now()
		}
		if exit := unexpectedExit(container); exit != nil && pod.DeletionTimestamp == nil && w.hadNetwork(pod, exit.StartedAt.Time) {
			w.addCrash(pod, fmt.Sprintf("%s/%s: %s, exit code %d, at %s", pod.Name, container.Name, exit.Reason, exit.ExitCode, exit.FinishedAt.UTC()))
		}
	}
	if pod.DeletionTimestamp != nil {
		states[0] = "Terminating"
	}
	w.record(pod, strings.Join(states, ", "))
}

// hadNetwork is false early in a first install. A connection from then is never masqueraded, so it times out.
func (w *podWatcher) hadNetwork(pod *corev1.Pod, at time.Time) bool {
	since := w.networkSince[pod.Spec.NodeName]
	return pod.Spec.HostNetwork || !since.IsZero() && at.After(since)
}

func (w *podWatcher) record(pod *corev1.Pod, state string) {
	if w.states[pod.UID] != state {
		w.states[pod.UID] = state
		w.lab.Log.Printf("%s %s: %s", pod.Spec.NodeName, pod.Name, state)
	}
}

func describeState(container corev1.ContainerStatus) string {
	switch state := container.State; {
	case state.Waiting != nil:
		return strings.TrimSpace(state.Waiting.Reason + " " + state.Waiting.Message)
	case state.Terminated != nil:
		return strings.TrimSpace(state.Terminated.Reason + " " + state.Terminated.Message)
	case container.Ready:
		return "ready"
	}
	return "running"
}

func unexpectedExit(container corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	if exit := container.State.Terminated; exit != nil && exit.ExitCode != 0 {
		return exit
	}
	return container.LastTerminationState.Terminated
}

func (w *podWatcher) addCrash(pod *corev1.Pod, crash string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.crashes, crash) && !slices.Contains(w.killed, pod.UID) {
		w.crashes = append(w.crashes, crash)
	}
}

// keepLog gives a container's log a second name, which the kubelet does not remove.
func (w *podWatcher) keepLog(pod *corev1.Pod, container corev1.ContainerStatus) {
	run := fmt.Sprint(container.RestartCount, ".log")
	source := filepath.Join(w.lab.logDir, pod.Spec.NodeName, "pods", fmt.Sprintf("%s_%s_%s", pod.Namespace, pod.Name, pod.UID), container.Name, run)
	target := filepath.Join(w.lab.logDir, strings.Join([]string{pod.Spec.NodeName, pod.Name, container.Name, run}, "_"))
	_ = os.Link(source, target) // fails before the container has started, and once the link exists
}
