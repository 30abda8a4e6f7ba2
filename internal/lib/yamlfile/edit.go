package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/html/charset"
)

// Edit changes a file as text, so that its comments, layout and encoding stay.
// Such an edit is a best effort: the caller checks what the result means.
func Edit(data []byte, change func(text string) string) []byte {
	// Unlike BOMOverride, this gives an encoder too. The byte order mark decides, and stays in the text.
	codec, _, _ := charset.DetermineEncoding(data, "text/plain; charset=utf-8")
	decoded, _ := codec.NewDecoder().String(string(data))
	text := strings.TrimPrefix(decoded, "\ufeff")
	mark := strings.TrimSuffix(decoded, text)
	edited := change(text)
	if edited == text {
		return data
	}
	encoded, _ := codec.NewEncoder().Bytes([]byte(mark + edited))
	return encoded
}

// Source finds, in a text, the places of the nodes that Parse made of it.
type Source struct {
	Text string
	// Lines keep their line ends.
	Lines   []string
	newline string
}

// SourceOf takes the text that Edit passes on.
func SourceOf(text string) Source {
	s := Source{Text: text, Lines: slices.Collect(strings.Lines(text)), newline: "\n"}
	if strings.Contains(text, "\r\n") {
		s.newline = "\r\n"
	}
	return s
}

// LineStart returns the offset of a line, counted from 1, or the end of the text.
func (s Source) LineStart(line int) int {
	return len(strings.Join(s.Lines[:min(max(line-1, 0), len(s.Lines))], ""))
}

// Start returns the offset of a node.
func (s Source) Start(n *yaml.Node) int {
	offset := s.LineStart(n.Line)
	rest := []rune(s.Text[offset:])
	return offset + len(string(rest[:min(max(n.Column-1, 0), len(rest))]))
}

// End returns the offset after a scalar that is written on one line.
func (s Source) End(n *yaml.Node) int {
	length := len(n.Value)
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		length += 2
	}
	return min(s.Start(n)+length, len(s.Text))
}

// Splice returns the text with a span replaced. One that ends before it starts is empty.
func (s Source) Splice(from, to int, with string) string {
	return s.Text[:from] + with + s.Text[max(from, to):]
}

// InsertAfter puts lines after the given one, and keeps a missing final newline missing.
func (s Source) InsertAfter(line int, lines ...string) string {
	at, block := s.LineStart(line+1), strings.Join(lines, s.newline)
	if at == len(s.Text) && !strings.HasSuffix(s.Text, "\n") {
		return s.Text + s.newline + block
	}
	return s.Splice(at, at, block+s.newline)
}

// IsFlow reports whether a map or a list is written in brackets.
func IsFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }
