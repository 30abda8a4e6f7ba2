//go:build linux

package calico_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

const etcdTLSAddress = lab.ControlPlaneIP + ":2379"

// identity is a certificate of its own signing, and its key, in PEM.
type identity struct{ cert, key []byte }

func newIdentity(name string) identity {
	GinkgoHelper()
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.ParseIP(lab.ControlPlaneIP)},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	return identity{
		cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))}),
		key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}),
	}
}

func (s *site) createSecret(name string, data map[string][]byte) {
	GinkgoHelper()
	Expect(s.Client.Create(s.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name}, Data: data})).To(Succeed())
}

// createTyphaSecrets has each side trust the other.
func (s *site) createTyphaSecrets() {
	GinkgoHelper()
	server, client := newIdentity("typha-server"), newIdentity("typha-client")
	s.createSecret("typha-server", map[string][]byte{"tls.crt": server.cert, "tls.key": server.key, "ca.crt": client.cert})
	s.createSecret("typha-client", map[string][]byte{"tls.crt": client.cert, "tls.key": client.key, "ca.crt": server.cert})
}

// serveEtcdOverTLS puts a proxy before etcd that lets in only the certificate in the Secret named etcd.
func (s *site) serveEtcdOverTLS() {
	GinkgoHelper()
	server, client := newIdentity("etcd"), newIdentity("calico")
	s.createSecret("etcd", map[string][]byte{"etcd-cert": client.cert, "etcd-key": client.key, "etcd-ca": server.cert})
	config := &tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair(server.cert, server.key))},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(), NextProtos: []string{"h2"},
	}
	Expect(config.ClientCAs.AppendCertsFromPEM(client.cert)).To(BeTrue())
	listener := must(tls.Listen("tcp", etcdTLSAddress, config))
	DeferCleanup(listener.Close)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go forward(conn, strings.TrimPrefix(s.EtcdURL, "http://"))
		}
	}()
}

// forward ends when either side does. The client sees any error as a closed connection.
func forward(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}
