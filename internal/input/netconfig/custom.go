package netconfig

import (
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"
	helmyaml "sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// ofAnyProvider lists the fields of spec that do not describe Calico.
var ofAnyProvider = []string{"provider", "custom", "cluster", "traffic", "components", "approvalsFrom", "approvals"}

func (c *checker) checkCustom() {
	for _, field := range c.config.given.children {
		if !slices.Contains(ofAnyProvider, field.key) {
			c.warn("spec."+field.key, "has no effect, since spec.provider is custom", "remove it, or set it to null to drop an inherited one")
		}
	}
	if len(c.Traffic.Expectations()) > 0 {
		c.fail("spec.traffic.expect", "cannot be checked, since only Calico's handling of policies is known", "remove it, or set it to null to drop an inherited one")
	}
	switch custom := c.Custom; {
	case c.unknown("spec.custom.chart"), c.unknown("spec.custom.manifests"):
	case custom == nil || custom.Chart == "" && len(custom.Manifests) == 0:
		c.fail("spec.custom.chart", "is required", "name a chart in the repository, or set spec.custom.manifests")
	case custom.Chart == "":
		for _, field := range []string{"releaseName", "values", "valuesFiles", "apiVersions"} {
			c.conflict(c.isSet("spec.custom."+field), "spec.custom."+field, "spec.custom.manifests", "only a chart reads it", "remove it")
		}
	case len(custom.Manifests) > 0:
		c.fail("spec.custom.manifests", "cannot stand beside spec.custom.chart", "list further objects in a kustomization.yaml")
	case c.Cluster.KubernetesVersion == "":
		c.fail("spec.cluster.kubernetesVersion", "is required, since a chart's objects depend on it", `set it to the cluster's, such as "1.34"`)
	}
}

func (c *checker) isCustom() bool { return c.Provider == v1alpha1.ProviderCustom }

// readChartValue reads YAML 1.1 as Helm does. To a template, the text "no" would be true.
func (r *reader) readChartValue(node *yaml.Node, v *value) {
	raw, err := yaml.Marshal(node)
	if err == nil {
		raw, err = helmyaml.YAMLToJSON(raw)
	}
	if v.text = string(raw); err != nil {
		r.reject(v, "cannot be written as JSON", "use text, numbers, booleans, lists and maps")
	}
}

// mergeChartValues merges maps at every depth. A null stays, since it also removes the chart's default.
func mergeChartValues(base, over json.RawMessage) json.RawMessage {
	var merged, overriding map[string]json.RawMessage
	if json.Unmarshal(base, &merged) != nil || json.Unmarshal(over, &overriding) != nil || merged == nil || overriding == nil {
		return over
	}
	for key, value := range overriding {
		merged[key] = mergeChartValues(merged[key], value)
	}
	raw, _ := json.Marshal(merged) // each part has been decoded
	return raw
}
