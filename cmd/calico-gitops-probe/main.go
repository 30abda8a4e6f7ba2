// Command calico-gitops-probe checks a node's network. The controller runs it; see docs/probes.md.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/probe"
)

const account = "/var/run/secrets/kubernetes.io/serviceaccount/"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	if err := run(ctx, log, os.Args[len(os.Args)-1]); err != nil && ctx.Err() == nil {
		log.Error(err.Error())
		os.Exit(1)
	}
}

func run(ctx context.Context, log *slog.Logger, mode string) error {
	apiServer := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	switch mode {
	case "pod":
		return (&probe.Pod{UID: os.Getenv("POD_UID"), APIServer: apiServer, Resolver: net.DefaultResolver}).Run(ctx)
	case "host":
		client, err := newClient()
		if err != nil {
			return err
		}
		api := probe.API{
			Client: client, Server: "https://" + apiServer, TokenFile: account + "token",
			Namespace: os.Getenv("POD_NAMESPACE"), Node: os.Getenv("NODE_NAME"),
		}
		return (&probe.Host{API: api, Log: log}).Run(ctx)
	case "exit":
		// That the pod has started is all that it is for.
		return nil
	}
	return errors.New("usage: calico-gitops-probe pod|host|exit")
}

func newClient() (*http.Client, error) {
	authority, err := os.ReadFile(account + "ca.crt")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	return &http.Client{Transport: &http.Transport{
		DialContext:     (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSClientConfig: &tls.Config{RootCAs: roots}, TLSHandshakeTimeout: 10 * time.Second,
		// Pings find a watch whose connection has gone silent.
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 5 * time.Second},
	}}, err
}
