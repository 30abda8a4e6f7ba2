//go:build linux

package lab

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path"
	"runtime"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

const imagePath = "PATH=/opt/cni/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// archive returns the image as an OCI archive. The same files give the same bytes.
func (i image) archive() ([]byte, error) {
	if i.isArchive() {
		return os.ReadFile(i.path)
	}
	layers, err := i.layers()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w := archiveWriter{tar: tar.NewWriter(&out)}
	version := specs.Versioned{SchemaVersion: 2}
	manifest := oci.Manifest{Versioned: version, MediaType: oci.MediaTypeImageManifest}
	config := oci.Image{Platform: oci.Platform{OS: "linux", Architecture: runtime.GOARCH}, Config: i.config, RootFS: oci.RootFS{Type: "layers"}}
	config.Config.Env = append([]string{imagePath}, i.config.Env...)
	for _, files := range layers {
		blob := w.addLayer(files)
		manifest.Layers, config.RootFS.DiffIDs = append(manifest.Layers, blob), append(config.RootFS.DiffIDs, blob.Digest)
	}
	manifest.Config = w.addBlob(oci.MediaTypeImageConfig, w.marshal(config))
	manifests := []oci.Descriptor{w.addBlob(oci.MediaTypeImageManifest, w.marshal(manifest))}
	w.addFile(oci.ImageIndexFile, w.marshal(oci.Index{Versioned: version, MediaType: oci.MediaTypeImageIndex, Manifests: manifests}))
	w.addFile(oci.ImageLayoutFile, w.marshal(oci.ImageLayout{Version: oci.ImageLayoutVersion}))
	err = errors.Join(w.err, w.tar.Close())
	return out.Bytes(), err
}

// archiveWriter collects its errors.
type archiveWriter struct {
	tar *tar.Writer
	err error
}

func (w *archiveWriter) marshal(value any) []byte {
	data, err := json.Marshal(value)
	w.err = errors.Join(w.err, err)
	return data
}

func (w *archiveWriter) addFile(name string, data []byte) {
	w.err = errors.Join(w.err, addToTar(w.tar, name, data))
}

func (w *archiveWriter) addBlob(mediaType string, data []byte) oci.Descriptor {
	sum := digest.FromBytes(data)
	w.addFile(path.Join(oci.ImageBlobsDir, sum.Algorithm().String(), sum.Encoded()), data)
	return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: int64(len(data))}
}

func (w *archiveWriter) addLayer(files layer) oci.Descriptor {
	var out bytes.Buffer
	layerTar := tar.NewWriter(&out)
	w.err = errors.Join(w.err, files(layerTar), layerTar.Close())
	return w.addBlob(oci.MediaTypeImageLayer, out.Bytes())
}
