package live

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/operator"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var operatorsAgent = idOf(manifest.DaemonSet, operatorNamespace, "calico-node")

// importOperator reads the Installation, and what Calico's own objects add to it.
func (c *cluster) importOperator() (*importer.Result, error) {
	c.version = manifest.ParseImage(c.agent.container(nodeContainer).Image).Tag
	installations := c.objects.OfKind(schema.GroupKind{Group: operator.Group, Kind: "Installation"})
	err := operator.ReadLive(c.Draft, installations, c.version, func() {
		c.readAPI()
		c.readPools()
		c.readFelix()
		c.readBGP()
		if !c.env.isTrue("USE_POD_CIDR") {
			c.readIPAMConfig()
		}
		c.readControllersConfiguration(environment{}, c.agent.at(""))
	})
	if err != nil {
		return nil, err
	}
	for _, object := range c.objects {
		if object.ID.Group == operator.Group && object.ID.Kind != "Installation" {
			operator.NoteComponent(c.Draft, object.ID.Kind, origin(object.ID, ""))
		}
	}
	c.Note(c.agent.at(""), "is run by the Tigera operator", `the controller takes it over node by node, once you approve that; see "From the Tigera operator" in docs/adoption.md`)
	rendered, err := c.Render()
	if err != nil {
		return nil, err
	}
	c.noteUnrenderedObjects(rendered.Objects)
	return c.Finish()
}
