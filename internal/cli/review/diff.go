package review

import (
	"cmp"
	"strings"
	"sync"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// ObjectDiff is how one object changes.
type ObjectDiff struct {
	Object string `json:"object"`
	// Diff is a unified diff of its YAML, without a header. It is empty for a CRD, which is long and Calico's.
	Diff string `json:"diff,omitempty"`
}

// differ remembers its diffs, since a fleet's clusters share most objects.
type differ struct{ known sync.Map }

// between returns nothing for a first install, of which `render` shows all.
func (d *differ) between(before, after manifest.Set) []ObjectDiff {
	if len(before) == 0 {
		return nil
	}
	var diffs []ObjectDiff
	for _, o := range before.With(after...) {
		was, _ := before.Get(o.ID)
		is, _ := after.Get(o.ID)
		if was.Hash == is.Hash {
			continue
		}
		key := [2]string{was.Hash, is.Hash}
		diff, ok := d.known.Load(key)
		if !ok {
			diff = ObjectDiff{Object: o.ID.String()}
			if !o.ID.Is(manifest.CRD) {
				diff = ObjectDiff{Object: o.ID.String(), Diff: unified(was, is)}
			}
			d.known.Store(key, diff)
		}
		diffs = append(diffs, diff.(ObjectDiff))
	}
	return diffs
}

func unified(before, after manifest.Object) string {
	// Writing to memory cannot fail.
	diff, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: yamlLines(before), B: yamlLines(after), Context: 3})
	return diff
}

func yamlLines(o manifest.Object) []string {
	if o.JSON == nil {
		return nil
	}
	return difflib.SplitLines(strings.TrimSuffix(string(o.YAML()), "\n"))
}

// diffText joins the objects' diffs, each under its name, with no character that could control a terminal.
func diffText(diffs []ObjectDiff) []string {
	var lines []string
	for _, d := range diffs {
		lines = append(lines, "# "+diag.OneLine(d.Object))
		for line := range strings.Lines(cmp.Or(d.Diff, "  (a CRD's schema is not shown)")) {
			lines = append(lines, diag.OneLine(strings.TrimSuffix(line, "\n")))
		}
	}
	return lines
}
