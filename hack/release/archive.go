package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"time"
)

// epoch dates every file, so that the same source gives the same checksums.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// file is a directory if its name ends in a slash.
type file struct {
	name string
	mode int64
	data []byte
}

// filesIn drops owners, modes and times, which differ between builds.
func filesIn(dir fs.FS) ([]file, error) {
	var files []file
	err := fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(dir, name)
		files = append(files, file{name, 0o644, data})
		return err
	})
	return files, err
}

func writeTar(out io.Writer, files []file) error {
	w := tar.NewWriter(out)
	for _, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.data)), ModTime: epoch}); err != nil {
			return err
		}
		if _, err := w.Write(f.data); err != nil {
			return err
		}
	}
	return w.Close()
}

func tarGzip(files []file) ([]byte, error) {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	err := errors.Join(writeTar(w, files), w.Close())
	return out.Bytes(), err
}
