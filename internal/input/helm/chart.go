package helm

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"helm.sh/helm/v4/pkg/ignore"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// Limits on a chart's directory.
const (
	maxChartBytes = 32 << 20
	maxChartFiles = 5000
)

// Chart is an archive, or the files of a directory.
type Chart struct {
	// Path is its name in the repository.
	Path    string
	Archive []byte
	Files   []File
}

// ReadChart reads the directory or the archive of that name. The error is the rest of a sentence about it.
func ReadChart(tree repo.Tree, name string) (Chart, error) {
	root, kind, err := tree.Resolve(name)
	if err != nil {
		return Chart{}, repo.Cause(err)
	}
	if kind != repo.Directory {
		archive, err := tree.ReadFile(root)
		return Chart{Path: name, Archive: archive}, repo.Cause(err)
	}
	w := walker{tree: tree, root: root}
	rules, err := tree.ReadFile(path.Join(root, ignore.HelmIgnore))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		w.rules, err = ignore.Parse(bytes.NewReader(rules))
	}
	if err != nil {
		return Chart{}, fmt.Errorf("has a %s that cannot be used: %w", ignore.HelmIgnore, repo.Cause(err))
	}
	w.rules.AddDefaults()
	err = w.walk(".")
	return Chart{Path: name, Files: w.files}, err
}

// walker collects a directory's files.
type walker struct {
	tree          repo.Tree
	root          string
	rules         *ignore.Rules
	files         []File
	size, entries int
}

// entryInfo is all that Helm's rules ask of a file.
type entryInfo struct {
	fs.FileInfo
	kind repo.Kind
}

func (e entryInfo) IsDir() bool { return e.kind == repo.Directory }

func (w *walker) walk(dir string) error {
	entries, err := w.tree.ReadDir(path.Join(w.root, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		if strings.EqualFold(entry.Name, ".git") || w.rules.Ignore(name, entryInfo{kind: entry.Kind}) {
			continue
		}
		// This also ends a circle of links.
		if w.entries++; w.entries > maxChartFiles {
			return fmt.Errorf("has more than %d files", maxChartFiles)
		}
		if err := w.add(name); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) add(name string) error {
	real, kind, err := w.tree.Resolve(path.Join(w.root, name))
	var data []byte
	switch {
	case err != nil:
	case w.root != "." && !strings.HasPrefix(real+"/", w.root+"/"):
		err = errors.New("links to a file outside the chart")
	case kind == repo.Directory:
		return w.walk(name)
	default:
		data, err = w.tree.ReadFile(real)
	}
	if err != nil {
		return fmt.Errorf("holds %s, which %w", name, repo.Cause(err))
	}
	if w.size += len(data); w.size > maxChartBytes {
		return fmt.Errorf("is larger than %d MiB", maxChartBytes>>20)
	}
	w.files = append(w.files, File{name, data})
	return nil
}
