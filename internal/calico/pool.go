package calico

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// PoolSpec is the spec of an IPPool object.
type PoolSpec struct {
	CIDR              string                  `json:"cidr"`
	BlockSize         int32                   `json:"blockSize"`
	IPIPMode          string                  `json:"ipipMode" enum:"Always,CrossSubnet,Never"`
	VXLANMode         string                  `json:"vxlanMode" enum:"Always,CrossSubnet,Never"`
	NATOutgoing       bool                    `json:"natOutgoing"`
	NodeSelector      string                  `json:"nodeSelector"`
	NamespaceSelector string                  `json:"namespaceSelector"`
	AllowedUses       []v1alpha1.AllowedUse   `json:"allowedUses" enum:"Workload,Tunnel,LoadBalancer"`
	AssignmentMode    v1alpha1.AssignmentMode `json:"assignmentMode" enum:"Automatic,Manual"`
	Disabled          bool                    `json:"disabled"`
	DisableBGPExport  bool                    `json:"disableBGPExport"`
}

// IsForLoadBalancers reports whether a pool holds Services' addresses, and so none of pods or tunnels.
func IsForLoadBalancers(pool v1alpha1.IPPool) bool {
	return slices.Contains(pool.AllowedUses, v1alpha1.UseLoadBalancer)
}

// SpecOf returns the object's form of a pool's settings.
func SpecOf(pool v1alpha1.IPPool) PoolSpec {
	spec := PoolSpec{
		CIDR: pool.CIDR, BlockSize: pool.BlockSize, NATOutgoing: pool.NATOutgoing,
		NodeSelector: pool.NodeSelector, NamespaceSelector: pool.NamespaceSelector, AllowedUses: pool.AllowedUses,
		AssignmentMode: pool.AssignmentMode, Disabled: pool.Disabled, DisableBGPExport: pool.DisableBGPExport,
	}
	spec.IPIPMode, spec.VXLANMode = Modes(pool.Encapsulation)
	return spec
}

// Setting is the reverse of SpecOf. It returns false if both modes are on.
func (p PoolSpec) Setting(name string) (v1alpha1.IPPool, bool) {
	encapsulation, ok := EncapsulationOf(p.IPIPMode, p.VXLANMode)
	return v1alpha1.IPPool{
		Name: name, CIDR: p.CIDR, BlockSize: p.BlockSize, Encapsulation: encapsulation, NATOutgoing: p.NATOutgoing,
		NodeSelector: p.NodeSelector, NamespaceSelector: p.NamespaceSelector, AllowedUses: p.AllowedUses,
		AssignmentMode: p.AssignmentMode, Disabled: p.Disabled, DisableBGPExport: p.DisableBGPExport,
	}, ok
}

// WithDefaults fills in what Calico assumes for a field that is left out. A pool
// declares them all: a CRD gets none of calicoctl's defaults, and only a declared
// field can be seen to drift.
func (p PoolSpec) WithDefaults() PoolSpec {
	p.BlockSize = cmp.Or(p.BlockSize, DefaultBlockSize(IsIPv6(p.CIDR)))
	p.IPIPMode = cmp.Or(p.IPIPMode, ModeNever)
	p.VXLANMode = cmp.Or(p.VXLANMode, ModeNever)
	p.NodeSelector = cmp.Or(p.NodeSelector, "all()")
	p.AssignmentMode = cmp.Or(p.AssignmentMode, v1alpha1.AssignmentAutomatic)
	if len(p.AllowedUses) == 0 {
		p.AllowedUses = []v1alpha1.AllowedUse{v1alpha1.UseWorkload, v1alpha1.UseTunnel}
	}
	return p
}

var reservedRanges = []struct {
	name   string
	prefix netip.Prefix
}{
	{"link-local", netip.MustParsePrefix("169.254.0.0/16")},
	{"link-local", netip.MustParsePrefix("fe80::/10")},
	{"loopback", netip.MustParsePrefix("127.0.0.0/8")},
	{"loopback", netip.MustParsePrefix("::1/128")},
	{"multicast", netip.MustParsePrefix("224.0.0.0/4")},
	{"multicast", netip.MustParsePrefix("ff00::/8")},
}

type poolCheck struct {
	PoolSpec
	problems diag.List
}

