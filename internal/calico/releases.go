// Package calico holds facts about Calico: its releases, and the rules that its
// own API enforces but its CRDs do not.
package calico

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/base"
)

// ReleaseFile is the name of a Release's file, in its directory of the base.
const ReleaseFile = "release.yaml"

// Release is a supported minor version of Calico, with all its patches. One that is in the base stays: clusters name it.
type Release struct {
	// Version is the newest patch that is known, and names the directory, such as v3.31.7.
	Version string `json:"-"`
	Minor   int    `json:"-"`
	// MinKubernetes and MaxKubernetes bound the minor versions that upstream tests, such as 1.34.
	MinKubernetes string `json:"minKubernetes"`
	MaxKubernetes string `json:"maxKubernetes"`
	// OutOfSupport means that upstream publishes no more fixes.
	OutOfSupport bool `json:"outOfSupport"`
	// UpgradesFrom is the oldest minor version that goes straight to this one.
	UpgradesFrom int `json:"upgradesFrom"`
	// BeforeUpgrade is what people must see to when a cluster reaches or passes this version.
	BeforeUpgrade []UpgradeNote `json:"beforeUpgrade"`
	// These hold the SHA-256 of crds.yaml and of v3_projectcalico_org.yaml in manifests, by tag.
	CRDChecksums       map[string]string `json:"crdChecksums"`
	NativeCRDChecksums map[string]string `json:"nativeCRDChecksums"`
	// PatchedComponents lists the subdirectories. Each patches the base's component of its name, right after that.
	PatchedComponents []string `json:"patchedComponents"`
	// Felix and CRDs hold only what differs from the release before.
	Felix FelixChanges `json:"felix"`
	CRDs  CRDChanges   `json:"crds"`
	// NativeCRDs is what those of projectcalico.org/v3 have beyond CRDs. The first release that has them sets it.
	NativeCRDs *CRDChanges `json:"nativeCRDs"`
}

// UpgradeNote is a prerequisite. In its text, {version} stands for the target.
type UpgradeNote struct {
	// When, if set, limits the note to the clusters that use that.
	When Feature `json:"when"`
	Text string  `json:"text"`
}

// Feature is something that only some clusters use.
type Feature string

// The features that an UpgradeNote can depend on.
const (
	FeatureIPIP Feature = "IPIP"
	FeatureEBPF Feature = "eBPF"
)

// CRDChanges is what a release adds to Calico's own CRDs, as far as the open ones must follow.
type CRDChanges struct {
	// StatusSubresources lists the kinds whose status becomes one.
	StatusSubresources []string `json:"statusSubresources"`
	Defaults           []struct {
		Kinds []string `json:"kinds"`
		Path  string   `json:"path"`
		// Value is absent where the field loses its default.
		Value json.RawMessage `json:"value"`
	} `json:"defaults"`
}

var releases = sync.OnceValue(func() []Release {
	files, _ := fs.Glob(base.FS, "versions/*/"+ReleaseFile) // the pattern is well formed
	all := make([]Release, len(files))
	for i, file := range files {
		data, err := base.FS.ReadFile(file)
		if err = cmp.Or(err, yaml.UnmarshalStrict(data, &all[i])); err != nil {
			panic(fmt.Sprintf("read the embedded %s: %v", file, err))
		}
		all[i].Version = path.Base(path.Dir(file))
		all[i].Minor, _ = Minor(all[i].Version)
	}
	slices.SortFunc(all, func(a, b Release) int { return cmp.Compare(a.Minor, b.Minor) })
	return all
})

// Releases returns the supported releases, oldest first.
func Releases() []Release { return slices.Clone(releases()) }

// Versions returns the newest known tag of each supported release, oldest first.
func Versions() []string {
	var versions []string
	for _, release := range releases() {
		versions = append(versions, release.Version)
	}
	return versions
}

// DefaultVersion is for a new cluster: the newest tag whose own files are known.
func DefaultVersion() (version string) {
	for _, release := range releases() {
		if release.CRDChecksums[release.Version] != "" {
			version = release.Version
		}
	}
	return version
}

// ReleasesUpTo returns those up to a version's own, oldest first. The oldest stands for any version before it.
func ReleasesUpTo(version string) []Release {
	minor, _ := Minor(version)
	all := releases()
	count := 1
	for count < len(all) && all[count].Minor <= minor {
		count++
	}
	return all[:count:count]
}

// Nearest returns the release of any version, or else the one that is most like it.
func Nearest(version string) Release {
	known := ReleasesUpTo(version)
	return known[len(known)-1]
}

// Lookup finds the release of a tag of a supported minor version.
func Lookup(version string) (Release, bool) {
	parsed, suffix, ok := ParseVersion(version)
	if release := Nearest(version); ok && suffix == "" && release.Minor == parsed.Minor {
		return release, true
	}
	return Release{}, false
}

// IsNewerThanKnown reports whether a tag came after the newest known patch of its minor version, or after all releases.
func IsNewerThanKnown(version string) bool {
	given, _, _ := ParseVersion(version)
	known, _, _ := ParseVersion(Nearest(version).Version)
	return given.Minor > known.Minor || given.Minor == known.Minor && given.Patch > known.Patch
}

// IsOutOfSupport reports whether upstream has stopped publishing fixes for a version.
func IsOutOfSupport(version string) bool {
	minor, ok := Minor(version)
	nearest := Nearest(version)
	return ok && nearest.OutOfSupport && minor <= nearest.Minor
}

// HasNativeCRDs reports whether a version can store its objects in projectcalico.org/v3.
func HasNativeCRDs(version string) bool {
	return slices.ContainsFunc(ReleasesUpTo(version), func(r Release) bool { return r.NativeCRDs != nil })
}

// UpgradesFrom returns the oldest minor version that goes straight to a version. Of one that is not known, that is the one before it.
func UpgradesFrom(version string) int {
	minor, _ := Minor(version)
	if nearest := Nearest(version); nearest.Minor == minor {
		return nearest.UpgradesFrom
	}
	return minor - 1
}

// Stopover returns the newest supported tag before another that a minor version can go straight to, or "".
func Stopover(from int, to string) (version string) {
	target, _ := Minor(to)
	for _, release := range releases() {
		if release.UpgradesFrom <= from && from < release.Minor && release.Minor < target {
			version = release.Version
		}
	}
	return version
}

// Tests reports whether upstream tests the release on a Kubernetes version, such as v1.34.3.
func (r Release) Tests(kubernetes string) bool {
	minor, ok := Minor(kubernetes)
	low, _ := Minor(r.MinKubernetes)
	high, _ := Minor(r.MaxKubernetes)
	return ok && low <= minor && minor <= high
}
