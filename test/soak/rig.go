package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// rig is the controller and everything around it.
type rig struct {
	dir        string
	cluster    *testbed.Cluster
	offers     gitserver.Features
	git        *gitserver.Server
	repo       *gitserver.Repo
	log        *os.File
	controller *testbed.Process
	metrics    string
	sync       v1alpha1.NetworkSync

	head           string
	commits, edits int
}

func (r *rig) workDir() string { return filepath.Join(r.dir, "work") }

func (r *rig) start(ctx context.Context) (err error) {
	if r.dir, err = os.MkdirTemp("", "soak-"); err != nil {
		return err
	}
	if r.cluster, err = testbed.Start(ctx, testbed.Options{Workloads: true}); err != nil {
		return err
	}
	if err := r.cluster.AddNodes(ctx, testbed.Node{Name: "node-1"}, testbed.Node{Name: "node-2"}); err != nil {
		return err
	}
	if r.git, err = gitserver.Start(gitserver.Options{Offers: r.offers}); err != nil {
		return err
	}
	if r.repo, err = r.git.NewRepo("fleet"); err != nil {
		return err
	}
	if err := r.startController(ctx); err != nil {
		return err
	}
	r.sync = v1alpha1.NetworkSync{
		ObjectMeta: metav1.ObjectMeta{Namespace: harness.Namespace, Name: "calico"},
		Spec: v1alpha1.NetworkSyncSpec{Source: v1alpha1.Source{
			URL: r.repo.URL, Ref: v1alpha1.Ref{Branch: "main"}, Path: harness.Path, Interval: metav1.Duration{Duration: 2 * time.Second},
		}},
	}
	if err := r.cluster.Client.Create(ctx, &r.sync); err != nil {
		return err
	}
	return r.awaitConverged(ctx)
}

func (r *rig) startController(ctx context.Context) error {
	kubeconfig, err := r.cluster.InstallController(ctx)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	r.metrics = listener.Addr().String()
	if r.log, err = os.Create(filepath.Join(r.dir, "controller.log")); err != nil {
		return errors.Join(err, listener.Close())
	}
	if err := listener.Close(); err != nil {
		return err
	}
	r.controller, err = testbed.StartController(kubeconfig, r.log, "--work-dir", r.workDir(), "--metrics-bind-address", r.metrics, "--metrics-secure=false")
	return err
}

// awaitConverged pushes a good commit, and waits until it is applied and healthy with no drift left.
func (r *rig) awaitConverged(ctx context.Context) error {
	if err := r.commit(r.commits - r.commits%cycle); err != nil {
		return err
	}
	status := &r.sync.Status
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		*status = v1alpha1.NetworkSyncStatus{}
		err := r.cluster.Client.Get(ctx, client.ObjectKeyFromObject(&r.sync), &r.sync)
		return status.LastAppliedRevision == "main@sha1:"+r.head && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) &&
			meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionDrifted), err
	})
	if err != nil {
		return fmt.Errorf("wait for commit %s: %w; the conditions are %v", r.head, err, status.Conditions)
	}
	return nil
}

// logTail returns the end of the controller's log, to go with another error.
func (r *rig) logTail() error {
	const size = 4 << 10
	data, err := os.ReadFile(r.log.Name())
	if err != nil {
		return err
	}
	return fmt.Errorf("the controller's log ends:\n%s", data[max(0, len(data)-size):])
}

func (r *rig) close() {
	r.controller.Kill()
	if r.git != nil {
		r.git.Close()
	}
	r.cluster.Stop()
	// Only temporary files are at stake.
	_ = r.log.Close()
	_ = os.RemoveAll(r.dir)
}
