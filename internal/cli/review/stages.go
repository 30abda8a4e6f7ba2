package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// describeChecks says what the probes try before traffic moves.
func describeChecks(stages []plan.Stage) []string {
	var paths []string
	for _, stage := range stages {
		for _, path := range stage.Paths {
			isImplied := slices.ContainsFunc(stage.Paths, func(larger plan.Path) bool {
				small := larger
				small.Size = 0
				return larger.Size > 0 && small == path
			})
			if !isImplied && !slices.Contains(paths, path.String()) {
				paths = append(paths, path.String())
			}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return []string{"Any probes hold it until the network carries " + strings.Join(paths, "; ") + "."}
}

// describeCanary says what goes to canary nodes first and, if that matters, what cannot.
func (c Cluster) describeCanary() []string {
	canaryWords := map[plan.CanaryKind]string{
		plan.CanaryFelix: "Felix's new settings",
		plan.CanaryNodes: "the new " + cmp.Or(c.customAgent, "calico-node"),
	}
	var lines, together []string
	for i, stage := range c.Stages {
		when := "first"
		if len(c.Stages) > 1 {
			when = fmt.Sprintf("before stage %d", i+1)
		}
		for _, kind := range stage.CanaryStages {
			lines = append(lines, fmt.Sprintf("%s: Any canary nodes get %s %s.", kind, canaryWords[kind], when))
		}
		for _, name := range stage.AllNodes {
			if !slices.Contains(together, name) {
				together = append(together, name)
			}
		}
	}
	if len(together) > 0 && c.Risk != plan.Safe {
		lines = append(lines, "This can only reach all nodes together: "+diag.Enumerate(together, 6)+".")
	}
	return lines
}
