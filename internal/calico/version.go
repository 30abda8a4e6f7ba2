package calico

import (
	"fmt"
	"regexp"
	"strconv"
)

// Version is the tag of a Calico release, such as v3.31.7.
type Version struct{ Minor, Patch int }

func (v Version) String() string { return fmt.Sprintf("v3.%d.%d", v.Minor, v.Patch) }

var versionTag = regexp.MustCompile(`^v3\.(\d{1,3})\.(\d{1,3})([-+_].*)?$`)

// ParseVersion reads the release that a tag names, and returns what a vendor has added, such as "-eks-1".
func ParseVersion(tag string) (version Version, suffix string, ok bool) {
	match := versionTag.FindStringSubmatch(tag)
	if match == nil {
		return Version{}, "", false
	}
	version.Minor, _ = strconv.Atoi(match[1])
	version.Patch, _ = strconv.Atoi(match[2])
	return version, match[3], true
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
