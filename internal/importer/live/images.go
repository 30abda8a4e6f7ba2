package live

import (
	"maps"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/importer"
	"github.com/calico-gitops/calico-gitops/internal/manifest"
)

type image struct{ repository, tag, digest string }

func parseImage(name string) image {
	var parsed image
	parsed.repository, parsed.digest, _ = strings.Cut(name, "@")
	if i := strings.LastIndexAny(parsed.repository, ":/"); i >= 0 && parsed.repository[i] == ':' {
		parsed.repository, parsed.tag = parsed.repository[:i], parsed.repository[i+1:]
	}
	return parsed
}

// readImages finds the mirrors and digests that turn our images into the cluster's.
func (c *cluster) readImages(baseline manifest.Set) {
	repositories := map[string]string{}
	for live, rendered := range c.counterparts(baseline) {
		for _, container := range live.containers() {
			if ours := rendered.container(container.Name); ours != nil {
				c.readImage(parseImage(ours.Image), parseImage(container.Image), live.at(container.Name), repositories)
			}
		}
	}
	for prefix, mirror := range mirrorsOf(repositories, 1) {
		c.Offer("images.mirrors."+prefix, mirror, c.agent.at("image"))
	}
	for _, secret := range c.agent.pod().ImagePullSecrets {
		c.Append("images.pullSecrets", secret.Name, c.agent.at("imagePullSecrets"))
	}
}

func (c *cluster) readImage(ours, theirs image, from importer.Origin, repositories map[string]string) {
	isCalico := strings.HasPrefix(ours.repository, "quay.io/calico/")
	if theirs.tag == "" && isCalico {
		theirs.tag = c.version
	}
	switch {
	case theirs.tag == ours.tag && theirs.digest != ours.digest:
		c.Offer("images.digests."+ours.repository+":"+ours.tag, theirs.digest, from)
	case theirs.tag == ours.tag:
	case !isCalico || theirs.tag != c.version:
		c.Note(from, "runs another version than the "+ours.tag+" that is rendered", "to keep it, set images in a kustomization.yaml beside the file")
	case strings.HasPrefix(strings.TrimPrefix(theirs.repository, "docker.io/"), "calico/"):
		// Older releases were published there, so it is not a mirror.
		return
	}
	if earlier, seen := repositories[ours.repository]; seen && earlier != theirs.repository {
		c.Note(from, "takes "+ours.repository+" from another place than other containers do", patchIt)
		return
	}
	repositories[ours.repository] = theirs.repository
}

// mirrorsOf returns the shortest prefixes, of depth elements or more, that map each repository to its mirror.
func mirrorsOf(repositories map[string]string, depth int) map[string]string {
	groups := map[string]map[string]string{}
	for ours, theirs := range repositories {
		elements := strings.Split(ours, "/")
		prefix := strings.Join(elements[:min(depth, len(elements))], "/")
		if groups[prefix] == nil {
			groups[prefix] = map[string]string{}
		}
		groups[prefix][ours] = theirs
	}
	mirrors := map[string]string{}
	for prefix, group := range groups {
		mirror, ok := commonMirror(prefix, group)
		switch {
		case !ok && group[prefix] == "":
			maps.Copy(mirrors, mirrorsOf(group, depth+1))
		case !ok:
			maps.Copy(mirrors, group)
		case mirror != prefix:
			mirrors[prefix] = mirror
		}
	}
	return mirrors
}

func commonMirror(prefix string, repositories map[string]string) (string, bool) {
	common := ""
	for ours, theirs := range repositories {
		mirror, ok := strings.CutSuffix(theirs, strings.TrimPrefix(ours, prefix))
		if !ok || common != "" && mirror != common {
			return "", false
		}
		common = mirror
	}
	return common, true
}