func (c *poolCheck) failIf(broken bool, field, message, fix string) {
	if broken {
		c.problems = append(c.problems, diag.Problem{Field: field, Message: message, Fix: fix})
	}
}

func (c *poolCheck) add(field string, err error) {
	for _, problem := range diag.From(err) {
		c.failIf(true, field, problem.Message, problem.Fix)
	}
}

// Check applies Calico's rules for one pool. An empty field has Calico's
// default. Each problem names a field of the spec, and has no position.
func (p PoolSpec) Check() diag.List {
	c := poolCheck{PoolSpec: p}
	if prefix, err := ParseCIDR(p.CIDR); err != nil {
		c.add("cidr", err)
	} else {
		c.checkRange(prefix)
	}
	c.checkEnum("ipipMode", p.IPIPMode, ModeAlways, ModeCrossSubnet, ModeNever)
	c.checkEnum("vxlanMode", p.VXLANMode, ModeAlways, ModeCrossSubnet, ModeNever)
	c.checkEnum("assignmentMode", string(p.AssignmentMode), "Automatic", "Manual")
	c.failIf(tunnels(p.IPIPMode) && tunnels(p.VXLANMode), "ipipMode", "is on together with vxlanMode", "set one of them to Never")
	c.add("nodeSelector", CheckSelector(p.NodeSelector))
	c.add("namespaceSelector", CheckSelector(p.NamespaceSelector))
	c.checkUses()
	return c.problems
}

func tunnels(mode string) bool { return mode == ModeAlways || mode == ModeCrossSubnet }

func (c *poolCheck) checkEnum(field, value string, allowed ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		c.failIf(true, field, diag.Quote(value)+" is not allowed", "use one of "+strings.Join(allowed, ", "))
	}
}

func (c *poolCheck) checkRange(prefix netip.Prefix) {
	for _, reserved := range reservedRanges {
		if prefix.Overlaps(reserved.prefix) {
			c.failIf(true, "cidr", fmt.Sprintf("%s overlaps the %s range %s", prefix, reserved.name, reserved.prefix),
				"choose a range outside it")
			break
		}
	}
	ipv6 := prefix.Addr().Is6()
	size := int(cmp.Or(c.BlockSize, DefaultBlockSize(ipv6)))
	switch low, high := BlockSizes(prefix, c.Disabled); {
	case size < high-maxBlockBits || size > high:
		c.failIf(true, "blockSize", fmt.Sprintf("%d does not suit the family of cidr %s", size, prefix),
			fmt.Sprintf("use %d to %d", low, high))
	case size < low:
		c.failIf(true, "cidr", fmt.Sprintf("%s is smaller than one block of blockSize %d", prefix, size),
			"widen the range, or raise blockSize")
	}
	c.failIf(ipv6 && tunnels(c.IPIPMode), "ipipMode", "IPIP cannot carry the IPv6 cidr "+c.CIDR, "use VXLAN, or no encapsulation")
}

func (c *poolCheck) checkUses() {
	for _, use := range c.AllowedUses {
		c.checkEnum("allowedUses", string(use), "Workload", "Tunnel", "LoadBalancer")
	}
	tunnel := len(c.AllowedUses) == 0 || slices.Contains(c.AllowedUses, v1alpha1.UseTunnel)
	c.failIf(tunnel && c.NamespaceSelector != "", "namespaceSelector",
		"cannot work with Tunnel in allowedUses", "set allowedUses to [Workload]")
	if !slices.Contains(c.AllowedUses, v1alpha1.UseLoadBalancer) {
		return
	}
	const conflict = "cannot work with LoadBalancer in allowedUses"
	c.failIf(tunnel || slices.Contains(c.AllowedUses, v1alpha1.UseWorkload), "allowedUses",
		"has LoadBalancer beside another use", "give load balancers a pool of their own")
	c.failIf(tunnels(c.IPIPMode), "ipipMode", conflict, "use no encapsulation")
	c.failIf(tunnels(c.VXLANMode), "vxlanMode", conflict, "use no encapsulation")
	c.failIf(c.DisableBGPExport, "disableBGPExport", conflict, "set it to false")
	c.failIf(cmp.Or(c.NodeSelector, "all()") != "all()", "nodeSelector", conflict, "set it to all()")
}
