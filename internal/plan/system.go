package plan

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// clusterServices names the objects of cluster DNS and kube-proxy, as the usual installers do, and the API server's Service.
var clusterServices = []string{
	"kube-system/coredns", "kube-system/kube-dns", "kube-system/node-local-dns", "kube-system/kube-proxy", "default/kubernetes",
	"/coredns", "/system:coredns", "/system:kube-dns", "/kube-proxy", "/system:node-proxier", "/kubeadm:node-proxier",
}

// breaksClusterServices holds when one of those goes, is scaled to nothing, or loses a permission or a way in.
func breaksClusterServices(d *difference) bool {
	if sameContent(d) || !slices.Contains(clusterServices, d.id.Namespace+"/"+d.id.Name) {
		return false
	}
	switch d.id.Kind {
	case "Deployment":
		return !workloadOf(d.after).hasPods()
	case "Service":
		return cutsService(d)
	}
	return losesAccess(d)
}

// limitsCalicoPods holds for a quota or a range of limits in the node agent's namespace.
func limitsCalicoPods(d *difference) bool {
	isLimit := d.id.Kind == "ResourceQuota" || d.id.Kind == "LimitRange"
	return isLimit && !d.removed() && d.id.Namespace == d.old.agent.ID.Namespace
}

// readAdmission records what the node agent's Namespace tells the API server to refuse, or to add, when a pod is created.
func (v *view) readAdmission() {
	o, _ := v.set.Get(manifest.ID{Kind: manifest.Namespace.Kind, Name: v.agent.ID.Namespace})
	metadata := metadataOf(o)
	const podSecurity, nodeSelector = "pod-security.kubernetes.io/enforce", "scheduler.alpha.kubernetes.io/node-selector"
	if level := metadata.Labels[podSecurity]; level != "" && level != "privileged" {
		v.settings[subjectOf("admission", podSecurity)] = level
	}
	if selector := metadata.Annotations[nodeSelector]; selector != "" {
		v.settings[subjectOf("admission", nodeSelector)] = selector
	}
}
