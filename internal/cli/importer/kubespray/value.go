package kubespray

import (
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/ansible"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// value is a variable, or a part of one, as one host sees it. Its methods
// report a wrong type to the draft, and then return the zero value.
type value struct {
	importer.Origin
	// node is nil if the value is undefined.
	node *yaml.Node
	// unknown is set if the inventory has a value that cannot be read. node is then the default.
	unknown bool
	host    host
}

// host reads the variables of one host.
type host struct {
	*importer.Draft
	name string
	vars ansible.Vars
	// used holds the variables that were read, for any host.
	used map[string]bool
}

func parseYAML(text string) *yaml.Node {
	var doc yaml.Node
	if yaml.Unmarshal([]byte(text), &doc) != nil || len(doc.Content) == 0 {
		return nil
	}
	return doc.Content[0]
}

func (h host) find(name string) *yaml.Node {
	if v, ok := h.vars[name]; ok {
		return v.Value
	}
	return parseYAML(defaults[name])
}

// get returns the inventory's value of a variable, or else Kubespray's default.
func (h host) get(name string) value {
	h.used[name] = true
	v := value{Origin: importer.Origin{Name: name}, host: h}
	if defined, ok := h.vars[name]; ok {
		v.Position = defined.Position
		if v = v.withNode(defined.Value); !v.unknown {
			return v
		}
	}
	v.Default = !v.unknown
	if v.node = parseYAML(defaults[name]); v.node != nil {
		if other, ok := wholeReference(v.node); ok {
			fallback := h.get(other)
			if !v.unknown {
				return fallback
			}
			v.node = fallback.node
		}
	}
	return v
}

// withNode returns v with another content, or lists it if that cannot be read.
func (v value) withNode(node *yaml.Node) value {
	node, err := (&expander{find: v.host.find}).expand(node)
	v.node, v.unknown = nil, err != nil
	switch {
	case err != nil:
		v.host.Note(v.Origin, err.Error(), "the file is written as if it were not set; give its value with --extra-vars")
	case !yamlfile.IsNull(node):
		v.node = node
	}
	return v
}

func (v value) defined() bool { return v.node != nil }

// changed reports whether the value differs from Kubespray's default.
func (v value) changed() bool {
	defaultValue := parseYAML(defaults[v.Name])
	return v.text() != "" && (defaultValue == nil || !strings.EqualFold(defaultValue.Value, v.text()))
}

func (v value) is(kind yaml.Kind, what string) bool {
	if v.defined() && v.node.Kind != kind {
		v.host.Fail(v.Origin, "is not "+what, "correct it, or remove it for Kubespray's default")
	}
	return v.defined() && v.node.Kind == kind
}

func (v value) text() string {
	if !v.is(yaml.ScalarNode, "a single value") {
		return ""
	}
	return strings.TrimSpace(v.node.Value)
}

// boolean reads the spellings of Ansible's bool filter and of YAML 1.1.
func boolean(text string) (truth, ok bool) {
	text = strings.ToLower(text)
	truth = slices.Contains([]string{"true", "yes", "on", "y", "t", "1"}, text)
	return truth, truth || slices.Contains([]string{"false", "no", "off", "n", "f", "0"}, text)
}

func (v value) bool() bool {
	truth, ok := boolean(v.text())
	switch {
	case !ok && v.text() != "":
		v.host.Fail(v.Origin, diag.Quote(v.text())+" is not a boolean", "write true or false")
	case ok && !truth && v.node.Style != 0:
		v.host.Warn(v.Origin, "is read as false, but Ansible holds it as text, which some of Kubespray's templates take for true",
			"check the result against import cluster")
	}
	return truth
}

func (v value) number() int64 {
	n, err := strconv.ParseInt(v.text(), 10, 64)
	if err != nil && v.text() != "" {
		v.host.Fail(v.Origin, diag.Quote(v.text())+" is not a whole number", "write it in digits, without a unit")
	}
	return n
}

func (v value) smallNumber() int32 {
	n := v.number()
	if n < 0 || n > math.MaxInt32 {
		v.host.Fail(v.Origin, diag.Quote(v.text())+" is out of range", "correct it, or remove it for Kubespray's default")
		return 0
	}
	return int32(n)
}

// oneOf returns the choice that the value spells, in any letter case.
func (v value) oneOf(choices ...string) string {
	for _, choice := range choices {
		if strings.EqualFold(choice, v.text()) {
			return choice
		}
	}
	v.host.Fail(v.Origin, diag.Quote(v.text())+" is not a valid value", "use one of "+strings.Join(choices, ", "))
	return ""
}

// cidr respells a range as Calico stores it. Validation reports one that is wrong.
func (v value) cidr() string {
	if prefix, err := netip.ParsePrefix(v.text()); err == nil {
		return prefix.String()
	}
	return v.text()
}

// part returns what a list or a mapping holds under a key.
func (v value) part(suffix string, key, node *yaml.Node) value {
	v.Name += suffix
	// What a reference or an INI line holds is on no line of its own.
	if own, ok := v.host.vars[v.variable()]; ok && own.Value.Kind != yaml.ScalarNode && key.Line > v.Line {
		v.Line = key.Line
	}
	if importer.LooksSecret(strings.TrimPrefix(suffix, "."), "") {
		v.host.Note(v.Origin, errSecret.Error(), "")
		v.node, v.unknown = nil, true
		return v
	}
	return v.withNode(node)
}

func (v value) variable() string { return v.Name[:strings.IndexAny(v.Name+".", ".[")] }

// items returns those of a list's items that can be read.
func (v value) items() []value {
	var items []value
	if v.is(yaml.SequenceNode, "a list") {
		for i, node := range v.node.Content {
			if item := v.part("["+strconv.Itoa(i)+"]", node, node); item.defined() {
				items = append(items, item)
			}
		}
	}
	return items
}

// fields holds the entries of a mapping. A missing one is undefined.
type fields map[string]value

func (f fields) anyUnknown(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return f[key].unknown })
}

func (v value) fields() fields {
	found := fields{}
	if v.is(yaml.MappingNode, "a mapping") {
		for key, node := range ansible.Pairs(v.node) {
			found[key.Value] = v.part("."+key.Value, key, node)
		}
	}
	return found
}
