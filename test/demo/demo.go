package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var syncKey = client.ObjectKey{Namespace: testbed.ControllerNamespace, Name: "calico"}

// demo holds what the steps have started so far.
type demo struct {
	out         io.Writer
	dir, binary string
	cluster     *testbed.Cluster
	git         *gitserver.Server
	repo        *gitserver.Repo
	controller  *testbed.Process
}

func (d *demo) close() {
	d.controller.Kill()
	if d.git != nil {
		d.git.Close()
	}
	d.cluster.Stop()
	_ = os.RemoveAll(d.dir) // only a temporary directory is at stake
}

func newSync(url string) *v1alpha1.NetworkSync {
	return &v1alpha1.NetworkSync{
		ObjectMeta: metav1.ObjectMeta{Namespace: syncKey.Namespace, Name: syncKey.Name},
		Spec:       v1alpha1.NetworkSyncSpec{Source: v1alpha1.Source{URL: url, Path: overlay, Interval: metav1.Duration{Duration: time.Second}}},
	}
}

func (d *demo) say(text string) { fmt.Fprint(d.out, text, "\n\n") }

func (d *demo) show(command, output string) {
	d.say("$ " + command + "\n" + strings.TrimRight(output, "\n"))
}

// quote makes a word safe to paste into a shell.
func quote(word string) string {
	if strings.ContainsAny(word, ` "'{}$&;()`) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}

func (d *demo) kubectl(ctx context.Context, args ...string) error {
	output, err := d.cluster.Kubectl(ctx, args...)
	command := "kubectl"
	for _, arg := range args {
		command += " " + quote(arg)
	}
	d.show(command, output)
	return err
}

// commit replaces some text of the cluster's file, and shows what the controller makes of that.
func (d *demo) commit(ctx context.Context, message, before, after, reason string) error {
	hash, err := d.edit(message, configFile, before, after)
	if err != nil {
		return err
	}
	return d.showOutcome(ctx, hash, reason)
}

// edit replaces some text of a file, and pushes that.
func (d *demo) edit(message, file, before, after string) (hash string, err error) {
	text, err := os.ReadFile(filepath.Join(d.repo.Dir, file))
	if err != nil {
		return "", err
	}
	if !strings.Contains(string(text), before) {
		return "", fmt.Errorf("%s no longer holds %q", file, before)
	}
	hash, err = d.repo.Commit(message, map[string]string{file: strings.Replace(string(text), before, after, 1)})
	if err != nil {
		return "", err
	}
	diff, err := d.repo.Git("show", "--format=", "--unified=2")
	if err != nil {
		return "", err
	}
	_, hunk, _ := strings.Cut(diff, "@@")
	d.show("git commit -am "+quote(message)+" && git push", "@@"+hunk)
	return hash, nil
}

// review runs a command in the repository. Its exit code is a verdict, and no failure of the demo.
func (d *demo) review(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, d.binary, args...)
	cmd.Dir = d.repo.Dir
	output, err := cmd.CombinedOutput()
	d.show("calico-gitops "+strings.Join(args, " "), string(output))
	if _, isVerdict := errors.AsType[*exec.ExitError](err); isVerdict {
		return nil
	}
	return err
}

func (d *demo) showOutcome(ctx context.Context, hash, reason string) error {
	return d.await(ctx, func(status v1alpha1.NetworkSyncStatus) bool {
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		return strings.HasSuffix(status.LastAttemptedRevision, hash) && ready != nil && ready.Reason == reason
	})
}

// await shows the status once it is as wanted, or when the wait is in vain.
func (d *demo) await(ctx context.Context, wanted func(v1alpha1.NetworkSyncStatus) bool) error {
	waitErr := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		var sync v1alpha1.NetworkSync
		err := d.cluster.Client.Get(ctx, syncKey, &sync)
		return wanted(sync.Status), err
	})
	screen, err := exec.CommandContext(ctx, d.binary, "status", "--kubeconfig", d.cluster.Kubeconfig).CombinedOutput()
	d.show("calico-gitops status", string(screen))
	if waitErr != nil {
		return fmt.Errorf("wait for the controller: %w", waitErr)
	}
	return err
}

func (d *demo) controllerLog() string { return filepath.Join(d.dir, "controller.log") }

func (d *demo) controllerLogTail() string {
	log, err := os.ReadFile(d.controllerLog())
	if err != nil {
		return ""
	}
	return fmt.Sprintf("\nThe controller's log ends:\n%s", log[max(0, len(log)-2000):])
}
