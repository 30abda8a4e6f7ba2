package plan

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var versionPattern = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})(\.\d+)?`)

// imageVersion returns the release that an image's tag starts with, or "".
func imageVersion(image string) string {
	if version := versionPattern.FindString(manifest.ParseImage(image).Tag); version != "" {
		return "v" + strings.TrimPrefix(version, "v")
	}
	return ""
}

// minorStep counts the minor versions from one version up to another. A major one counts as many.
func minorStep(from, to string) (step int, known bool) {
	a, b := versionPattern.FindStringSubmatch(from), versionPattern.FindStringSubmatch(to)
	if a == nil || b == nil {
		return 0, false
	}
	return (number(b[1])-number(a[1]))*10000 + number(b[2]) - number(a[2]), true
}

func changesMinor(from, to string) bool {
	step, _ := minorStep(from, to)
	return step != 0
}

// number returns 0 for what is not one.
func number(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

// upgrading reports whether the minor version changes, or is still changing.
func (c *comparison) upgrading() bool {
	return changesMinor(c.old.Version, c.new.Version) || c.origin != nil && changesMinor(c.origin.Version, c.old.Version)
}

// dropsAdminPolicies reports whether the upgrade crosses v3.32, which no longer enforces them.
func (c *comparison) dropsAdminPolicies() bool { return crossesV332(c.old.Version, c.new.Version) }

func crossesV332(from, to string) bool {
	before, known := minorStep("v3.31", from)
	after, _ := minorStep("v3.31", to)
	return known && before <= 0 && after > 0
}

// upgradeNotes returns those of each release that the upgrade reaches or passes.
func (d *difference) upgradeNotes() []string {
	from, known := calico.Minor(d.from)
	uses := map[calico.Feature]bool{"": true, calico.FeatureIPIP: d.new.tunnels(v1alpha1.EncapsulationIPIP), calico.FeatureEBPF: d.new.runsEBPF()}
	var notes []string
	for _, release := range calico.ReleasesUpTo(d.to) {
		for _, note := range release.BeforeUpgrade {
			if known && from < release.Minor && uses[note.When] {
				notes = append(notes, strings.ReplaceAll(note.Text, "{version}", d.to))
			}
		}
	}
	return notes
}

// isDirectUpgrade reports whether Calico goes from one version to a later minor one in one step.
func isDirectUpgrade(from, to string) bool {
	step, _ := minorStep(from, to)
	target, _ := calico.Minor(to)
	return step > 0 && target-step >= calico.UpgradesFrom(to)
}

// wayAround says how to reach a version that is too far for one step.
func wayAround(from, to string) string {
	minor, _ := calico.Minor(from)
	if stopover := calico.Stopover(minor, to); stopover != "" {
		return "Go to " + stopover + " first."
	}
	if oldest := calico.Releases()[0].UpgradesFrom; minor < oldest {
		return fmt.Sprintf("Upgrade to v3.%d or later with your present installer first.", oldest)
	}
	return "Upgrade one minor version at a time."
}

// lowersPatch reports whether a version goes back within its minor version.
func lowersPatch(d *difference) bool {
	from, _, knowsFrom := calico.ParseVersion(d.from)
	to, _, knowsTo := calico.ParseVersion(d.to)
	return knowsFrom && knowsTo && from.Minor == to.Minor && to.Patch < from.Patch
}
