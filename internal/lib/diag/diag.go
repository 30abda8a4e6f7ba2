// Package diag describes what is wrong with a user's files, and how to fix it.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Position is a place in the repository. Line is 0 when only the file is known.
type Position struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Problem is one error or warning.
type Problem struct {
	Position
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	// Fix says what to do about it.
	Fix string `json:"fix,omitempty"`
}

// Error gives one line: "file:line: field: what is wrong; what to do".
func (p Problem) Error() string {
	parts := slices.DeleteFunc([]string{p.String(), p.Field, p.Message}, func(s string) bool { return s == "" })
	line := strings.Join(parts, ": ")
	if p.Fix != "" {
		line += "; " + p.Fix
	}
	return OneLine(line)
}

// List is several problems, reported at once.
type List []Problem

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, p := range l {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Sorted returns the problems by file and line, without repeats.
func (l List) Sorted() List {
	sorted := slices.Clone(l)
	slices.SortFunc(sorted, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Fix, b.Fix))
	})
	return slices.Compact(sorted)
}

// Err returns the sorted list as an error, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l.Sorted()
}

// From returns the problems in err. Any other error becomes one without a position.
func From(err error) List {
	if err == nil {
		return nil
	}
	// A join is split, or all but its first problem would be lost.
	if joined, ok := err.(interface{ Unwrap() []error }); ok && err.Error() == errors.Join(joined.Unwrap()...).Error() {
		var all List
		for _, part := range joined.Unwrap() {
			all = append(all, From(part)...)
		}
		return all
	}
	if list, ok := errors.AsType[List](err); ok {
		return list
	}
	if problem, ok := errors.AsType[Problem](err); ok {
		return List{problem}
	}
	return List{{Message: err.Error()}}
}

// OneLine escapes control characters, so that a user's text cannot forge a log
// line or control a terminal.
func OneLine(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
			continue
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Truncate cuts s to at most limit bytes of valid UTF-8, and marks the cut.
func Truncate(s string, limit int) string {
	const mark = "…"
	if len(s) <= limit {
		return s
	}
	if limit < len(mark) {
		return ""
	}
	return strings.ToValidUTF8(s[:limit-len(mark)], "") + mark
}

// Enumerate joins the first limit names and counts the rest.
func Enumerate(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}
