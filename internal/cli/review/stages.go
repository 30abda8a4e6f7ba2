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

// describeStages numbers them, if there are several.
func describeStages(stages []plan.Stage) []string {
	if len(stages) < 2 {
		return nil
	}
	waits := map[plan.Requirement]string{
		plan.NodeRoutes:      " It first waits for the nodes' cloud routes.",
		plan.TunnelsReturned: " It first waits until that is empty.",
		plan.VXLANTunnels:    " It first waits for every node's VXLAN address.",
		plan.NoAdminPolicies: " It first waits until no admin network policy is left.",
		plan.HandoverRights:  " It first waits for the handover's rights.",
		plan.OperatorStopped: " Nothing goes on while the operator runs.",
	}
	lines := make([]string, len(stages))
	for i, stage := range stages {
		lines[i] = fmt.Sprintf("%d. %s: %s", i+1, stage.Name, stage.Summary)
		for _, requirement := range newRequirements(stages, i) {
			lines[i] += waits[requirement]
		}
	}
	return lines
}
