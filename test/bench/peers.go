package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
)

// peerDir returns the directory that a variable names, or "" if it is unset.
func peerDir(variable string, needed []string) (string, error) {
	dir := os.Getenv(variable)
	if dir == "" {
		return "", nil
	}
	for _, name := range needed {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return "", fmt.Errorf("%s: %w; it must hold %s", variable, err, strings.Join(needed, ", "))
		}
	}
	return filepath.Abs(dir)
}

// installPeer applies the CRDs in dir, and returns the kubeconfig of a new ServiceAccount that is cluster-admin.
func (r *rig) installPeer(ctx context.Context, dir, namespace, account string) (string, error) {
	for _, args := range [][]string{
		{"apply", "--server-side", "--validate=false", "--filename", dir},
		{"wait", "--for=condition=Established", "--timeout=" + patience.String(), "--filename", dir},
		{"create", "namespace", namespace},
		{"create", "serviceaccount", "--namespace", namespace, account},
		{"create", "clusterrolebinding", account, "--clusterrole=cluster-admin", "--serviceaccount", namespace + ":" + account},
	} {
		if _, err := r.cluster.Kubectl(ctx, args...); err != nil {
			return "", err
		}
	}
	return r.cluster.ServiceAccountKubeconfig(ctx, namespace, account)
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// render returns the objects that every side applies.
func (r *rig) render(dir string, s settings) (manifest.Set, error) {
	rendered, err := render.Cluster(repo.OfFiles(merge(r.shared(), r.overlay(dir, s))), dir)
	if err != nil {
		return nil, err
	}
	return rendered.Objects, nil
}

func isCRD(o manifest.Object) bool    { return o.ID.Is(manifest.CRD) }
func isNotCRD(o manifest.Object) bool { return !isCRD(o) }
