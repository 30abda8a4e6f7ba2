package render

import (
	"cmp"
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// scaler is a cluster-proportional vertical autoscaler, by the component that it scales.
type scaler string

const (
	nodeScaler  scaler = "node"
	typhaScaler scaler = "typha"
)

var typhaReplicaScaler = deployment("calico-typha-horizontal-autoscaler")

func (s scaler) name() string            { return "calico-" + string(s) + "-vertical-autoscaler" }
func (s scaler) deployment() manifest.ID { return deployment(s.name()) }
func (s scaler) key() string             { return string(s) + "-autoscaler" }

// scalerConfig holds formulas by container, by "requests" or "limits", and by resource.
type scalerConfig map[string]map[string]map[string]*formula

// formula gives min(max, base + step * ceil(nodes / nodesPerStep)).
type formula struct {
	Base         string `json:"base,omitempty"`
	Step         string `json:"step,omitempty"`
	NodesPerStep int    `json:"nodesPerStep,omitempty"`
	CoresPerStep int    `json:"coresPerStep,omitempty"`
	Max          string `json:"max,omitempty"`
}

// config returns what the scaler is told to do, which is nothing if objects lack it.
func (s scaler) config(objects manifest.Set) (scalerConfig, error) {
	data, ok := objects.ConfigMapData(kubeSystem, s.name())
	if !ok || !objects.Has(s.deployment()) {
		return nil, nil
	}
	var config scalerConfig
	err := json.Unmarshal([]byte(data[s.key()]), &config)
	return config, err
}

func vpaID(name string) manifest.ID {
	return manifest.ID{Group: "autoscaling.k8s.io", Kind: "VerticalPodAutoscaler", Namespace: kubeSystem, Name: name}
}

// scaled is a container whose resources are settings.
type scaled struct {
	workload         manifest.ID
	container        string
	scaler           scaler
	requests, limits v1alpha1.Resources
}

const resourcesTopic = "autoscaling"

func (g generator) autoScaling() {
	requests, limits := g.AutoScaling.Resources, g.AutoScaling.Limits
	g.scale(scaled{g.agentID(), "calico-node", nodeScaler, requests.Node, limits.Node})
	if g.Typha.Enabled {
		g.scale(scaled{typhaID, "calico-typha", typhaScaler, requests.Typha, limits.Typha})
	}
	if g.KubeControllers.Enabled {
		g.scale(scaled{kubeControllersID, "calico-kube-controllers", "", requests.KubeControllers, limits.KubeControllers})
	}
	if g.canal() {
		g.retarget(resourcesTopic, nodeScaler.deployment(), "calico-node-cpva", "daemonset", g.agent())
	}
}

func (g generator) scale(s scaled) {
	config, err := s.scaler.config(g.objects)
	if err != nil {
		g.missing = append(g.missing, "valid JSON in "+configMap(s.scaler.name()).String())
	}
	before := string(mustJSON(config))
	resources := g.patch(resourcesTopic, s.workload).container(s.container).at("resources")
	for _, r := range [][3]string{{"cpu", s.requests.CPU, s.limits.CPU}, {"memory", s.requests.Memory, s.limits.Memory}} {
		name, request, limit := r[0], canonical(r[1]), canonical(r[2])
		if limit != "" {
			resources.at("limits", name).set(limit)
		}
		if f := config[s.container]["requests"][name]; f != nil {
			// The autoscaler would not restore a value that we reverted, so the key is left to it.
			resources.at("requests", name).remove()
			f.startAt(request, limit)
			continue
		}
		if request = cmp.Or(request, minQuantity(resources.at("requests", name).text(), limit)); request != "" {
			resources.at("requests", name).set(request)
		}
	}
	resources.at("requests").removeIfEmpty()
	resources.removeIfEmpty()
	if before != string(mustJSON(config)) {
		g.patch(resourcesTopic, configMap(s.scaler.name())).at("data", s.scaler.key()).set(indentJSON(config))
	}
	if g.AutoScaling.Mode == v1alpha1.AutoScalingVPA {
		g.vpa(s)
	}
}

// startAt makes request the formula's base, and keeps its result within limit,
// above which the API server would refuse the autoscaler's patch.
func (f *formula) startAt(request, limit string) {
	if request != "" {
		f.Base = request
		if minQuantity(f.Max, request) == f.Max {
			f.Max = request
		}
	}
	f.Max = minQuantity(f.Max, limit)
}

func (g generator) vpa(s scaled) {
	spec := g.patch(resourcesTopic, vpaID(s.container)).at("spec")
	spec.at("targetRef", "name").set(s.workload.Name)
	spec.at("updatePolicy", "updateMode").set(g.AutoScaling.VPAUpdateMode)
	policy, _ := spec.at("resourcePolicy", "containerPolicies").find("containerName", s.container)
	bound := func(field string, r v1alpha1.Resources) {
		if r != (v1alpha1.Resources{}) {
			policy.at(field).set(v1alpha1.Resources{CPU: canonical(r.CPU), Memory: canonical(r.Memory)})
		}
	}
	bound("minAllowed", s.requests)
	bound("maxAllowed", s.limits)
}

// canonical spells a quantity as the API server does, so that respelling one restarts nothing.
func canonical(quantity string) string {
	if parsed, err := resource.ParseQuantity(quantity); err == nil {
		// A parsed quantity may remember its spelling; a sum does not.
		parsed.Add(resource.Quantity{})
		return parsed.String()
	}
	return quantity
}

// minQuantity returns the smaller quantity, or a if either is not one.
func minQuantity(a, b string) string {
	first, errA := resource.ParseQuantity(a)
	second, errB := resource.ParseQuantity(b)
	if errA == nil && errB == nil && second.Cmp(first) < 0 {
		return b
	}
	return a
}
