package render

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func (g generator) images() {
	hasSettings := len(g.Images.Mirrors)+len(g.Images.Digests)+len(g.Images.PullSecrets) > 0
	if !hasSettings && g.Version == g.baseVersion {
		return
	}
	for _, object := range g.objects {
		if !object.ID.IsWorkload() {
			continue
		}
		pod := g.patch("images", object.ID).pod()
		for _, container := range slices.Concat(pod.at("initContainers").items(), pod.at("containers").items()) {
			container.at("image").set(g.image(container.at("image").text()))
		}
		for _, secret := range g.Images.PullSecrets {
			pod.at("imagePullSecrets").push(corev1.LocalObjectReference{Name: secret})
		}
	}
}

// image returns where an image is pulled from. The tag stays beside a digest,
// since it is how people, and the planner, tell the version.
func (g generator) image(name string) string {
	if repository, isCalicos := strings.CutSuffix(name, ":"+g.baseVersion); isCalicos {
		name = repository + ":" + g.Version
	}
	mirrored, longest := name, 0
	for prefix, mirror := range g.Images.Mirrors {
		// A prefix ends at a separator: quay.io/calico is no prefix of quay.io/calico-labs.
		rest, ok := strings.CutPrefix(name, strings.TrimSuffix(prefix, "/"))
		atSeparator := rest == "" || strings.ContainsAny(rest[:1], "/:@")
		if ok && atSeparator && len(prefix) > longest {
			mirrored, longest = strings.TrimSuffix(mirror, "/")+rest, len(prefix)
		}
	}
	for _, key := range []string{name, mirrored} {
		if digest, ok := g.Images.Digests[key]; ok && !strings.Contains(mirrored, "@") {
			return mirrored + "@" + digest
		}
	}
	return mirrored
}
