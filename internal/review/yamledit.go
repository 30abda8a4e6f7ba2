package review

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/calico-gitops/calico-gitops/internal/yamlfile"
)

// editApprovals adds and removes entries of spec.approvals by editing the text,
// so that every other byte stays. The caller checks that the result means what it should.
func editApprovals(data []byte, add, remove []string) []byte {
	codec := encodingOf(data)
	decoded, _ := codec.NewDecoder().Bytes(data)
	text := string(decoded)
	// Each edit is parsed afresh, so no position is ever stale.
	for _, id := range add {
		text = parseApprovals(text).add(id)
	}
	for before := ""; before != text; {
		before, text = text, parseApprovals(text).removeOne(remove)
	}
	encoded, _ := codec.NewEncoder().Bytes([]byte(text))
	return encoded
}

func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// approvalsText is a file, and the nodes of its approvals. key and list are nil if it has none.
type approvalsText struct {
	text, newline   string
	lines           []string
	spec, key, list *yaml.Node
}

func parseApprovals(text string) approvalsText {
	t := approvalsText{text: text, newline: "\n", lines: slices.Collect(strings.Lines(text))}
	if strings.Contains(text, "\r\n") {
		t.newline = "\r\n"
	}
	documents, _ := yamlfile.Parse("", []byte(text))
	if i := slices.IndexFunc(documents, isNative); i >= 0 {
		_, t.spec = yamlfile.Lookup(documents[i], "spec")
		t.key, t.list = yamlfile.Lookup(t.spec, "approvals")
	}
	return t
}

// lineStart returns the offset of a line, counted from 1, or the end of the text.
func (t approvalsText) lineStart(line int) int {
	return len(strings.Join(t.lines[:min(max(line-1, 0), len(t.lines))], ""))
}

func (t approvalsText) start(n *yaml.Node) int {
	offset := t.lineStart(n.Line)
	rest := []rune(t.text[offset:])
	return offset + len(string(rest[:min(max(n.Column-1, 0), len(rest))]))
}

// end returns the offset after a scalar that is written on one line.
func (t approvalsText) end(n *yaml.Node) int {
	length := len(n.Value)
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		length += 2
	}
	return min(t.start(n)+length, len(t.text))
}

func (t approvalsText) splice(from, to int, with string) string {
	return t.text[:from] + with + t.text[max(from, to):]
}

// insertAfter puts lines after the given one, and keeps a missing final newline missing.
func (t approvalsText) insertAfter(line int, lines ...string) string {
	at, block := t.lineStart(line+1), strings.Join(lines, t.newline)
	if at == len(t.text) && !strings.HasSuffix(t.text, "\n") {
		return t.text + t.newline + block
	}
	return t.splice(at, at, block+t.newline)
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

func (t approvalsText) add(id string) string {
	switch {
	case t.spec == nil || t.spec.Kind != yaml.MappingNode || len(t.spec.Content) == 0:
		return t.text
	case t.key == nil && isFlow(t.spec):
		at := t.start(t.spec.Content[0])
		return t.splice(at, at, `"approvals": [`+strconv.Quote(id)+"], ")
	case t.key == nil:
		pad := strings.Repeat(" ", t.spec.Content[0].Column-1)
		return t.insertAfter(t.lastLineOfSpec(), pad+"approvals:", pad+pad+"- "+id)
	case t.list.Kind == yaml.SequenceNode && len(t.list.Content) > 0:
		return t.append(id, t.list.Content[len(t.list.Content)-1])
	case t.list.Kind == yaml.SequenceNode:
		at := min(t.start(t.list)+1, len(t.text))
		return t.splice(at, at, strconv.Quote(id))
	case t.list.Value != "":
		// It is null or ~.
		return t.splice(t.start(t.list), t.end(t.list), "["+strconv.Quote(id)+"]")
	}
	pad := strings.Repeat(" ", t.key.Column-1)
	return t.insertAfter(t.key.Line, pad+pad+"- "+id)
}

// append writes id as the entry before it is written.
func (t approvalsText) append(id string, last *yaml.Node) string {
	switch {
	case last.Style&yaml.SingleQuotedStyle != 0:
		id = "'" + id + "'"
	case last.Style&yaml.DoubleQuotedStyle != 0:
		id = strconv.Quote(id)
	}
	if isFlow(t.list) {
		return t.splice(t.end(last), 0, ", "+id)
	}
	return t.insertAfter(last.Line, t.text[t.lineStart(last.Line):t.start(last)]+id)
}

// lastLineOfSpec returns the last line that is indented as spec's fields are, comments included.
func (t approvalsText) lastLineOfSpec() int {
	last := t.spec.Content[0].Line
	for i := last; i < len(t.lines); i++ {
		content := strings.TrimLeft(t.lines[i], " ")
		switch {
		case strings.TrimSpace(content) == "":
		case len(t.lines[i])-len(content) >= t.spec.Content[0].Column-1:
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
		return t.text
	}
	i := slices.IndexFunc(t.list.Content, func(n *yaml.Node) bool { return slices.Contains(ids, n.Value) })
	if i < 0 {
		return t.text
	}
	entry := t.list.Content[i]
	if isFlow(t.list) {
		from, to := t.start(entry), t.end(entry)
		if rest := strings.TrimLeft(t.text[to:], " "); strings.HasPrefix(rest, ",") {
			to = len(t.text) - len(strings.TrimLeft(rest[1:], " "))
		} else if before := strings.TrimRight(t.text[:from], " "); strings.HasSuffix(before, ",") {
			from = len(before) - 1
		}
		return t.splice(from, to, "")
	}
	first := entry.Line
	if len(t.list.Content) == 1 && entry.Line == t.key.Line+1 && !strings.Contains(t.text[t.start(t.key):t.lineStart(entry.Line)], "#") {
		first = t.key.Line
	}
	return t.splice(t.lineStart(first), t.lineStart(entry.Line+1), "")
}
