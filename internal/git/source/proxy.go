package source

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
)

var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

func parseProxy(secret map[string][]byte) (*url.URL, error) {
	if secret == nil {
		return nil, nil
	}
	address, err := url.Parse(value(secret, "address"))
	if err != nil || address.Hostname() == "" || proxyPorts[address.Scheme] == "" {
		return nil, errors.New("the proxy Secret's address is missing or not valid; write http://, https:// or socks5://, then host:port")
	}
	if username := value(secret, "username"); username != "" {
		address.User = url.UserPassword(username, value(secret, "password"))
	}
	if address.Port() == "" {
		address.Host = net.JoinHostPort(address.Hostname(), proxyPorts[address.Scheme])
	}
	return address, nil
}

func proxySecrets(address *url.URL) []string {
	if address == nil || address.User == nil {
		return nil
	}
	password, _ := address.User.Password()
	return []string{password, address.User.Username() + ":" + password}
}

func basicAuth(username, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+password))
}

func errProxyAuth() error {
	return authFailure("the proxy refused its credentials; check username and password in the Secret that spec.source.proxySecretRef names")
}

func checkTunnel(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusProxyAuthRequired:
		return errProxyAuth()
	}
	return unavailable("the proxy answered %d when asked for a tunnel; check that it allows this host and port", response.StatusCode)
}

// dial connects to target, through a proxy if there is one.
func dial(ctx context.Context, through *url.URL, target string) (net.Conn, error) {
	if through == nil {
		return proxy.Dial(ctx, "tcp", target) // Direct, unless ALL_PROXY is set.
	}
	if through.Scheme == "http" || through.Scheme == "https" {
		return tunnel(ctx, through, target)
	}
	dialer, err := proxy.FromURL(through, proxy.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", target)
}

func tunnel(ctx context.Context, through *url.URL, target string) (net.Conn, error) {
	var dialer proxy.ContextDialer = &net.Dialer{}
	if through.Scheme == "https" {
		dialer = &tls.Dialer{}
	}
	conn, err := dialer.DialContext(ctx, "tcp", through.Host)
	if err != nil {
		return nil, fmt.Errorf("connect to the proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	reader := bufio.NewReader(conn)
	if err := askForTunnel(conn, reader, through.User, target); err != nil {
		_ = conn.Close()
		return nil, err
	}
	// The server speaks first, so its greeting may be in the buffer already.
	return bufferedConn{Conn: conn, reader: reader}, nil
}

func askForTunnel(to io.Writer, from *bufio.Reader, user *url.Userinfo, target string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", basicAuth(user.Username(), password))
	}
	if err := request.Write(to); err != nil {
		return err
	}
	response, err := http.ReadResponse(from, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return err
	}
	return checkTunnel(response)
}

type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
