package review

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// group is the clusters that change in the same way. Cluster is the first of them.
type group struct {
	Cluster
	paths []string
}

// groups returns the held ones first, then by risk, then the largest.
func (r Result) groups() []*group {
	var groups []*group
	byKey := map[string]*group{}
	for _, c := range r.Clusters {
		changes := slices.Clone(c.Changes)
		for i, change := range changes {
			// An ID that nobody has to copy may hold a digest of what differs between clusters anyway.
			if change.Risk != plan.Disruptive {
				changes[i].ID, changes[i].From, changes[i].To = "", "", ""
			}
		}
		key := encode([]any{c.Status, c.customAgent, changes, c.Settings, c.Stages, c.Restarts, c.Capacity, c.Live, c.Sets, c.OmittedFlows,
			withoutPositions(c.Flows), withoutPositions(c.StagedFlows)})
		if byKey[key] == nil {
			byKey[key] = &group{Cluster: c}
			groups = append(groups, byKey[key])
		}
		byKey[key].paths = append(byKey[key].paths, c.Path)
	}
	rank := func(g *group) int {
		if g.held() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(rank(a)-rank(b), b.Risk.Compare(a.Risk), len(b.paths)-len(a.paths))
	})
	return groups
}

func (r Result) count(test func(plan.Change) bool) int {
	n := 0
	for _, c := range r.Clusters {
		if slices.ContainsFunc(c.Changes, test) {
			n++
		}
	}
	return n
}

// conclusion says in a word and a sentence whether the change can be merged.
func (r Result) conclusion() (word, sentence string) {
	changing := r.count(func(plan.Change) bool { return true })
	of := func(n int) string {
		if n == changing {
			return plural(n, "cluster")
		}
		return fmt.Sprintf("%d of the %d clusters that change", n, changing)
	}
	at := func(risk plan.Risk) int { return r.count(func(c plan.Change) bool { return c.Risk == risk }) }
	cutting, opening := r.countWith(traffic.Cut), r.countWith(traffic.Opened)
	switch held := r.count(plan.Change.Held); {
	case len(r.Problems) > 0 && !slices.ContainsFunc(r.Problems, func(p diag.Problem) bool { return p.Field != plan.ExpectField }):
		return "Invalid", "It does not meet " + plural(len(r.Problems), "expectation") + ", so the controller refuses it."
	case len(r.Problems) > 0:
		return "Invalid", plural(len(r.Problems), "error") + " to fix; a cluster that does not render is not planned."
	case changing == 0:
		return "No changes", "No cluster's objects change."
	case at(plan.Forbidden) > 0:
		return "Forbidden", "It would break the network of " + of(at(plan.Forbidden)) + ". The controller will write nothing there."
	case held > 0:
		return "Needs approval", "It can drop traffic in " + of(held) + ", so the controller holds it."
	case at(plan.Disruptive) > 0:
		return "Approved", "It can drop traffic in " + of(at(plan.Disruptive)) + ", and every such change is approved."
	case cutting > 0 && cutting == at(plan.Rolling) && !slices.ContainsFunc(r.Clusters, Cluster.startsPods):
		return "Rolling", "It cuts traffic of the changed policies' own namespaces in " + of(cutting) + ", which needs no approval."
	case at(plan.Rolling) > 0 && !r.isAllCalico():
		return "Rolling", "It starts or restarts the CNI's pods in " + of(at(plan.Rolling)) + "."
	case at(plan.Rolling) > 0:
		return "Rolling", "It starts or restarts Calico's pods in " + of(at(plan.Rolling)) + "."
	case opening > 0:
		return "Safe", "It restarts nothing and cuts no traffic. It opens some in " + of(opening) + "."
	}
	return "Safe", "It restarts nothing in " + plural(changing, "cluster") + "."
}

// approvable reports whether `plan --approve` is the next step.
func (r Result) approvable() bool {
	return len(r.Problems) == 0 && slices.ContainsFunc(r.Clusters, Cluster.approvable)
}

func (c Cluster) approvable() bool { return c.Risk != plan.Forbidden && c.held() }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// approval says whether a disruptive change is approved.
func approval(c plan.Change) string {
	switch {
	case c.Risk != plan.Disruptive:
		return ""
	case c.Outdated:
		return "outdated approval"
	case c.Approved && c.ApprovedBy != "":
		return "approved in " + path.Base(c.ApprovedBy)
	case c.Approved:
		return "approved"
	}
	return "needs approval"
}

func describeCapacity(room plan.Room) string {
	amount := func(n int64) string {
		if n > math.MaxUint32 {
			return "billions of"
		}
		return fmt.Sprint(n)
	}
	if room.Blocks == 0 {
		return fmt.Sprintf("%s: %s pods", room.Family, amount(room.Addresses))
	}
	return fmt.Sprintf("%s: %s nodes, %s pods", room.Family, amount(room.Blocks), amount(room.Addresses))
}

func describeStages(stages []plan.Stage) []string {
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
		lines[i] = stage.Name + ": " + stage.Summary
		for _, requirement := range newRequirements(stages, i) {
			lines[i] += waits[requirement]
		}
	}
	return lines
}

// values returns a setting's two sides, cut to a length that a line can hold.
func (s Setting) values() (before, after string) {
	show := func(value string) string { return diag.Truncate(cmp.Or(value, "(not set)"), 120) }
	return show(s.Before), show(s.After)
}

func (l *Live) lines() []string {
	if l == nil {
		return nil
	}
	lines := []string{plural(l.Nodes, "node")}
	for _, pool := range l.Pools {
		use := "not in use"
		if pool.InUse {
			use = "in use"
		}
		lines = append(lines, fmt.Sprintf("pool %s (%s) is %s: %d of %d blocks, %d addresses",
			pool.Name, pool.CIDR, use, pool.BlocksUsed, pool.Blocks, pool.Addresses))
	}
	for _, record := range l.Drift {
		var fields []string
		for _, field := range record.Fields {
			found, want := cmp.Or(field.Found, "absent"), cmp.Or(field.Want, "absent")
			fields = append(fields, fmt.Sprintf("%s is %s, not %s", field.Path, found, want))
		}
		line := "drift in " + record.Object + ": " + cmp.Or(strings.Join(fields, "; "), "deleted")
		if record.Manager != "" {
			line += " (by " + record.Manager + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

func mapped[T any](items []T, describe func(T) string) []string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = describe(item)
	}
	return lines
}

// diffText joins the objects' diffs, each under its name, with no character that could control a terminal.
func diffText(diffs []ObjectDiff) []string {
	var lines []string
	for _, d := range diffs {
		lines = append(lines, "# "+diag.OneLine(d.Object))
		for line := range strings.Lines(cmp.Or(d.Diff, "  (a CRD's schema is not shown)")) {
			lines = append(lines, diag.OneLine(strings.TrimSuffix(line, "\n")))
		}
	}
	return lines
}
