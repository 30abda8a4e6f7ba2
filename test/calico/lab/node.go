//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// Node has namespaces of its own, and in them a containerd and a kubelet. It can write to none of the machine's files but its logs.
type Node struct {
	Name, IP, PodCIDR string
	Subnet            Subnet

	ipv6 string
	// logDir is its /var/log.
	logDir string
	// init is its process 1. When that ends, so does all else on the node.
	init *testbed.Process
}

// AddNodes starts a node in each of the subnets, and returns them once their kubelets have reported.
func (l *Lab) AddNodes(ctx context.Context, subnets ...Subnet) (added []*Node, _ error) {
	for _, subnet := range subnets {
		l.started++
		number := l.started
		node := &Node{Name: fmt.Sprint("node-", number), PodCIDR: fmt.Sprintf("10.244.%d.0/24", number), Subnet: subnet}
		node.IP, node.ipv6 = subnet.addresses(10 + number)
		node.logDir = filepath.Join(l.logDir, node.Name)
		l.cleanups = append(l.cleanups, node.stop)
		if err := inOrder(node.startInit, node.connect); err != nil {
			return nil, fmt.Errorf("start %s: %w", node.Name, err)
		}
		l.Nodes, added = append(l.Nodes, node), append(added, node)
	}
	results := make(chan error)
	for _, node := range added {
		go func() { results <- l.join(ctx, node) }()
	}
	var err error
	for range added {
		err = errors.Join(err, <-results)
	}
	return added, err
}

// Run runs one of the machine's programs on the node.
func (n *Node) Run(command ...string) (string, error) { return combinedOutput(n.command(command...)) }

func (n *Node) command(command ...string) *exec.Cmd {
	enter := []string{"--target", strconv.Itoa(n.init.PID()), "--mount", "--pid", "--net", "--uts", "--ipc", "--"}
	cmd := exec.Command("nsenter", append(enter, command...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + nodeTempDir}
	return cmd
}

func (n *Node) network() netns { return netns(fmt.Sprintf("/proc/%d/ns/net", n.init.PID())) }

// path returns the name, outside the node, of one of its files.
func (n *Node) path(name string) string { return fmt.Sprintf("/proc/%d/root%s", n.init.PID(), name) }

func (n *Node) startInit() error {
	if err := os.Mkdir(n.logDir, 0o755); err != nil {
		return err
	}
	done, doneWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer done.Close()
	cmd := self(nodeRole, n.Name, n.logDir, n.Subnet.RouterIP())
	cmd.Stdout, cmd.Stderr = doneWriter, os.Stderr
	n.init, err = testbed.StartProcess(cmd)
	doneWriter.Close()
	if err != nil {
		return err
	}
	// Without this answer, the machine is not known to be out of a kubelet's reach.
	if answer, _ := io.ReadAll(done); string(answer) != nodeInitDone {
		return errors.New("its process 1 has failed; see standard error")
	}
	return nil
}

func (n *Node) connect() error {
	if err := n.Subnet.attach(n.network(), n.Name, "eth0", n.IP, n.ipv6); err != nil {
		return err
	}
	router, routerIPv6 := n.Subnet.addresses(routerHost)
	// Kubernetes asks every node to forward.
	return errors.Join(n.network().ip("route add default via "+router, "route add default via "+routerIPv6), n.network().forward())
}

// join registers the node itself, so that its podCIDR does not depend on the order in which kubelets start.
func (l *Lab) join(ctx context.Context, n *Node) error {
	object := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name}, Spec: corev1.NodeSpec{PodCIDR: n.PodCIDR}}
	if err := errors.Join(l.Client.Create(ctx, object), os.CopyFS(n.path("/run/lab"), configFiles)); err != nil {
		return err
	}
	err := n.startDaemon(ctx, []string{"containerd", "--config=/run/lab/config/containerd.toml"}, func() error {
		// The socket opens before the CRI plugin is ready, and a kubelet that meets it so gives up. This is the plugin's last step.
		log, err := os.ReadFile(filepath.Join(n.logDir, "containerd.log"))
		if text := string(log); !strings.Contains(text, "Start streaming server") || !strings.Contains(text, "successfully booted") {
			return errors.Join(err, errors.New("its CRI plugin has not started"))
		}
		return nil
	})
	if err != nil {
		return err
	}
	kubelet := []string{"kubelet", "--config=/run/lab/config/kubelet.yaml", "--kubeconfig=" + l.SystemKubeconfig, "--node-ip=" + n.IP}
	return n.startDaemon(ctx, kubelet, func() error {
		if err := l.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil || len(object.Status.Addresses) == 0 {
			return errors.Join(err, errors.New("it has reported no status"))
		}
		return nil
	})
}

func (n *Node) startDaemon(ctx context.Context, command []string, ready func() error) error {
	_, err := testbed.Launch(ctx, n.command(command...), filepath.Join(n.logDir, command[0]+".log"), ready)
	return err
}

// Kill ends all that runs on the node, and takes it out of Nodes. Kubernetes finds out in its own time.
func (l *Lab) Kill(n *Node) {
	n.stop()
	l.Nodes = slices.DeleteFunc(slices.Clone(l.Nodes), func(other *Node) bool { return other == n })
}

func (n *Node) stop() {
	n.init.Kill()
	_ = fabric.ip("link delete " + n.Name) // at once, whereas a namespace goes in its own time
}

// InstallPlugins gives the node the CNI plugins in a directory, as its operating system would.
func (n *Node) InstallPlugins(dir string) error {
	return os.CopyFS(n.path("/opt/cni/bin"), os.DirFS(dir))
}
