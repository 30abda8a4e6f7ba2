package live

import (
	"maps"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// readImages finds the mirrors and digests that turn our images into the cluster's.
func (c *cluster) readImages(baseline manifest.Set) {
	repositories := map[string]string{}
	for live, rendered := range c.workloadPairs(baseline) {
		for _, container := range live.containers() {
			if ours := rendered.container(container.Name); ours != nil {
				c.readImage(manifest.ParseImage(ours.Image), manifest.ParseImage(container.Image), live.at(container.Name), repositories)
			}
		}
	}
	for prefix, mirror := range mirrorsOf(repositories, 1) {
		c.SetOptional("images.mirrors."+prefix, mirror, c.agent.at("image"))
	}
	for _, secret := range c.agent.pod().ImagePullSecrets {
		c.Append("images.pullSecrets", secret.Name, c.agent.at("imagePullSecrets"))
	}
}

func (c *cluster) readImage(ours, theirs manifest.Image, from importer.Origin, repositories map[string]string) {
	isCalico := strings.HasPrefix(ours.Repository, "quay.io/calico/")
	if theirs.Tag == "" && isCalico {
		theirs.Tag = c.version
	}
	switch {
	case theirs.Tag == ours.Tag && theirs.Digest != ours.Digest:
		c.SetOptional("images.digests."+ours.Repository+":"+ours.Tag, theirs.Digest, from)
	case theirs.Tag == ours.Tag:
	case !isCalico || theirs.Tag != c.version:
		c.Note(from, "runs another version than the "+ours.Tag+" that is rendered",
			"to keep it, set images in a kustomization.yaml beside the file")
	case strings.HasPrefix(strings.TrimPrefix(theirs.Repository, "docker.io/"), "calico/"):
		// Older releases were published there, so it is not a mirror.
		return
	}
	if earlier, seen := repositories[ours.Repository]; seen && earlier != theirs.Repository {
		c.Note(from, "takes "+ours.Repository+" from another place than other containers do", fixWithPatch)
		return
	}
	repositories[ours.Repository] = theirs.Repository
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
