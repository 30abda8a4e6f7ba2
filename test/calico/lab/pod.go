//go:build linux

package lab

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const retryInterval = time.Second

// pod is the life of one pod on its node.
type pod struct {
	*corev1.Pod
	lab  *Lab
	node *Node
	// predecessors must be gone first, or they would answer this pod's probes.
	predecessors []*pod

	ctx   context.Context
	evict context.CancelFunc
	gone  chan struct{}

	mu    sync.Mutex
	ips   []string
	ready map[string]bool // by container
}

func (p *pod) logf(format string, args ...any) {
	p.lab.Log.Printf("%s %s: %s", p.node.Name, p.Name, fmt.Sprintf(format, args...))
}

func (p *pod) network() netns {
	if p.Spec.HostNetwork {
		return p.node.network()
	}
	return netns(p.UID)
}

func (p *pod) live() {
	defer close(p.gone)
	for _, predecessor := range p.predecessors {
		<-predecessor.gone
	}
	p.logf("starting")
	p.report()
	p.persist("network", p.connect)
	for _, spec := range p.Spec.InitContainers {
		p.persist(spec.Name, func() error { return p.runInit(spec) })
	}
	var containers sync.WaitGroup
	for _, spec := range p.Spec.Containers {
		containers.Go(func() { p.persist(spec.Name, func() error { return p.supervise(spec) }) })
	}
	containers.Wait()
	p.disconnect()
	p.logf("stopped")
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(p.UID))}
	_ = p.lab.core.Pods(p.Namespace).Delete(p.lab.shutdown, p.Name, options) // a pod with no grace period is gone already
}

// persist repeats a step until it succeeds or the pod is deleted.
func (p *pod) persist(name string, step func() error) {
	for p.ctx.Err() == nil {
		err := step()
		if err == nil || p.ctx.Err() != nil {
			return
		}
		p.logf("%s: %v", name, err)
		pause(p.ctx, retryInterval)
	}
}

// pause reports whether the whole time passed.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (p *pod) crashed(name string, err error) error {
	if err != nil && p.ctx.Err() == nil {
		p.lab.mu.Lock()
		defer p.lab.mu.Unlock()
		p.lab.crashes = append(p.lab.crashes, fmt.Sprintf("%s/%s: %v", p.Name, name, err))
	}
	return err
}

func (p *pod) runInit(spec corev1.Container) error {
	c, err := p.container(spec)
	if c == nil {
		return err
	}
	log, err := p.lab.LogFile(p.node.Name + "_" + spec.Name)
	if err != nil {
		return err
	}
	defer log.Close()
	return p.crashed(spec.Name, c.run(p.ctx, nil, log, log))
}

// supervise runs a container until it fails or the pod is deleted. One whose image is not Calico's only counts as ready.
func (p *pod) supervise(spec corev1.Container) error {
	c, err := p.container(spec)
	if err != nil {
		return err
	}
	if c == nil {
		p.setReady(spec.Name, true)
		<-p.ctx.Done()
		return nil
	}
	log, err := p.lab.LogFile(p.node.Name + "_" + spec.Name)
	if err != nil {
		return err
	}
	defer log.Close()
	process, err := c.start(nil, log, log)
	if err != nil {
		return p.crashed(spec.Name, err)
	}
	p.setReady(spec.Name, false)
	defer p.setReady(spec.Name, false)
	r := running{pod: p, spec: spec, container: *c, process: process}
	return p.crashed(spec.Name, r.watch())
}

func (p *pod) setReady(name string, ready bool) {
	p.mu.Lock()
	was, known := p.ready[name]
	p.ready[name] = ready
	p.mu.Unlock()
	if was != ready || !known {
		p.logf("%s ready=%t", name, ready)
		p.report()
	}
}

func (p *pod) report() {
	p.mu.Lock()
	defer p.mu.Unlock()
	pods := p.lab.core.Pods(p.Namespace)
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := pods.Get(p.lab.shutdown, p.Name, metav1.GetOptions{})
		if err != nil || live.UID != p.UID {
			return err
		}
		live.Status = *testbed.StatusOf(live, p.behaviour())
		live.Status.HostIP, live.Status.HostIPs, live.Status.PodIPs = p.node.IP, []corev1.HostIP{{IP: p.node.IP}}, nil
		for _, ip := range p.ips {
			live.Status.PodIP, live.Status.PodIPs = p.ips[0], append(live.Status.PodIPs, corev1.PodIP{IP: ip})
		}
		_, err = pods.UpdateStatus(p.lab.shutdown, live, metav1.UpdateOptions{})
		return err
	})
	if client.IgnoreNotFound(err) != nil && p.ctx.Err() == nil {
		p.logf("report status: %v", err)
	}
}

func (p *pod) behaviour() testbed.Behaviour {
	if len(p.ready) == 0 {
		return testbed.Hold
	}
	for _, spec := range p.Spec.Containers {
		if !p.ready[spec.Name] {
			return testbed.FailingProbe
		}
	}
	return testbed.Ready
}
