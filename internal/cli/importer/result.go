package importer

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
)

// maxComments keeps a long list from burying the settings.
const maxComments = 200

// Result is a finished import.
type Result struct {
	// File is a valid native file, with the notes as comments.
	File []byte
	Spec v1alpha1.NetworkConfigSpec
	// Notes is what the file does not carry over. Warnings are only printed.
	Notes, Warnings diag.List
	// Policies go into files beside it.
	Policies []manifest.Object
}

// load validates the draft. It lists and drops the optional settings that are refused.
func (d *Draft) load() (*netconfig.Config, error) {
	d.moveFelixToSettings()
	for len(d.problems) == 0 {
		document, err := d.document()
		if err != nil {
			return nil, err
		}
		config, err := netconfig.Load(netconfig.SingleFileTree(document), ".")
		if err == nil {
			return config, nil
		}
		var fatal diag.List
		var dropped []string
		for _, problem := range diag.From(err) {
			if field, atOrigin := d.trace(problem); d.settings[field].optional {
				// Its fix is about the native file, which no longer has the setting.
				atOrigin.Fix = "it is left out"
				d.notes, dropped = append(d.notes, atOrigin), append(dropped, field)
			} else {
				fatal = append(fatal, atOrigin)
			}
		}
		for _, field := range dropped {
			delete(d.settings, field)
		}
		if len(dropped) == 0 {
			d.problems = fatal
		}
	}
	return nil, d.problems.Err()
}

// Render returns what the draft means so far.
func (d *Draft) Render() (*manifest.Render, error) {
	if _, err := d.load(); err != nil {
		return nil, err
	}
	document, err := d.document()
	if err != nil {
		return nil, err
	}
	return render.Cluster(netconfig.SingleFileTree(document), ".")
}

// Finish validates the draft, and makes the file. The error is a diag.List.
func (d *Draft) Finish() (*Result, error) {
	config, err := d.load()
	if err != nil {
		return nil, err
	}
	d.noteOverriddenFelix(&config.Spec)
	for _, warning := range config.Warnings {
		_, atOrigin := d.trace(warning)
		d.warnings = append(d.warnings, atOrigin)
	}
	return finish(config.Spec, d.notes, d.warnings)
}

func finish(spec v1alpha1.NetworkConfigSpec, notes, warnings diag.List) (*Result, error) {
	settings, err := netconfig.Minimal(spec)
	if err != nil {
		return nil, err
	}
	result := &Result{Spec: spec, Notes: notes.Sorted(), Warnings: warnings.Sorted()}
	result.File = slices.Concat(comments(result.Notes), settings)
	if spec.Provider == v1alpha1.ProviderCustom {
		// Its chart or manifests are not there yet.
		return result, nil
	}
	if _, err := render.Cluster(netconfig.SingleFileTree(result.File), "."); err != nil {
		return nil, err
	}
	return result, nil
}

func comments(notes diag.List) []byte {
	var out bytes.Buffer
	for i, note := range notes {
		if i == 0 {
			out.WriteString("# Not carried over by the import. Resolve each item before you adopt the cluster, then delete it.\n")
		}
		if i == maxComments {
			fmt.Fprintf(&out, "# - and %d more, which the import printed\n", len(notes)-i)
			break
		}
		fmt.Fprintf(&out, "# - %s\n", diag.Truncate(note.Error(), 1000))
	}
	return out.Bytes()
}
