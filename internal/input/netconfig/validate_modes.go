package netconfig

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
)

// A use says whether the settings rely on a field.
type use struct {
	field string
	used  bool
}

func (c *checker) refuse(mode, reason, fix string, uses ...use) {
	for _, u := range uses {
		c.conflict(u.used, u.field, mode, reason, fix)
	}
}

func (c *checker) checkEtcd() {
	const mode, fix = "spec.datastore.type", "remove it, or use the kubernetes datastore"
	if c.Datastore.Type != v1alpha1.DatastoreEtcd {
		c.refuse(mode, "", "set the type to etcd, or remove it",
			use{"spec.datastore.endpoints", len(c.Datastore.Endpoints) > 0},
			use{"spec.datastore.secretName", c.Datastore.SecretName != ""})
		return
	}
	if len(c.Datastore.Endpoints) == 0 {
		c.fail("spec.datastore.endpoints", "is required with "+c.describeField(mode), "list etcd's URLs")
	}
	c.refuse(mode, "it needs the Kubernetes datastore", fix,
		use{"spec.provider", c.Provider == v1alpha1.ProviderCanal},
		use{"spec.typha.enabled", c.Typha.Enabled},
		use{"spec.apiServer.enabled", c.APIServer.Enabled},
		use{"spec.dataplane", c.Dataplane == v1alpha1.DataplaneEBPF},
		use{"spec.ipam", c.IPAM == v1alpha1.IPAMHostLocal && c.Backend != v1alpha1.BackendNone})
	objects := []use{
		{"spec.bgp", c.BGP != nil},
		{"spec.ipamConfig", c.IPAMConfig != nil},
		{"spec.underlay.noSNATToNodes", c.Underlay.NoSNATToNodes},
		{"spec.metrics.kubeControllers.enabled", !c.Metrics.KubeControllers.Enabled},
		{"spec.metrics.kubeControllers.port", c.Metrics.KubeControllers.Port != 9094},
	}
	for i, pool := range c.IPPools {
		sameFamily := func(p v1alpha1.IPPool) bool { return calico.IsIPv6(p.CIDR) == calico.IsIPv6(pool.CIDR) }
		second := pool.CIDR != "" && slices.ContainsFunc(c.IPPools[:i], sameFamily)
		c.conflict(second, poolField(i, "cidr"), mode,
			"calico-node creates only one pool of each family there", "create further pools with calicoctl")
		objects = append(objects,
			use{poolField(i, "namespaceSelector"), pool.NamespaceSelector != ""},
			use{poolField(i, "allowedUses"), len(pool.AllowedUses) != 2 && pool.NamespaceSelector == ""},
			use{poolField(i, "assignmentMode"), pool.AssignmentMode == v1alpha1.AssignmentManual},
			use{poolField(i, "disabled"), pool.Disabled})
	}
	c.refuse(mode, "it needs a Calico object, and none is written to etcd", "remove it, and set it with calicoctl", objects...)
	c.conflict(!c.KubeControllers.HostNetwork, "spec.kubeControllers.hostNetwork", mode,
		"pods have no network until it has run", "set it to true")
}

func (c *checker) checkNativeCRDs() {
	const mode = "spec.datastore.api"
	if c.Datastore.API != v1alpha1.DatastoreAPINative {
		return
	}
	c.conflict(c.Datastore.Type == v1alpha1.DatastoreEtcd, mode, "spec.datastore.type", "Calico then has no CRDs", "remove it")
	c.conflict(c.APIServer.Enabled, "spec.apiServer.enabled", mode, "the CRDs serve that API themselves", "remove it")
	c.conflict(c.Version != "" && !calico.HasNativeCRDs(c.Version), mode, "spec.version", "that release lacks those CRDs", "remove it, or use v3.32 or later")
}

func (c *checker) checkCanal() {
	const mode = "spec.provider"
	if c.Provider != v1alpha1.ProviderCanal {
		if c.Canal.Interface != "" {
			c.warn("spec.canal.interface", "has no effect with "+c.describeField(mode), "remove it, or use spec.ipAutodetection")
		}
		return
	}
	uses := []use{
		{"spec.backend", c.Backend != v1alpha1.BackendNone},
		{"spec.ipam", c.IPAM != v1alpha1.IPAMHostLocal},
		{"spec.bgp", c.BGP != nil},
		{"spec.wireguard.enabled", c.WireGuard.Enabled},
		{"spec.dataplane", c.Dataplane == v1alpha1.DataplaneEBPF},
		{"spec.felix.vxlanPort", c.Felix.VXLANPort != 0},
		{"spec.felix.vxlanVNI", c.Felix.VXLANVNI != 0},
		{"spec.ipAutodetection.ipv4", c.IPAutodetection.IPv4 != "first-found"},
		{"spec.underlay.snatToUpstreamDNS", c.Underlay.SNATToUpstreamDNS},
		{"spec.underlay.noSNATToNodes", c.Underlay.NoSNATToNodes},
		{"spec.underlay.cleanupRoutes", c.Underlay.CleanupRoutes},
	}
	for i, pool := range c.IPPools {
		c.conflict(i > 0 || calico.IsIPv6(pool.CIDR), poolField(i, "cidr"), mode,
			"flannel is set up for one IPv4 range", "keep one IPv4 pool")
		uses = append(uses, use{poolField(i, "encapsulation"), pool.Encapsulation != v1alpha1.EncapsulationNone})
	}
	c.refuse(mode, "flannel carries the traffic, not Calico", "remove it, or use the provider calico", uses...)
}
