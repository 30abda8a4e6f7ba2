package vendorcrds

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// Obtain returns a release's CRDs: those in the file existing, if they are
// right and no source is named, or else the source's.
func (s Source) Obtain(ctx context.Context, version, existing string, warnings io.Writer) ([]byte, error) {
	if data := Existing(existing, version); data != nil && s.From == "" {
		warnIfAltered(warnings, localfile.Short(existing), data, version)
		return data, nil
	}
	name, data, err := s.read(ctx, version)
	if err != nil {
		return nil, err
	}
	if err := check(name, data, version); err != nil {
		problem := diag.From(err)[0]
		problem.Fix = "name the manifests/crds.yaml of Calico " + version + " itself, not a page that shows it"
		if other := releaseOf(name, data); other != "" {
			problem.Message = "is not the file of " + version + ", but that of " + other
			problem.Fix = "name the other file, or write {version} for the release in the path; for a new cluster, init takes --version"
		}
		return nil, problem
	}
	warnIfAltered(warnings, name, data, version)
	return yamlfile.Text(name, data)
}

// releaseOf returns a supported release whose CRDs these are, or "".
func releaseOf(name string, data []byte) string {
	for _, version := range calico.Versions() {
		if check(name, data, version) == nil {
			return version
		}
	}
	return ""
}

// Existing returns a file's content if that is the release's CRDs, and else nil.
func Existing(file, version string) []byte {
	if data, err := localfile.Read(file); err == nil && check(file, data, version) == nil {
		return data
	}
	return nil
}

func warnIfAltered(warnings io.Writer, name string, data []byte, version string) {
	text, _ := yamlfile.Text(name, data)
	switch published := calico.Nearest(version).CRDChecksums[version]; published {
	case fmt.Sprintf("%x", sha256.Sum256(text)):
	case "":
		fmt.Fprintf(warnings, "warning: %s fits Calico %s, whose checksum calico-gitops does not know; review it before you commit it\n",
			diag.OneLine(name), version)
	default:
		fmt.Fprintf(warnings,
			"warning: %s fits Calico %s, but is not the very file that Calico published (SHA-256 %s); review it before you commit it\n",
			diag.OneLine(name), version, published)
	}
}

// check goes beyond what a render asks: older releases have the same kinds, but not the same Felix.
func check(name string, data []byte, version string) error {
	set, err := crds.Vendored(name, data, version)
	if err != nil {
		return err
	}
	schema, err := crds.FelixSchema(set, version)
	if err != nil {
		return localfile.Problem(name, err)
	}
	if _, isKnown := calico.Lookup(version); !isKnown {
		// A later minor version may drop fields.
		return nil
	}
	has := schema.Names()
	missing := slices.DeleteFunc(calico.FelixFields(version).Names(), func(field string) bool { return slices.Contains(has, field) })
	if len(missing) > 0 {
		return localfile.Problem(name,
			fmt.Errorf("is not the file of %s: its FelixConfiguration lacks %s", version, diag.Enumerate(missing, 3)))
	}
	return nil
}
