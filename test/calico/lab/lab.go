//go:build linux

package lab

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// Lab is a control plane, a router and nodes, with no network plugin, kube-proxy or DNS yet. Only one can run at a time.
type Lab struct {
	*testbed.Cluster
	Nodes  []*Node
	Router *Router
	// Log is a timeline of what the kubelets report, to which a test may add.
	Log *log.Logger

	logDir string
	// started counts the nodes, dead ones too.
	started  int
	pods     *podWatcher
	cleanups []func()
}

// Start returns a lab with a node in each of the subnets. It writes its timeline and every program's output to logDir.
func Start(ctx context.Context, logDir string, subnets ...Subnet) (*Lab, error) {
	if !isolated {
		return nil, errors.New("the lab runs only inside lab.Main")
	}
	l := &Lab{logDir: logDir}
	addNodes := func(ctx context.Context) error {
		_, err := l.AddNodes(ctx, subnets...)
		return err
	}
	for _, step := range []func(context.Context) error{l.startTimeline, l.startRouter, l.startControlPlane, l.watchPods, addNodes} {
		if err := step(ctx); err != nil {
			l.Stop()
			return nil, err
		}
	}
	l.Log.Print("the lab has started")
	return l, nil
}

// Stop ends every program and removes the namespaces.
func (l *Lab) Stop() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
}

// LogFile opens a file beside the containers' logs.
func (l *Lab) LogFile(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(l.logDir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
}

func (l *Lab) startTimeline(context.Context) error {
	file, err := l.LogFile("timeline")
	if err != nil {
		return err
	}
	l.Log = log.New(file, "", log.Ltime|log.Lmicroseconds|log.LUTC)
	l.cleanups = append(l.cleanups, func() { file.Close() })
	l.Log.Print("the lab is starting")
	return nil
}

// mutatingPolicyFlags are for the policy in config/operator.yaml.
var mutatingPolicyFlags = []string{"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"}

func (l *Lab) startControlPlane(ctx context.Context) error {
	dir := filepath.Join(l.logDir, "control-plane")
	tunnelFlags, tunnelErr := l.startTunnel(dir)
	aggregation, aggregationErr := aggregationFlags(dir)
	if err := errors.Join(tunnelErr, aggregationErr); err != nil {
		return err
	}
	cluster, err := testbed.Start(ctx, testbed.Options{
		Dir: dir, RealNodes: true, Audit: true, Address: ControlPlaneIP, APIServerFlags: slices.Concat(tunnelFlags, aggregation, mutatingPolicyFlags),
	})
	if err != nil {
		return err
	}
	l.cleanups = append(l.cleanups, cluster.Stop)
	l.Cluster, cluster.Client = cluster, localImagesClient{cluster.Client}
	return nil
}

// localImagesClient creates pods that use their node's images. An image without a tag would be pulled, and the lab has no registry.
type localImagesClient struct{ client.Client }

func (c localImagesClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if pod, ok := object.(*corev1.Pod); ok {
		for i := range pod.Spec.Containers {
			pod.Spec.Containers[i].ImagePullPolicy = corev1.PullIfNotPresent
		}
	}
	return c.Client.Create(ctx, object, options...)
}
