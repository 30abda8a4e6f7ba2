package review

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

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
