package render

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const kubeSystem = "kube-system"

// settings answers questions about a cluster's effective settings.
type settings struct{ *v1alpha1.NetworkConfigSpec }

func (s settings) etcd() bool  { return s.Datastore.Type == v1alpha1.DatastoreEtcd }
func (s settings) canal() bool { return s.Provider == v1alpha1.ProviderCanal }
func (s settings) ebpf() bool  { return s.Dataplane == v1alpha1.DataplaneEBPF }

func (s settings) custom() bool { return s.Provider == v1alpha1.ProviderCustom }

func (s settings) native() bool { return s.Datastore.API == v1alpha1.DatastoreAPINative }

func (s settings) minor() int {
	minor, _ := calico.Minor(s.Version)
	return minor
}

// agent is the name of the DaemonSet that runs calico-node, of its account and of its label.
func (s settings) agent() string {
	if s.canal() {
		return "canal"
	}
	return "calico-node"
}

func (s settings) agentID() manifest.ID { return daemonSet(s.agent()) }

func (s settings) configID() manifest.ID {
	if s.canal() {
		return configMap("canal-config")
	}
	return configMap("calico-config")
}

// podPools returns the pools that hold pods' or tunnels' addresses.
func (s settings) podPools() []v1alpha1.IPPool {
	return slices.DeleteFunc(slices.Clone(s.IPPools), calico.IsForLoadBalancers)
}

// families says which IP families something has.
type families struct{ v4, v6 bool }

func familiesOf(pools []v1alpha1.IPPool) families {
	var f families
	for _, pool := range pools {
		f.v4, f.v6 = f.v4 || !calico.IsIPv6(pool.CIDR), f.v6 || calico.IsIPv6(pool.CIDR)
	}
	return f
}

// families returns what the nodes route. A disabled pool counts: its pods may still run.
func (s settings) families() families { return familiesOf(s.podPools()) }

// assigned returns the families from which a new pod gets an address. Asking for
// one that has no enabled pool would fail every pod.
func (s settings) assigned() families {
	enabled := slices.DeleteFunc(s.podPools(), func(pool v1alpha1.IPPool) bool {
		return pool.Disabled || !slices.Contains(pool.AllowedUses, v1alpha1.UseWorkload)
	})
	if len(enabled) == 0 {
		return s.families()
	}
	return familiesOf(enabled)
}

// firstPool returns the first enabled pod pool of a family.
func (s settings) firstPool(ipv6 bool) (v1alpha1.IPPool, bool) {
	for _, pool := range s.podPools() {
		if !pool.Disabled && calico.IsIPv6(pool.CIDR) == ipv6 {
			return pool, true
		}
	}
	return v1alpha1.IPPool{}, false
}

func daemonSet(name string) manifest.ID {
	return manifest.ID{Group: "apps", Kind: "DaemonSet", Namespace: kubeSystem, Name: name}
}

func deployment(name string) manifest.ID {
	return manifest.ID{Group: "apps", Kind: "Deployment", Namespace: kubeSystem, Name: name}
}

func configMap(name string) manifest.ID {
	return manifest.ID{Kind: "ConfigMap", Namespace: kubeSystem, Name: name}
}

func service(name string) manifest.ID {
	return manifest.ID{Kind: "Service", Namespace: kubeSystem, Name: name}
}
