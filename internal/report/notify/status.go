package notify

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
	"github.com/calico-gitops/calico-gitops/internal/lib/redact"
)

const (
	// GitHub's limit on a description is the tightest of the three.
	maxDescription = 140
	maxContext     = 255
)

// provider is what differs between Git hosts.
type provider struct {
	// locate returns the URL of a repository's statuses. api may be empty.
	locate         func(source *url.URL, repository, api string) string
	authScheme     string
	states         map[State]string
	ignorableError string
	// takesRef means that a status without its branch or tag may land in the pipeline of another that holds the commit.
	takesRef bool
}

var githubStates = map[State]string{Pending: "pending", Applied: "success", Held: "pending", Failed: "failure", RolledBack: "failure"}

var providers = map[string]provider{
	"github": {authScheme: "Bearer", states: githubStates, locate: func(source *url.URL, repository, api string) string {
		_, name := splitRepository(repository)
		return cmp.Or(api, httpclient.GitHubAPI(source)) + "/repos/" + name
	}},
	"gitea": {authScheme: "token", states: githubStates, locate: func(source *url.URL, repository, api string) string {
		root, name := splitRepository(repository)
		return strings.TrimSuffix(cmp.Or(api, httpclient.WebOrigin(source)+root), "/api/v1") + "/api/v1/repos/" + name
	}},
	"gitlab": {
		authScheme: "Bearer",
		// GitLab refuses to go from pending to pending, so Held needs a state of its own.
		states:         map[State]string{Pending: "pending", Applied: "success", Held: "canceled", Failed: "failed", RolledBack: "failed"},
		ignorableError: "Cannot transition status",
		takesRef:       true,
		locate: func(source *url.URL, repository, api string) string {
			root := strings.TrimSuffix(cmp.Or(api, httpclient.WebOrigin(source)), "/api/v4")
			// Where GitLab is served below a path, that is no part of the project's name.
			if below, ok := strings.CutPrefix(httpclient.WebOrigin(source)+repository, root+"/"); ok {
				repository = below
			}
			return root + "/api/v4/projects/" + url.PathEscape(strings.TrimPrefix(repository, "/"))
		},
	},
}

// splitRepository parts /root/owner/name into /root and owner/name.
func splitRepository(repository string) (root, name string) {
	root = strings.TrimSuffix(path.Dir(path.Dir(repository)), "/")
	return root, strings.TrimPrefix(repository, root+"/")
}

// statusBody is the same for all three: GitLab takes context in place of name.
type statusBody struct {
	State       string `json:"state"`
	Context     string `json:"context"`
	Description string `json:"description"`
	Ref         string `json:"ref,omitempty"`
}

func statusTarget(config Config) (*target[status], error) {
	if config.CommitStatus == nil {
		return nil, nil
	}
	host, ok := providers[config.CommitStatus.Provider]
	if !ok {
		return nil, fmt.Errorf("spec.notify.commitStatus.provider %q is unknown; use github, gitlab or gitea", config.CommitStatus.Provider)
	}
	address, err := host.address(config.SourceURL, config.CommitStatus.Address)
	if err != nil {
		return nil, err
	}
	token := string(httpclient.Text(config.CommitSecret["token"]))
	if token == "" {
		return nil, errors.New("the Secret that spec.notify.commitStatus.secretRef names has no token; add one that may set commit statuses")
	}
	to, err := newEndpoint(address, config.CommitSecret, token)
	if err != nil {
		return nil, err
	}
	to.header.Set("Authorization", host.authScheme+" "+token)
	to.ignorableError = host.ignorableError
	name := fit("calico-gitops/"+config.Cluster, maxContext)
	return &target[status]{endpoint: to, interval: config.CommitStatus.Interval.Duration, encode: func(s status) (string, any) {
		description := string(s.state)
		if s.description != "" {
			description += ": " + redact.Text(s.description, token)
		}
		body := statusBody{State: host.states[s.state], Context: name, Description: fit(description, maxDescription)}
		if host.takesRef && s.ref != "HEAD" {
			body.Ref = s.ref
		}
		return "/statuses/" + url.PathEscape(s.hash), body
	}}, nil
}

func (p provider) address(sourceURL, api string) (string, error) {
	source, err := url.Parse(strings.TrimSpace(sourceURL))
	if err != nil || source.Hostname() == "" {
		return "", errors.New("spec.source.url is not a valid URL; correct it")
	}
	if _, ok := parseAddress(api); api != "" && !ok {
		return "", errors.New("spec.notify.commitStatus.address is not an http:// or https:// URL; correct it")
	}
	repository := strings.TrimSuffix(strings.TrimRight(source.Path, "/"), ".git")
	return p.locate(source, repository, strings.TrimRight(strings.TrimSpace(api), "/")), nil
}

// fit also replaces characters of four bytes, which GitHub refuses in a status.
func fit(text string, limit int) string {
	return redact.Shorten(strings.Map(func(r rune) rune {
		if r > 0xffff {
			return '?'
		}
		return r
	}, text), limit)
}
