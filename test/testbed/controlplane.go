package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
)

const (
	// AdminUser is the name in Requests of Cluster.Client and Cluster.Kubectl.
	AdminUser = "admin"
	// ServiceCIDR is the cluster's range for Services.
	ServiceCIDR = "10.96.0.0/12"

	systemUser   = "testbed" // the controller manager and the simulated nodes
	loopback     = "127.0.0.1"
	kubectlCache = "kubectl-cache"
)

var systemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

func (c *Cluster) writeFiles(context.Context) error {
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.tokens = map[string]string{AdminUser: rand.Text(), systemUser: rand.Text()}
	var tokens []byte
	for user, token := range c.tokens {
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,system:masters\n", token, user)
	}
	return errors.Join(
		os.MkdirAll(c.options.Dir, 0o700),
		os.WriteFile(c.path("tokens.csv"), tokens, 0o600),
		os.WriteFile(c.path("accounts.key"), key, 0o600),
		os.WriteFile(c.path("audit.yaml"), []byte(auditPolicy), 0o600),
	)
}

func (c *Cluster) startEtcd(ctx context.Context) error {
	return onFreePorts(c.options.Address, 2, func(ports []string) error {
		c.EtcdURL = "http://" + net.JoinHostPort(c.options.Address, ports[0])
		c.etcdPeerURL = "http://" + net.JoinHostPort(c.options.Address, ports[1])
		c.etcdDir = c.path("etcd-" + ports[0])
		return c.launchEtcd(ctx)
	})
}

func (c *Cluster) launchEtcd(ctx context.Context) (err error) {
	c.etcd, err = c.launch(ctx, c.programs.etcd, []string{
		"--data-dir=" + c.etcdDir,
		"--listen-client-urls=" + c.EtcdURL,
		"--advertise-client-urls=" + c.EtcdURL,
		"--listen-peer-urls=" + c.etcdPeerURL,
		"--initial-advertise-peer-urls=" + c.etcdPeerURL,
		"--initial-cluster=default=" + c.etcdPeerURL,
		"--unsafe-no-fsync",
		"--log-level=error",
	}, func() error { return get(ctx, http.DefaultClient, c.EtcdURL+"/health") })
	return err
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	return onFreePorts(c.options.Address, 1, func(ports []string) error {
		c.apiPort = ports[0]
		c.Config = &rest.Config{Host: "https://" + net.JoinHostPort(c.options.Address, c.apiPort), BearerToken: c.tokens[AdminUser], QPS: -1}
		return c.launchAPIServer(ctx)
	})
}

// RestartAPIServer kills the API server, which cuts every watch, and returns when a new one is ready at the same address.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.apiServer.Kill()
	return c.launchAPIServer(ctx)
}

func (c *Cluster) launchAPIServer(ctx context.Context) (err error) {
	args := []string{
		"--etcd-servers=" + c.EtcdURL,
		"--bind-address=" + c.options.Address,
		"--advertise-address=" + c.options.Address,
		"--secure-port=" + c.apiPort,
		"--endpoint-reconciler-type=none",
		"--cert-dir=" + c.path("certs"),
		"--token-auth-file=" + c.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--allow-privileged=true",
		"--service-cluster-ip-range=" + ServiceCIDR,
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path("accounts.key"),
		"--service-account-signing-key-file=" + c.path("accounts.key"),
		// These would refuse a pod whose account or priority class is missing, and taint each new node.
		"--disable-admission-plugins=ServiceAccount,Priority,TaintNodesByCondition",
	}
	if c.options.Audit {
		args = append(args, "--audit-policy-file="+c.path("audit.yaml"), "--audit-log-path="+c.path(auditLog), "--audit-log-maxsize=100000")
	}
	c.apiServer, err = c.launch(ctx, c.programs.apiServer, args, func() error { return c.apiServerReady(ctx) })
	return err
}

func (c *Cluster) apiServerReady(ctx context.Context) error {
	// The API server writes its own certificate as it starts.
	config := rest.CopyConfig(c.Config)
	var err error
	if config.CAData, err = os.ReadFile(c.path("certs/apiserver.crt")); err != nil {
		return err
	}
	config.BearerToken = c.tokens[systemUser]
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	paths := []string{"/readyz", "/api/v1/namespaces/default/services/kubernetes"}
	for _, namespace := range systemNamespaces {
		paths = append(paths, "/api/v1/namespaces/"+namespace)
	}
	for _, path := range paths {
		if err := get(ctx, client, config.Host+path); err != nil {
			return err
		}
	}
	if c.Config.CAData == nil {
		c.Config.CAData = config.CAData
	}
	return nil
}

// startControllerManager leaves out the endpoint controllers: with endpoints, the API server would dial simulated pods.
func (c *Cluster) startControllerManager(ctx context.Context) error {
	kubeconfig, err := c.writeKubeconfig(systemUser, c.tokens[systemUser])
	if err != nil {
		return err
	}
	controllers := []string{"daemonset", "deployment", "replicaset", "garbagecollector", "namespace", "serviceaccount", "disruption", "resourcequota"}
	c.controllerManager, err = c.launch(ctx, c.programs.controllerManager, []string{
		"--kubeconfig=" + kubeconfig,
		"--controllers=" + strings.Join(append(controllers, c.options.Controllers...), ","),
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=2000",
		"--kube-api-burst=4000",
	}, func() error {
		for _, namespace := range systemNamespaces {
			if _, err := c.core.ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// launch starts a program with a log file of its own and waits until it is ready.
func (c *Cluster) launch(ctx context.Context, program string, args []string, ready func() error) (*Process, error) {
	name := filepath.Base(program)
	log, err := os.OpenFile(c.path(name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(os.Environ(), "GOGC=300") // memory is cheaper here than CPU
	p, err := StartProcess(cmd)
	if err != nil {
		return nil, err
	}
	err = poll(ctx, func() error {
		select {
		case <-p.Done():
			return errExited
		default:
			return ready()
		}
	})
	if err != nil {
		p.Kill()
		text, _ := os.ReadFile(log.Name()) // the log only adds detail
		return nil, fmt.Errorf("start %s: %w; its log ends:\n%s", name, err, text[max(0, len(text)-2000):])
	}
	return p, nil
}

// onFreePorts calls start with ports that were free a moment ago, and again if another process has taken one since.
func onFreePorts(address string, count int, start func(ports []string) error) error {
	for attempt := 1; ; attempt++ {
		ports, err := freePorts(address, count)
		if err != nil {
			return err
		}
		if err = start(ports); !errors.Is(err, errExited) || attempt == 3 {
			return err
		}
	}
}

func freePorts(address string, count int) ([]string, error) {
	ports := make([]string, count)
	for i := range ports {
		listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func get(ctx context.Context, client *http.Client, url string) error {
	_, err := send(ctx, client, http.MethodGet, url, nil)
	return err
}

func send(ctx context.Context, client *http.Client, method, url string, body io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %.500s", url, response.Status, answer)
	}
	return answer, err
}
