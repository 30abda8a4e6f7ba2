package traffic

import (
	"fmt"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
)

// Enumerate joins at most limit names, and counts the rest.
func (n Names) Enumerate(limit int) string {
	shown := n.First[:min(limit, len(n.First))]
	if n.Count <= len(shown) {
		return strings.Join(shown, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), n.Count-len(shown))
}

// Cited is String with the rule's file and line, if they are known.
func (r Rule) Cited() string {
	if r.File == "" {
		return r.String()
	}
	return r.String() + " (" + r.Position.String() + ")"
}

// Deciding returns the rules that account for a path's verdict: those that deny it, or else those that allow it.
func (p Path) Deciding() []Rule {
	return slices.DeleteFunc(slices.Clone(p.Rules), func(r Rule) bool {
		if p.Allowed {
			return r.Reason == NoEndpoint && len(p.Rules) > 1
		}
		return r.Action != policy.Deny
	})
}
