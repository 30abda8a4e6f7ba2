package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const (
	overlay    = "overlays/prod-eu"
	configFile = overlay + "/networkconfig.yaml"
	policyFile = "overlays/components/policies/shop.yaml"
	pool       = "default-ipv4-ippool"
)

var steps = []struct {
	title string
	run   func(*demo, context.Context) error
}{
	{"A cluster with no network", (*demo).startCluster},
	{"The controller installs Calico from Git", (*demo).install},
	{"A commit adds a pool", (*demo).addPool},
	{"An edit by hand is repaired", (*demo).editByHand},
	{"A commit that would break the network is refused", (*demo).breakPool},
	{"A policy that would cut the shop off from its database is caught", (*demo).cutDatabase},
	{"A commit that can drop traffic waits for approval", (*demo).changeEncapsulation},
}

func (d *demo) startCluster(ctx context.Context) (err error) {
	d.say("The API server, the Git server and the controller are real. The nodes are simulated, so no packets flow.")
	if d.dir, err = os.MkdirTemp("", "calico-gitops-demo-"); err != nil {
		return err
	}
	if os.Getenv("CALICO_GITOPS_BIN") == "" {
		d.say("Building calico-gitops.")
	}
	if d.binary, err = testbed.Binary(); err != nil {
		return err
	}
	if d.cluster, err = testbed.Start(ctx, testbed.Options{Dir: filepath.Join(d.dir, "cluster"), Workloads: true, Progress: d.out}); err != nil {
		return err
	}
	for i := 1; i <= 3; i++ {
		if err := d.cluster.AddNodes(ctx, testbed.Node{Name: fmt.Sprint("node-", i), NotReady: true}); err != nil {
			return err
		}
	}
	return d.kubectl(ctx, "get", "nodes")
}

func (d *demo) install(ctx context.Context) error {
	hash, err := d.publishFleet()
	if err != nil {
		return err
	}
	kubeconfig, err := d.cluster.InstallController(ctx)
	if err != nil {
		return err
	}
	log, err := os.Create(d.controllerLog())
	if err != nil {
		return err
	}
	defer log.Close()
	if d.controller, err = testbed.StartController(kubeconfig, log, "--work-dir="+d.dir); err != nil {
		return err
	}
	if err := d.cluster.Client.Create(ctx, newSync(d.repo.URL)); err != nil {
		return err
	}
	if err := d.showOutcome(ctx, hash, v1alpha1.ReasonSucceeded); err != nil {
		return err
	}
	return d.kubectl(ctx, "get", "nodes")
}

// publishFleet commits this project's overlays to a new Git server.
func (d *demo) publishFleet() (hash string, err error) {
	root, err := testbed.Root()
	if err != nil {
		return "", err
	}
	if d.git, err = gitserver.Start(gitserver.Options{}); err != nil {
		return "", err
	}
	if d.repo, err = d.git.NewRepo("fleet"); err != nil {
		return "", err
	}
	if err := os.CopyFS(filepath.Join(d.repo.Dir, "overlays"), os.DirFS(filepath.Join(root, "overlays"))); err != nil {
		return "", err
	}
	text, err := fs.ReadFile(os.DirFS(d.repo.Dir), configFile)
	if err != nil {
		return "", err
	}
	d.show("cat "+configFile, string(text))
	if hash, err = d.repo.Commit("Describe the fleet", nil); err != nil {
		return "", err
	}
	_, err = d.repo.Git("push", "--set-upstream", "origin", "main") // so that a plain `git push` works for the user
	return hash, err
}

func (d *demo) addPool(ctx context.Context) error {
	const last = "      natOutgoing: true\n"
	return d.commit(ctx, "Add a pool for growth", last, last+"    - name: growth\n      cidr: 10.243.0.0/16\n", v1alpha1.ReasonSucceeded)
}

func (d *demo) editByHand(ctx context.Context) error {
	if err := d.kubectl(ctx, "patch", "ippool", pool, "--type=merge", `--patch={"spec":{"natOutgoing":false}}`); err != nil {
		return err
	}
	err := d.await(ctx, func(status v1alpha1.NetworkSyncStatus) bool {
		return slices.ContainsFunc(status.Drift, func(drift v1alpha1.DriftRecord) bool { return drift.CorrectedAt != nil })
	})
	if err != nil {
		return err
	}
	return d.showPools(ctx)
}

func (d *demo) breakPool(ctx context.Context) error {
	const before, after = "cidr: 10.244.0.0/16", "cidr: 10.240.0.0/16"
	if err := d.commit(ctx, "Move the pods to another range", before, after, v1alpha1.ReasonForbiddenChange); err != nil {
		return err
	}
	if err := d.showPools(ctx); err != nil {
		return err
	}
	return d.commit(ctx, "Put the range back", after, before, v1alpha1.ReasonSucceeded)
}

func (d *demo) cutDatabase(ctx context.Context) error {
	const before, after = "ports: [5432]", "ports: [5423]"
	hash, err := d.edit("Tidy the shop's policy", policyFile, before, after)
	if err != nil {
		return err
	}
	d.say("This is what its pull request would have said.")
	if err := d.review(ctx, "plan", "--base", "HEAD~1", overlay); err != nil {
		return err
	}
	if err := d.showOutcome(ctx, hash, v1alpha1.ReasonInvalidConfig); err != nil {
		return err
	}
	if hash, err = d.edit("Put the port back", policyFile, after, before); err != nil {
		return err
	}
	return d.showOutcome(ctx, hash, v1alpha1.ReasonSucceeded)
}

func (d *demo) changeEncapsulation(ctx context.Context) error {
	err := d.commit(ctx, "Tunnel only between subnets", "encapsulation: VXLAN\n", "encapsulation: VXLANCrossSubnet\n", v1alpha1.ReasonApprovalRequired)
	if err != nil {
		return err
	}
	const approval = "encapsulation/" + pool + ":VXLAN->VXLANCrossSubnet"
	return d.commit(ctx, "Approve it", "  ipPools:\n", "  approvals:\n    - "+approval+"\n  ipPools:\n", v1alpha1.ReasonSucceeded)
}

func (d *demo) showPools(ctx context.Context) error {
	return d.kubectl(ctx, "get", "ippools", "--output=custom-columns=NAME:.metadata.name,CIDR:.spec.cidr,NAT:.spec.natOutgoing")
}

func (d *demo) invite() {
	fmt.Fprintf(d.out, `
The cluster keeps running until you press Ctrl-C. In another terminal:

  export KUBECONFIG=%s
  alias calico-gitops=%s kubectl=%s
  cd %s
  calico-gitops status --watch

Edit %s there, commit and push. The controller's log is %s.
`, quote(d.cluster.Kubeconfig), quote(d.binary), quote(d.cluster.KubectlPath()), quote(d.repo.Dir), configFile, d.controllerLog())
}
