package review

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// Marker starts the Markdown, so that a CI job can find its comment again.
const Marker = "<!-- calico-gitops plan -->"

// GitHub refuses a comment over 65,536 characters. Bytes are counted here, and
// room is left for the closing note and for what a CI job adds.
const (
	markdownLimit = 60_000
	listLimit     = 6_000
	diffLimit     = 20_000
	lineLimit     = 1_000
	namesLimit    = 100
)

// Markdown writes the report as one pull-request comment, conclusion first.
func (r Result) Markdown() string {
	word, sentence := r.conclusion()
	title := "Network plan"
	if r.isAllCalico() {
		title = "Calico plan"
	}
	head := fmt.Sprintf("%s\n## %s: %s\n\n%s\n", Marker, title, word, sentence)
	if r.approvable() {
		head += "\nTo approve, run `calico-gitops plan --base <target branch> --approve` and commit the result.\n"
	}
	head += r.riskTable() + list("Errors", problemItems(r.Problems)) + list("Warnings", problemItems(r.Warnings()))

	// Every group that fits comes before any picture or diff.
	groups := r.groups()
	room := markdownLimit - len(head)
	var sections []string
	for _, g := range groups {
		section := g.markdown("")
		if len(section) > room {
			break
		}
		sections, room = append(sections, section), room-len(section)
	}
	for i, g := range groups[:len(sections)] {
		// A picture only repeats the list of flows, so nothing is lost without it.
		if picture := mermaid(g.Flows); picture != "" && len(picture) <= room {
			sections[i], room = g.markdown(picture), room-len(picture)
		}
	}
	diffsLeftOut := 0
	for i, g := range groups[:len(sections)] {
		diff := g.foldedDiff()
		if len(diff) > room {
			diffsLeftOut++
			continue
		}
		sections[i], room = sections[i]+diff, room-len(diff)
	}
	return head + strings.Join(sections, "") + leftOut(groups[len(sections):], diffsLeftOut)
}

// riskTable counts the clusters of each risk, where there are several.
func (r Result) riskTable() string {
	if len(r.Clusters) < 2 {
		return ""
	}
	table := "\n| Risk | Clusters | Held |\n|---|--:|--:|\n"
	for _, risk := range []plan.Risk{plan.Forbidden, plan.Disruptive, plan.Rolling, plan.Safe} {
		of := Result{Clusters: slices.DeleteFunc(slices.Clone(r.Clusters), func(c Cluster) bool { return c.Risk != risk })}
		if len(of.Clusters) > 0 {
			table += fmt.Sprintf("| %s | %d | %d |\n", risk, len(of.Clusters), of.count(plan.Change.Held))
		}
	}
	return table
}

func leftOut(groups []*group, diffs int) string {
	var parts []string
	clusters, held := 0, 0
	for _, g := range groups {
		if clusters += len(g.paths); g.held() {
			held += len(g.paths)
		}
	}
	if clusters > 0 {
		parts = append(parts, fmt.Sprintf("%s (%d held)", plural(clusters, "cluster"), held))
	}
	if diffs > 0 {
		parts = append(parts, plural(diffs, "diff"))
	}
	if len(parts) == 0 {
		return ""
	}
	return "\n**Left out to fit in one comment:** " + strings.Join(parts, " and ") +
		". Run `calico-gitops plan --base <target branch> --diff` to see everything.\n"
}

func problemItems(problems diag.List) []string {
	return mapped(problems, func(p diag.Problem) string { return "- " + escape(p.Error()) })
}

// list writes as many items as fit under a title, and counts the rest.
func list(title string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	text := "\n"
	if title != "" {
		text += "**" + title + "**\n\n"
	}
	for i, item := range items {
		if len(text)+len(item) > listLimit {
			return text + fmt.Sprintf("- and %d more, left out\n", len(items)-i)
		}
		text += item + "\n"
	}
	return text
}

func bullets(lines []string, format func(string) string) []string {
	return mapped(lines, func(line string) string { return "- " + format(line) })
}

