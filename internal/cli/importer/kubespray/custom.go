package kubespray

import (
	"encoding/json"
	"fmt"
	"path"

	"go.yaml.in/yaml/v3"
	ansibleyaml "sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// customCNI reads the custom_cni_* variables. As in Kubespray, a release name selects the chart.
func (c *cluster) customCNI(plugin value) {
	c.Set("provider", v1alpha1.ProviderCustom, plugin.Origin)
	if release := c.get("custom_cni_chart_release_name"); release.text() != "" {
		c.Set("custom.releaseName", release.text(), release.Origin)
		c.customChart()
		return
	}
	manifests := c.get("custom_cni_manifests")
	var files []string
	for _, file := range manifests.items() {
		files = append(files, path.Base(file.text()))
		c.Note(file.Origin, "is not copied", "put "+file.text()+" beside this file, with any Jinja in it replaced by its values")
	}
	if c.Set("custom.manifests", files, manifests.Origin); len(files) == 0 {
		c.Fail(plugin.Origin, "is custom_cni, but there is neither a release nor a manifest that can be read",
			"give custom_cni_chart_release_name or custom_cni_manifests with --extra-vars")
	}
}

func (c *cluster) customChart() {
	required := func(name string) value {
		v := c.get(name)
		if v.text() == "" {
			v.File = c.get("custom_cni_chart_release_name").File
			c.Fail(v.Origin, "is not set, and a chart must render the same every time", "give the one that runs with --extra-vars")
		}
		return v
	}
	ref, version, kubernetes := required("custom_cni_chart_ref"), required("custom_cni_chart_version"), required("kube_version")
	name := path.Base(ref.text())
	c.Set("custom.chart", name+"-"+version.text()+".tgz", ref.Origin)
	c.Set("cluster.kubernetesVersion", kubernetes.text(), kubernetes.Origin)
	source := ref.text()
	if repository := c.get("custom_cni_chart_repository_url").text(); repository != "" {
		source = name + " --repo " + repository
	}
	c.Note(ref.Origin, "is not fetched", fmt.Sprintf("in this file's directory, run calico-gitops vendor-chart %s --version %s --dir .", source, version.text()))
	if namespace := c.get("custom_cni_chart_namespace"); namespace.text() != "" {
		c.Set("custom.namespace", namespace.text(), namespace.Origin)
	}
	if values := c.get("custom_cni_chart_values"); values.is(yaml.MappingNode, "a mapping") {
		c.Set("custom.values", values.json(), values.Origin)
	}
}

// json returns the value with its variables filled in, and without the parts that cannot be read.
func (v value) json() json.RawMessage {
	var content any
	switch {
	case !v.defined():
	case v.node.Kind == yaml.MappingNode:
		entries := map[string]json.RawMessage{}
		for key, field := range v.fields() {
			if !field.unknown {
				entries[key] = field.json()
			}
		}
		content = entries
	case v.node.Kind == yaml.SequenceNode:
		items := []json.RawMessage{}
		for _, item := range v.items() {
			items = append(items, item.json())
		}
		content = items
	default:
		// A scalar that has been parsed can be written and read again.
		text, _ := yaml.Marshal(v.node)
		raw, _ := ansibleyaml.YAMLToJSON(text)
		return raw
	}
	raw, _ := json.Marshal(content)
	return raw
}
