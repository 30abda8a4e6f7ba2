package netconfig

import (
	"reflect"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
)

// effective returns the settings that the merged files give. Constant defaults
// are in the field tags; those that depend on other fields are here. Neither
// kind may ever change, since that would change running clusters.
func effective(given *value) v1alpha1.NetworkConfigSpec {
	var spec v1alpha1.NetworkConfigSpec
	fill(specShape, given, reflect.ValueOf(&spec).Elem())
	canal := spec.Provider == v1alpha1.ProviderCanal
	etcd := spec.Datastore.Type == v1alpha1.DatastoreEtcd
	for i := range spec.IPPools {
		defaultPool(&spec.IPPools[i], given.get("ipPools").children[i], canal)
	}
	ipam := v1alpha1.IPAMCalico
	if canal {
		ipam = v1alpha1.IPAMHostLocal
	}
	orDefault(&spec.IPAM, given, ".ipam", ipam)
	orDefault(&spec.Backend, given, ".backend", defaultBackend(&spec))
	orDefault(&spec.Underlay.ClearNetworkUnavailable, given, ".underlay.clearNetworkUnavailable", canal)
	orDefault(&spec.Typha.Enabled, given, ".typha.enabled", !etcd)
	orDefault(&spec.KubeControllers.HostNetwork, given, ".kubeControllers.hostNetwork", etcd)
	orDefault(&spec.KubeControllers.Enabled, given, ".kubeControllers.enabled",
		spec.Backend != v1alpha1.BackendNone || needsKubeControllers(&spec) != "")
	orDefault(&spec.Metrics.KubeControllers.Enabled, given, ".metrics.kubeControllers.enabled", true)
	orDefault(&spec.Metrics.Felix.Port, given, ".metrics.felix.port", 9091)
	orDefault(&spec.Metrics.Typha.Port, given, ".metrics.typha.port", 9093)
	orDefault(&spec.Metrics.KubeControllers.Port, given, ".metrics.kubeControllers.port", 9094)
	orDefault(&spec.Metrics.BIRDExporter.Port, given, ".metrics.birdExporter.port", 9094)
	return spec
}

func orDefault[T any](field *T, given *value, path string, fallback T) {
	if v, set := given.find(path); !set || v.invalid {
		*field = fallback
	}
}

func defaultPool(pool *v1alpha1.IPPool, given *value, canal bool) {
	ipv6 := calico.IsIPv6(pool.CIDR)
	orDefault(&pool.BlockSize, given, ".blockSize", calico.DefaultBlockSize(ipv6))
	orDefault(&pool.NATOutgoing, given, ".natOutgoing", !ipv6)
	// A use that was refused is empty.
	switch pool.AllowedUses = slices.DeleteFunc(pool.AllowedUses, func(use v1alpha1.AllowedUse) bool { return use == "" }); {
	case len(pool.AllowedUses) > 0:
	case pool.NamespaceSelector != "":
		pool.AllowedUses = []v1alpha1.AllowedUse{v1alpha1.UseWorkload}
	default:
		pool.AllowedUses = []v1alpha1.AllowedUse{v1alpha1.UseWorkload, v1alpha1.UseTunnel}
	}
	encapsulation := v1alpha1.EncapsulationVXLAN
	if canal || calico.IsForLoadBalancers(*pool) {
		encapsulation = v1alpha1.EncapsulationNone
	}
	orDefault(&pool.Encapsulation, given, ".encapsulation", encapsulation)
}

func defaultBackend(spec *v1alpha1.NetworkConfigSpec) v1alpha1.Backend {
	needsRoutes := func(pool v1alpha1.IPPool) bool {
		return !calico.IsVXLAN(pool.Encapsulation) && !calico.IsForLoadBalancers(pool)
	}
	switch {
	case spec.Provider == v1alpha1.ProviderCanal:
		return v1alpha1.BackendNone
	case spec.BGP != nil || slices.ContainsFunc(spec.IPPools, needsRoutes):
		return v1alpha1.BackendBIRD
	}
	return v1alpha1.BackendVXLAN
}

// needsKubeControllers returns a field whose value needs calico-kube-controllers, or "".
func needsKubeControllers(spec *v1alpha1.NetworkConfigSpec) string {
	switch {
	case spec.Datastore.Type == v1alpha1.DatastoreEtcd:
		return "spec.datastore.type"
	case spec.KubeControllers.AutoHostEndpoints:
		return "spec.kubeControllers.autoHostEndpoints"
	case slices.ContainsFunc(spec.IPPools, calico.IsForLoadBalancers):
		return poolField(slices.IndexFunc(spec.IPPools, calico.IsForLoadBalancers), "allowedUses")
	case spec.IPAM == v1alpha1.IPAMCalico:
		return "spec.ipam"
	}
	return ""
}

func poolField(index int, name string) string {
	return specShape.field("ipPools").childField("spec.ipPools", "", index) + "." + name
}
