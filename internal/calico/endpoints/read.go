package endpoints

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// A result holds on to its set, so that no other set can have the address that is its key.
type result struct {
	set   manifest.Set
	known Known
}

var results = memo.New(32<<20, func(r result) (size int) {
	for _, o := range r.set {
		size += 2 * len(o.JSON)
	}
	return size
})

// Read finds what runs in a set of objects. It ignores other kinds, and objects with a field of the wrong type.
// Clusters that share a set share the result, so it must not be changed.
func Read(set manifest.Set) Known {
	if len(set) == 0 {
		return Known{}
	}
	r, _ := results.Do(fmt.Sprintf("%p/%d", set, len(set)), func() (result, error) { return result{set, read(set)}, nil })
	return r.known
}

func read(set manifest.Set) Known {
	known := Known{Namespaces: map[string]map[string]string{}, Accounts: map[Name]map[string]string{}, Services: map[Name]Service{}}
	workloads := newGrouper()
	slicesOf := map[Name][]*sliceObject{}
	for _, o := range set {
		decoded, _ := decode(o)
		name := Name{o.ID.Namespace, o.ID.Name}
		switch object := decoded.(type) {
		case *labelledObject:
			if o.ID.Is(accountKind) {
				known.Accounts[name] = object.Metadata.Labels
			} else {
				known.Namespaces[name.Name] = labels.Merge(object.Metadata.Labels, labels.Set{corev1.LabelMetadataName: name.Name})
			}
		case *podObject:
			workloads.addPod(o.ID, object)
		case *ownerObject:
			workloads.addOwner(o.ID, object)
		case *serviceObject:
			known.Services[name] = object.service()
		case *sliceObject:
			name.Name = object.Metadata.Labels[discoveryv1.LabelServiceName]
			slicesOf[name] = append(slicesOf[name], object)
		case *nodeObject:
			known.Nodes = append(known.Nodes, object.node(name.Name))
		}
	}
	for name, endpointSlices := range slicesOf {
		if name.Name != "" && known.Services[name].Selector == nil {
			known.Services[name] = serviceOf(endpointSlices)
		}
	}
	known.Workloads = workloads.group()
	return known
}

func (o *serviceObject) service() Service {
	var service Service
	if o.Spec.Type == "ExternalName" {
		return service
	}
	if len(o.Spec.Selector) > 0 {
		service.Selector, service.Family = o.Spec.Selector, o.family()
	}
	for _, port := range o.Spec.Ports {
		target := NamedPort{Name: port.Target.StrVal, Protocol: protocolOf(port.Protocol), Port: uint16(port.Target.IntVal)}
		if target.Name == "" && target.Port == 0 {
			target.Port = port.Port
		}
		service.Targets = append(service.Targets, target)
	}
	return service
}

// family trusts ipFamilies alone once the API server has completed it, which clusterIPs shows.
func (o *serviceObject) family() Family {
	wantsBoth := strings.HasSuffix(strings.ToLower(o.Spec.FamilyPolicy), "dualstack")
	switch families := o.Spec.Families; {
	case len(families) > 1, wantsBoth && (len(families) == 0 || len(o.Spec.ClusterIPs) == 0):
		return BothFamilies
	case len(families) == 0:
		return PrimaryFamily
	case strings.EqualFold(families[0], "IPv6"):
		return OnlyIPv6
	}
	return OnlyIPv4
}

// serviceOf reads a Service without a selector. Calico counts endpoints that are not ready too.
func serviceOf(endpointSlices []*sliceObject) Service {
	var service Service
	for _, slice := range endpointSlices {
		for _, endpoint := range slice.Endpoints {
			service.Addresses = appendAddresses(service.Addresses, endpoint.Addresses...)
		}
		for _, port := range slice.Ports {
			if target := (NamedPort{Protocol: protocolOf(port.Protocol), Port: port.Port}); !slices.Contains(service.Targets, target) {
				service.Targets = append(service.Targets, target)
			}
		}
	}
	service.Addresses = distinct(service.Addresses)
	return service
}

func (o *nodeObject) node(name string) Node {
	node := Node{Name: name, Labels: o.Metadata.Labels}
	for _, entry := range o.Status.Addresses {
		node.Addresses = appendAddresses(node.Addresses, entry.Address)
	}
	node.Addresses = distinct(node.Addresses)
	return node
}

// protocolOf reads a protocol as Kubernetes does, where none means TCP.
func protocolOf(name string) policy.Protocol {
	switch strings.ToUpper(name) {
	case "UDP":
		return policy.UDP
	case "SCTP":
		return policy.SCTP
	}
	return policy.TCP
}

// appendAddresses skips what is no address, such as a host's name.
func appendAddresses(addresses []netip.Addr, texts ...string) []netip.Addr {
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func distinct(addresses []netip.Addr) []netip.Addr {
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses)
}
