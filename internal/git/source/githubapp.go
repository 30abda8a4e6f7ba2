package source

import (
	"cmp"
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
)

// renewEarly leaves a token enough life for a slow fetch.
const renewEarly = 5 * time.Minute

// githubApp turns a GitHub App's key into installation tokens, which last an hour.
type githubApp struct {
	client            *http.Client
	api, id           string
	installation      string
	owner, repository string
	key               *rsa.PrivateKey

	mu      sync.Mutex
	token   string
	expires time.Time
	// recent holds the last few tokens and JWTs, to keep them out of errors.
	recent []string
}

func isGitHubApp(secret map[string][]byte) bool {
	return len(secret["githubAppID"])+len(secret["githubAppPrivateKey"])+len(secret["githubAppInstallationID"]) > 0
}

func newGitHubApp(address *url.URL, secret map[string][]byte, client *http.Client) (*githubApp, error) {
	owner, repository, _ := strings.Cut(strings.TrimSuffix(strings.Trim(address.Path, "/"), ".git"), "/")
	app := &githubApp{
		client:       client,
		api:          strings.TrimRight(cmp.Or(value(secret, "githubAppBaseURL"), httpclient.GitHubAPI(address)), "/"),
		id:           value(secret, "githubAppID"),
		installation: value(secret, "githubAppInstallationID"),
		owner:        cmp.Or(value(secret, "githubAppInstallationOwner"), owner),
		repository:   repository,
	}
	if app.id == "" {
		return nil, errors.New("the Secret has no githubAppID; add the App's ID or client ID")
	}
	var err error
	if app.key, err = jwt.ParseRSAPrivateKeyFromPEM(httpclient.Text(secret["githubAppPrivateKey"])); err != nil {
		return nil, errors.New("the Secret's githubAppPrivateKey is missing or not an RSA key; put the App's .pem file there")
	}
	return app, nil
}

func (a *githubApp) authorization(ctx context.Context) (string, error) {
	a.mu.Lock()
	token, expires := a.token, a.expires
	a.mu.Unlock()
	if time.Until(expires) < renewEarly {
		var err error
		if token, err = a.renew(ctx); err != nil {
			return "", err
		}
	}
	return basicAuth("x-access-token", token), nil
}

func (a *githubApp) renew(ctx context.Context) (string, error) {
	// GitHub takes a JWT for ten minutes at most, and advises dating it a minute back.
	appJWT, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:    a.id,
		IssuedAt:  jwt.NewNumericDate(time.Now().Add(-time.Minute)),
		ExpiresAt: jwt.NewNumericDate(time.Now().Add(8 * time.Minute)),
	}).SignedString(a.key)
	if err != nil {
		return "", err
	}
	a.addToRedactions(appJWT)
	installation := a.installation
	if installation == "" {
		found, err := a.call(ctx, http.MethodGet, appJWT, "", "repos", a.owner, a.repository, "installation")
		if err != nil {
			return "", err
		}
		installation = found.ID.String()
	}
	// The token may only read, whatever else the App is allowed.
	issued, err := a.call(ctx, http.MethodPost, appJWT, `{"permissions":{"contents":"read"}}`,
		"app", "installations", installation, "access_tokens")
	if err != nil {
		return "", err
	}
	a.addToRedactions(issued.Token)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.token, a.expires = issued.Token, issued.ExpiresAt
	return a.token, nil
}

// githubResponse has the fields that we read of an installation and of a token.
type githubResponse struct {
	ID        json.Number `json:"id"`
	Token     string      `json:"token"`
	ExpiresAt time.Time   `json:"expires_at"`
}

func (a *githubApp) call(ctx context.Context, method, appJWT, body string, path ...string) (answer githubResponse, err error) {
	request, err := http.NewRequestWithContext(ctx, method, a.api+"/"+strings.Join(path, "/"), strings.NewReader(body))
	if err != nil {
		return answer, authFailure("the Secret's githubAppBaseURL or githubAppInstallationID is not valid; correct it")
	}
	request.Header.Set("Authorization", "Bearer "+appJWT)
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", httpclient.UserAgent)
	response, err := a.client.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return answer, a.explain(response)
	}
	if json.NewDecoder(io.LimitReader(response.Body, 8<<20)).Decode(&answer) != nil || answer.Token+answer.ID.String() == "" {
		return answer, unavailable("the answer to the GitHub App's request is not from GitHub's API; check the Secret's githubAppBaseURL")
	}
	return answer, nil
}

func (a *githubApp) explain(response *http.Response) error {
	answer := httpclient.Describe(response, a.tokens())
	wait := httpclient.Backoff(response.Header, answer)
	if wait > 0 || response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError {
		err := unavailable("GitHub's API answered %s when asked for a token; check its status", answer)
		err.RetryAfter = wait
		return err
	}
	return authFailure("GitHub's API answered %s when asked for a token; check the Secret's githubApp keys, and that the App is installed and may read contents", answer)
}

// expireToken drops a token that the server no longer takes.
func (a *githubApp) expireToken() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.expires = time.Time{}
}

func (a *githubApp) addToRedactions(secret string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent = append(a.recent[max(0, len(a.recent)-7):], secret)
}

func (a *githubApp) tokens() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return append(slices.Clone(a.recent), a.token)
}
