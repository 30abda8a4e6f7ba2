package main

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// writeImage writes one OCI archive that holds an image for each Linux platform.
func (r *release) writeImage() error {
	var images []mutate.IndexAddendum
	for _, p := range r.platforms {
		if p.os != "linux" {
			continue
		}
		image, err := r.buildImage(p)
		if err != nil {
			return err
		}
		images = append(images, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: p.os, Architecture: p.arch}},
		})
	}
	if len(images) == 0 {
		return errors.New("PLATFORMS names no Linux platform; add one, such as linux/amd64")
	}
	named := mutate.IndexAddendum{
		Add: mutate.AppendManifests(empty.Index, images...),
		Descriptor: v1.Descriptor{Annotations: map[string]string{
			oci.AnnotationRefName: r.version,
			// The name under which containerd and Docker load the archive.
			"io.containerd.image.name": "docker.io/library/calico-gitops:" + r.version,
		}},
	}
	dir := filepath.Join(r.scratch, "layout")
	if _, err := layout.Write(dir, mutate.AppendManifests(empty.Index, named)); err != nil {
		return err
	}
	files, err := filesIn(os.DirFS(dir))
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := writeTar(&archive, files); err != nil {
		return err
	}
	return r.write(fmt.Sprintf("calico-gitops_%s_image.tar", r.version), archive.Bytes())
}

func (r *release) buildImage(p platform) (v1.Image, error) {
	layer, err := r.buildLayer(p)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		Created: v1.Time{Time: epoch}, OS: p.os, Architecture: p.arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       "65532:65532",
			Entrypoint: []string{"/calico-gitops"},
			Labels: map[string]string{
				oci.AnnotationTitle:    "calico-gitops",
				oci.AnnotationVersion:  r.version,
				oci.AnnotationLicenses: "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: epoch}}})
}

func (r *release) buildLayer(p platform) (v1.Layer, error) {
	files, err := r.programFiles(p, mainProgram, probeProgram)
	if err != nil {
		return nil, err
	}
	archive, err := tarGzip(append(files,
		file{"etc/", 0o755, nil}, file{"etc/ssl/", 0o755, nil}, file{"etc/ssl/certs/", 0o755, nil},
		file{"etc/ssl/certs/ca-certificates.crt", 0o644, rootCertificates()},
		file{"tmp/", 0o1777, nil}))
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
}

// rootCertificates returns Mozilla's roots, and so none that only the build machine trusts.
func rootCertificates() (certificates []byte) {
	for root := range bundle.Roots() {
		// A PEM file cannot say that a root is trusted only up to a date.
		if root.Constraint == nil {
			certificates = append(certificates, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return certificates
}
