package vendorchart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const maxIndexBytes = 64 << 20

// indexEntry is one version of a chart in index.yaml.
type indexEntry struct {
	Version, Digest string
	URLs            []string
}

func fromRepository(ctx context.Context, source Source) ([]byte, error) {
	base, err := url.Parse(source.Repository)
	if err != nil || base.Scheme != "https" && base.Scheme != "http" {
		return nil, errors.New("--repo is not a URL that starts with https://")
	}
	indexURL := base.JoinPath("index.yaml")
	data, err := get(ctx, indexURL, maxIndexBytes)
	if err != nil {
		return nil, err
	}
	entry, err := findEntry(data, source)
	if err != nil {
		return nil, err
	}
	// Credentials in --repo go along with a relative address only.
	archiveURL, err := indexURL.Parse(entry.URLs[0])
	if err != nil {
		return nil, errors.New("the index gives no valid URL for it")
	}
	archive, err := get(ctx, archiveURL, repo.MaxFileSize)
	if err == nil && entry.Digest != "" && !strings.HasSuffix(entry.Digest, digest.FromBytes(archive).Encoded()) {
		return nil, errors.New("its digest is not the one in the repository's index")
	}
	return archive, err
}

func findEntry(indexYAML []byte, source Source) (indexEntry, error) {
	var index struct{ Entries map[string][]indexEntry }
	if err := yaml.Unmarshal(indexYAML, &index); err != nil || len(index.Entries) == 0 {
		return indexEntry{}, errors.New("--repo has no index of charts")
	}
	var versions []string
	for _, entry := range index.Entries[source.Chart] {
		if strings.TrimPrefix(entry.Version, "v") == strings.TrimPrefix(source.Version, "v") && len(entry.URLs) > 0 {
			return entry, nil
		}
		versions = append(versions, entry.Version)
	}
	if len(versions) == 0 {
		return indexEntry{}, errors.New("the repository has no such chart, but " + diag.OneLine(diag.Enumerate(slices.Sorted(maps.Keys(index.Entries)), 8)))
	}
	return indexEntry{}, errors.New("the repository has no such version, but " + diag.OneLine(diag.Enumerate(versions, 8)))
}

// get says which of the two files has failed.
func get(ctx context.Context, address *url.URL, limit int64) ([]byte, error) {
	data, err := localfile.Download(ctx, address, limit)
	if err != nil {
		return nil, fmt.Errorf("%s%s: %w", address.Host, path.Join("/", address.EscapedPath()), err)
	}
	return data, nil
}
