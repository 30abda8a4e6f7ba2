// Package testbed runs a real Kubernetes control plane as local processes, with simulated nodes.
// The tests, the benchmarks and the demo share it. See docs/testing.md.
package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// Options say which cluster to start. The zero value gives etcd and an API server.
type Options struct {
	// Dir holds data, credentials and logs. The default is a temporary directory, which Stop removes.
	Dir string
	// Workloads adds the controller manager, a scheduler and simulated kubelets.
	Workloads bool
	// RealNodes, in place of Workloads, adds the whole controller manager and kube-scheduler. The caller runs the kubelets.
	RealNodes bool
	// APIServerFlags are added to the API server's own.
	APIServerFlags []string
	// Audit records every request, for Requests.
	Audit bool
	// Address is where the API server and etcd listen. The default is 127.0.0.1.
	Address string
	// Progress is told what is being fetched or built. The default is standard error.
	Progress io.Writer
}

// Cluster is a running control plane.
type Cluster struct {
	// Config is that of the user AdminUser, with no rate limit.
	Config *rest.Config
	// Client reads live, and knows the built-in kinds, CRDs and NetworkSync.
	Client client.Client
	// Kubeconfig is the path of a file that equals Config.
	Kubeconfig string
	// SystemKubeconfig is the path of a file for Kubernetes' own components, whose requests are not recorded.
	SystemKubeconfig string
	// EtcdURL is where etcd answers, to anyone. Kubernetes uses the keys below /registry.
	EtcdURL string

	options   Options
	removeDir bool
	programs  programs
	tokens    map[string]string
	core      corev1client.CoreV1Interface

	etcd, apiServer, controllerManager, scheduler *Process
	apiPort, etcdPeerURL, etcdDir                 string

	simulator   *simulator
	baseline    map[string]keyValue
	auditOffset atomic.Int64
	nodeCount   atomic.Uint32
}

// Start returns a cluster that is ready for use. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	options.Address = cmp.Or(options.Address, loopback)
	options.Progress = cmp.Or[io.Writer](options.Progress, os.Stderr)
	found, err := findPrograms(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("find the control plane's programs: %w", err)
	}
	c := &Cluster{options: options, programs: found, removeDir: options.Dir == ""}
	if c.removeDir {
		if c.options.Dir, err = os.MkdirTemp("", "testbed-"); err != nil {
			return nil, err
		}
	}
	steps := []func(context.Context) error{c.writeFiles, c.startEtcd, c.startAPIServer, c.connect}
	if options.Workloads {
		steps = append(steps, c.startControllerManager, c.startSimulator)
	}
	if options.RealNodes {
		steps = append(steps, c.startScheduler, c.startControllerManager)
	}
	for _, step := range append(steps, c.recordBaseline) {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, err
		}
	}
	return c, nil
}

// Stop ends the cluster's processes. Their data is of no further use, so none is given time to shut down.
func (c *Cluster) Stop() {
	if c == nil {
		return
	}
	c.stopProcesses()
	if c.removeDir {
		_ = os.RemoveAll(c.options.Dir) // only a temporary directory is at stake
	}
}

func (c *Cluster) stopProcesses() {
	if c.simulator != nil {
		c.simulator.stop()
	}
	c.scheduler.Kill()
	c.controllerManager.Kill()
	c.apiServer.Kill()
	c.etcd.Kill()
}

func (c *Cluster) path(name string) string { return filepath.Join(c.options.Dir, name) }

func (c *Cluster) connect(context.Context) error {
	scheme := runtime.NewScheme()
	err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
	if err != nil {
		return err
	}
	if c.Client, err = client.New(c.Config, client.Options{Scheme: scheme, Log: klog.Background()}); err != nil {
		return err
	}
	config := rest.CopyConfig(c.Config)
	config.BearerToken, config.ContentType, config.UserAgent = c.tokens[systemUser], runtime.ContentTypeProtobuf, "kubelet"
	if c.core, err = corev1client.NewForConfig(config); err != nil {
		return err
	}
	if c.SystemKubeconfig, err = c.writeKubeconfig(systemUser, c.tokens[systemUser]); err != nil {
		return err
	}
	c.Kubeconfig, err = c.writeKubeconfig(AdminUser, c.Config.BearerToken)
	return err
}

func (c *Cluster) writeKubeconfig(name, token string) (string, error) {
	const entry = "testbed"
	path := c.path(name + ".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{entry: {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{entry: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{entry: {Cluster: entry, AuthInfo: entry}},
		CurrentContext: entry,
	}, path)
}

// ServiceAccountToken returns a token, good for a day, of an account that exists.
func (c *Cluster) ServiceAccountToken(ctx context.Context, namespace, name string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	request, err := c.core.ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("request a token for %s/%s: %w", namespace, name, err)
	}
	return request.Status.Token, nil
}

// ServiceAccountKubeconfig returns the path of a kubeconfig with the rights of an account that exists.
func (c *Cluster) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	token, err := c.ServiceAccountToken(ctx, namespace, name)
	if err != nil {
		return "", err
	}
	return c.writeKubeconfig(namespace+"_"+name, token)
}

// KubectlPath returns the kubectl that matches the API server.
func (c *Cluster) KubectlPath() string { return c.programs.kubectl }

// Kubectl runs kubectl as AdminUser and returns its standard output, trimmed. An error carries its standard error.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, c.programs.kubectl, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+c.path(kubectlCache), "KUBERC=off")
	return output(cmd)
}

// errExited ends a poll early.
var errExited = errors.New("the process has ended")

// poll calls check until it succeeds, for long enough to suit a machine under load.
func poll(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := check()
		if err == nil || errors.Is(err, errExited) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
