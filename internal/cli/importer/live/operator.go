package live

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/operator"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const kubeProxyHealthzPort = 10256

var operatorsAgent = idOf(manifest.DaemonSet, operatorNamespace, "calico-node")

// importOperator reads the Installation, and what Calico's own objects add to it.
func (c *cluster) importOperator() (*importer.Result, error) {
	c.version = manifest.ParseImage(c.agent.container(nodeContainer).Image).Tag
	installations := c.objects.OfKind(schema.GroupKind{Group: operator.Group, Kind: "Installation"})
	err := operator.ReadLive(c.Draft, installations, c.version, func() {
		c.readAPI()
		c.readPools()
		c.readFelix()
		c.keepFelixBesideKubeProxy()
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

// keepFelixBesideKubeProxy spells out two defaults of Felix that a render changes beside kube-proxy, since a handover may change none.
func (c *cluster) keepFelixBesideKubeProxy() {
	mode, from := c.kubeProxy()
	if mode == "" || c.Felix("bpfEnabled") != "true" {
		return
	}
	if c.Felix("bpfKubeProxyHealthzPort") == "" {
		c.SetFelix("bpfKubeProxyHealthzPort", kubeProxyHealthzPort, from)
	}
	if c.Felix("bpfKubeProxyIptablesCleanupEnabled") != "false" {
		c.SetOptional("felix.extra.bpfKubeProxyIptablesCleanupEnabled", true, from)
		c.Note(from, "runs beside a Felix that deletes its rules", "after the handover, remove bpfKubeProxy* from spec.felix.extra")
	}
}
