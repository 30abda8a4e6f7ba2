//go:build linux

package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// running is a container that has been started.
type running struct {
	pod       *pod
	spec      corev1.Container
	container container
	process   *testbed.Process
}

// watch probes the container until it exits, fails its liveness probe or is deleted. It leaves the container stopped.
func (r running) watch() error {
	ctx, cancel := context.WithCancelCause(r.pod.ctx)
	var probes sync.WaitGroup
	defer probes.Wait()
	defer cancel(nil)
	probes.Go(func() { r.probeReadiness(ctx) })
	probes.Go(func() {
		if err := r.probeLiveness(ctx); err != nil {
			cancel(err)
		}
	})
	select {
	case <-r.process.Done():
		return fmt.Errorf("exited with %d", r.process.ExitCode())
	case <-ctx.Done():
		r.terminate()
		return context.Cause(ctx)
	}
}

// terminate gives the hook at least one second and the program at least two, as the kubelet does.
func (r running) terminate() {
	defer r.process.Kill()
	grace := time.Duration(*r.pod.Spec.TerminationGracePeriodSeconds) * time.Second
	if hooks := r.spec.Lifecycle; hooks != nil && hooks.PreStop != nil && hooks.PreStop.Exec != nil {
		ctx, cancel := context.WithTimeout(r.pod.lab.shutdown, max(grace, time.Second))
		defer cancel()
		if err := r.container.exec(ctx, r.process, hooks.PreStop.Exec.Command); err != nil && !errors.Is(err, context.Canceled) {
			r.pod.logf("preStop: %v", err)
		}
	}
	ctx, cancel := context.WithTimeout(r.pod.lab.shutdown, max(grace, 2*time.Second))
	defer cancel()
	defer context.AfterFunc(ctx, r.process.Kill)()
	r.process.Stop()
}

// probeReadiness asks an unready container every second, whatever the probe's period.
// So a rollout moves on at the earliest moment that a real one could.
func (r running) probeReadiness(ctx context.Context) {
	probe := r.spec.ReadinessProbe
	if probe == nil {
		r.pod.setReady(r.spec.Name, true)
		return
	}
	ready, failures := false, int32(0)
	for wait := max(seconds(probe.InitialDelaySeconds), retryInterval); pause(ctx, wait); {
		if err := r.probe(ctx, probe); err == nil {
			ready, failures = true, 0
		} else if failures++; failures >= probe.FailureThreshold {
			ready = false
			if failures%10 == 0 {
				r.pod.logf("readiness: %v", err)
			}
		}
		r.pod.setReady(r.spec.Name, ready)
		if wait = retryInterval; ready {
			wait = seconds(probe.PeriodSeconds)
		}
	}
}

func (r running) probeLiveness(ctx context.Context) error {
	probe := r.spec.LivenessProbe
	if probe == nil {
		return nil
	}
	failures := int32(0)
	for wait := seconds(probe.InitialDelaySeconds); pause(ctx, wait); wait = seconds(probe.PeriodSeconds) {
		if err := r.probe(ctx, probe); err == nil {
			failures = 0
		} else if failures++; failures >= probe.FailureThreshold {
			return fmt.Errorf("liveness: %w", err)
		}
	}
	return nil
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

func (r running) probe(ctx context.Context, probe *corev1.Probe) error {
	ctx, cancel := context.WithTimeout(ctx, seconds(probe.TimeoutSeconds))
	defer cancel()
	switch {
	case probe.Exec != nil:
		return r.container.exec(ctx, r.process, probe.Exec.Command)
	case probe.HTTPGet != nil:
		return r.get(ctx, probe.HTTPGet)
	}
	return errors.New("the lab runs only exec and httpGet probes")
}

func (r running) get(ctx context.Context, action *corev1.HTTPGetAction) error {
	host := cmp.Or(action.Host, r.pod.ips[0])
	if host == "localhost" {
		host = "127.0.0.1" // a name would be dialled from another thread, outside the node
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(host, action.Port.String())+action.Path, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true, DialContext: r.pod.node.network().dial}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s: %s", request.URL, response.Status)
	}
	return nil
}
