package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const (
	filePrefix = "calico-gitops-fetch-"
	// A repository smaller than this never touches the disk.
	tailSize = 1 << 20
)

// ErrDisk marks a failure to store objects, as opposed to one to receive them.
var ErrDisk = errors.New("cannot write to the work directory")

// spool is an append-only file whose newest bytes are in memory. The file has no
// name, so the kernel frees it however the process ends.
type spool struct {
	dir string

	mu      sync.RWMutex
	file    *os.File
	flushed int64
	tail    []byte
	closed  bool
}

func (s *spool) size() int64 { return s.flushed + int64(len(s.tail)) }

// Write is called only while the spool is not shared.
func (s *spool) Write(p []byte) (int, error) {
	if len(s.tail)+len(p) > tailSize {
		if err := s.flush(); err != nil {
			return 0, fmt.Errorf("%w: %w", ErrDisk, err)
		}
	}
	if need := len(s.tail) + len(p); need > cap(s.tail) {
		s.tail = append(make([]byte, 0, max(need, min(4*need, tailSize))), s.tail...)
	}
	s.tail = append(s.tail, p...)
	return len(p), nil
}

func (s *spool) flush() (err error) {
	if s.file == nil {
		if s.file, err = createUnnamed(s.dir); err != nil {
			return err
		}
	}
	// At an offset, since a full disk may have taken a part of the last write.
	if _, err := s.file.WriteAt(s.tail, s.flushed); err != nil {
		return errors.Unwrap(err) // The name in it is random, and gone.
	}
	s.flushed, s.tail = s.size(), s.tail[:0]
	return nil
}

func createUnnamed(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, filePrefix)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	_ = os.Remove(file.Name())
	return file, nil
}

// ReadAt reads bytes that were written.
func (s *spool) ReadAt(p []byte, offset int64) (n int, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return 0, fs.ErrClosed
	}
	if offset < s.flushed {
		if n, err = s.file.ReadAt(p[:min(int64(len(p)), s.flushed-offset)], offset); err != nil || n == len(p) {
			return n, err
		}
	}
	return n + copy(p[n:], s.tail[offset+int64(n)-s.flushed:]), nil
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close()
	}
	s.file, s.tail, s.closed = nil, nil, true
}

// Sweep removes what a process left in dir if it was killed between creating its
// file and unlinking it. That is harmless to a live process that shares dir.
func Sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasPrefix(entry.Name(), filePrefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
