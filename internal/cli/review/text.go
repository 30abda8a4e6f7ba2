package review

import (
	"fmt"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// Codes of the terminal's styles.
const (
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

var riskStyles = map[plan.Risk]string{plan.Safe: green, plan.Rolling: cyan, plan.Disruptive: yellow, plan.Forbidden: red}

// textWidth is where sentences wrap.
const textWidth = 100

type textWriter struct {
	strings.Builder
	colour bool
}

// Text writes the report for a terminal, without its problems and warnings, which go to standard error.
func (r Result) Text(colour bool) string {
	w := &textWriter{colour: colour}
	for _, g := range r.groups() {
		w.group(g)
	}
	word, sentence := r.conclusion()
	w.WriteString(w.styled(bold, word+".") + " " + sentence + "\n")
	if r.approvable() {
		w.WriteString("To approve, run this command again with --approve, and commit the result.\n")
	}
	return w.String()
}

func (w *textWriter) styled(style, text string) string {
	if !w.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// wrapped writes text after first, and what does not fit on further lines after rest.
func (w *textWriter) wrapped(first, rest, text string) {
	w.WriteString(first)
	width := len(rest)
	for i, word := range strings.Fields(diag.OneLine(text)) {
		switch {
		case i > 0 && width+1+len(word) > textWidth:
			w.WriteString("\n" + rest)
			width = len(rest)
		case i > 0:
			w.WriteByte(' ')
			width++
		}
		w.WriteString(word)
		width += len(word)
	}
	w.WriteByte('\n')
}

func (w *textWriter) group(g *group) {
	title := string(g.Risk)
	if g.Status != Changed {
		title += ", " + string(g.Status)
	}
	if len(g.Changes) == 0 {
		title = "no changes"
	}
	if len(g.paths) == 1 {
		fmt.Fprintf(w, "%s: %s\n", w.styled(bold, diag.OneLine(g.Path)), w.styled(riskStyles[g.Risk], title))
	} else {
		fmt.Fprintf(w, "%s: %s\n", w.styled(bold, plural(len(g.paths), "cluster")), w.styled(riskStyles[g.Risk], title))
		w.wrapped("  ", "  ", strings.Join(g.paths, ", "))
	}
	for _, change := range g.Changes {
		w.change(change)
	}
	w.flows(g.Flows, g.OmittedFlows, flowTitles)
	w.flows(g.StagedFlows, 0, stagedTitles)
	w.section("Sets", mapped(g.Sets, func(s plan.SetChange) string { return describeSet(s, plain) }))
	w.section("Settings", mapped(g.Settings, func(s Setting) string {
		before, after := s.values()
		return s.Field + ": " + before + " -> " + after
	}))
	w.section("Stages", describeStages(g.Stages))
	w.section("Probes", describeChecks(g.Stages))
	w.section("Canary", g.describeCanary())
	w.section("Restarts", g.Restarts)
	w.section("Capacity", mapped(g.Capacity, describeCapacity))
	w.section("Cluster", g.Live.lines())
	w.diff(g)
	w.WriteByte('\n')
}

const indent = "              "

func (w *textWriter) change(c plan.Change) {
	label := "  " + w.styled(riskStyles[c.Risk], fmt.Sprintf("%-12s", c.Risk))
	if state := approval(c); state != "" {
		fmt.Fprintf(w, "%s%s (%s)\n", label, w.styled(bold, diag.OneLine(c.ID)), diag.OneLine(state))
		label = indent
	}
	w.wrapped(label, indent, c.Summary)
	for _, need := range c.Prerequisites {
		w.wrapped(indent+"- ", indent+"  ", need)
	}
}

var effectStyles = map[traffic.Effect]string{traffic.Cut: red, traffic.Opened: green}

func (w *textWriter) flows(flows []traffic.Flow, omitted int, titles map[traffic.Effect]string) {
	shown := flows[:min(len(flows), textFlowLimit)]
	for _, flow := range shown {
		label := "  " + w.styled(effectStyles[flow.Effect], fmt.Sprintf("%-12s", titles[flow.Effect]))
		w.wrapped(label, indent, describeFlow(flow, "->", plain))
		for _, line := range flowDetails(flow, "->", plain) {
			w.wrapped(fmt.Sprintf("%s  %-11s", indent, line.label), indent+strings.Repeat(" ", 13), line.text)
		}
	}
	if rest := len(flows) - len(shown) + omitted; rest > 0 {
		w.wrapped(indent, indent, describeRest(rest, len(flows)-len(shown)))
	}
}

func (w *textWriter) section(title string, lines []string) {
	label := fmt.Sprintf("  %-12s", title)
	for _, line := range lines {
		w.wrapped(label, indent+"   ", line)
		label = indent
	}
}

func (w *textWriter) diff(g *group) {
	if len(g.Diff) > 0 {
		fmt.Fprintf(w, "  %-12sof %s\n", "Diff", diag.OneLine(g.Path))
	}
	styles := map[byte]string{'+': green, '-': red, '@': cyan, '#': bold}
	for _, line := range diffText(g.Diff) {
		if style, ok := styles[(line + " ")[0]]; ok {
			line = w.styled(style, line)
		}
		w.WriteString("    " + line + "\n")
	}
}
