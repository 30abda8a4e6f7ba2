//go:build linux

package lab

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
)

const imagePath = "/opt/cni/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// image is what an image says beside its files.
type image struct {
	dir          string
	command, env []string
	user         int
}

var calicoImages = map[string]image{
	"node":             {command: []string{"start_runit"}, env: []string{"SVDIR=/etc/service/enabled"}},
	"cni":              {command: []string{"/opt/cni/bin/install"}},
	"typha":            {command: []string{"/usr/bin/calico-typha"}, user: 999},
	"kube-controllers": {command: []string{"/usr/bin/wrapper", "/usr/bin/kube-controllers"}, user: 999},
}

// HasVersion says whether CALICO_BIN_DIR has a folder for a release.
func HasVersion(version string) bool {
	_, err := os.Stat(filepath.Join(os.Getenv(binDirVariable), version))
	return err == nil
}

var pulling sync.Mutex

// pull finds the files of a reference such as quay.io/calico/node:v3.31.7. It returns nil for an image that is not Calico's.
func pull(reference string) (*image, error) {
	name, version, _ := strings.Cut(path.Base(reference), ":")
	found, ok := calicoImages[name]
	if !ok {
		return nil, nil
	}
	found.dir = filepath.Join(workDir, "images", version, name)
	pulling.Lock()
	defer pulling.Unlock()
	if _, err := os.Stat(found.dir); err == nil {
		return &found, nil
	}
	// One layer of an overlay may not lie inside another, and the lowest is the machine's root.
	if err := os.MkdirAll(filepath.Dir(found.dir), 0o755); err != nil {
		return nil, err
	}
	if _, err := netns("").run("", "cp", "-aH", filepath.Join(os.Getenv(binDirVariable), version, name), found.dir); err != nil {
		return nil, fmt.Errorf("pull %s: %w", reference, err)
	}
	return &found, nil
}
