package localfile

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
)

// TooLargeError is a file that is over the limit, in bytes.
type TooLargeError int64

func (limit TooLargeError) Error() string {
	return fmt.Sprintf("is larger than %d MiB", int64(limit)>>20)
}

// Download returns a file of at most limit bytes. No error holds the URL, which may have credentials.
func Download(ctx context.Context, address *url.URL, limit int64) ([]byte, error) {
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
		return nil, fmt.Errorf("the server answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(data)) > limit {
		return nil, TooLargeError(limit)
	}
	return data, err
}
