//go:build linux

package lab

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// startKubelet runs the pods of every node, each in a goroutine of its own.
func (l *Lab) startKubelet(context.Context) error {
	var stop context.CancelFunc
	l.shutdown, stop = context.WithCancel(context.Background())
	var running sync.WaitGroup
	changed := func(object *corev1.Pod) {
		if p := l.admit(object); p != nil {
			running.Go(p.live)
		}
		if object.DeletionTimestamp != nil {
			l.evict(object)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(l.core.RESTClient(), "pods", "", fields.OneTermNotEqualSelector("spec.nodeName", "")),
		ObjectType:    &corev1.Pod{},
		Handler:       testbed.OnChange(changed, l.evict),
	})
	running.Go(func() { informer.RunWithContext(l.shutdown) })
	l.cleanups = append(l.cleanups, func() {
		stop()
		running.Wait()
	})
	return nil
}

// admit returns nil for a pod that it has seen before.
func (l *Lab) admit(object *corev1.Pod) *pod {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.Nodes, func(node *Node) bool { return node.Name == object.Spec.NodeName })
	if i < 0 || l.pods[string(object.UID)] != nil {
		return nil
	}
	p := &pod{Pod: object, lab: l, node: l.Nodes[i], gone: make(chan struct{}), ready: map[string]bool{}}
	p.ctx, p.evict = context.WithCancel(l.shutdown)
	for _, other := range l.pods {
		if owner := metav1.GetControllerOf(other); other.node == p.node && owner != nil && owner.Kind == "DaemonSet" && other.GenerateName == p.GenerateName {
			p.predecessors = append(p.predecessors, other)
		}
	}
	l.pods[string(object.UID)] = p
	return p
}

func (l *Lab) evict(object *corev1.Pod) {
	if p := l.pod(object); p != nil {
		p.evict()
	}
}

func (l *Lab) pod(object *corev1.Pod) *pod {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pods[string(object.UID)]
}
