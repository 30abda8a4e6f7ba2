package testbed

import (
	"context"
	"fmt"
	"os"
)

// BackUpEtcd copies etcd's data into an empty directory. etcd is down meanwhile.
func (c *Cluster) BackUpEtcd(ctx context.Context, dir string) error {
	c.etcd.Kill()
	if err := os.CopyFS(dir, os.DirFS(c.etcdDir)); err != nil {
		return fmt.Errorf("back up etcd: %w", err)
	}
	return c.launchEtcd(ctx)
}

// RestoreEtcd stops the control plane, puts back what BackUpEtcd copied, and starts it at the same addresses.
// Resource versions go back too, so the controller manager and the simulated nodes start afresh, with no pod behaviour.
func (c *Cluster) RestoreEtcd(ctx context.Context, dir string) error {
	c.stopProcesses()
	if err := os.RemoveAll(c.etcdDir); err != nil {
		return fmt.Errorf("restore etcd: %w", err)
	}
	if err := os.CopyFS(c.etcdDir, os.DirFS(dir)); err != nil {
		return fmt.Errorf("restore etcd: %w", err)
	}
	steps := []func(context.Context) error{c.launchEtcd, c.launchAPIServer}
	if c.options.Workloads {
		steps = append(steps, c.startControllerManager, c.startSimulator)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
