package live

import (
	"maps"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico"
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
	if isCalico && theirs.Tag != ours.Tag && c.isVendorBuild(theirs.Tag) {
		c.keepImage(ours, theirs, from)
		return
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
	case theirs.Repository != ours.Repository:
		c.Note(from, "comes from "+theirs.Repository+", which the file keeps", "see that it has the tag "+ours.Tag+", or change spec.images.mirrors")
	}
	if earlier, seen := repositories[ours.Repository]; seen && earlier != theirs.Repository {
		c.Note(from, "takes "+ours.Repository+" from another place than other containers do", importer.FixWithPatch)
		return
	}
	repositories[ours.Repository] = theirs.Repository
}

// isVendorBuild reports whether a tag is another name for the release that the file has.
func (c *cluster) isVendorBuild(tag string) bool {
	release, _, namesRelease := calico.ParseVersion("v" + strings.TrimPrefix(tag, "v"))
	if !namesRelease {
		release, _, _ = calico.ParseVersion("v" + strings.TrimPrefix(c.version, "v"))
	}
	return release.String() == c.Version()
}

// keepImage maps one tag to another, so that the image cannot outlive an upgrade.
func (c *cluster) keepImage(ours, theirs manifest.Image, from importer.Origin) {
	name := ours.Repository + ":" + ours.Tag
	c.SetOptional("images.mirrors."+name, theirs.Repository+":"+theirs.Tag, from)
	if theirs.Digest != "" {
		c.SetOptional("images.digests."+name, theirs.Digest, from)
	}
	c.Warn(from, "keeps its own image only while spec.version is "+ours.Tag, "change spec.images.mirrors with each upgrade")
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
