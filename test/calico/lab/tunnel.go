//go:build linux

package lab

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"time"
)

const tunnelSocket = "/run/tunnel.sock"

const egressSelector = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: ` + tunnelSocket + `}}}
`

// startTunnel lets the API server reach webhooks, aggregated servers and kubelets, and returns its flags for that.
// The control plane is on no node and has no route to pods, so its connections start on the first node, as with Konnectivity.
func (l *Lab) startTunnel(dir string) ([]string, error) {
	listener, err := net.Listen("unix", tunnelSocket)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: http.HandlerFunc(l.tunnel), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	l.cleanups = append(l.cleanups, func() { server.Close() })
	config := filepath.Join(dir, "egress.yaml")
	return []string{
		"--egress-selector-config-file=" + config,
		"--kubelet-preferred-address-types=InternalIP",
		// It then picks a Service's pod itself, and so needs no kube-proxy.
		"--enable-aggregator-routing",
	}, writeFile(config, []byte(egressSelector))
}

// tunnel serves one HTTP CONNECT.
func (l *Lab) tunnel(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 10*time.Second)
	defer cancel()
	target, err := l.Nodes[0].network().dial(ctx, "tcp", r.URL.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer target.Close()
	apiServer, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer apiServer.Close()
	fmt.Fprint(apiServer, "HTTP/1.1 200 OK\r\n\r\n")
	// When either side fails or closes, both are closed, which is all that the other can be told.
	go func() {
		_, _ = io.Copy(target, buffered)
		target.Close()
	}()
	_, _ = io.Copy(apiServer, target)
}
