package netconfig

import (
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// checker validates the effective settings as a whole. It names fields by their
// effective paths, and reports them as the user's files have them.
type checker struct {
	*v1alpha1.NetworkConfigSpec
	config *Config
	report *report
	// values is the effective settings as text, made when a message first needs it.
	values *value
}

func validate(tree repo.Tree, config *Config, rep *report) {
	c := &checker{NetworkConfigSpec: &config.Spec, config: config, report: rep}
	if c.isCustom() {
		c.checkCustom()
		return
	}
	c.conflict(c.Custom != nil, "spec.custom", "spec.provider", "", "set spec.provider to custom")
	c.checkRequired(specShape, config.given, "spec")
	c.checkVersion(tree)
	c.checkPools()
	c.checkBackend()
	c.checkMTU()
	c.checkUnderlay()
	c.checkAutodetection()
	c.checkDataplane()
	c.checkBGP()
	c.checkEtcd()
	c.checkNativeCRDs()
	c.checkCanal()
	c.checkFelixExtra()
	c.checkNodeEnv()
	c.checkWorkloads()
	c.checkResources()
	c.checkPorts()
	c.checkImages()
}

func (c *checker) checkRequired(s *shape, v *value, path string) {
	if v.invalid {
		return
	}
	for _, field := range s.fields {
		child := v.get(field.name)
		missing := child == nil || (field.element != nil && len(child.children) == 0)
		if field.required && missing {
			c.failRequired(v, path, field.name)
		}
	}
	for i, child := range v.children {
		c.checkRequired(s.child(child.key), child, s.childField(path, child.key, i))
	}
}

// MissingPodRange begins the message for a Gardener file that has none.
const MissingPodRange = "the pod CIDR of "

func (c *checker) failRequired(parent *value, path, name string) {
	fix := "set it here, or in a file that this one extends"
	switch {
	case name == "cidr" && parent.fromGardener:
		c.report.fail(parent, MissingPodRange+parent.key+" is required, and is never guessed",
			"set a Network's spec.podCIDR or a Shoot's spec.networking.pods (status.networking.pods for a second family), "+
				"or extend this file from a NetworkConfig that gives that pool a cidr")
		return
	case name == "version":
		fix = "set it to " + supportedVersions()
	case name == "verdict":
		fix = "set it to Allow or Deny"
	case name == "ipPools":
		fix = "add a pool with the cluster's pod range, such as [{name: default-ipv4-ippool, cidr: 10.244.0.0/16}]"
	}
	c.fail(path+"."+name, "is required", fix)
}

// locate returns where to report a field. For a default, that is the block that lacks it.
func (c *checker) locate(field string) *value {
	v, set := c.config.find(field)
	if set {
		return v
	}
	// A named list's entry may have another index in its own file.
	if end := strings.LastIndexByte(field, ']') + 1; end > 0 && strings.HasSuffix(v.field, "]") && !v.fromGardener {
		field = v.field + field[end:]
	}
	return &value{at: v.at, field: field, invalid: v.invalid}
}

// unknown reports whether a field has no trustworthy value, since its own problem is reported already.
func (c *checker) unknown(field string) bool {
	v, _ := c.config.find(field)
	return v.invalid || slices.ContainsFunc(v.children, func(entry *value) bool { return entry.invalid && entry.key == "" })
}

func (c *checker) isSet(field string) bool {
	_, set := c.config.find(field)
	return set
}

func (c *checker) fail(field, message, fix string) {
	if !c.unknown(field) {
		c.report.fail(c.locate(field), message, fix)
	}
}

func (c *checker) warn(field, message, fix string) { c.report.warn(c.locate(field), message, fix) }

// hasWarning reports whether what decides a field has been warned of, so that its consequences need not be.
func (c *checker) hasWarning(field string) bool {
	v := c.locate(field)
	return slices.ContainsFunc(c.report.warnings, func(p diag.Problem) bool { return p.Position == v.at && p.Field == v.field })
}

// conflict refuses two fields whose values cannot work together, if broken. The reason may be empty.
func (c *checker) conflict(broken bool, field, other, reason, fix string) {
	if !broken || c.unknown(other) || c.unknown(field) {
		return
	}
	if !c.isSet(field) && c.isSet(other) {
		field, other = other, field
	}
	message := strings.TrimSpace(c.text(field) + " cannot work with " + c.describeField(other))
	if c.locate(field).fromGardener {
		message = "gives " + field + " " + strings.Replace(message, " cannot", ", which cannot", 1)
	}
	if reason != "" {
		message += ": " + reason
	}
	c.fail(field, message, fix)
}

// text returns a field's effective value, or "" for a block.
func (c *checker) text(field string) string {
	if c.values == nil {
		c.values = valueOfSpec(c.NetworkConfigSpec)
	}
	v, found := c.values.find(strings.TrimPrefix(field, "spec"))
	// The values of variables are never shown, in case one is a secret.
	if !found || strings.HasPrefix(field, "spec.node.env") {
		return ""
	}
	return diag.Truncate(v.text, 100)
}

// describeField describes another field: "spec.backend none (profiles/a.yaml:7)".
func (c *checker) describeField(field string) string {
	v, where := c.locate(field), "the default"
	if c.isSet(field) {
		where = v.at.String()
	}
	name := v.field
	if v.fromGardener {
		name, where = field, "from "+v.field+" at "+where
	}
	return strings.TrimSpace(name+" "+c.text(field)) + " (" + where + ")"
}
