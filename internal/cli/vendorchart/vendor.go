// Package vendorchart copies a Helm chart from a chart repository or an OCI registry into the user's repository.
package vendorchart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
)

// Source names one version of a chart.
type Source struct {
	// Chart is an oci:// reference, or a name in Repository.
	Chart, Repository, Version string
	PlainHTTP                  bool
}

// Vendor writes the chart's archive into dir, and returns the file's name.
func Vendor(ctx context.Context, source Source, dir string) (string, error) {
	fetch := fromRepository
	switch isOCI := strings.HasPrefix(source.Chart, "oci://"); {
	case source.Version == "":
		return "", errors.New("--version: missing; give the chart's exact version")
	case isOCI == (source.Repository != ""):
		return "", errors.New("give a chart's name with --repo, or an oci:// reference without it")
	case isOCI:
		fetch = fromRegistry
	}
	name := path.Base(source.Chart) + "-" + source.Version + ".tgz"
	archive, err := fetch(ctx, source)
	if err == nil {
		_, err = loader.LoadArchive(bytes.NewReader(archive))
	}
	if err != nil {
		return "", fmt.Errorf("cannot vendor %s: %w", name, err)
	}
	_, err = localfile.Write(dir, name, archive)
	return filepath.Join(dir, name), err
}
