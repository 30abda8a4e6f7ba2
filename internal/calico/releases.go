// Package calico holds facts about Calico: its releases, and the rules that its
// own API enforces but its CRDs do not.
package calico

import (
	"regexp"
	"slices"
	"strconv"
)

// Release is a supported version of Calico.
type Release struct {
	// Version is the tag, such as v3.31.7.
	Version string
	// MinKubernetes and MaxKubernetes bound the minor versions that upstream tests, such as 1.34.
	MinKubernetes, MaxKubernetes string
	// CRDsSHA256 is the checksum of manifests/crds.yaml at the tag.
	CRDsSHA256 string
}

// A release that is listed stays: clusters name it.
var releases = []Release{
	{
		Version: "v3.31.7", MinKubernetes: "1.32", MaxKubernetes: "1.35",
		CRDsSHA256: "1d6d5e523f92ee1e8227a48c016229c668f94035431b82f19139affeb45dbeff",
	},
	{
		Version: "v3.32.1", MinKubernetes: "1.34", MaxKubernetes: "1.36",
		CRDsSHA256: "ec6d7ac63999ff5df68aa02dcb37063496306de16df04f5f26a4588819e707ec",
	},
}

// Releases returns the supported releases, oldest first.
func Releases() []Release { return slices.Clone(releases) }

// Versions returns the tags of the supported releases, oldest first.
func Versions() []string {
	versions := make([]string, len(releases))
	for i, release := range releases {
		versions[i] = release.Version
	}
	return versions
}

// Lookup finds a supported release by its tag.
func Lookup(version string) (Release, bool) {
	i := slices.IndexFunc(releases, func(r Release) bool { return r.Version == version })
	if i < 0 {
		return Release{}, false
	}
	return releases[i], true
}

// Tests reports whether upstream tests the release on a Kubernetes version, such as v1.34.3.
func (r Release) Tests(kubernetes string) bool {
	minor, ok := Minor(kubernetes)
	low, _ := Minor(r.MinKubernetes)
	high, _ := Minor(r.MaxKubernetes)
	return ok && low <= minor && minor <= high
}

var minorVersion = regexp.MustCompile(`^v?\d+\.(\d{1,4})($|[.+-])`)

// Minor returns the minor number of any Calico or Kubernetes version: 31 for v3.31.7.
func Minor(version string) (int, bool) {
	match := minorVersion.FindStringSubmatch(version)
	if match == nil {
		return 0, false
	}
	minor, err := strconv.Atoi(match[1])
	return minor, err == nil
}
