//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const (
	routerNetwork netns = netnsDir + "router"
	birdSocket          = "/run/router-bird.ctl"
)

// Router joins the two subnets, and is every node's default route. It drops what it has no route for.
type Router struct {
	logDir string
	bird   *testbed.Process
}

func (l *Lab) startRouter(context.Context) error {
	l.Router = &Router{logDir: l.logDir}
	l.cleanups = append(l.cleanups, l.Router.stop)
	if err := routerNetwork.create(); err != nil {
		return err
	}
	for _, s := range subnets {
		ipv4, ipv6 := s.addresses(routerHost)
		if err := s.attach(routerNetwork, s.routerLink(), s.routerLink(), ipv4, ipv6); err != nil {
			return err
		}
	}
	return errors.Join(routerNetwork.forward(), routerNetwork.ip("route add blackhole 0.0.0.0/0", "route add blackhole ::/0"))
}

func (s Subnet) routerLink() string { return fmt.Sprint("router-", int(s)) }

func (r *Router) stop() {
	r.bird.Kill()
	for _, s := range subnets {
		// The links go at once, whereas a namespace goes in its own time. The next router has another MAC address.
		_, _ = fabric.ip("link delete "+s.routerLink()), fabric.ip("neighbour flush dev "+s.bridge())
	}
	routerNetwork.remove()
}

// Run runs one of the machine's programs in the router's network.
func (r *Router) Run(command ...string) (string, error) { return routerNetwork.run("", command...) }

// RoutePodCIDRs makes the router send each node's podCIDR to that node, as a cloud's route controller does.
func (l *Lab) RoutePodCIDRs() error {
	var routes []string
	for _, node := range l.Nodes {
		routes = append(routes, "route replace "+node.PodCIDR+" via "+node.IP)
	}
	return routerNetwork.ip(routes...)
}

// Filter replaces the nftables rules for forwarded packets, such as "udp dport 4789 drop". Without any, all packets pass.
func (r *Router) Filter(rules ...string) error {
	const table = "table inet lab {}\nflush table inet lab\ntable inet lab {\nchain forward {\ntype filter hook forward priority 0\n%s\n}\n}\n"
	_, err := routerNetwork.run(fmt.Sprintf(table, strings.Join(rules, "\n")), "nft", "--file", "-")
	return err
}

// LimitMTU limits the packets that the router forwards to either subnet's own addresses. It fragments a larger one, or answers with ICMP.
func (r *Router) LimitMTU(mtu int) error {
	var routes []string
	for _, s := range subnets {
		ipv4, ipv6 := s.addresses(0)
		// The links keep their MTU, since a veth silently drops what is too large for its other end.
		limit := fmt.Sprintf(" dev %s mtu lock %d", s.routerLink(), mtu)
		routes = append(routes, "route replace "+ipv4+"/24"+limit, "route replace "+ipv6+"/64 metric 256"+limit)
	}
	return routerNetwork.ip(routes...)
}

// NoBGP says why the router cannot speak BGP on this machine, or is empty.
func NoBGP() string {
	if version, _ := combinedOutput(exec.Command("bird", "--version")); !strings.HasPrefix(version, "BIRD version 2.") {
		return "the router needs BIRD 2 on PATH, to speak BGP"
	}
	return ""
}

// StartBGP starts BIRD 2 anew, with the given protocols beside those that put the routes it learns into the kernel.
func (r *Router) StartBGP(ctx context.Context, protocols string) (err error) {
	r.bird.Stop()
	config := filepath.Join(r.logDir, "router-bird.conf")
	text := "router id " + FirstSubnet.RouterIP() + `;
log stderr all;
protocol device {}
protocol kernel { ipv4 { export all; }; }
protocol kernel { ipv6 { export all; }; }
` + protocols
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		return err
	}
	cmd := routerNetwork.command("bird", "-f", "-c", config, "-s", birdSocket)
	r.bird, err = testbed.Launch(ctx, cmd, filepath.Join(r.logDir, "router-bird.log"), func() error {
		_, err := r.Birdc("show status")
		return err
	})
	return err
}

// Birdc runs a command of BIRD's, such as "show route".
func (r *Router) Birdc(command string) (string, error) {
	return r.Run("birdc", "-s", birdSocket, command)
}
