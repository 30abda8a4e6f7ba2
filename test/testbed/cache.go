package testbed

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// Root returns the top directory of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "hack", "kubernetes", "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the testbed must run inside a checkout of calico-gitops")
}

// cached returns a directory in the user's cache, which fill has filled once, however many processes ask.
func cached(name string, progress io.Writer, fill func(dir string) error) (string, error) {
	return locked(name, progress, func(dir string) error {
		complete := filepath.Join(dir, ".complete")
		if _, err := os.Stat(complete); err == nil {
			return nil
		}
		if err := os.RemoveAll(dir); err != nil { // what an interrupted run left
			return err
		}
		if err := fill(dir); err != nil {
			return err
		}
		return os.WriteFile(complete, nil, 0o600)
	})
}

// UseCheckoutCache calls use with a directory in the user's cache that belongs to this checkout, and that no other process is using.
func UseCheckoutCache(name string, progress io.Writer, use func(dir string) error) error {
	root, err := Root()
	if err != nil {
		return err
	}
	_, err = locked(name+"-"+digest([]byte(root)), progress, use)
	return err
}

// locked calls use with the path of a cache entry that no other process is using.
func locked(name string, progress io.Writer, use func(path string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "calico-gitops", "testbed", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		fmt.Fprintf(progress, "Waiting for another process to prepare %s\n", path)
		if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
			return "", fmt.Errorf("lock %s: %w", lock.Name(), err)
		}
	}
	return path, use(path)
}
