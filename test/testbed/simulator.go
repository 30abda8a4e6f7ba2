package testbed

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	workers = 8
	byNode  = "node"
)

// simulator is the scheduler and every node's kubelet. It acts on watch events alone, so it costs nothing while idle.
type simulator struct {
	core  corev1client.CoreV1Interface
	pods  cache.Indexer
	nodes corev1listers.NodeLister
	queue workqueue.TypedRateLimitingInterface[string]
	stop  func()

	mu        sync.Mutex
	behaviour func(*corev1.Pod) Behaviour
	// placed holds, by node, the pods that were given to it, of which the cache may not have heard yet.
	placed map[string]map[types.UID]*corev1.Pod
	// addresses counts the pod addresses that each range has given out.
	addresses map[string]uint32
}

func (c *Cluster) startSimulator(startCtx context.Context) error {
	watch := func(resource string) cache.ListerWatcher {
		return cache.NewListWatchFromClient(c.core.RESTClient(), resource, "", fields.Everything())
	}
	nodes := cache.NewSharedIndexInformer(watch("nodes"), &corev1.Node{}, 0, nil)
	pods := cache.NewSharedIndexInformer(watch("pods"), &corev1.Pod{}, 0, cache.Indexers{
		byNode: func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil },
	})
	s := &simulator{
		core:      c.core,
		pods:      pods.GetIndexer(),
		nodes:     corev1listers.NewNodeLister(nodes.GetIndexer()),
		queue:     workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](5*time.Millisecond, time.Second)),
		placed:    map[string]map[types.UID]*corev1.Pod{},
		addresses: map[string]uint32{},
	}
	if _, err := pods.AddEventHandler(OnChange(s.podChanged, s.podDeleted)); err != nil {
		return err
	}
	if _, err := nodes.AddEventHandler(OnChange(s.nodeChanged, s.nodeChanged)); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { pods.RunWithContext(ctx) })
	running.Go(func() { nodes.RunWithContext(ctx) })
	for range workers {
		running.Go(func() { s.work(ctx) })
	}
	s.stop = func() {
		cancel()
		s.queue.ShutDown()
		running.Wait()
	}
	c.simulator = s
	if !cache.WaitForCacheSync(startCtx.Done(), pods.HasSynced, nodes.HasSynced) {
		return fmt.Errorf("watch pods and nodes: %w", startCtx.Err())
	}
	return nil
}

// OnChange adapts two typed functions to an informer.
func OnChange[T any](changed, deleted func(T)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { changed(object.(T)) },
		UpdateFunc: func(_, object any) { changed(object.(T)) },
		DeleteFunc: func(object any) {
			if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			deleted(object.(T))
		},
	}
}

func (s *simulator) podChanged(pod *corev1.Pod) {
	s.queue.Add(cache.MetaObjectToName(pod).String())
}

func (s *simulator) podDeleted(pod *corev1.Pod) {
	s.mu.Lock()
	s.unplace(pod)
	s.mu.Unlock()
	s.enqueuePodsOn("") // there may be room now
}

func (s *simulator) nodeChanged(node *corev1.Node) {
	s.enqueuePodsOn(node.Name)
	s.enqueuePodsOn("")
}

func (s *simulator) enqueuePodsOn(node string) {
	for _, pod := range s.podsOn(node) {
		s.podChanged(pod)
	}
}

func (s *simulator) podsOn(node string) []*corev1.Pod {
	objects, _ := s.pods.ByIndex(byNode, node) // fails only for an unknown index
	pods := make([]*corev1.Pod, len(objects))
	for i, object := range objects {
		pods[i] = object.(*corev1.Pod)
	}
	return pods
}

func (s *simulator) work(ctx context.Context) {
	for {
		key, shutdown := s.queue.Get()
		if shutdown {
			return
		}
		if client.IgnoreNotFound(s.sync(ctx, key)) != nil {
			s.queue.AddRateLimited(key)
		} else {
			s.queue.Forget(key)
		}
		s.queue.Done(key)
	}
}

func (s *simulator) sync(ctx context.Context, key string) error {
	object, exists, err := s.pods.GetByKey(key)
	if err != nil || !exists {
		return err
	}
	pod := object.(*corev1.Pod)
	if pod.Spec.NodeName == "" {
		return s.schedule(ctx, pod)
	}
	return s.run(ctx, pod)
}

// empty and await serve a cluster without workloads too, which has no simulator.
func (s *simulator) empty() bool {
	return s == nil || len(s.pods.ListKeys()) == 0 && len(s.allNodes()) == 0
}

func (s *simulator) await(ctx context.Context, name string, status corev1.ConditionStatus) error {
	if s == nil {
		return nil
	}
	return poll(ctx, func() error {
		node, err := s.nodes.Get(name)
		if err == nil && readiness(node) != status {
			err = fmt.Errorf("node %s is not Ready=%s", name, status)
		}
		return err
	})
}

// forgot returns nil once no pod is, or can be, given to a node that was deleted.
func (s *simulator) forgot(name string) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.nodes.Get(name); err == nil || len(s.placed[name]) > 0 {
		return fmt.Errorf("node %s still gets pods", name)
	}
	return nil
}
