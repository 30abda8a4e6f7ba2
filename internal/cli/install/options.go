// Package install puts the controller into a cluster, from the embedded config/.
package install

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Namespace is where config/ puts the controller.
const Namespace = "calico-gitops"

// Options are the flags of the install command.
type Options struct {
	URL, Path string
	Ref       v1alpha1.Ref
	Secret    string
	Probes    bool
	// Handover adds config/handover, and CustomCNI config/custom-cni.
	Handover, CustomCNI bool

	Image     string
	APIServer string
	// Replicas is 0 for as many as config/ asks for and the nodes can run.
	Replicas int32
	// MetricsPort and WebhookPort are 0 for off.
	HealthPort, MetricsPort, WebhookPort int32
	// Tolerate holds the keys of taints.
	Tolerate []string

	// Given reports whether the user set a flag. The others keep their value in the cluster.
	Given func(flag string) bool
}

// Validate reports every mistake in the options.
func (o Options) Validate() error {
	var problems diag.List
	report := func(flag, message, fix string) {
		problems = append(problems, diag.Problem{Field: "--" + flag, Message: message, Fix: fix})
	}
	if o.URL != "" {
		o.validateURL(report)
		o.validateSource(report)
	} else if o.Path != "" || o.Secret != "" || o.Ref != (v1alpha1.Ref{}) {
		report("url", "missing", "give the repository that the other flags refer to")
	}
	o.validateController(report)
	return problems.Err()
}

type reportFunc func(flag, message, fix string)

// validateURL never repeats the URL, which may hold a password.
func (o Options) validateURL(report reportFunc) {
	u, err := url.Parse(o.URL)
	if err != nil || u.Host == "" || !regexp.MustCompile(`^(https?|ssh)://`).MatchString(o.URL) {
		report("url", "not an https://, http:// or ssh:// URL", "write git@host:org/repo as ssh://git@host/org/repo")
		return
	}
	if _, hasPassword := u.User.Password(); hasPassword {
		report("url", "holds a password, which anyone who can read the NetworkSync would see", "put it in a Secret and pass --secret")
	}
}

func (o Options) validateSource(report reportFunc) {
	switch clean := path.Clean(o.Path); {
	case o.Path == "":
		report("path", "missing", "give the directory that holds this cluster's networkconfig.yaml")
	case path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../"):
		report("path", fmt.Sprintf("%q is outside the repository", o.Path), "give a path from the repository's root")
	}
	ref := o.Ref
	if len(slices.DeleteFunc([]string{ref.Branch, ref.Tag, ref.SemVer, ref.Commit}, func(s string) bool { return s == "" })) > 1 {
		report("branch, --tag, --semver, --commit", "more than one is set", "choose one")
	}
	if ref.Commit != "" && !regexp.MustCompile(`^[0-9a-fA-F]{40}$`).MatchString(ref.Commit) {
		report("commit", fmt.Sprintf("%q is not a full hash", ref.Commit), "give all 40 digits")
	}
	if _, err := semver.NewConstraint(ref.SemVer); ref.SemVer != "" && err != nil {
		report("semver", fmt.Sprintf("%q is not a range", ref.SemVer), `write it like ">=1.2.0 <2"`)
	}
	if o.Secret != "" && len(validation.IsDNS1123Subdomain(o.Secret)) > 0 {
		report("secret", "not the name of a Secret", "create a Secret in namespace "+Namespace+" and give its name")
	}
}

func (o Options) validateController(report reportFunc) {
	if strings.ContainsAny(o.Image, " \t\n") || strings.Contains(o.Image, "://") {
		report("image", fmt.Sprintf("%q is not an image name", o.Image), "write it like registry.example.com/calico-gitops:v0.1.0")
	}
	if _, _, ok := splitAPIServer(o.APIServer); o.APIServer != "" && !ok {
		report("api-server", "not an address", "write it like api.example.com:6443 or [fd00::1]:6443")
	}
	if o.Replicas < 0 {
		report("replicas", "negative", "give 1 or more")
	}
	for _, key := range o.Tolerate {
		if len(validation.IsQualifiedName(key)) > 0 {
			report("tolerate", fmt.Sprintf("%q is not the key of a taint", key), "leave out the value and the effect")
		}
	}
	taken := map[int32]string{}
	for _, p := range o.ports() {
		switch {
		case p.number == 0 && p.name != "health":
		case p.number < 1024 || p.number > 65535:
			report(p.flag(), fmt.Sprintf("%d is not a port that the controller may open", p.number), "choose one from 1024 to 65535")
		case taken[p.number] != "":
			report(p.flag(), fmt.Sprintf("%d is already --%s", p.number, taken[p.number]), "choose another")
		}
		taken[p.number] = p.flag()
	}
}

// splitAPIServer takes HOST:PORT, or the URL that a kubeconfig holds.
func splitAPIServer(address string) (host, port string, ok bool) {
	u, err := url.Parse("https://" + strings.TrimPrefix(address, "https://"))
	if err != nil || u.User != nil || strings.Trim(u.Path, "/") != "" {
		return "", "", false
	}
	host, port = u.Hostname(), cmp.Or(u.Port(), "443")
	number, err := strconv.ParseUint(port, 10, 16)
	validHost := net.ParseIP(host) != nil || len(validation.IsDNS1123Subdomain(strings.ToLower(host))) == 0
	return host, port, validHost && err == nil && number > 0
}

// port is one of the controller's listeners.
type port struct {
	// name is the container port's.
	name   string
	number int32
	// argument is the controller's flag, and host the address that it binds.
	argument, host string
}

func (p port) flag() string { return p.name + "-port" }

func (o Options) ports() []port {
	return []port{
		{"health", o.HealthPort, "--health-probe-bind-address", "127.0.0.1"},
		{"metrics", o.MetricsPort, "--metrics-bind-address", ""},
		{"webhook", o.WebhookPort, "--webhook-bind-address", ""},
	}
}
