package vendorcrds

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// Obtain returns a release's CRDs: those in the file existing, if they are
// right and no source is named, or else the source's.
func (s Source) Obtain(ctx context.Context, variant crds.Variant, existing string, warnings io.Writer) ([]byte, error) {
	if data := Existing(existing, variant); data != nil && s.From == "" {
		warnIfAltered(warnings, localfile.Short(existing), data, variant)
		return data, nil
	}
	name, data, err := s.read(ctx, variant)
	if err != nil {
		return nil, err
	}
	if err := check(name, data, variant); err != nil {
		problem := diag.From(err)[0]
		problem.Fix = "name the manifests/" + variant.FileName() + " of Calico " + variant.Version + " itself, not a page that shows it"
		if other := releaseOf(name, data, variant.API); other != "" {
			problem.Message = "is not the file of " + variant.Version + ", but that of " + other
			problem.Fix = "name the other file, or write {version} for the release in the path; for a new cluster, init takes --version"
		}
		return nil, problem
	}
	warnIfAltered(warnings, name, data, variant)
	return yamlfile.Text(name, data)
}

// releaseOf returns a supported release whose CRDs these are, or "".
func releaseOf(name string, data []byte, api v1alpha1.DatastoreAPI) string {
	for _, version := range calico.Versions() {
		if check(name, data, crds.Variant{Version: version, API: api}) == nil {
			return version
		}
	}
	return ""
}

// Existing returns a file's content if that is the release's CRDs, and else nil.
func Existing(file string, variant crds.Variant) []byte {
	if data, err := localfile.Read(file); err == nil && check(file, data, variant) == nil {
		return data
	}
	return nil
}

func warnIfAltered(warnings io.Writer, name string, data []byte, variant crds.Variant) {
	text, _ := yamlfile.Text(name, data)
	switch published := variant.Checksum(); published {
	case fmt.Sprintf("%x", sha256.Sum256(text)):
	case "":
		fmt.Fprintf(warnings, "warning: %s fits Calico %s, whose checksum calico-gitops does not know; review it before you commit it\n",
			diag.OneLine(name), variant.Version)
	default:
		fmt.Fprintf(warnings,
			"warning: %s fits Calico %s, but is not the very file that Calico published (SHA-256 %s); review it before you commit it\n",
			diag.OneLine(name), variant.Version, published)
	}
}

// check goes beyond what a render asks: older releases have the same kinds, but not the same Felix.
func check(name string, data []byte, variant crds.Variant) error {
	set, err := variant.Vendored(name, data)
	if err != nil {
		return err
	}
	schema, err := variant.FelixSchema(set)
	if err != nil {
		return localfile.Problem(name, err)
	}
	if _, isKnown := calico.Lookup(variant.Version); !isKnown {
		// A later minor version may drop fields.
		return nil
	}
	has := schema.Names()
	missing := slices.DeleteFunc(calico.FelixFields(variant.Version).Names(), func(field string) bool { return slices.Contains(has, field) })
	if len(missing) > 0 {
		return localfile.Problem(name,
			fmt.Errorf("is not the file of %s: its FelixConfiguration lacks %s", variant.Version, diag.Enumerate(missing, 3)))
	}
	return nil
}
