package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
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

func tarOf(files []file) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.data)), ModTime: epoch}); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// tarAndGzip returns the archive both plain and compressed.
func tarAndGzip(files []file) (plain, compressed []byte, err error) {
	if plain, err = tarOf(files); err != nil {
		return nil, nil, err
	}
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return plain, out.Bytes(), err
}
