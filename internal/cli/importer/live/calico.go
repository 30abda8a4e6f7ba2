package live

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// calicoDefaults holds what Calico assumes, or writes itself, by kind and field.
var calicoDefaults = map[string]map[string]string{
	"FelixConfiguration": {
		"floatingIPs": "Disabled", "bpfConnectTimeLoadBalancing": "TCP", "bpfHostNetworkedNATWithoutCTLB": "Enabled",
		"bpfExternalServiceMode": "Tunnel", "chainInsertMode": "Insert", "iptablesBackend": "Auto", "vxlanPort": "4789", "vxlanVNI": "4096",
		"healthHost": "localhost", "prometheusGoMetricsEnabled": "true",
		"prometheusProcessMetricsEnabled": "true", "iptablesLockTimeout": "10", "healthPort": "9099", "nftablesFlowTableOffload": "Disabled",
	},
	"BGPConfiguration": {
		"asNumber": "64512", "listenPort": "179", "nodeToNodeMeshEnabled": "true",
		"logSeverityScreen": "Info", "serviceLoadBalancerAggregation": "Enabled",
	},
	"IPAMConfig": {"strictAffinity": "false", "autoAllocateBlocks": "true", "maxBlocksPerHost": "0"},
	"KubeControllersConfiguration": {
		"etcdV3CompactionPeriod": "10m0s", "controllers.node.reconcilerPeriod": "5m0s", "controllers.namespace.reconcilerPeriod": "5m0s",
		"controllers.policy.reconcilerPeriod": "5m0s", "controllers.serviceAccount.reconcilerPeriod": "5m0s",
		"controllers.workloadEndpoint.reconcilerPeriod": "5m0s",
	},
}

func isCalicoDefault(kind, field string, value any) bool {
	standard, ok := calicoDefaults[kind][field]
	return ok && strings.EqualFold(standard, fmt.Sprint(value))
}

func calicoKind(kind string) schema.GroupKind {
	return schema.GroupKind{Group: manifest.CalicoGroup, Kind: kind}
}

// calicoSpec decodes the spec of one of Calico's objects, if that exists.
func (c *cluster) calicoSpec(kind, name string, spec any) (manifest.Object, bool) {
	object, ok := c.objects.Get(idOf(calicoKind(kind), "", name))
	if !ok {
		return object, false
	}
	if err := object.Decode(&struct {
		Spec any `json:"spec"`
	}{spec}); err != nil {
		c.Fail(origin(object.ID, "spec"), "cannot be read: "+err.Error(), "fix it in the cluster")
	}
	return object, true
}

// explicitFields returns the fields of an object that were set on purpose: those that differ
// from Calico's defaults, and those that a manifest declares.
func (c *cluster) explicitFields(kind, name string) (manifest.ID, map[string]any) {
	var spec map[string]any
	object, ok := c.calicoSpec(kind, name, &spec)
	if !ok {
		return object.ID, nil
	}
	managers := object.Unstructured().GetManagedFields()
	maps.DeleteFunc(spec, func(field string, value any) bool {
		declared := slices.ContainsFunc(managers, func(m metav1.ManagedFieldsEntry) bool { return declares(m, field) })
		if len(managers) == 0 {
			declared = c.isOurs()
		}
		return value == nil || (!declared && isCalicoDefault(kind, field, value))
	})
	return object.ID, spec
}

func declares(manager metav1.ManagedFieldsEntry, field string) bool {
	var owned struct {
		Spec map[string]any `json:"f:spec"`
	}
	applies := manager.Operation == metav1.ManagedFieldsOperationApply || manager.Manager == "kubectl-client-side-apply"
	if !applies || manager.FieldsV1 == nil {
		return false
	}
	return json.Unmarshal(manager.FieldsV1.GetRawBytes(), &owned) == nil && owned.Spec["f:"+field] != nil
}

func (c *cluster) readIPAMConfig() {
	id, spec := c.explicitFields("IPAMConfig", "default")
	for _, field := range []string{"strictAffinity", "autoAllocateBlocks", "maxBlocksPerHost"} {
		if value, ok := spec[field]; ok {
			c.Set("ipamConfig."+field, value, origin(id, field))
		}
	}
}

func (c *cluster) readBGP() {
	if c.backend() != v1alpha1.BackendBIRD || c.usesEtcd() {
		return
	}
	id, spec := c.explicitFields("BGPConfiguration", "default")
	for field, value := range spec {
		switch field {
		case "asNumber", "nodeToNodeMeshEnabled", "listenPort", "communities", "prefixAdvertisements":
			c.Set("bgp."+field, value, origin(id, field))
		case "serviceClusterIPs", "serviceExternalIPs", "serviceLoadBalancerIPs":
			blocks, _ := value.([]any)
			for _, block := range blocks {
				if block, ok := block.(map[string]any); ok {
					c.Append("bgp."+field, block["cidr"], origin(id, field))
				}
			}
		}
	}
	for _, object := range c.objects.OfKind(calicoKind("BGPFilter")) {
		// Without a condition that has no setting, a rule would match other routes. Such a filter is listed later.
		var whole struct {
			Spec json.RawMessage `json:"spec"`
		}
		filter := v1alpha1.BGPFilter{Name: object.ID.Name}
		if object.Decode(&whole) == nil && yaml.UnmarshalStrict(whole.Spec, &filter) == nil {
			c.Append("bgp.filters", filter, origin(object.ID, ""))
		}
	}
	for _, object := range c.objects.OfKind(manifest.BGPPeer) {
		// A peer's settings have the names of BGPPeer's fields. Any other field is listed later, as is any other kind of peer.
		peer := v1alpha1.BGPPeer{Name: object.ID.Name}
		if c.calicoSpec(object.ID.Kind, object.ID.Name, &peer); peer.PeerIP != "" || peer.PeerSelector != "" {
			c.Append("bgp.peers", peer, origin(object.ID, ""))
		}
	}
}
