package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
	"github.com/calico-gitops/calico-gitops/internal/lib/redact"
)

const requestTimeout = 15 * time.Second

// endpoint posts JSON to one server.
type endpoint struct {
	address string
	header  http.Header
	client  *http.Client
	secrets []string
	// ignorableError marks the text of an error that leaves nothing to do.
	ignorableError string
}

// temporaryError is a failure that is worth another try.
type temporaryError struct {
	message    string
	retryAfter time.Duration
	// isGuess means that the server has named no time, so retryAfter is to grow with each failure.
	isGuess bool
}

func (e *temporaryError) Error() string { return e.message }

func newEndpoint(address string, secret map[string][]byte, secrets ...string) (*endpoint, error) {
	transport, err := httpclient.Transport(secret)
	if err != nil {
		return nil, err
	}
	stayOnHost := httpclient.Redirects(true)
	checkRedirect := func(next *http.Request, via []*http.Request) error {
		// A redirect that turns the POST into a GET would pass for a delivery.
		if next.Method != http.MethodPost {
			return http.ErrUseLastResponse
		}
		return stayOnHost(next, via)
	}
	return &endpoint{
		address: address,
		secrets: secrets,
		header:  http.Header{"Content-Type": {"application/json"}, "User-Agent": {httpclient.UserAgent}},
		client:  &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: checkRedirect},
	}, nil
}

func parseAddress(text string) (*url.URL, bool) {
	address, err := url.Parse(strings.TrimSpace(text))
	isHTTP := err == nil && (address.Scheme == "https" || address.Scheme == "http")
	return address, isHTTP && address.Hostname() != ""
}

// post returns errors that hold no secret.
func (e *endpoint) post(ctx context.Context, path string, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address+path, bytes.NewReader(data))
	if err != nil {
		return errors.New("the address is not a valid URL")
	}
	request.Header = e.header.Clone()
	response, err := e.client.Do(request)
	if err != nil {
		text := redact.Text(httpclient.Cause(err).Error(), e.secrets...)
		if errors.As(err, new(*httpclient.RedirectError)) {
			return errors.New(text)
		}
		return &temporaryError{message: text}
	}
	defer response.Body.Close()
	return e.checkResponse(response)
}

func (e *endpoint) checkResponse(response *http.Response) error {
	status := response.StatusCode
	if status < http.StatusMultipleChoices {
		_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
		return nil
	}
	text := "the server answered " + httpclient.Describe(response, e.secrets)
	wait := httpclient.Backoff(response.Header, text)
	switch {
	case e.ignorableError != "" && strings.Contains(text, e.ignorableError):
		return nil
	// GitLab answers 409 while another update of the commit's statuses is under way.
	case wait > 0, status >= http.StatusInternalServerError, status == http.StatusTooManyRequests,
		status == http.StatusRequestTimeout, status == http.StatusConflict:
		return &temporaryError{message: text, retryAfter: wait, isGuess: httpclient.RetryAfter(response.Header) == 0}
	}
	return errors.New(text + "; check spec.notify and its Secret")
}
