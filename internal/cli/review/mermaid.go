package review

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// Limits that keep the picture legible.
const (
	edgeLimit  = 12
	labelLimit = 80
)

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
)

var edges = map[traffic.Effect]struct{ arrow, verb, colour string }{
	traffic.Cut:    {"-.-x", "cuts", "#cf222e"},
	traffic.Opened: {"-->", "opens", "#1a7f37"},
}

// mermaid draws the first flows, with sources on the left and destinations on the right.
func mermaid(flows []traffic.Flow) string {
	if len(flows) == 0 {
		return ""
	}
	var nodes, links, styles strings.Builder
	ids := map[[2]string]string{}
	node := func(side, name string) string {
		key := [2]string{side, name}
		if ids[key] == "" {
			ids[key] = side + strconv.Itoa(len(ids))
			fmt.Fprintf(&nodes, "  %s[\"%s\"]\n", ids[key], mermaidText(name))
		}
		return ids[key]
	}
	for i, flow := range flows[:min(len(flows), edgeLimit)] {
		edge := edges[flow.Effect]
		label := mermaidText(edge.verb + " " + strings.Join(flow.Ports, ", "))
		fmt.Fprintf(&links, "  %s %s|\"%s\"| %s\n", node("from", flow.From), edge.arrow, label, node("to", flow.To))
		fmt.Fprintf(&styles, "  linkStyle %d stroke:%s\n", i, edge.colour)
	}
	return "\n```mermaid\nflowchart LR\n" + nodes.String() + links.String() + styles.String() + "```\n"
}

// mermaidText writes all but words, numbers and addresses as character codes, since Mermaid reads Markdown, HTML
// and formulas even in quotes.
func mermaidText(text string) string {
	runes := []rune(strings.TrimSpace(diag.Truncate(diag.OneLine(text), labelLimit)))
	isAt := func(i int, set string) bool { return i >= 0 && i < len(runes) && strings.ContainsRune(set, runes[i]) }
	var out strings.Builder
	for i, r := range runes {
		isInWord := r == '-' && isAt(i-1, letters+digits)
		isInNumber := r == '.' && isAt(i+1, digits) && isAt(i-1, digits)
		if isAt(i, letters+digits+" /=,") || isInWord || isInNumber {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	// Its parser finds "direction TB" anywhere in a line.
	return strings.ReplaceAll(out.String(), "direction ", "direction#32;")
}
