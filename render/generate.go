package render

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// generator turns settings into patches of the base, and into objects.
type generator struct {
	settings
	*editor
	baseVersion string
}

// generate returns the patches and objects that give the base a cluster's values.
func generate(config *netconfig.Config, base manifest.Set, baseVersion string) (*editor, error) {
	g := generator{settings{&config.Spec}, newEditor(base), baseVersion}
	for _, part := range []func(){
		g.backend, g.mtu, g.addresses, g.cni, g.datastore, g.pinNativeAPI, g.apiEndpoint, g.underlay, g.flannel,
		g.pools, g.ipamConfig, g.felix, g.bgp,
		g.typha, g.kubeControllers, g.apiServer, g.multus, g.metrics, g.autoScaling, g.node, g.hostPaths, g.images,
		// Last, since the other patches know typha by its first name.
		g.typhaName,
	} {
		part()
	}
	if len(g.missing) > 0 {
		slices.Sort(g.missing)
		return nil, diag.List{{
			Position: origin(config, "spec.base"), Field: "spec.base",
			Message: "lacks what the settings need: " + diag.Enumerate(slices.Compact(g.missing), 5), Fix: fixBase,
		}}
	}
	return g.editor, nil
}

func (g generator) nodeContainer(topic string) cursor {
	return g.patch(topic, g.agentID()).container("calico-node")
}

func (g generator) typhaContainer(topic string) cursor {
	return g.patch(topic, typhaID).container("calico-typha")
}

func (g generator) configKey(topic, key string) cursor {
	return g.patch(topic, g.configID()).at("data", key)
}

// addCalico renders one of Calico's cluster-scoped objects.
func (g generator) addCalico(kind, name string, spec any) {
	g.add(manifest.CalicoGroup+"/v1", kind, "", name, map[string]any{"spec": spec})
}

func setSecret(workload cursor, volume, secret string) {
	workload.pod().at("volumes").named(volume).at("secret", "secretName").set(secret)
}
