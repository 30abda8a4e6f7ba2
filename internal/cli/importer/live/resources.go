package live

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// The autoscalers, and their ConfigMaps, have Gardener's names.
const (
	replicaScaler = "calico-typha-horizontal-autoscaler"
	nodeScaler    = "calico-node-vertical-autoscaler"
	typhaScaler   = "calico-typha-vertical-autoscaler"
)

var vpaKind = schema.GroupKind{Group: "autoscaling.k8s.io", Kind: "VerticalPodAutoscaler"}

type vpa struct {
	Spec struct {
		UpdatePolicy struct {
			UpdateMode string `json:"updateMode"`
		} `json:"updatePolicy"`
		ResourcePolicy struct {
			ContainerPolicies []struct {
				ContainerName string              `json:"containerName"`
				MinAllowed    corev1.ResourceList `json:"minAllowed"`
			} `json:"containerPolicies"`
		} `json:"resourcePolicy"`
	} `json:"spec"`
}

// vpaOf returns the VerticalPodAutoscaler that is named after a container.
func vpaOf(objects manifest.Set, container string) (v vpa, ok bool) {
	object, ok := objects.Get(idOf(vpaKind, namespace, container))
	ok = ok && object.Decode(&v) == nil
	return v, ok
}

func (c *cluster) readScalingMode() {
	mode := v1alpha1.AutoScalingStatic
	if v, ok := vpaOf(c.objects, nodeContainer); ok {
		mode = v1alpha1.AutoScalingVPA
		// Auto is the older name of the default.
		if update := v.Spec.UpdatePolicy.UpdateMode; update != "" && update != "Auto" {
			c.SetOptional("autoScaling.vpaUpdateMode", update, origin(idOf(vpaKind, namespace, nodeContainer), "updateMode"))
		}
	} else if c.deployment(nodeScaler) != nil {
		mode = v1alpha1.AutoScalingClusterProportional
	}
	c.Set("autoScaling.mode", mode, c.agent.at(""))
}

// sizedContainer is a container whose resources are settings.
type sizedContainer struct {
	setting           string
	workload          *workload
	container, scaler string
}

// requests returns what the settings call the container's requests. Where a
// proportional autoscaler writes the pod's own, that is the base of its formula.
func (s sizedContainer) requests(objects manifest.Set) corev1.ResourceList {
	requests := corev1.ResourceList{}
	if container := workloadIn(objects, s.workload.id).container(s.container); container.Resources.Requests != nil {
		requests = container.Resources.Requests
	}
	for _, text := range configMap(objects, s.scaler) {
		var formulas map[string]map[string]map[corev1.ResourceName]struct{ Base resource.Quantity }
		if objects.Has(idOf(manifest.Deployment, namespace, s.scaler)) && json.Unmarshal([]byte(text), &formulas) == nil {
			for name, formula := range formulas[s.container]["requests"] {
				requests[name] = formula.Base
			}
		}
	}
	return requests
}

func (c *cluster) readResources(baseline manifest.Set) {
	for _, s := range []sizedContainer{
		{"node", c.agent, nodeContainer, nodeScaler},
		{"typha", c.typha(), typhaContainer, typhaScaler},
		{"kubeControllers", c.deployment(controllersContainer), controllersContainer, ""},
	} {
		if s.workload.container(s.container) == nil || !baseline.Has(s.workload.id) {
			continue
		}
		from, limits := s.workload.at("resources"), s.workload.container(s.container).Resources.Limits
		requests, standard := s.requests(c.objects), s.requests(baseline)
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			field, request, limit := s.setting+"."+string(name), requests[name], limits[name]
			if !limit.IsZero() {
				c.SetOptional("autoScaling.limits."+field, limit.String(), from)
			}
			if least := c.vpaMinAllowed(baseline, s.container)[name]; !least.IsZero() {
				c.SetOptional("autoScaling.resources."+field, least.String(), from)
			} else if !request.IsZero() && !request.Equal(standard[name]) {
				c.SetOptional("autoScaling.resources."+field, request.String(), from)
			}
		}
	}
}

// vpaMinAllowed returns the floor of a container's VerticalPodAutoscaler, if the render keeps that.
func (c *cluster) vpaMinAllowed(baseline manifest.Set, container string) corev1.ResourceList {
	if !baseline.Has(idOf(vpaKind, namespace, container)) {
		return nil
	}
	v, _ := vpaOf(c.objects, container)
	for _, policy := range v.Spec.ResourcePolicy.ContainerPolicies {
		applies := policy.ContainerName == container || policy.ContainerName == "*"
		if applies && len(policy.MinAllowed) > 0 {
			return policy.MinAllowed
		}
	}
	return nil
}