func (g *group) markdown(picture string) string {
	title, names := code(g.Path), ""
	if len(g.paths) > 1 {
		title = plural(len(g.paths), "cluster")
		shown, length := 0, 0
		for ; shown < min(len(g.paths), namesLimit) && length < listLimit; shown++ {
			length += len(code(g.paths[shown]))
		}
		names = "\n" + diag.Enumerate(mapped(g.paths, code), shown) + "\n"
	}
	if g.Status != Changed {
		title += " (" + string(g.Status) + ")"
	}
	return fmt.Sprintf("\n### %s: %s\n%s", title, g.Risk, names) +
		list("", mapped(g.Changes, changeItem)) +
		flowList("Traffic", g.Flows, g.OmittedFlows, flowTitles, listLimit) + picture +
		flowList("Staged policies, if they were enforced", g.StagedFlows, 0, stagedTitles, listLimit/2) +
		list("Network sets", mapped(g.Sets, func(s plan.SetChange) string { return "- " + describeSet(s, markup) })) +
		list("Settings", mapped(g.Settings, func(s Setting) string {
			before, after := s.values()
			return "- " + code(s.Field) + ": " + code(before) + " → " + code(after)
		})) +
		list("Stages", mapped(describeStages(g.Stages), escape)) +
		list("Probes", bullets(describeChecks(g.Stages), escape)) +
		list("Canary nodes", bullets(g.describeCanary(), escape)) +
		list("Restarts", bullets(g.Restarts, code)) +
		list("Capacity", bullets(mapped(g.Capacity, describeCapacity), escape)) +
		list("Cluster", bullets(g.Live.lines(), escape))
}

// flowList is list for flows, of which the planner may have left some out already.
func flowList(title string, flows []traffic.Flow, omitted int, titles map[traffic.Effect]string, limit int) string {
	var items []string
	for _, flow := range flows[:min(len(flows), markdownFlowLimit)] {
		item := "- **" + titles[flow.Effect] + "** " + describeFlow(flow, "→", markup)
		for _, line := range flowDetails(flow, "→", markup) {
			item += "\n  - " + line.label + " " + line.text
		}
		if limit -= len(item) + 1; limit < 200 {
			break
		}
		items = append(items, item)
	}
	if rest := len(flows) - len(items) + omitted; rest > 0 {
		items = append(items, "- "+describeRest(rest, len(flows)-len(items)))
	}
	return list(title, items)
}

func changeItem(c plan.Change) string {
	item := "- **" + string(c.Risk) + "**"
	if state := approval(c); state != "" {
		item += ", " + escape(state) + ": " + code(c.ID) + "<br>"
	} else {
		item += ": "
	}
	item += escape(c.Summary)
	for _, need := range c.Prerequisites {
		item += "\n  - " + escape(need)
	}
	return item
}

func (g *group) foldedDiff() string {
	lines := diffText(g.Diff)
	if len(lines) == 0 {
		return ""
	}
	var body strings.Builder
	for i, line := range lines {
		if body.Len() > diffLimit {
			fmt.Fprintf(&body, "# %s left out\n", plural(len(lines)-i, "line"))
			break
		}
		body.WriteString(diag.Truncate(line, lineLimit) + "\n")
	}
	fence := backticks(body.String(), 3)
	return fmt.Sprintf("\n<details><summary>Diff of %s</summary>\n\nIn %s:\n\n%sdiff\n%s%s\n\n</details>\n",
		plural(len(g.Diff), "object"), code(g.Path), fence, body.String(), fence)
}

var backtickRuns = regexp.MustCompile("`+")

// backticks returns a run that nothing in text can close.
func backticks(text string, least int) string {
	for _, run := range backtickRuns.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// code writes a user's text as a code span, in which nothing is markup or a mention.
func code(text string) string {
	text = diag.Truncate(diag.OneLine(text), lineLimit)
	if fence := backticks(text, 1); len(fence) > 1 {
		return fence + " " + text + " " + fence
	}
	return "`" + text + "`"
}

// Mentions, references and links are found after escapes are undone, so a zero-width space breaks those.
var escaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "!", `\!`, "$", `\$`, "%", `\%`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8203;", "#", `\#&#8203;`, "://", ":&#8203;//", "www.", "www&#8203;.",
)

// escape writes a sentence that may hold a user's text so that all of it stays text.
func escape(text string) string { return escaper.Replace(diag.Truncate(diag.OneLine(text), lineLimit)) }
