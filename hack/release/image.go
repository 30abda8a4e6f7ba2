package main

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"path"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

var schemaVersion = specs.Versioned{SchemaVersion: 2}

// layout collects the files of an OCI image layout.
type layout struct {
	files []file
	err   error
}

func (l *layout) marshal(value any) []byte {
	data, err := json.Marshal(value)
	l.err = errors.Join(l.err, err)
	return data
}

func (l *layout) addBlob(mediaType string, data []byte) oci.Descriptor {
	sum := digest.FromBytes(data)
	l.files = append(l.files, file{path.Join(oci.ImageBlobsDir, sum.Algorithm().String(), sum.Encoded()), 0o644, data})
	return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: int64(len(data))}
}

func (l *layout) marshalIndex(manifests ...oci.Descriptor) []byte {
	return l.marshal(oci.Index{Versioned: schemaVersion, MediaType: oci.MediaTypeImageIndex, Manifests: manifests})
}

// writeImage writes one OCI archive that holds an image for each Linux platform.
func (r *release) writeImage() error {
	var (
		l      layout
		images []oci.Descriptor
	)
	for _, p := range r.platforms {
		if p.os != "linux" {
			continue
		}
		image, err := r.addImage(&l, p)
		if err != nil {
			return err
		}
		images = append(images, image)
	}
	if len(images) == 0 {
		return errors.New("PLATFORMS names no Linux platform; add one, such as linux/amd64")
	}
	index := l.addBlob(oci.MediaTypeImageIndex, l.marshalIndex(images...))
	index.Annotations = map[string]string{
		oci.AnnotationRefName: r.version,
		// The name under which containerd and Docker load the archive.
		"io.containerd.image.name": "docker.io/library/calico-gitops:" + r.version,
	}
	archive, err := tarOf(append(l.files,
		file{oci.ImageLayoutFile, 0o644, l.marshal(oci.ImageLayout{Version: oci.ImageLayoutVersion})},
		file{oci.ImageIndexFile, 0o644, l.marshalIndex(index)}))
	if err := errors.Join(err, l.err); err != nil {
		return err
	}
	return r.write(fmt.Sprintf("calico-gitops_%s_image.tar", r.version), archive)
}

func (r *release) addImage(l *layout, p platform) (oci.Descriptor, error) {
	files, err := r.programFiles(p, mainProgram, probeProgram)
	if err != nil {
		return oci.Descriptor{}, err
	}
	plain, layer, err := tarAndGzip(append(files,
		file{"etc/", 0o755, nil}, file{"etc/ssl/", 0o755, nil}, file{"etc/ssl/certs/", 0o755, nil},
		file{"etc/ssl/certs/ca-certificates.crt", 0o644, rootCertificates()},
		file{"tmp/", 0o1777, nil}))
	if err != nil {
		return oci.Descriptor{}, err
	}
	config := oci.Image{
		Created:  &epoch,
		Platform: oci.Platform{OS: p.os, Architecture: p.arch},
		Config: oci.ImageConfig{
			User:       "65532:65532",
			Entrypoint: []string{"/calico-gitops"},
			Labels: map[string]string{
				oci.AnnotationTitle:    "calico-gitops",
				oci.AnnotationVersion:  r.version,
				oci.AnnotationLicenses: "Apache-2.0",
			},
		},
		RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(plain)}},
	}
	image := l.addBlob(oci.MediaTypeImageManifest, l.marshal(oci.Manifest{
		Versioned: schemaVersion,
		MediaType: oci.MediaTypeImageManifest,
		Config:    l.addBlob(oci.MediaTypeImageConfig, l.marshal(config)),
		Layers:    []oci.Descriptor{l.addBlob(oci.MediaTypeImageLayerGzip, layer)},
	}))
	image.Platform = &config.Platform
	return image, nil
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
