//go:build linux

package lab

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"text/template"

	"k8s.io/client-go/util/cert"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

//go:embed config
var configFiles embed.FS

// SetKubeProxy runs kube-proxy as a DaemonSet in that mode, or deletes it, which leaves its rules. It does not wait for the pods.
func (l *Lab) SetKubeProxy(ctx context.Context, mode v1alpha1.KubeProxy) error {
	if mode == v1alpha1.KubeProxyNone {
		_, err := l.Kubectl(ctx, "delete", "--ignore-not-found", "--namespace=kube-system", "daemonset/kube-proxy")
		return err
	}
	server, err := url.Parse(l.Config.Host)
	if err != nil {
		return err
	}
	return l.applyAddon(ctx, "kube-proxy.yaml", addonValues{Mode: mode, APIServer: server})
}

// StartDNS installs CoreDNS, from DNSImage. Its pod waits for a network plugin.
func (l *Lab) StartDNS(ctx context.Context) error {
	return l.applyAddon(ctx, "coredns.yaml", addonValues{})
}

// StartOperator runs the Tigera operator, from OperatorImage.
func (l *Lab) StartOperator(ctx context.Context) error {
	return l.applyAddon(ctx, "operator.yaml", addonValues{})
}

// StartVPA installs the VerticalPodAutoscaler's CRDs, admission controller and updater. Nodes have no usage figures for a recommender.
func (l *Lab) StartVPA(ctx context.Context) error {
	if _, err := l.Kubectl(ctx, "create", "--validate=false", "--filename", filepath.Join(os.Getenv(binDirVariable), "vpa-crds.yaml")); err != nil {
		return err
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("vpa-webhook.vpa.svc", nil, nil)
	if err != nil {
		return err
	}
	return l.applyAddon(ctx, "vpa.yaml", addonValues{Certificate: string(certificate), Key: string(key)})
}

type addonValues struct {
	Mode             v1alpha1.KubeProxy
	APIServer        *url.URL
	Certificate, Key string
}

func (l *Lab) applyAddon(ctx context.Context, name string, values addonValues) error {
	objects, err := template.ParseFS(configFiles, "config/"+name)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	file := filepath.Join(l.logDir, name)
	if err := errors.Join(objects.Execute(&text, values), writeFile(file, text.Bytes())); err != nil {
		return err
	}
	_, err = l.Kubectl(ctx, "apply", "--server-side", "--validate=false", "--filename", file)
	return err
}
