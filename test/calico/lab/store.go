//go:build linux

package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// The image store is a containerd's root directory in the user's cache, with every image unpacked.
// Nodes share its files, so that starting one copies no image.

const importerSocket = "/run/importer/containerd.sock"

func storeDir() string { return filepath.Join(os.Getenv(cacheVariable), "images") }

// importImages imports the images that have changed since the last run.
func importImages(ctx context.Context) error {
	if err := os.CopyFS("/run/importer", configFiles); err != nil {
		return err
	}
	cmd := exec.Command("containerd", "--config=/run/importer/config/importer.toml",
		"--root="+storeDir(), "--state=/run/importer/state", "--address="+importerSocket)
	containerd, err := testbed.Launch(ctx, cmd, "/run/importer/containerd.log", func() error {
		_, err := os.Stat(importerSocket)
		return err
	})
	if err != nil {
		return err
	}
	defer containerd.Stop()
	for _, image := range findImages() {
		if err := image.importIfChanged(); err != nil {
			return fmt.Errorf("%s: %w", image.reference, err)
		}
	}
	return nil
}

func (i image) importIfChanged() error {
	archive, err := i.archive()
	if err != nil {
		return err
	}
	record, sum := filepath.Join(storeDir(), "imported", url.PathEscape(i.reference)), digest.FromBytes(archive).String()
	if imported, err := os.ReadFile(record); err == nil && string(imported) == sum {
		return nil
	}
	fmt.Fprintln(os.Stderr, "Importing", i.reference)
	// The archive may hold any name, or none. If it held the one given to --index-name, ctr would fail.
	const latest = "localhost/imported:latest"
	if err := ctr(archive, "images", "import", "--index-name="+latest, "-"); err != nil {
		return err
	}
	if err := ctr(nil, "images", "tag", "--force", latest, i.reference); err != nil {
		return err
	}
	return writeFile(record, []byte(sum))
}

func ctr(input []byte, args ...string) error {
	cmd := exec.Command("ctr", append([]string{"--address=" + importerSocket, "--namespace=k8s.io"}, args...)...)
	cmd.Stdin = bytes.NewReader(input)
	_, err := combinedOutput(cmd)
	return err
}

// linkImageStore fills a node's containerd root with copies of the store's databases, and links to its blobs and unpacked layers.
func linkImageStore(root string) error {
	const content, snapshotter = "io.containerd.content.v1.content", "io.containerd.snapshotter.v1.overlayfs"
	store := os.DirFS(storeDir())
	for _, name := range []string{"io.containerd.metadata.v1.bolt/meta.db", snapshotter + "/metadata.db"} {
		data, err := fs.ReadFile(store, name)
		if err := errors.Join(err, writeFile(filepath.Join(root, name), data)); err != nil {
			return err
		}
	}
	blobs, _ := fs.Glob(store, content+"/blobs/*/*") // the patterns are well formed
	layers, _ := fs.Glob(store, snapshotter+"/snapshots/*")
	for _, name := range append(blobs, layers...) {
		link := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(filepath.Join(storeDir(), name), link)); err != nil {
			return err
		}
	}
	return nil
}
