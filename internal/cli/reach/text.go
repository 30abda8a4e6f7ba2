package reach

import (
	"fmt"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

const nameLimit = 3

// Text gives the verdict, and then the rules of each path in the order in which a packet meets them.
func (r Result) Text() string {
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(diag.OneLine(fmt.Sprintf(format, args...)) + "\n") }
	line("%s is %s.", r.Query, r.Verdict)
	for _, path := range r.Paths {
		verdict := traffic.Denied
		if path.Allowed {
			verdict = traffic.Allowed
		}
		line("")
		line("%-8s %s -> %s on %s", verdict, path.From.Enumerate(nameLimit), path.To.Enumerate(nameLimit), strings.Join(path.Ports, ", "))
		for _, rule := range path.Rules {
			line("  %-8s %s", strings.ToLower(string(rule.Direction)), rule)
			if origin := r.origin(rule); origin != "" {
				line("  %-8s %s", "", origin)
			}
		}
	}
	for i, note := range r.Notes {
		if i == 0 {
			line("")
		}
		line("Note: %s", note)
	}
	return out.String()
}

func (r Result) origin(rule traffic.Rule) string {
	switch name := rule.Policy.String(); {
	case slices.Contains(r.NotInGit, name):
		return "not in Git"
	case slices.Contains(r.DifferFromGit, name):
		return strings.TrimSpace("differs from Git " + rule.Position.String())
	}
	return rule.Position.String()
}
