package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// anyPort keeps a listener on loopback.
const anyPort = "127.0.0.1:0"

// side is one of the tools that are compared.
type side interface {
	fmt.Stringer
	// user is its name in the audit log.
	user() string
	// programs installs it, and returns those to run. They may write below dir.
	programs(ctx context.Context, dir string) ([]program, error)
	// files returns what its users would commit for a cluster.
	files(dir string, s settings) (files, error)
	// resources returns what makes it follow ownDir of a repository. The first reads Git, and the last applies.
	resources(url string) (all []*unstructured.Unstructured)
	// pollEvery returns a merge patch for the first resource.
	pollEvery(interval time.Duration) string
	// watchesObjects reports whether it finds a hand edit without being asked to look.
	watchesObjects() bool
	// hasApplied is for a resource that applies.
	hasApplied(hash string) condition
	// request returns a merge patch that asks a resource for a sync, and what shows that it is done.
	request(token string) (patch string, isHandled condition)
}

// program is running once its log holds the text ready.
type program struct {
	name  string
	cmd   *exec.Cmd
	ready string
}

// controllerReady is what controller-runtime logs.
const controllerReady = "Starting workers"

// ours is calico-gitops, with the rights of config/default.
type ours struct {
	*rig
	fluxConventions
}

func (ours) String() string       { return "calico-gitops" }
func (ours) user() string         { return testbed.ControllerUser }
func (ours) watchesObjects() bool { return true }

func (o ours) programs(ctx context.Context, dir string) ([]program, error) {
	kubeconfig, err := o.cluster.InstallController(ctx)
	cmd := exec.Command(o.binary, "controller", "--kubeconfig="+kubeconfig, "--leader-elect", "--work-dir="+dir,
		"--metrics-bind-address="+anyPort, "--health-probe-bind-address="+anyPort)
	return []program{{o.String(), cmd, controllerReady}}, err
}

func (o ours) files(dir string, s settings) (files, error) {
	return merge(o.shared(), o.overlay(dir, s)), nil
}

func (ours) resources(url string) []*unstructured.Unstructured {
	return []*unstructured.Unstructured{resource(v1alpha1.GroupVersion.String(), "NetworkSync", testbed.ControllerNamespace, map[string]any{
		"source": map[string]any{"url": url, "ref": map[string]any{"branch": "main"}, "path": ownDir, "interval": "1h"},
	})}
}

func (ours) pollEvery(interval time.Duration) string {
	return fmt.Sprintf(`{"spec":{"source":{"interval":%q}}}`, interval)
}

func resource(apiVersion, kind, namespace string, spec map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": namespace, "name": "calico"}, "spec": spec,
	}}
}

// launch starts a controller, with its log in dir, and waits until it works.
func launch(ctx context.Context, p program, dir string) (*testbed.Process, error) {
	name, cmd := p.name, p.cmd
	log, err := os.Create(filepath.Join(dir, name+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// Our Deployment and Flux's set this memory limit. Nothing of the caller's environment gets in.
	cmd.Env = append(cmd.Env, "HOME="+dir, "TMPDIR="+dir, "GOMEMLIMIT=1GiB")
	cmd.Stdout, cmd.Stderr = log, log
	process, err := testbed.StartProcess(cmd)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		text, err := os.ReadFile(log.Name())
		if bytes.Contains(text, []byte(p.ready)) {
			return process, nil
		}
		select {
		case <-process.Done():
			err = fmt.Errorf("exit code %d", process.ExitCode())
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
		if err != nil {
			process.Kill()
			return nil, fmt.Errorf("start %s: %w; its log ends:\n%s", name, err, logTail(log.Name()))
		}
	}
}

func logTail(path string) []byte {
	text, _ := os.ReadFile(path) // the log only adds detail
	return text[max(0, len(text)-2000):]
}
