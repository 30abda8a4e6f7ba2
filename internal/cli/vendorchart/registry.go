package vendorchart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

const chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// fromRegistry signs in as Docker's configuration says.
func fromRegistry(ctx context.Context, source Source) ([]byte, error) {
	repository, err := remote.NewRepository(strings.TrimPrefix(source.Chart, "oci://"))
	if err != nil {
		// The reference may hold a password.
		return nil, errors.New("the reference is not of the form oci://HOST/PATH")
	}
	logins, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return nil, err
	}
	repository.PlainHTTP, repository.Client = source.PlainHTTP, &auth.Client{Credential: credentials.Credential(logins)}
	// A tag cannot hold a plus.
	_, data, err := oras.FetchBytes(ctx, repository, strings.ReplaceAll(source.Version, "+", "_"), oras.DefaultFetchBytesOptions)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, err
	}
	for _, layer := range manifest.Layers {
		switch {
		case layer.MediaType != chartLayer:
		case layer.Size > repo.MaxFileSize:
			return nil, fmt.Errorf("it %w", repo.ErrTooLarge)
		default:
			return content.FetchAll(ctx, repository, layer)
		}
	}
	return nil, errors.New("that tag holds no chart")
}
