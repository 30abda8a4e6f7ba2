package vendorchart

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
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
	data, err := download(ctx, indexURL, maxIndexBytes)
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
	archive, err := download(ctx, archiveURL, repo.MaxFileSize)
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

func download(ctx context.Context, address *url.URL, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, httpclient.Cause(err)
	}
	response, err := (&http.Client{CheckRedirect: httpclient.Redirects(false)}).Do(request)
	if err != nil {
		return nil, httpclient.Cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %d %s for %s", address.Host, response.StatusCode, http.StatusText(response.StatusCode), address.EscapedPath())
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", address.EscapedPath(), limit>>20)
	}
	return data, err
}
