package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing/fstest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
)

const (
	fluxNamespace = "flux-system"
	fluxAccount   = "flux"
)

// flux is source-controller and kustomize-controller. Its repository holds our
// render as plain YAML, so it has no patches to apply.
type flux struct{ *rig }

func (flux) String() string       { return "Flux" }
func (flux) user() string         { return "system:serviceaccount:" + fluxNamespace + ":" + fluxAccount }
func (flux) watchesObjects() bool { return false }

func checkFluxDir(dir string) (string, error) {
	for _, name := range []string{
		"source-controller", "kustomize-controller", "source.toolkit.fluxcd.io_gitrepositories.yaml", "kustomize.toolkit.fluxcd.io_kustomizations.yaml",
	} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return "", fmt.Errorf("%w; it must hold both controllers, and the files of their config/crd/bases", err)
		}
	}
	return filepath.Abs(dir)
}

func (f flux) commands(ctx context.Context, dir string) ([]*exec.Cmd, error) {
	for _, args := range [][]string{
		{"apply", "--server-side", "--validate=false", "--filename", f.fluxDir},
		{"wait", "--for=condition=Established", "--timeout=" + patience.String(), "--filename", f.fluxDir},
		{"create", "namespace", fluxNamespace},
		{"create", "serviceaccount", "--namespace", fluxNamespace, fluxAccount},
		{"create", "clusterrolebinding", fluxAccount, "--clusterrole=cluster-admin", "--user", f.user()},
	} {
		if _, err := f.cluster.Kubectl(ctx, args...); err != nil {
			return nil, err
		}
	}
	kubeconfig, err := f.cluster.ServiceAccountKubeconfig(ctx, fluxNamespace, fluxAccount)
	storage, addressErr := freeAddress()
	artifacts := filepath.Join(dir, "artifacts")
	command := func(name string, args ...string) *exec.Cmd {
		// By default both listen on every interface.
		args = append(args, "--metrics-addr="+anyPort, "--health-addr="+anyPort, "--watch-all-namespaces=false")
		cmd := exec.Command(filepath.Join(f.fluxDir, name), args...)
		cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "RUNTIME_NAMESPACE=" + fluxNamespace}
		return cmd
	}
	return []*exec.Cmd{
		command("source-controller", "--storage-path="+artifacts, "--storage-addr="+storage, "--storage-adv-addr="+storage),
		command("kustomize-controller", "--concurrent-ssa=8", "--requeue-dependency=1s", "--no-remote-bases"),
	}, errors.Join(err, addressErr, os.Mkdir(artifacts, 0o700))
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (f flux) files(dir string, s settings) (files, error) {
	objects, err := f.render(dir, s)
	isCRD := func(o manifest.Object) bool { return o.ID.Is(manifest.CRD) }
	return files{
		"crds/crds.yaml":            string(objects.Filter(isCRD).YAML()),
		dir + "/calico.yaml":        string(objects.Filter(func(o manifest.Object) bool { return !isCRD(o) }).YAML()),
		dir + "/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [../../crds/crds.yaml, calico.yaml]\n",
	}, err
}

// render returns the objects that both sides apply.
func (r *rig) render(dir string, s settings) (manifest.Set, error) {
	tree := fstest.MapFS{}
	for name, content := range merge(r.shared(), r.overlay(dir, s)) {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	rendered, err := render.Cluster(repo.FS(tree), dir)
	if err != nil {
		return nil, err
	}
	return rendered.Objects, nil
}

// resources leaves spec.wait off: its health checks poll every five seconds, and Flux is faster without.
func (flux) resources(url string) []*unstructured.Unstructured {
	return []*unstructured.Unstructured{
		resource("source.toolkit.fluxcd.io/v1", "GitRepository", fluxNamespace, map[string]any{
			"url": url, "ref": map[string]any{"branch": "main"}, "interval": "1h", "sparseCheckout": []any{"crds", ownDir},
		}),
		resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", fluxNamespace, map[string]any{
			"sourceRef": map[string]any{"kind": "GitRepository", "name": "calico"}, "path": ownDir,
			"prune": true, "interval": "1h", "retryInterval": "1s", "timeout": patience.String(),
		}),
	}
}

func (flux) pollEvery(interval time.Duration) string {
	return fmt.Sprintf(`{"spec":{"interval":%q}}`, interval)
}
