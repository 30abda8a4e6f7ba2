// Package policytest makes random valid policies, from a seed, for a small fixed world of pods.
package policytest

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
)

type labels = map[string]string

// NamedSourcePort is the one named port that is meant for the sending side. Its protocol is UDP.
const NamedSourcePort = 20000

// PodRanges returns the pools that hold the world's pods.
func PodRanges() []netip.Prefix {
	return []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("fd00:244::/56")}
}

// Outside returns addresses that are neither pods nor nodes, and that the policies tell apart.
func Outside() []netip.Addr {
	return addresses("198.51.100.10", "203.0.113.10", "2001:db8:1::10", "2001:db8:2::10")
}

// Ports returns destination ports on both sides of the bounds that the policies use.
func Ports() []uint16 { return []uint16{53, 79, 80, 81, 443, 5432, 7999, 8000, 8080, 8081, 9090} }

// World returns three namespaces and nine pods on three nodes. Each workload is one pod, with an address of each family.
func World() endpoints.Known {
	tcp := func(name string, port uint16) endpoints.NamedPort {
		return endpoints.NamedPort{Name: name, Protocol: policy.TCP, Port: port}
	}
	udp := func(name string, port uint16) endpoints.NamedPort {
		return endpoints.NamedPort{Name: name, Protocol: policy.UDP, Port: port}
	}
	beacon := udp("beacon", NamedSourcePort)
	// One name stands for different numbers, and for different protocols, in different pods.
	return endpoints.Known{
		Workloads: []endpoints.Workload{
			pod("bank", "api", 1, 11, "front", labels{"app": "api", "stage": "live"}, tcp("http", 8080), tcp("metrics", 9090)),
			pod("bank", "db", 2, 12, "back", labels{"app": "db", "stage": "live", "data": "secret"}, tcp("sql", 5432)),
			pod("bank", "web", 3, 13, "default", labels{"app": "web"}, tcp("http", 80), beacon),
			pod("labs", "bare", 1, 21, "default", nil),
			pod("labs", "dns", 2, 22, "back", labels{"app": "dns", "stage": "test"}, udp("dns", 53), udp("metrics", 9090)),
			pod("labs", "webhook", 3, 23, "front", labels{"app": "webhook", "stage": "test"}, tcp("http", 443), tcp("dns", 53)),
			pod("shop", "db", 1, 31, "back", labels{"app": "db", "data": "open"}, tcp("sql", 5432), beacon),
			pod("shop", "web", 1, 32, "front", labels{"app": "web", "stage": "live"}, tcp("http", 80), tcp("metrics", 9090)),
			pod("shop", "web-next", 2, 33, "default", labels{"app": "web", "stage": "test"}, tcp("http", 8080), beacon),
		},
		Namespaces: map[string]labels{
			"bank": {corev1.LabelMetadataName: "bank", "team": "red", "env": "prod"},
			"labs": {corev1.LabelMetadataName: "labs", "team": "blue-sky"},
			"shop": {corev1.LabelMetadataName: "shop", "team": "blue", "env": "prod"},
		},
		Accounts: map[endpoints.Name]labels{
			{Namespace: "bank", Name: "default"}: nil,
			{Namespace: "bank", Name: "front"}:   {"role": "edge", "audit": "on"},
			{Namespace: "bank", Name: "back"}:    {"role": "store", "audit": "on"},
			{Namespace: "labs", Name: "default"}: nil,
			{Namespace: "labs", Name: "front"}:   {"role": "store"},
			{Namespace: "labs", Name: "back"}:    nil,
			{Namespace: "shop", Name: "default"}: nil,
			{Namespace: "shop", Name: "front"}:   {"role": "edge"},
			{Namespace: "shop", Name: "back"}:    {"role": "store"},
		},
		Services: map[endpoints.Name]endpoints.Service{
			{Namespace: "bank", Name: "db"}:  {Selector: labels{"app": "db"}, Targets: []endpoints.NamedPort{tcp("", 5432)}},
			{Namespace: "labs", Name: "dns"}: {Selector: labels{"stage": "test"}, Targets: []endpoints.NamedPort{udp("", 53), tcp("", 53)}},
			{Namespace: "shop", Name: "web"}: {Selector: labels{"app": "web"}, Targets: []endpoints.NamedPort{tcp("http", 0)}},
		},
		Nodes: []endpoints.Node{node(1, labels{"zone": "east", "edge": "yes"}), node(2, labels{"zone": "east"}), node(3, labels{"zone": "west"})},
	}
}

func pod(namespace, name string, node, host int, account string, own labels, ports ...endpoints.NamedPort) endpoints.Workload {
	assigned := addresses(fmt.Sprintf("10.244.%d.%d", node, host), fmt.Sprintf("fd00:244:0:%d::%d", node, host))
	return endpoints.Workload{
		Namespace: namespace, Kind: "Pod", Name: name, Labels: own, Account: account, Ports: ports,
		Pods: []endpoints.Pod{{Name: name, Node: fmt.Sprint("node-", node), Addresses: assigned}},
	}
}

func node(number int, own labels) endpoints.Node {
	return endpoints.Node{
		Name: fmt.Sprint("node-", number), Labels: own,
		Addresses: addresses(fmt.Sprint("10.250.0.1", number), fmt.Sprint("fd00:250::1", number)),
	}
}

func addresses(texts ...string) (parsed []netip.Addr) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParseAddr(text))
	}
	return parsed
}
