package review

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// editApprovals adds and removes entries of spec.approvals by editing the text,
// so that every other byte stays. The caller checks that the result means what it should.
func editApprovals(data []byte, add, remove []string) []byte {
	return yamlfile.Edit(data, func(text string) string {
		// Each edit is parsed afresh, so no position is ever stale.
		for _, id := range add {
			text = parseApprovals(text).add(id)
		}
		for before := ""; before != text; {
			before, text = text, parseApprovals(text).removeOne(remove)
		}
		return text
	})
}

// approvalsText is a file, and the nodes of its approvals. key and list are nil if it has none.
type approvalsText struct {
	yamlfile.Source
	spec, key, list *yaml.Node
}

func parseApprovals(text string) approvalsText {
	t := approvalsText{Source: yamlfile.SourceOf(text)}
	documents, _ := yamlfile.Parse("", []byte(text))
	if i := slices.IndexFunc(documents, netconfig.IsNative); i >= 0 {
		_, t.spec = yamlfile.Lookup(documents[i], "spec")
		t.key, t.list = yamlfile.Lookup(t.spec, "approvals")
	}
	return t
}

func (t approvalsText) add(id string) string {
	switch {
	case t.spec == nil || t.spec.Kind != yaml.MappingNode || len(t.spec.Content) == 0:
		return t.Text
	case t.key == nil && yamlfile.IsFlow(t.spec):
		at := t.Start(t.spec.Content[0])
		return t.Splice(at, at, `"approvals": [`+strconv.Quote(id)+"], ")
	case t.key == nil:
		pad := strings.Repeat(" ", t.spec.Content[0].Column-1)
		return t.InsertAfter(t.lastLineOfSpec(), pad+"approvals:", pad+pad+"- "+id)
	case t.list.Kind == yaml.SequenceNode && len(t.list.Content) > 0:
		return t.append(id, t.list.Content[len(t.list.Content)-1])
	case t.list.Kind == yaml.SequenceNode:
		at := min(t.Start(t.list)+1, len(t.Text))
		return t.Splice(at, at, strconv.Quote(id))
	case t.list.Value != "":
		// It is null or ~.
		return t.Splice(t.Start(t.list), t.End(t.list), "["+strconv.Quote(id)+"]")
	}
	pad := strings.Repeat(" ", t.key.Column-1)
	return t.InsertAfter(t.key.Line, pad+pad+"- "+id)
}

// append writes id as the entry before it is written.
func (t approvalsText) append(id string, last *yaml.Node) string {
	switch {
	case last.Style&yaml.SingleQuotedStyle != 0:
		id = "'" + id + "'"
	case last.Style&yaml.DoubleQuotedStyle != 0:
		id = strconv.Quote(id)
	}
	if yamlfile.IsFlow(t.list) {
		return t.Splice(t.End(last), 0, ", "+id)
	}
	return t.InsertAfter(last.Line, t.Text[t.LineStart(last.Line):t.Start(last)]+id)
}

// lastLineOfSpec returns the last line that is indented as spec's fields are, comments included.
func (t approvalsText) lastLineOfSpec() int {
	last := t.spec.Content[0].Line
	for i := last; i < len(t.Lines); i++ {
		content := strings.TrimLeft(t.Lines[i], " ")
		switch {
		case strings.TrimSpace(content) == "":
		case len(t.Lines[i])-len(content) >= t.spec.Content[0].Column-1:
			last = i + 1
		case !strings.HasPrefix(content, "#"):
			return last
		}
	}
	return last
}

// removeOne removes the first entry that is among ids, and in a block the key with the last entry.
func (t approvalsText) removeOne(ids []string) string {
	if t.list == nil || t.list.Kind != yaml.SequenceNode {
		return t.Text
	}
	i := slices.IndexFunc(t.list.Content, func(n *yaml.Node) bool { return slices.Contains(ids, n.Value) })
	if i < 0 {
		return t.Text
	}
	entry := t.list.Content[i]
	if yamlfile.IsFlow(t.list) {
		from, to := t.Start(entry), t.End(entry)
		if rest := strings.TrimLeft(t.Text[to:], " "); strings.HasPrefix(rest, ",") {
			to = len(t.Text) - len(strings.TrimLeft(rest[1:], " "))
		} else if before := strings.TrimRight(t.Text[:from], " "); strings.HasSuffix(before, ",") {
			from = len(before) - 1
		}
		return t.Splice(from, to, "")
	}
	first := entry.Line
	standsAloneBelowKey := len(t.list.Content) == 1 && entry.Line == t.key.Line+1
	if standsAloneBelowKey && !strings.Contains(t.Text[t.Start(t.key):t.LineStart(entry.Line)], "#") {
		first = t.key.Line
	}
	return t.Splice(t.LineStart(first), t.LineStart(entry.Line+1), "")
}
