package render

import (
	"path"
	"slices"
	"sync"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/base"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// components returns the names of those that the settings call for.
// The order matters: a patch follows what it patches; calico-ipam shifts the
// init containers, and canal renames the DaemonSet.
func (s settings) components() []string {
	typha := s.Typha.Enabled
	proportional := s.AutoScaling.Mode == v1alpha1.AutoScalingClusterProportional
	vpa := s.AutoScaling.Mode == v1alpha1.AutoScalingVPA
	var names []string
	for _, component := range []struct {
		name   string
		wanted bool
	}{
		{"kube-controllers", s.KubeControllers.Enabled},
		{"kube-controllers-vpa", s.KubeControllers.Enabled && vpa},
		{"typha", typha},
		{"typha-horizontal-autoscaler", typha && s.Typha.Replicas == 0},
		{"typha-vertical-autoscaler", typha && proportional},
		{"typha-vpa", typha && vpa},
		{"typha-metrics", typha && s.Metrics.Typha.Enabled},
		{"node-vertical-autoscaler", proportional},
		{"node-vpa", vpa},
		{"felix-metrics", s.Metrics.Felix.Enabled},
		{"apiserver", s.APIServer.Enabled},
		{"multus", s.Multus.Enabled},
		{"etcd", s.etcd()},
		{"etcd-tls", s.etcd() && s.Datastore.SecretName != ""},
		{"native-crds", s.native()},
		{"calico-ipam", s.IPAM == v1alpha1.IPAMCalico && !s.etcd()},
		{"ebpf", s.ebpf()},
		{"ebpf-lockdown", s.ebpf() && s.minor() == 31},
		{"typha-tls", typha && s.Typha.TLS != nil},
		{"non-privileged", !s.Node.Privileged},
		{"cleanup-routes", s.Underlay.CleanupRoutes},
		{"snat-to-upstream-dns", s.Underlay.SNATToUpstreamDNS},
		{"log-mtu-issues", s.Node.LogMTUIssues},
		{"bird-exporter", s.Metrics.BIRDExporter.Enabled},
		{"canal", s.canal()},
	} {
		if component.wanted {
			names = append(names, component.name)
		}
	}
	return names
}

// baseLayers returns the directories that follow the root of the base. The version's comes last, since it sets every tag.
func (s settings) baseLayers(baseVersion string) []string {
	version, patched := path.Join("versions", baseVersion), calico.Nearest(s.Version).PatchedComponents
	var dirs []string
	addPatchOf := func(component string) {
		if slices.Contains(patched, component) {
			dirs = append(dirs, path.Join(version, component))
		}
	}
	addPatchOf("node")
	for _, component := range s.components() {
		dirs = append(dirs, path.Join("components", component))
		addPatchOf(component)
	}
	return append(dirs, version)
}

// embeddedLayers holds each directory of the embedded base, once it is first used.
var embeddedLayers sync.Map

func loadEmbedded(dir string) (*kustomize.Layer, error) {
	if layer, ok := embeddedLayers.Load(dir); ok {
		return layer.(*kustomize.Layer), nil
	}
	layer, err := kustomize.Load(repo.FS(base.FS), dir, kustomize.Base)
	if err == nil {
		embeddedLayers.Store(dir, layer)
	}
	return layer, err
}

// buildBase builds the base with its components.
func buildBase(tree repo.Tree, config *netconfig.Config, baseVersion string) (*kustomize.Result, error) {
	load := loadEmbedded
	if config.Spec.Base != "" {
		load = func(dir string) (*kustomize.Layer, error) { return kustomize.Load(tree, dir, kustomize.Base) }
	}
	var layers []*kustomize.Layer
	var problems diag.List
	for _, dir := range append([]string{"."}, settings{&config.Spec}.baseLayers(baseVersion)...) {
		dir = path.Join(config.Spec.Base, dir)
		layer, err := load(dir)
		layers = append(layers, layer)
		problems = append(problems, problemsAtSetting(config, "spec.base", dir, err, fixBase)...)
		if layer == nil && len(layers) == 1 {
			break
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return kustomize.Apply(nil, layers...)
}

const fixBase = "compare it with the base that `calico-gitops render --as-kustomize` writes, or remove spec.base"
