package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	fluxNamespace = "flux-system"
	fluxAccount   = "flux"
)

// flux is source-controller and kustomize-controller. Its repository holds our
// render as plain YAML, so it has no patches to apply.
type flux struct {
	*rig
	fluxConventions
	// crdsApart gives the CRDs a Kustomization of their own.
	crdsApart bool
}

func (f flux) String() string {
	if f.crdsApart {
		return "Flux, CRDs apart"
	}
	return "Flux"
}

func (flux) user() string         { return "system:serviceaccount:" + fluxNamespace + ":" + fluxAccount }
func (flux) watchesObjects() bool { return false }

var fluxFiles = []string{
	"source-controller", "kustomize-controller", "source.toolkit.fluxcd.io_gitrepositories.yaml", "kustomize.toolkit.fluxcd.io_kustomizations.yaml",
}

func (f flux) programs(ctx context.Context, dir string) ([]program, error) {
	kubeconfig, err := f.installPeer(ctx, f.fluxDir, fluxNamespace, fluxAccount)
	storage, addressErr := freeAddress()
	artifacts := filepath.Join(dir, "artifacts")
	command := func(name string, args ...string) program {
		// By default both listen on every interface.
		args = append(args, "--metrics-addr="+anyPort, "--health-addr="+anyPort, "--watch-all-namespaces=false")
		cmd := exec.Command(filepath.Join(f.fluxDir, name), args...)
		cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "RUNTIME_NAMESPACE=" + fluxNamespace}
		return program{name, cmd, controllerReady}
	}
	return []program{
		command("source-controller", "--storage-path="+artifacts, "--storage-addr="+storage, "--storage-adv-addr="+storage),
		command("kustomize-controller", "--concurrent-ssa=8", "--requeue-dependency=1s", "--no-remote-bases"),
	}, errors.Join(err, addressErr, os.Mkdir(artifacts, 0o700))
}

func (f flux) files(dir string, s settings) (files, error) {
	objects, err := f.render(dir, s)
	resources := "[../../crds/crds.yaml, calico.yaml]"
	if f.crdsApart {
		resources = "[calico.yaml]"
	}
	return files{
		"crds/crds.yaml":            string(objects.Filter(isCRD).YAML()),
		dir + "/calico.yaml":        string(objects.Filter(isNotCRD).YAML()),
		dir + "/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: " + resources + "\n",
	}, err
}

// resources leaves spec.wait and spec.dependsOn off, since Flux is faster without: both poll.
func (f flux) resources(url string) []*unstructured.Unstructured {
	kustomization := func(name, path string) *unstructured.Unstructured {
		k := resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", fluxNamespace, map[string]any{
			"sourceRef": map[string]any{"kind": "GitRepository", "name": "calico"}, "path": path,
			"prune": true, "interval": "1h", "retryInterval": "1s", "timeout": patience.String(),
		})
		k.SetName(name)
		return k
	}
	all := []*unstructured.Unstructured{resource("source.toolkit.fluxcd.io/v1", "GitRepository", fluxNamespace, map[string]any{
		"url": url, "ref": map[string]any{"branch": "main"}, "interval": "1h", "sparseCheckout": []any{"crds", ownDir},
	})}
	if f.crdsApart {
		all = append(all, kustomization("crds", "crds"))
	}
	return append(all, kustomization("calico", ownDir))
}

func (flux) pollEvery(interval time.Duration) string {
	return fmt.Sprintf(`{"spec":{"interval":%q}}`, interval)
}
