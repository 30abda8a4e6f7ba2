// Package scaffold writes the first files of a user's repository.
package scaffold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/cli/vendorcrds"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// SchemaFile gives editors their completion.
const SchemaFile = "networkconfig.schema.json"

// Writer writes files below the top of a repository, and says which.
type Writer struct {
	// CRDs is where Calico's CRDs come from. Offline does without them, unless the repository has them.
	CRDs    vendorcrds.Source
	Offline bool
	// Out gets a line for each file, and Warnings each warning.
	Out, Warnings io.Writer
}

// Cluster is a valid native file, and its effective settings.
type Cluster struct {
	Content []byte
	Spec    v1alpha1.NetworkConfigSpec
}

func (c Cluster) needsCRDs() bool {
	keepsStateInCRDs := c.Spec.Provider != v1alpha1.ProviderCustom && c.Spec.Datastore.Type != v1alpha1.DatastoreEtcd
	return keepsStateInCRDs && c.Spec.CRDs == ""
}

// ClusterFile returns the file of the cluster in dir, and whether it exists.
func ClusterFile(dir string) (string, bool) {
	file := filepath.Join(dir, netconfig.FileName)
	if other := filepath.Join(dir, netconfig.OtherFileName); !localfile.Exists(file) && localfile.Exists(other) {
		file = other
	}
	return file, localfile.Exists(file)
}

// WriteCluster writes a cluster's file into dir, and the schema and the CRDs into top.
func (w Writer) WriteCluster(ctx context.Context, top, dir string, cluster Cluster) error {
	file, _ := ClusterFile(dir)
	name, err := localfile.Rel(top, file)
	if err != nil {
		return err
	}
	up, err := localfile.Rel(dir, top)
	if err != nil {
		return err
	}
	content := fmt.Appendf(nil, "# yaml-language-server: $schema=%s\n%s", path.Join(up, SchemaFile), cluster.Content)
	definitions, err := w.obtainCRDs(ctx, top, cluster)
	if err != nil {
		return err
	}
	if definitions != nil {
		if content, err = vendorcrds.SetCRDs(file, content, path.Join(up, vendorcrds.DefaultDir)); err != nil {
			return err
		}
		if err := w.write(top, crds.For(&cluster.Spec).File(vendorcrds.DefaultDir), definitions); err != nil {
			return err
		}
	}
	if err := w.write(top, SchemaFile, netconfig.JSONSchema()); err != nil {
		return err
	}
	return w.write(top, name, content)
}

// obtainCRDs returns nil, and says why, if the cluster must do without Calico's CRDs for now.
func (w Writer) obtainCRDs(ctx context.Context, top string, cluster Cluster) ([]byte, error) {
	const instead = "Until you run calico-gitops vendor-crds, generated CRDs that check no field stand in for them."
	if !cluster.needsCRDs() {
		return nil, nil
	}
	variant := crds.For(&cluster.Spec)
	existing := filepath.Join(top, variant.File(vendorcrds.DefaultDir))
	if w.Offline {
		data := vendorcrds.Existing(existing, variant)
		if data == nil {
			fmt.Fprintln(w.Warnings, "Calico's CRDs were not downloaded (--offline).", instead)
		}
		return data, nil
	}
	data, err := w.CRDs.Obtain(ctx, variant, existing, w.Warnings)
	// A source that the user named, and that has the wrong file, is a mistake to fix.
	canDoWithout := w.CRDs.From == "" || errors.Is(err, vendorcrds.ErrUnreachable)
	if err != nil && ctx.Err() == nil && canDoWithout {
		fmt.Fprintf(w.Warnings, "warning: Calico's CRDs are not in the repository: %s\n%s\n", diag.OneLine(err.Error()), instead)
		return nil, nil
	}
	return data, err
}

func (w Writer) write(top, name string, data []byte) error {
	changed, err := localfile.Write(top, name, data)
	switch {
	case err != nil:
		return err
	case changed:
		w.printAction("wrote", filepath.Join(top, name), "")
	default:
		w.printAction("kept", filepath.Join(top, name), "")
	}
	return nil
}

// create is write for a file that becomes the user's own. hint is shown if that differs.
func (w Writer) create(top, name string, data []byte, hint string) error {
	file := filepath.Join(top, name)
	if old, _ := localfile.Read(file); localfile.Exists(file) && !bytes.Equal(old, data) {
		w.printAction("kept", file, hint)
		return nil
	}
	return w.write(top, name, data)
}

func (w Writer) printAction(verb, file, hint string) {
	if hint != "" {
		hint = " (" + hint + ")"
	}
	fmt.Fprintln(w.Out, verb, diag.OneLine(localfile.Short(file))+hint)
}
