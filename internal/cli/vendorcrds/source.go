package vendorcrds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

const (
	// DefaultFrom is where Calico publishes its CRDs.
	DefaultFrom = "https://raw.githubusercontent.com/projectcalico/calico/{version}/manifests/{file}"
	// DefaultTimeout bounds one download.
	DefaultTimeout = 30 * time.Second
)

// ErrUnreachable marks a download that failed, as against a file that is wrong.
var ErrUnreachable = errors.New("cannot download")

// Source says where a release's CRDs come from. The zero value is Calico's repository.
type Source struct {
	// From is a URL or a file, in which {version} stands for the release, and {file} for the name of its file.
	From    string
	Timeout time.Duration
}

// read returns the release's file, and a name for it that holds no credential.
func (s Source) read(ctx context.Context, variant crds.Variant) (name string, data []byte, err error) {
	from := strings.NewReplacer("{version}", variant.Version, "{file}", variant.FileName()).Replace(cmp.Or(s.From, DefaultFrom))
	if !strings.Contains(from, "://") {
		data, err = localfile.Read(from)
		return from, data, err
	}
	address, err := url.Parse(from)
	if err == nil && address.Scheme == "file" {
		data, err = localfile.Read(address.Path)
		return address.Path, data, err
	}
	if err != nil || address.Scheme != "https" && address.Scheme != "http" {
		return "", nil, errors.New("the source of the CRDs is not a valid URL; give a file, or a URL that starts with https://")
	}
	name = (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
	timeout := cmp.Or(s.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("not finished after %s", timeout))
	defer cancel()
	data, err = localfile.Download(ctx, address, repo.MaxFileSize)
	switch {
	case errors.As(err, new(localfile.TooLargeError)):
		return name, nil, localfile.Problem(name, err)
	case err != nil:
		return name, nil, fmt.Errorf("%w %s: %w", ErrUnreachable, name, err)
	}
	return name, data, nil
}
