package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

// writeDist writes an archive for each platform, install.yaml and checksums.txt.
func (r *release) writeDist() error {
	var checksums []byte
	publish := func(name string, data []byte) error {
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(data), name)
		return r.write(name, data)
	}
	for _, p := range r.platforms {
		files, err := r.programFiles(p, mainProgram)
		if err != nil {
			return err
		}
		archive, err := tarGzip(files)
		if err != nil {
			return err
		}
		if err := publish(fmt.Sprintf("calico-gitops_%s_%s_%s.tar.gz", r.version, p.os, p.arch), archive); err != nil {
			return err
		}
	}
	manifests, err := r.exportManifests()
	if err != nil {
		return err
	}
	if err := publish("install.yaml", manifests); err != nil {
		return err
	}
	return r.write("checksums.txt", checksums)
}

// exportManifests asks the released program, so that install.yaml and install cannot differ.
func (r *release) exportManifests() ([]byte, error) {
	binary, err := r.build(mainProgram, platform{runtime.GOOS, runtime.GOARCH})
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(binary, "install", "--export")
	cmd.Stderr = os.Stderr
	return cmd.Output()
}
