package policy

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

type nodeStatusSpec struct {
	Node                string   `json:"node,omitempty" format:"name" required:"true"`
	Classes             []string `json:"classes,omitempty" enum:"Agent,BGP,Routes" unique:"31" required:"true"`
	UpdatePeriodSeconds *int     `json:"updatePeriodSeconds,omitempty" range:"0,86400" required:"true"`
}

type controllersSpec struct {
	LogSeverityScreen      string `json:"logSeverityScreen,omitempty" enum:"Trace,Debug,Info,Warning,Error,Fatal" anyCase:"true"`
	HealthChecks           string `json:"healthChecks,omitempty" enum:"Enabled,Disabled"`
	EtcdV3CompactionPeriod string `json:"etcdV3CompactionPeriod,omitempty" format:"duration"`
	PrometheusMetricsPort  *int   `json:"prometheusMetricsPort,omitempty" range:"0,65535"`
	DebugProfilePort       *int   `json:"debugProfilePort,omitempty" range:"0,65535"`
	Controllers            struct {
		Node             *nodeController     `json:"node,omitempty"`
		Policy           *periodicController `json:"policy,omitempty"`
		WorkloadEndpoint *periodicController `json:"workloadEndpoint,omitempty"`
		ServiceAccount   *periodicController `json:"serviceAccount,omitempty"`
		Namespace        *periodicController `json:"namespace,omitempty"`
		LoadBalancer     *struct {
			AssignIPs string `json:"assignIPs,omitempty" enum:"AllServices,RequestedServicesOnly"`
		} `json:"loadBalancer,omitempty"`
		PolicyMigration *struct {
			Enabled string `json:"enabled,omitempty" enum:"Enabled,Disabled"`
		} `json:"policyMigration,omitempty" since:"32" until:"32"`
		Migration *struct {
			PolicyNameMigrator string `json:"policyNameMigrator,omitempty" enum:"Enabled,Disabled"`
		} `json:"migration,omitempty" since:"33"`
	} `json:"controllers"`
}

type periodicController struct {
	ReconcilerPeriod string `json:"reconcilerPeriod,omitempty" format:"duration"`
}

type nodeController struct {
	ReconcilerPeriod string `json:"reconcilerPeriod,omitempty" format:"duration"`
	SyncLabels       string `json:"syncLabels,omitempty" enum:"Enabled,Disabled"`
	LeakGracePeriod  string `json:"leakGracePeriod,omitempty" format:"duration"`
	HostEndpoint     *struct {
		AutoCreate                string             `json:"autoCreate,omitempty" enum:"Enabled,Disabled"`
		CreateDefaultHostEndpoint string             `json:"createDefaultHostEndpoint,omitempty" enum:"Enabled,Disabled"`
		Templates                 []endpointTemplate `json:"templates,omitempty"`
	} `json:"hostEndpoint,omitempty"`
}

type endpointTemplate struct {
	GenerateName     string            `json:"generateName" format:"name" required:"true"`
	InterfaceCIDRs   []string          `json:"interfaceCIDRs,omitempty" format:"addresses" unique:"32"`
	InterfacePattern string            `json:"interfacePattern,omitempty" format:"regexp"`
	Labels           map[string]string `json:"labels,omitempty"`
	Annotations      map[string]string `json:"annotations,omitempty" since:"33"`
	NodeSelector     string            `json:"nodeSelector,omitempty" format:"anySelector"`
}

func (s *controllersSpec) setDefaults(*reader) {
	s.PrometheusMetricsPort = cmp.Or(s.PrometheusMetricsPort, new(9094))
	if node := s.Controllers.Node; node != nil {
		node.LeakGracePeriod = cmp.Or(node.LeakGracePeriod, "15m0s")
	}
	if balancer := s.Controllers.LoadBalancer; balancer != nil {
		balancer.AssignIPs = cmp.Or(balancer.AssignIPs, "AllServices")
	}
}

func (s *controllersSpec) check(r *reader) {
	r.requireDefaultName()
	if s.Controllers.Node == nil || s.Controllers.Node.HostEndpoint == nil {
		return
	}
	seen := map[string]bool{}
	for i, template := range s.Controllers.Node.HostEndpoint.Templates {
		at := specPath.to("controllers", "node", "hostEndpoint").item("templates", i)
		if seen[template.GenerateName] {
			r.fail(at.to("generateName"), "rename one of them", "%s names two templates", template.GenerateName)
		}
		seen[template.GenerateName] = true
		if len(template.InterfaceCIDRs) == 0 && template.InterfacePattern == "" {
			r.fail(at, "set interfaceCIDRs or interfacePattern", "names no interface")
		}
		for _, err := range metavalidation.ValidateLabels(template.Labels, nil) {
			r.fail(at.to("labels"), "write it as an object's label", "%s", diag.Truncate(err.ErrorBody(), 200))
		}
	}
}

// readFelix cleans the spelling of a FelixConfiguration's values, and for v3 adds the API's defaults.
// The renderer checks the result against the table of Felix's fields.
func (r *reader) readFelix(spec map[string]any, version string) {
	for _, name := range slices.Sorted(maps.Keys(spec)) {
		text, isText := spec[name].(string)
		switch field, known := calico.LookupFelix(version, name); {
		case !known || !isText:
		case field.Kind == calico.FelixBool:
			spec[name] = r.boolean(text, specPath.to(name))
		case field.Kind == calico.FelixNumber && r.converts:
			if number, err := strconv.ParseInt(text, 10, 64); err == nil {
				spec[name] = number
			}
		}
	}
	if !r.converts {
		return
	}
	const balancing, hostNAT = "bpfConnectTimeLoadBalancing", "bpfHostNetworkedNATWithoutCTLB"
	for name, value := range map[string]string{"floatingIPs": "Disabled", balancing: "TCP", hostNAT: "Enabled"} {
		if spec[name] == nil {
			spec[name] = value
		}
	}
	// The API lets the deprecated switch override both of its successors.
	if enabled, ok := spec["bpfConnectTimeLoadBalancingEnabled"].(bool); ok {
		spec[balancing], spec[hostNAT] = "Disabled", "Disabled"
		if enabled {
			spec[balancing] = "Enabled"
		}
	}
}
