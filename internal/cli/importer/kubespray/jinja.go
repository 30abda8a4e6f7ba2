package kubespray

import (
	"errors"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/ansible"
)

const (
	// maxReferences ends references that form a loop, or that multiply.
	maxReferences = 64
	maxText       = 4096
)

var (
	reference = regexp.MustCompile(`\{\{-?\s*([A-Za-z_]\w*)\s*-?\}\}`)
	jinja     = regexp.MustCompile(`\{[{%#]`)

	errJinja  = errors.New("is a Jinja expression, which is not evaluated")
	errVault  = errors.New("is encrypted with Ansible Vault")
	errSecret = errors.New("looks like a secret, or refers to one, and secrets are never copied")
)

// expander fills in plain references such as {{ kube_pods_subnet }}. That is
// all the Jinja that can be evaluated without being Ansible.
type expander struct {
	find       func(name string) *yaml.Node
	references int
}

// expand returns a scalar with its references filled in, and anything else as it is.
func (e *expander) expand(node *yaml.Node) (*yaml.Node, error) {
	switch {
	case node.Tag == "!vault":
		return nil, errVault
	case node.Kind != yaml.ScalarNode:
		return node, nil
	case importer.LooksSecret("", node.Value):
		return nil, errSecret
	case node.Tag == "!unsafe" || !jinja.MatchString(node.Value):
		return node, nil
	case jinja.MatchString(reference.ReplaceAllString(node.Value, "")):
		return nil, errJinja
	}
	if name, ok := wholeReference(node); ok {
		return e.follow(name)
	}
	var failure error
	text := reference.ReplaceAllStringFunc(node.Value, func(match string) string {
		target, err := e.follow(reference.FindStringSubmatch(match)[1])
		if err == nil && (target.Kind != yaml.ScalarNode || len(target.Value) > maxText) {
			err = errJinja
		}
		if err != nil {
			failure = err
			return ""
		}
		return target.Value
	})
	return ansible.Text(text), failure
}

func (e *expander) follow(name string) (*yaml.Node, error) {
	target := e.find(name)
	if e.references++; target == nil || e.references > maxReferences {
		return nil, errJinja
	}
	if importer.LooksSecret(name, "") {
		return nil, errSecret
	}
	return e.expand(target)
}

// wholeReference returns the variable that a value is nothing but a reference to.
func wholeReference(node *yaml.Node) (string, bool) {
	match := reference.FindStringSubmatch(node.Value)
	if match == nil || match[0] != node.Value {
		return "", false
	}
	return match[1], true
}
