package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

const (
	// ProbeAccount is the probes' ServiceAccount, and ProbeUser its name in Requests.
	ProbeAccount = ControllerNamespace + "-probe"
	ProbeUser    = ControllerUser + "-probe"
)

// SimulateProbes answers for the probes of simulated nodes, which send no packets, until stop is called.
// fails says which checks do. It is asked again and again, from one goroutine.
func (c *Cluster) SimulateProbes(ctx context.Context, fails func(node string, check probe.Check) bool) (stop func(), err error) {
	asProbe := rest.CopyConfig(c.Config)
	if asProbe.BearerToken, err = c.ServiceAccountToken(ctx, ControllerNamespace, ProbeAccount); err != nil {
		return nil, err
	}
	resource := v1alpha1.GroupVersion.WithResource("nodeprobes")
	writer := dynamic.NewForConfigOrDie(asProbe).Resource(resource).Namespace(ControllerNamespace)
	informer := dynamicinformer.NewFilteredDynamicInformer(dynamic.NewForConfigOrDie(c.Config), resource, ControllerNamespace, 0, nil, nil).Informer()

	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(ctx) })
	running.Go(func() {
		nodes := map[types.UID]*simulatedProbe{}
		for ctx.Err() == nil {
			var writes errgroup.Group
			writes.SetLimit(workers)
			for _, object := range informer.GetStore().List() {
				u := object.(*unstructured.Unstructured)
				if nodes[u.GetUID()] == nil {
					nodes[u.GetUID()] = &simulatedProbe{}
				}
				if node := nodes[u.GetUID()]; node.check(u, fails) {
					writes.Go(func() error { return node.write(ctx, writer) })
				}
			}
			_ = writes.Wait() // the next round tries again
			time.Sleep(50 * time.Millisecond)
		}
	})
	return func() { cancel(); running.Wait() }, nil
}

type simulatedProbe struct {
	object          v1alpha1.NodeProbe
	report, written probe.Report
}

// check reports whether there is something new to write.
func (p *simulatedProbe) check(u *unstructured.Unstructured, fails func(string, probe.Check) bool) bool {
	if p.object.Generation != u.GetGeneration() {
		p.object = v1alpha1.NodeProbe{}
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &p.object) // the API server has validated it
	}
	p.report = probe.Report{Question: p.object.Spec.Question}
	for _, task := range p.object.Spec.Tasks {
		if fails(p.object.Name, task.Check) {
			p.report.Failures = append(p.report.Failures, probe.Failure{Check: task.Check, Cause: "no answer"})
		}
	}
	return !reflect.DeepEqual(p.report, p.written)
}

func (p *simulatedProbe) write(ctx context.Context, writer dynamic.ResourceInterface) error {
	value, err := json.Marshal(p.report)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"add","path":"/status","value":%s}]`, value)
	if _, err = writer.Patch(ctx, p.object.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status"); err == nil {
		p.written = p.report
	}
	return err
}
