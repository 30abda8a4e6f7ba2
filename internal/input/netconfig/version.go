package netconfig

import (
	"fmt"
	"path"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

const notSupported = "is not a supported Calico version"

// supportedVersions ends a sentence such as "use ...".
func supportedVersions() string {
	return "one of " + strings.Join(calico.Versions(), ", ") + ", or another patch of those"
}

// canonicalVersion leaves newer minor versions to checkVersion, since the repository may hold their base.
func canonicalVersion(text string) (string, error) {
	version, suffix, ok := calico.ParseVersion("v" + strings.TrimPrefix(strings.ToLower(text), "v"))
	if !ok || suffix != "" || version.Minor < calico.Releases()[0].Minor {
		return "", invalidValue(text, notSupported, "use "+supportedVersions())
	}
	return version.String(), nil
}

// BaseVersion names the directory in the base's versions that a cluster is rendered from:
// that of its tag if the repository's own base has one, or else that of its minor version.
func BaseVersion(tree repo.Tree, spec *v1alpha1.NetworkConfigSpec) string {
	nearest := calico.Nearest(spec.Version).Version
	if spec.Base == "" || spec.Version == nearest {
		return nearest
	}
	if _, _, err := tree.Resolve(path.Join(spec.Base, "versions", spec.Version)); err != nil {
		return nearest
	}
	return spec.Version
}

func (c *checker) checkVersion(tree repo.Tree) {
	if !calico.IsNewerThanKnown(c.Version) {
		return
	}
	const field = "spec.version"
	nearest := calico.Nearest(c.Version)
	_, isKnownMinor := calico.Lookup(c.Version)
	switch hasOwnBase := BaseVersion(tree, c.NetworkConfigSpec) == c.Version; {
	case isKnownMinor && hasOwnBase:
	case isKnownMinor:
		c.warn(field, fmt.Sprintf("%s is newer than calico-gitops knows, so it runs with the permissions and mounts of %s", c.Version, nearest.Version),
			"see whether its release notes add any")
	case !hasOwnBase:
		c.fail(field, fmt.Sprintf("%q %s", c.Version, notSupported),
			"use "+supportedVersions()+"; or update calico-gitops; or add versions/"+c.Version+" to a spec.base")
	case c.CRDs == "" && c.Datastore.Type != v1alpha1.DatastoreEtcd:
		c.fail(field, c.Version+" needs Calico's own CRDs, since calico-gitops does not know it", "set spec.crds, and run `calico-gitops vendor-crds`")
	default:
		c.warn(field, fmt.Sprintf("%s comes from spec.base, and its policies and migrations are judged as those of v3.%d", c.Version, nearest.Minor),
			"read its upgrade notes, and try it on one cluster first")
	}
}

// felixSchemaOf takes the fields of a version that is newer than we know from its vendored CRDs. It returns
// nil while those are missing or damaged, which a render reports, so that vendor-crds can still run.
func felixSchemaOf(tree repo.Tree, spec *v1alpha1.NetworkConfigSpec) calico.FelixSchema {
	if !calico.IsNewerThanKnown(spec.Version) || spec.CRDs == "" || spec.Datastore.Type == v1alpha1.DatastoreEtcd {
		return calico.FelixFields(spec.Version)
	}
	variant := crds.For(spec)
	file := variant.File(spec.CRDs)
	data, err := tree.ReadFile(file)
	if err != nil {
		return nil
	}
	vendored, err := variant.Vendored(file, data)
	if err != nil {
		return nil
	}
	if schema, err := variant.FelixSchema(vendored); err == nil && len(schema) > 0 {
		return schema
	}
	return calico.FelixFields(spec.Version)
}
