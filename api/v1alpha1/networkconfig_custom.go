package v1alpha1

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Custom describes a CNI other than Calico, by a Helm chart or by manifests.
type Custom struct {
	// A chart in the repository: a directory or an archive. It needs cluster.kubernetesVersion.
	Chart string `json:"chart,omitempty" format:"path"`
	// Files of plain objects, in place of a chart.
	Manifests []string `json:"manifests,omitempty" format:"path"`
	// The name of the release. Default: that of the chart.
	ReleaseName string `json:"releaseName,omitempty" format:"label"`
	// The namespace of the release, and of objects that name none. Default: kube-system.
	Namespace string `json:"namespace,omitempty" format:"label" default:"kube-system"`
	// Files of values. Later files win.
	ValuesFiles []string `json:"valuesFiles,omitempty" format:"path"`
	// Values that win over the files. They merge with inherited ones at every depth, as in Helm.
	Values map[string]apiextensionsv1.JSON `json:"values,omitempty" merge:"deep"`
	// What .Capabilities.APIVersions holds beside the stable APIs of Kubernetes, such as monitoring.coreos.com/v1.
	APIVersions []string `json:"apiVersions,omitempty"`
	// The DaemonSet that gives nodes their network. Default: the only one, or the only one that mounts a CNI directory.
	Agent string `json:"agent,omitempty" format:"name"`
	// Objects to leave out, as Kind/name, such as a Secret that you create yourself.
	Omit []string `json:"omit,omitempty" format:"object"`
}

// Paths returns the files and directories that the CNI is rendered from. c may be nil.
func (c *Custom) Paths() []string {
	switch {
	case c == nil:
		return nil
	case c.Chart == "":
		return c.Manifests
	}
	return slices.Concat([]string{c.Chart}, c.ValuesFiles)
}
