//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// Lab is a control plane and three nodes on one link, with no network plugin yet. Only one can run at a time.
type Lab struct {
	*testbed.Cluster
	Nodes []*Node
	// Log is a timeline of what the kubelets did, to which a test may add.
	Log *log.Logger

	logDir   string
	core     corev1client.CoreV1Interface
	shutdown context.Context
	cleanups []func()

	mu      sync.Mutex
	pods    map[string]*pod // by UID
	crashes []string
}

// Node is a network namespace and a directory for its host paths.
type Node struct {
	Name, IP, PodCIDR string
	ipv6              string
}

// Start returns a lab that writes its timeline and every container's output to logDir.
func Start(ctx context.Context, logDir string) (*Lab, error) {
	if !isolated {
		return nil, errors.New("the lab runs only inside lab.Main")
	}
	l := &Lab{logDir: logDir, pods: map[string]*pod{}}
	for _, step := range []func(context.Context) error{l.startTimeline, l.startControlPlane, l.addNodes, l.startKubelet} {
		if err := step(ctx); err != nil {
			l.Stop()
			return nil, err
		}
	}
	return l, nil
}

// Stop ends every program and removes the namespaces.
func (l *Lab) Stop() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
}

// Crashes lists the containers that exited by themselves or failed their liveness probe.
func (l *Lab) Crashes() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.crashes)
}

// LogFile opens a file beside the containers' logs.
func (l *Lab) LogFile(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(l.logDir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
}

func (l *Lab) startTimeline(context.Context) error {
	file, err := l.LogFile("timeline")
	if err != nil {
		return err
	}
	l.Log = log.New(file, "", log.Ltime|log.Lmicroseconds|log.LUTC)
	l.cleanups = append(l.cleanups, func() { file.Close() })
	return nil
}

func (l *Lab) startControlPlane(ctx context.Context) (err error) {
	// Felix finds typha through its EndpointSlices.
	options := testbed.Options{Workloads: true, Audit: true, Address: fabricIP, Controllers: []string{"endpointslice"}}
	if l.Cluster, err = testbed.Start(ctx, options); err != nil {
		return err
	}
	l.cleanups = append(l.cleanups, l.Cluster.Stop)
	l.core, err = corev1client.NewForConfig(l.Config)
	return err
}

func (l *Lab) addNodes(ctx context.Context) error {
	for i := 1; i <= 3; i++ {
		node := &Node{
			Name: fmt.Sprint("node-", i), IP: fmt.Sprint("10.250.0.1", i), ipv6: fmt.Sprint("fd00:250::1", i),
			PodCIDR: fmt.Sprintf("10.244.%d.0/24", i),
		}
		l.Nodes = append(l.Nodes, node)
		l.cleanups = append(l.cleanups, node.remove)
		if err := node.create(); err != nil {
			return err
		}
		if err := l.AddNodes(ctx, testbed.Node{Name: node.Name, IP: node.IP, PodCIDR: node.PodCIDR, External: true}); err != nil {
			return err
		}
	}
	return nil
}

// Run runs one of the machine's programs in the node's network.
func (n *Node) Run(command ...string) (string, error) { return n.network().run("", command...) }

func (n *Node) network() netns { return netns(n.Name) }

func (n *Node) path(hostPath string) string { return filepath.Join(workDir, "nodes", n.Name, hostPath) }

func (n *Node) create() error {
	if err := n.network().create(); err != nil {
		return err
	}
	err := netns("").ip("link add "+n.Name+" type veth peer name eth0 netns "+n.Name, "link set "+n.Name+" master fabric up")
	if err != nil {
		return err
	}
	err = n.network().ip(
		"address add "+n.IP+"/24 dev eth0",
		"address add "+n.ipv6+"/64 dev eth0 nodad",
		"link set eth0 up",
		// A node has a default route. This one ends at the bridge.
		"route add default via "+fabricIP,
		"route add default via "+fabricIPv6,
	)
	if err != nil {
		return err
	}
	// Kubernetes asks this of every node.
	return n.network().do(func() error {
		return errors.Join(writeFile("/proc/sys/net/ipv4/ip_forward", []byte("1")), writeFile("/proc/sys/net/ipv6/conf/all/forwarding", []byte("1")))
	})
}

func (n *Node) remove() {
	_ = netns("").ip("link delete " + n.Name) // at once, whereas a namespace goes in its own time
	n.network().remove()
	_ = os.RemoveAll(n.path("/")) // it is in memory, and goes with the isolated process
}

// RoutePodCIDRs makes the fabric route each node's podCIDR to that node, as a cloud's route controller does.
func (l *Lab) RoutePodCIDRs() error {
	const forwarding = "/proc/sys/net/ipv4/ip_forward"
	l.cleanups = append(l.cleanups, func() {
		// The next lab starts without them, and the last one's go with the isolated process.
		_, _ = writeFile(forwarding, []byte("0")), netns("").ip("route flush proto static")
	})
	for _, node := range l.Nodes {
		if err := netns("").ip("route add " + node.PodCIDR + " via " + node.IP + " proto static"); err != nil {
			return err
		}
	}
	return writeFile(forwarding, []byte("1"))
}
