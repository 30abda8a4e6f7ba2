//go:build linux

package lab

import (
	"archive/tar"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
)

// basePrograms are the machine's programs that Calico's scripts, Felix and kube-proxy call. An image made from a folder gets them.
var basePrograms = []string{
	"sh", "cat", "cp", "env", "grep", "ls", "mkdir", "mv", "rm", "sleep", "test", "which",
	"bash", "svlogd", "tee", "touch", // for the log files that the operator turns on
	"runsv", "runsvdir", "sv", "ip", "ipset", "nft", "conntrack",
	"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore",
	"iptables-nft", "iptables-nft-save", "iptables-nft-restore", "ip6tables-nft", "ip6tables-nft-save", "ip6tables-nft-restore",
	"iptables-legacy", "iptables-legacy-save", "iptables-legacy-restore", "ip6tables-legacy", "ip6tables-legacy-save", "ip6tables-legacy-restore",
}

// baseFiles are patterns for what those programs open.
var baseFiles = []string{"/usr/lib*/xtables/*.so", "/usr/lib/*/xtables/*.so", "/etc/protocols", "/etc/iproute2/rt_*", "/usr/share/iproute2/rt_*"}

// layer writes the same files whenever it is called.
type layer func(*tar.Writer) error

// layers are those of an image that is not an archive.
func (i image) layers() ([]layer, error) {
	base, err := baseLayer()
	if err != nil {
		return nil, err
	}
	if i.program != "" {
		own, err := machineLayer(nil, []string{i.program}, nil)
		return []layer{base, own}, err
	}
	var executables []string
	err = filepath.WalkDir(i.path+"/", func(path string, entry fs.DirEntry, err error) error {
		if _, notExecutable := exec.LookPath(path); err == nil && notExecutable == nil {
			executables = append(executables, path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	libraries, err := machineLayer(nil, nil, librariesOf(executables))
	return []layer{base, libraries, func(w *tar.Writer) error { return w.AddFS(os.DirFS(i.path)) }}, err
}

var baseLayer = sync.OnceValues(func() (layer, error) {
	var files []string
	for _, pattern := range baseFiles {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		files = append(files, matches...)
	}
	return machineLayer([]tar.Header{
		{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777},
		{Typeflag: tar.TypeDir, Name: "run/", Mode: 0o755},
		{Typeflag: tar.TypeSymlink, Name: "var/run", Linkname: "../run"},
		{Typeflag: tar.TypeSymlink, Name: "bin", Linkname: "usr/bin"},
		{Typeflag: tar.TypeSymlink, Name: "sbin", Linkname: "usr/sbin"},
	}, basePrograms, files)
})

// machineLayer holds some entries without content, programs from PATH in /usr/bin, files at their own paths, and the libraries of both.
func machineLayer(entries []tar.Header, programs, files []string) (layer, error) {
	var paths []string
	for _, program := range programs {
		path, err := exec.LookPath(program)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	files = slices.Concat(files, librariesOf(slices.Concat(paths, files)))
	return func(w *tar.Writer) error {
		for _, entry := range entries {
			if err := w.WriteHeader(&entry); err != nil {
				return err
			}
		}
		for i, path := range paths {
			if err := copyToTar(w, "usr/bin/"+programs[i], path); err != nil {
				return err
			}
		}
		for _, path := range files {
			if err := copyToTar(w, path[1:], path); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

func librariesOf(files []string) (libraries []string) {
	// ldd fails if any file is a script or is statically linked, and still lists the libraries of the others.
	out, _ := exec.Command("ldd", files...).Output()
	for _, match := range libraryPath.FindAllStringSubmatch(string(out), -1) {
		libraries = append(libraries, filepath.Clean(match[1]))
	}
	slices.Sort(libraries)
	return slices.Compact(libraries)
}

// copyToTar follows links, and passes over a directory.
func copyToTar(w *tar.Writer, name, path string) error {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return addToTar(w, name, data)
}

func addToTar(w *tar.Writer, name string, data []byte) error {
	if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}
