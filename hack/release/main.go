// Command release builds what a release publishes. Run it through `make dist` and `make image`.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const versionPackage = "github.com/calico-gitops/calico-gitops/internal/lib/version"

// A version is part of file names, and an image's tag.
var validVersion = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

type platform struct{ os, arch string }

type release struct {
	version, image, out string
	platforms           []platform
	trimpath            bool
	// scratch holds the binaries.
	scratch string
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() (err error) {
	var r release
	flag.StringVar(&r.version, "version", "dev", "the release's name")
	flag.StringVar(&r.image, "image", "", "the image that install names by default")
	flag.StringVar(&r.out, "out", "dist", "the directory to write to")
	flag.BoolVar(&r.trimpath, "trimpath", true, "leave local paths out of the binaries, which recompiles all dependencies")
	platforms := flag.String("platforms", "", "OS/ARCH pairs, separated by spaces")
	flag.Parse()

	target := map[string]func() error{"dist": r.writeDist, "image": r.writeImage}[flag.Arg(0)]
	if target == nil {
		return errors.New("usage: release [flags] dist|image")
	}
	if !validVersion.MatchString(r.version) {
		return fmt.Errorf("VERSION %q cannot be an image's tag; use letters, digits, dots and dashes", r.version)
	}
	if r.platforms, err = parsePlatforms(*platforms); err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "calico-gitops-release"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)
	return target()
}

func parsePlatforms(text string) (platforms []platform, err error) {
	for field := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		goos, arch, ok := strings.Cut(field, "/")
		if !ok {
			return nil, fmt.Errorf("PLATFORMS: %q is not OS/ARCH, such as linux/amd64", field)
		}
		platforms = append(platforms, platform{goos, arch})
	}
	if len(platforms) == 0 {
		return nil, errors.New("PLATFORMS is empty; name one, such as linux/amd64")
	}
	return platforms, nil
}

// The programs in cmd/. Only the image has the second.
const (
	mainProgram  = "calico-gitops"
	probeProgram = "calico-gitops-probe"
)

// build returns the path of a static binary for the platform.
func (r *release) build(program string, p platform) (string, error) {
	binary := filepath.Join(r.scratch, program+"-"+p.os+"-"+p.arch)
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	fmt.Printf("Building %s %s for %s/%s\n", program, r.version, p.os, p.arch)
	ldflags := fmt.Sprintf("-s -w -X %[1]s.release=%[2]s -X %[1]s.image=%[3]s", versionPackage, r.version, r.image)
	cmd := exec.Command("go", "build", fmt.Sprint("-trimpath=", r.trimpath), "-ldflags", ldflags, "-o", binary, "./cmd/"+program)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
	cmd.Stderr = os.Stderr
	return binary, cmd.Run()
}

// programFiles returns the platform's binaries and the licence.
func (r *release) programFiles(p platform, programs ...string) (files []file, _ error) {
	for _, program := range programs {
		path, err := r.build(program, p)
		if err != nil {
			return nil, err
		}
		binary, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, file{program, 0o755, binary})
	}
	license, err := os.ReadFile("LICENSE")
	return append(files, file{"LICENSE", 0o644, license}), err
}

func (r *release) write(name string, data []byte) error {
	path := filepath.Join(r.out, name)
	fmt.Println("Writing", path)
	return os.WriteFile(path, data, 0o644)
}
