package plan

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

type poolSpec struct {
	CIDR, IPIPMode, VXLANMode                       string
	BlockSize                                       int
	NATOutgoing, Disabled, DisableBGPExport         bool
	NodeSelector, NamespaceSelector, AssignmentMode string
	AllowedUses                                     []string
}

// PoolOf reads an IPPool object, and fills in what Calico assumes.
func PoolOf(o manifest.Object) (Pool, error) {
	var content struct{ Spec poolSpec }
	decode(o, &content)
	return content.Spec.pool(o.ID.Name)
}

func (s poolSpec) pool(name string) (Pool, error) {
	cidr, err := netip.ParsePrefix(s.CIDR)
	if err != nil {
		return Pool{}, fmt.Errorf("IPPool/%s: spec.cidr: %q is not a CIDR", name, s.CIDR)
	}
	pool := Pool{
		Name: name, CIDR: cidr, BlockSize: cmp.Or(s.BlockSize, int(calico.DefaultBlockSize(cidr.Addr().Is6()))),
		Disabled: s.Disabled, NATOutgoing: s.NATOutgoing, DisableBGPExport: s.DisableBGPExport,
		NodeSelector: cmp.Or(s.NodeSelector, "all()"), NamespaceSelector: s.NamespaceSelector,
		AllowedUses:    cmp.Or(strings.Join(slices.Sorted(slices.Values(s.AllowedUses)), "+"), "Tunnel+Workload"),
		AssignmentMode: cmp.Or(s.AssignmentMode, string(v1alpha1.AssignmentAutomatic)),
	}
	pool.Encapsulation, _ = calico.EncapsulationOf(s.IPIPMode, s.VXLANMode)
	return pool, nil
}

// InUse reports whether an allocation, a pod or, under host-local, a node's range lies in the pool.
func (p Pool) InUse(nodes []Node, hostLocal bool) bool {
	if p.Allocations > 0 || p.Pods > 0 {
		return true
	}
	return hostLocal && slices.ContainsFunc(nodes, func(n Node) bool { return slices.ContainsFunc(n.PodCIDRs, p.CIDR.Overlaps) })
}

// ServesPods reports whether new pods may get their addresses from the pool.
func (p Pool) ServesPods() bool {
	return !p.Disabled && (p.AllowedUses == "" || strings.Contains(p.AllowedUses, string(v1alpha1.UseWorkload)))
}

// takesPodsUnasked reports whether a pod can get an address from the pool without naming it.
func (p Pool) takesPodsUnasked() bool {
	return p.ServesPods() && p.AssignmentMode != string(v1alpha1.AssignmentManual) && p.NodeSelector != selectNoNode
}

// mayHoldPods is true of a pool that is draining too.
func (p Pool) mayHoldPods() bool {
	return p.AllowedUses != string(v1alpha1.UseLoadBalancer)
}

// ExemptsFromNAT reports whether the pool exists only so that traffic to its range is not masqueraded.
func (p Pool) ExemptsFromNAT() bool { return p.Disabled && p.DisableBGPExport }

func (p Pool) isIPv4() bool { return p.CIDR.Addr().Is4() }

func (p Pool) usesVXLAN() bool { return p.tunnel() == v1alpha1.EncapsulationVXLAN }

func (p Pool) givesTunnelAddresses() bool {
	encapsulates := p.tunnel() != v1alpha1.EncapsulationNone
	return encapsulates && !p.Disabled && strings.Contains(p.AllowedUses, string(v1alpha1.UseTunnel))
}

func (p Pool) givesVXLANAddresses() bool { return p.usesVXLAN() && p.givesTunnelAddresses() }

// tunnel returns IPIP, VXLAN or None.
func (p Pool) tunnel() v1alpha1.Encapsulation { return tunnelOf(string(p.Encapsulation)) }

func tunnelOf(encapsulation string) v1alpha1.Encapsulation {
	return v1alpha1.Encapsulation(strings.TrimSuffix(encapsulation, "CrossSubnet"))
}

func findPool(pools []Pool, name string) (Pool, bool) {
	i := slices.IndexFunc(pools, func(p Pool) bool { return p.Name == name })
	if i < 0 {
		return Pool{}, false
	}
	return pools[i], true
}

// fields returns the pool's settings by topic.
func (p Pool) fields() map[string]string {
	return map[string]string{
		"pool": p.CIDR.String(), "cidr": p.CIDR.String(), "blockSize": strconv.Itoa(p.BlockSize), "encapsulation": string(p.Encapsulation),
		"disabled": strconv.FormatBool(p.Disabled), "natOutgoing": strconv.FormatBool(p.NATOutgoing),
		"disableBGPExport": strconv.FormatBool(p.DisableBGPExport), "nodeSelector": p.NodeSelector,
		"namespaceSelector": p.NamespaceSelector, "allowedUses": p.AllowedUses, "assignmentMode": p.AssignmentMode,
	}
}

var poolFields = Pool{}.fields()

// setPool adds a pool to the view, or replaces the one of that name.
func (v *view) setPool(pool Pool) {
	v.Pools = append(slices.DeleteFunc(v.Pools, func(p Pool) bool { return p.Name == pool.Name }), pool)
	for topic, value := range pool.fields() {
		v.settings[subjectOf(topic, pool.Name)] = value
	}
}

func (v *view) readPool(o manifest.Object) {
	unknown := specOf(o)
	if pool, err := PoolOf(o); err == nil {
		v.setPool(pool)
		// Calico reads both modes, so a pool that sets both is not what either says.
		both := unknown["ipipMode"] != nil && unknown["ipipMode"] != "Never" && pool.tunnel() == v1alpha1.EncapsulationVXLAN
		maps.DeleteFunc(unknown, func(field string, _ any) bool {
			_, known := poolFields[field]
			isMode := field == "ipipMode" || field == "vxlanMode"
			return known || isMode && !both
		})
	}
	if len(unknown) > 0 {
		v.settings[subjectOf("poolFields", o.ID.Name)] = digest(unknown)
	}
}

// readCreationPools reads the pools that calico-node creates when there are none, as under etcd.
func (v *view) readCreationPools(env map[string]string) {
	creates := len(v.Pools) == 0 && env["NO_DEFAULT_POOLS"] != "true"
	for _, family := range []string{"IPV4", "IPV6"} {
		get := func(name string) string { return take(env, "CALICO_"+family+"POOL_"+name) }
		nat := get("NAT_OUTGOING")
		pool, err := poolSpec{
			CIDR: get("CIDR"), IPIPMode: get("IPIP"), VXLANMode: get("VXLAN"), BlockSize: number(get("BLOCK_SIZE")),
			NATOutgoing:  nat == "true" || nat == "" && family == "IPV4",
			NodeSelector: get("NODE_SELECTOR"), DisableBGPExport: get("DISABLE_BGP_EXPORT") == "true",
		}.pool(calico.DefaultPoolName(family == "IPV6"))
		if creates && err == nil {
			v.setPool(pool)
		}
	}
}
